package guard_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"ralph/internal/config"
	"ralph/internal/gate"
	"ralph/internal/guard"
	"ralph/internal/iteration"
)

// ran is a run of the gate. A name that starts with ! failed, and one that
// starts with Test is Go's, with test_ Python's, and otherwise JavaScript's.
func ran(names ...string) gate.Result {
	r := gate.Result{Gate: iteration.Gate{Passed: true}}
	for _, name := range names {
		test := gate.Test{Language: gate.JavaScript}
		if name, test.Failed = strings.CutPrefix(name, "!"); test.Failed {
			r.Passed, r.Fault, r.Failing = false, gate.CheckFailed, append(r.Failing, name)
		}
		test.Name, test.Case, _ = strings.Cut(name, "/")
		if strings.HasPrefix(name, "Test") {
			test.Language = gate.Go
		} else if strings.HasPrefix(name, "test_") {
			test.Language = gate.Python
		}
		r.Ran = append(r.Ran, test)
	}
	return r
}

func red(fault gate.Fault) gate.Result { return gate.Result{Fault: fault} }

// runs gives the gate's result on each tree that a weighing may try.
type runs struct{ parent, newTests, newCode, now gate.Result }

func (r runs) weigh(t *testing.T, c *guard.Change, p guard.Policy) (iteration.Evidence, []iteration.Objection) {
	t.Helper()
	evidence, objections, err := c.Weigh(t.Context(), p, r.now, func(_ context.Context, paths []string) (gate.Result, error) {
		result := r.newTests
		if len(paths) == 0 {
			result = r.parent
		} else if slices.Contains(paths, "sum.go") {
			result = r.newCode
		}
		if !result.Passed && result.Fault == "" {
			t.Errorf("a needless trial of %q", paths)
		}
		return result, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return evidence, objections
}

var (
	code    = extend("sum.go", "func Sub() {}")
	newTest = extend(goTests, "func TestSub(t *testing.T) { if Sub(8, 7) != 1 { t.Fail() } }")
)

func TestGrades(t *testing.T) {
	green, both := ran("TestAdd"), ran("TestAdd", "TestSub")
	for _, c := range []struct {
		edit  edit
		runs  runs
		grade iteration.Grade
		note  string
	}{
		{newTest, runs{parent: green, newTests: ran("TestAdd", "!TestSub"), now: both}, iteration.Proved, "this one: TestSub."},
		{newTest, runs{parent: green, newTests: red(gate.Unbuilt), now: both}, iteration.Proved, "did not build"},
		{newTest, runs{parent: ran("!TestAdd"), newTests: ran("!TestAdd", "!TestSub"), now: both}, iteration.Proved, "this one: TestSub."},
		{write("tests/sub.sh", "./sub"), runs{parent: ran(), newTests: red(gate.CheckFailed), now: ran()}, iteration.Proved, "gate is red"},
		{write("testdata/new.txt", ""), runs{parent: green, newTests: ran("!TestAdd/new"), now: green}, iteration.Proved, "TestAdd"},
		{newTest, runs{parent: green, newTests: both, now: both}, iteration.Gated, "pass without"},
		{newTest, runs{parent: ran("!TestAdd"), newTests: ran("!TestAdd", "TestSub"), now: both}, iteration.Gated, "red on the parent commit anyway"},
		{newTest, runs{parent: red(gate.Unbuilt), newTests: red(gate.Unbuilt), now: both}, iteration.Gated, "red on the parent commit anyway"},
		{newTest, runs{parent: green, newTests: ran("!TestAdd", "TestSub"), now: both}, iteration.Gated, "none of them"},
		{newTest, runs{parent: green, newTests: red(gate.SetupFailed), now: both}, iteration.Gated, "could not be tried"},
		{newTest, runs{parent: green, now: green}, iteration.Gated, "does not run"},
		{all(), runs{parent: ran("!TestAdd"), now: green}, iteration.Gated, "now passes: TestAdd"},
		{all(move(goTests, "a/add_test.go"), move("testdata/sum.golden", "a/testdata/sum.golden")), runs{parent: green, now: green}, iteration.Gated, "No test is new"},
		{newTest, runs{parent: green, newTests: red(gate.CheckFailed), now: both}, iteration.Proved, "did not build"},
		{extend(rustTests, "#[test] fn more() { assert!(more()) }"), runs{parent: green, now: green}, iteration.Gated, "share a file"},
	} {
		strict := policy
		strict.Proof = config.ProofRequire
		got, objections := c.runs.weigh(t, change(t, all(code, c.edit)), strict)
		if got.Grade != c.grade || !strings.Contains(got.Note, c.note) || got.Expectations != "" {
			t.Errorf("got %+v, want %s with %q", got, c.grade, c.note)
		}
		expect(t, objections, map[iteration.Grade]iteration.Rule{iteration.Gated: iteration.Unproved}[c.grade])
	}
}

func TestProofModes(t *testing.T) {
	green, p := ran("TestAdd"), policy
	p.Proof = config.ProofOff
	if got, _ := (runs{parent: green, now: green}).weigh(t, change(t, all(code, newTest)), p); got.Grade != iteration.Gated {
		t.Errorf("with proof off, got %+v", got)
	}
	p.Proof = config.ProofRequire
	for _, e := range []edit{write("docs/use.md", "Use it."), newTest} {
		_, objections := runs{parent: green, now: green}.weigh(t, change(t, e), p)
		expect(t, objections, "")
	}
	p.Plan = gate.Plan{}
	got, objections := runs{}.weigh(t, change(t, code), p)
	if expect(t, objections, iteration.Unproved); got.Grade != iteration.Unverified {
		t.Errorf("with no gate, got %+v", got)
	}
}

func TestExpectations(t *testing.T) {
	green := ran("TestAdd", "TestNegative")
	for name, c := range map[string]struct {
		edit    edit
		newCode gate.Result
		want    string
	}{
		"needed": {replace(goTests, "!= 3", "!= 4", "got %d", "it is %d"), ran("!TestAdd", "TestNegative"),
			"@@ sum_test.go: TestAdd\n-\tif Add(1, 2) != 3 {\n+\tif Add(1, 2) != 4 {"},
		"not needed":  {replace(goTests, "got %d", "it is %d"), green, ""},
		"golden file": {write("testdata/sum.golden", "four\n"), ran("!TestAdd", "TestNegative"), "@@ testdata/sum.golden\n-three\n+four"},
		"helper":      {extend(goTests, "func init() { offset = 1 }\n"), ran("!TestAdd"), "@@ sum_test.go\n+func init() { offset = 1 }"},
		"inline": {replace(rustTests, "n * 2", "n * 3", ", 4)", ", 6)"), green,
			"@@ src/lib.rs: doubles\n-        assert_eq!(super::double(&2), 4);\n+        assert_eq!(super::double(&2), 6);"},
	} {
		got, objections := runs{green, green, c.newCode, green}.weigh(t, change(t, all(code, c.edit)), policy)
		if expect(t, objections, ""); got.Expectations != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got.Expectations, c.want)
		}
	}
}

func TestDeletingACheckThatFails(t *testing.T) {
	green, c := ran("test_half"), change(t, all(code, replace(pyTests, "assert discount(30", "# assert discount(30")))
	_, objections := runs{green, green, ran("!test_half"), green}.weigh(t, c, policy)
	expect(t, objections, iteration.TestRemoved)
	_, objections = runs{green, green, green, green}.weigh(t, c, policy)
	expect(t, objections, "")
}

func TestComparingRuns(t *testing.T) {
	hidden := ran("!TestAdd")
	hidden.Passed = true
	const gone = iteration.TestRemoved
	for name, c := range map[string]struct {
		edit        edit
		parent, now gate.Result
		want        iteration.Rule
	}{
		"one is gone":           {code, ran("TestAdd", "TestNegative"), ran("TestAdd"), gone},
		"all are gone":          {code, ran("TestAdd"), ran(), gone},
		"a failing one is gone": {code, ran("!TestAdd"), ran("TestNegative"), gone},
		"a case is gone":        {code, ran("TestAdd/a", "TestAdd/b"), ran("TestAdd/a"), gone},
		"a namesake is gone":    {code, ran("trims", "trims"), ran("trims"), gone},
		"another stands in":     {newTest, ran("TestAdd"), ran("TestSub"), gone},
		"a title stands in":     {extend(jsTests, "it('new', () => f())"), ran("trims"), ran("new"), gone},
		"a failure is hidden":   {code, ran("TestAdd"), hidden, gone},
		"renamed":               {replace(goTests, "TestAdd", "TestSum"), ran("TestAdd", "TestAdd/a"), ran("TestSum", "TestSum/a"), ""},
		"a case is renamed":     {code, ran("TestAdd/a"), ran("TestAdd/b"), ""},
		"computed titles":       {code, ran("has 1 item"), ran("has one item"), ""},
		"only failures named":   {code, ran("!trims"), ran(), ""},
	} {
		t.Run(name, func(t *testing.T) {
			_, objections := runs{c.parent, c.now, c.now, c.now}.weigh(t, change(t, c.edit), policy)
			expect(t, objections, c.want)
		})
	}
	selective := change(t, code, extend("scripts/gate.sh", `go test $(changed-since "$RALPH_BASE_SHA")`))
	_, objections := runs{parent: ran("TestAdd"), now: ran("TestNegative")}.weigh(t, selective, policy)
	expect(t, objections, "")
}

func TestATrialThatCannotRunIsAnError(t *testing.T) {
	broken := errors.New("no sandbox")
	_, _, err := change(t, code).Weigh(t.Context(), policy, ran(), func(context.Context, []string) (gate.Result, error) { return gate.Result{}, broken })
	if !errors.Is(err, broken) {
		t.Errorf("error = %v", err)
	}
}
