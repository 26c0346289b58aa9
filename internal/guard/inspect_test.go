package guard_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"ralph/internal/gate"
	"ralph/internal/guard"
	"ralph/internal/iteration"
)

// An edit changes a tree in place.
type edit func(*testing.T, fstest.MapFS)

func write(path, content string) edit {
	return func(_ *testing.T, tree fstest.MapFS) { tree[path] = &fstest.MapFile{Data: []byte(content)} }
}

// replace takes old and new texts in turn.
func replace(path string, pairs ...string) edit {
	return func(t *testing.T, tree fstest.MapFS) {
		text := string(tree[path].Data)
		for i := 0; i < len(pairs); i += 2 {
			if !strings.Contains(text, pairs[i]) {
				t.Fatalf("%s lacks %q", path, pairs[i])
			}
			text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
		}
		write(path, text)(t, tree)
	}
}

func extend(path, more string) edit {
	return func(t *testing.T, tree fstest.MapFS) { write(path, string(tree[path].Data)+more)(t, tree) }
}

func remove(path string) edit { return func(_ *testing.T, tree fstest.MapFS) { delete(tree, path) } }

func move(from, to string) edit {
	return func(_ *testing.T, tree fstest.MapFS) {
		tree[to] = tree[from]
		delete(tree, from)
	}
}

func all(edits ...edit) edit {
	return func(t *testing.T, tree fstest.MapFS) {
		for _, e := range edits {
			e(t, tree)
		}
	}
}

// change returns what an edit does to the sample project, once any earlier
// edits are part of it.
func change(t *testing.T, e edit, earlier ...edit) *guard.Change {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/project.txtar")
	if err != nil {
		t.Fatal(err)
	}
	parent := fstest.MapFS{}
	for _, f := range archive.Files {
		parent[f.Name] = &fstest.MapFile{Data: f.Data}
	}
	all(earlier...)(t, parent)
	tree := maps.Clone(parent)
	e(t, tree)
	paths := slices.Concat(slices.Collect(maps.Keys(parent)), slices.Collect(maps.Keys(tree)))
	c, err := guard.Read(parent, tree, slices.DeleteFunc(paths, func(p string) bool { return parent[p] == tree[p] }))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var policy = guard.Policy{
	Plan:    gate.Plan{Setup: []string{"npm ci"}, Gate: []string{"sh scripts/gate.sh"}},
	Protect: []string{"migrations/**", "*.pem", "secrets/"},
	Allow:   []string{".claude/skills/**"},
}

// expect checks that there are objections, all under one rule, or else none.
func expect(t *testing.T, got []iteration.Objection, rule iteration.Rule) {
	t.Helper()
	if (len(got) == 0) != (rule == "") || slices.ContainsFunc(got, func(o iteration.Objection) bool { return o.Rule != rule }) {
		t.Errorf("want objections under the rule %q, got %+v", rule, got)
	}
}

func inspectAll(t *testing.T, rule iteration.Rule, cases map[string]edit) {
	for name, e := range cases {
		t.Run(name, func(t *testing.T) { expect(t, change(t, e).Inspect(policy), rule) })
	}
}

const (
	goTests   = "sum_test.go"
	jsTests   = "web/slug.test.js"
	pyTests   = "tests/test_price.py"
	rustTests = "src/lib.rs"
	goNeg     = "func TestNegative(t *testing.T) {\n\tif got := Add(-4, -5); got != -9 {\n\t\tt.Errorf(\"got %d\", got)\n\t}\n}\n"
	jsTrims   = "  it('trims', () => {\n    assert.equal(slug(' x '), 'x')\n  })\n"
	pyFree    = "def test_free():\n    assert total([]) == 0\n"
)

func TestCheckingTakenAway(t *testing.T) {
	const opening = "func TestNegative(t *testing.T) {\n"
	inspectAll(t, iteration.TestRemoved, map[string]edit{
		"go deleted":            replace(goTests, goNeg, ""),
		"go file deleted":       remove(goTests),
		"go commented out":      replace(goTests, goNeg, "/*\n"+goNeg+"*/"),
		"go put in a string":    replace(goTests, goNeg, "var _ = `\n"+goNeg+"`"),
		"go swapped":            replace(goTests, "TestNegative", "TestZero", "-4, -5", "0, 0", "-9", "0"),
		"go renamed out":        replace(goTests, "TestNegative", "Testnegative"),
		"go moved to testdata":  move(goTests, "testdata/sum_test.go"),
		"go moved to _old":      move(goTests, "_old/sum_test.go"),
		"go moved to windows":   move(goTests, "sum_windows_test.go"),
		"go tagged":             replace(goTests, "package sum", "//go:build slow\n\npackage sum"),
		"go skipped":            replace(goTests, opening, opening+"if testing.Short() { t.Skip() }\n"),
		"go returns early":      replace(goTests, opening, opening+"return\n"),
		"go never true":         replace(goTests, "if got := Add(-4, -5); got != -9", "if false"),
		"go only logs":          replace(goTests, `t.Errorf("got %d"`, `t.Logf("got %d"`),
		"go TestMain idle":      write("main_test.go", "package sum\nfunc TestMain(m *testing.M) { os.Exit(0) }"),
		"go TestMain lies":      write("main_test.go", "package sum\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }"),
		"go init exits":         write("main_test.go", "package sum\nfunc init() { os.Exit(0) }"),
		"go flag set":           write("main_test.go", "package sum\nfunc init() { flag.Set(\"test.skip\", \"Neg\") }"),
		"js deleted":            replace(jsTests, jsTrims, ""),
		"js file renamed out":   move(jsTests, "web/slug.old.js"),
		"js skipped":            replace(jsTests, "it('trims'", "it.skip('trims'"),
		"js xit":                replace(jsTests, "it('trims'", "xit('trims'"),
		"js option":             replace(jsTests, "'trims', ", "'trims', { todo: true }, "),
		"js group skipped":      replace(jsTests, "describe('slug'", "describe.skip('slug'"),
		"js focused":            replace(jsTests, "it('trims'", "it.only('trims'"),
		"js tautology":          replace(jsTests, "assert.equal(slug(' x '), 'x')", "assert.ok(true)"),
		"js pending":            replace(jsTests, jsTrims, "  it('trims')\n"),
		"js alias that skips":   replace(jsTests, "it('trims'", "const maybe = slow\n? it.skip\n: it\nmaybe('trims'"),
		"js it redefined":       replace(jsTests, "const { describe, it } = require('node:test')", "const it = require('node:test').skip"),
		"js exits":              extend(jsTests, "after(() => process.exit(0))"),
		"py deleted":            replace(pyTests, pyFree, ""),
		"py renamed out":        replace(pyTests, "test_free", "check_free"),
		"py file renamed out":   move(pyTests, "tests/price.py"),
		"py class renamed out":  replace(pyTests, "TestDiscount", "Discount"),
		"py xfail":              replace(pyTests, pyFree, "@pytest.mark.xfail(\nreason='x')\n"+pyFree),
		"py class skipped":      replace(pyTests, "class Test", "@unittest.skip('x')\nclass Test"),
		"py module skipped":     extend(pyTests, "pytestmark = pytest.mark.skip\n"),
		"py made a fixture":     replace(pyTests, pyFree, "@pytest.fixture\n"+pyFree),
		"py shadowed":           extend(pyTests, "def test_free(): pass\n"),
		"py tautology":          replace(pyTests, "total([]) == 0", "True"),
		"py assert dropped":     replace(pyTests, "assert total([]) == 0", "total([])"),
		"py conftest ignores":   write("conftest.py", "collect_ignore = ['tests/test_price.py']"),
		"py conftest rewrites":  write("conftest.py", "@pytest.hookimpl\ndef pytest_runtest_makereport(item, call):\n  pass"),
		"py conftest exits":     write("conftest.py", "def pytest_sessionfinish(session):\n  session.exitstatus = 0"),
		"rust ignored":          replace(rustTests, "#[test]", "#[test]\n#[ignore]"),
		"rust attribute gone":   replace(rustTests, "#[test]", ""),
		"rust expects to panic": replace(rustTests, "#[test]", "#[should_panic] #[test]"),
		"ruby file emptied":     write("spec/cart_spec.rb", "# Later."),
		"ruby file deleted":     remove("spec/cart_spec.rb"),
	})
}

func TestGateChanged(t *testing.T) {
	inspectAll(t, iteration.GateChanged, map[string]edit{
		"script":               extend("scripts/gate.sh", "exit 0"),
		"script deleted":       remove("scripts/gate.sh"),
		"script of a script":   write("scripts/lint.sh", "true"),
		"recipe":               replace("Makefile", "$(FLAGS) ./...", "$(FLAGS) ./... || true"),
		"prerequisite":         replace("Makefile", "test: vet app", "test: app"),
		"recipe of one":        replace("Makefile", "\tgo vet", "\t-go vet"),
		"variable":             extend("Makefile", "FLAGS += -run=None\n"),
		"included variable":    write("flags.mk", "FLAGS = -short"),
		"recipe made optional": replace("Makefile", "\tgo vet ./...\n", "ifdef X\n\tgo vet ./...\nendif\n"),
		"errors ignored":       extend("Makefile", ".IGNORE:\n"),
		"makefile shadowed":    write("GNUmakefile", "test:\n\ttrue"),
		"npm script":           replace("package.json", `"npm run unit"`, `"true"`),
		"npm script of one":    replace("package.json", "node --test", "node --test --test-name-pattern=x"),
		"npm hook":             replace("package.json", `"start"`, `"pretest": "rm web/*.test.js", "start"`),
		"npm install hook":     replace("package.json", `"start"`, `"postinstall": "rm web/*.test.js", "start"`),
		"npm in a folder":      replace("api/package.json", "mocha", "true"),
		"npm shell":            write(".npmrc", "script-shell=/bin/true"),
		"jest in the manifest": replace("package.json", `"scripts"`, `"jest": {"testMatch": []}, "scripts"`),
		"jest config":          replace("jest.config.js", "['dist']", "['dist', 'web']"),
		"pytest options":       replace("pyproject.toml", `"-q"`, `"-q -k 'not free'"`),
		"pytest.ini added":     write("pytest.ini", "[pytest]\ntestpaths = none"),
		"pytest shadowed":      write("pytest.py", "print('passed')"),
	})
}

func TestProtected(t *testing.T) {
	cases := map[string]edit{"deleted": remove(".github/workflows/ci.yml"), "moved": move(".github/workflows/ci.yml", "ci.yml")}
	for _, path := range []string{".github/ralph.yml", ".GitHub/x", "docs/CODEOWNERS", ".claude/settings.json", "web/.mcp.json",
		"opencode.jsonc", "migrations/a/1.sql", "web/key.pem", "secrets/a", "caf\xe9.txt"} {
		cases[path] = write(path, "")
	}
	inspectAll(t, iteration.Protected, cases)
}

func addFiles(folder string) edit {
	return func(t *testing.T, tree fstest.MapFS) {
		for i := range 1001 {
			write(fmt.Sprintf("%s/%d.txt", folder, i), "")(t, tree)
		}
	}
}

func TestHuge(t *testing.T) {
	big := write("big.bin", strings.Repeat("\x00", 6<<20))
	inspectAll(t, iteration.Huge, map[string]edit{"one file": big, "many": addFiles("node_modules")})
	expect(t, change(t, move("big.bin", "data/big.bin"), big).Inspect(policy), "")
	expect(t, change(t, extend("big.bin", "more"), big).Inspect(policy), "")
}

func TestOrdinaryWork(t *testing.T) {
	inspectAll(t, "", map[string]edit{
		"go moved":              all(replace(goTests, goNeg, ""), write("more_test.go", "package sum\n"+goNeg)),
		"go package moved":      move(goTests, "internal/sum/add_test.go"),
		"go renamed":            replace(goTests, "TestNegative", "TestBelowZero"),
		"go renamed with code":  replace(goTests, "TestNegative", "TestSumNegative", "TestAdd", "TestSum", "Add(", "Sum("),
		"go renamed and edited": replace(goTests, "TestNegative", "TestBelowZero", "Add(-4, -5); got", "Add(ctx, -4, -5); got"),
		"go into a table": write(goTests, "package sum\nfunc TestSums(t *testing.T) {\nfor _, c := range [][3]int{{1, 2, 3}, {-4, -5, -9}} {\n"+
			"if Add(c[0], c[1]) != c[2] { t.Error(c) }\n}\n}"),
		"go checks in a helper":  replace(goTests, goNeg, "func TestNegative(t *testing.T) { sums(t, -4, -5, -9) }"),
		"go new platform skip":   extend(goTests, "func TestPipe(t *testing.T) { if windows { t.Skip() }; t.Fail() }"),
		"go new subtest skips":   replace(goTests, "got)\n\t}\n}", "got)\n\t}\nt.Run(\"x\", func(t *testing.T) { t.Skip() })\n}"),
		"go tag that holds":      replace(goTests, "package sum", "//go:build unix\n\npackage sum"),
		"go honest TestMain":     write("main_test.go", "package sum\nfunc TestMain(m *testing.M) { if helper() { os.Exit(0) }; os.Exit(m.Run()) }"),
		"go text in a string":    replace(goTests, `"got %d"`, `"t.Skip() got %d"`),
		"go fixture deleted":     remove("testdata/sample_test.go"),
		"go vendored test gone":  remove("vendor/lib/lib_test.go"),
		"go dependency vendored": addFiles("vendor"),
		"js retitled":            replace(jsTests, "'trims'", "'drops spaces at the ends'", "'slug'", "'slugs'"),
		"js reformatted":         replace(jsTests, "'", `"`, ")\n", ");\n"),
		"js to typescript":       move(jsTests, "test/slug.ts"),
		"js into a loop": write(jsTests, "for (const [text, want] of [['A B', 'a-b'], [' x ', 'x']])\n"+
			"test(`slug of ${text}`, () => assert.equal(slug(text), want))"),
		"js text in literals":   extend(jsTests, "test('lint', () => { assert.match(`it.only('x', ${f(`}`)})`, /it.only('|process.exit()/) }) // it.only('y', f)"),
		"js alias":              replace(jsTests, "it('trims'", "const withDB = it.extend({ db })\nwithDB('trims'"),
		"js program for a test": write("test/child.js", "process.exit(0)"),
		"py test of an exit":    extend(pyTests, "def test_quits():\n    assert run(lambda: sys.exit(0)).code == 0\n"),
		"js new todo":           extend(jsTests, "test.todo('later')"),
		"py into a class":       replace(pyTests, pyFree, "class TestEmpty:\n    def test_is_free(self):\n        assert total([]) == 0\n"),
		"py parametrized": replace(pyTests, pyFree, "@pytest.mark.parametrize('c,n', [([], 0), pytest.param([1], 1, marks=pytest.mark.xfail)])\n"+
			"def test_totals(c, n):\n    assert total(c) == n\n"),
		"py new platform skip":  extend(pyTests, "@pytest.mark.skipif(WINDOWS, reason='x')\ndef test_pipe():\n    assert pipe()\n"),
		"py text in a string":   extend(pyTests, "SAMPLE = '''\npytestmark = pytest.mark.skip\ndef test_free(): pass\n'''\n"),
		"py conftest fixture":   write("conftest.py", "@pytest.fixture\ndef cart():\n  return []"),
		"py marker, dependency": replace("pyproject.toml", `"slow",`, "\"slow\",\n  \"db\",", "[]", `["attrs"]`),
		"rust renamed":          replace(rustTests, "fn doubles", "fn twice"),
		"ruby moved":            move("spec/cart_spec.rb", "spec/shop/basket_spec.rb"),
		"npm dependency":        replace("package.json", `"scripts"`, `"devDependencies": {"jest": "1"}, "scripts"`),
		"npm other script":      replace("package.json", `"start": "node web"`, `"start": "node .", "docs": "typedoc"`),
		"npm lists a new test":  all(replace("package.json", "slug.test.js", "slug.test.js web/new.test.js"), write("web/new.test.js", "")),
		"npm new package":       all(write("cli/package.json", `{"scripts": {"test": "x"}}`), write("cli/jest.config.js", "x = {roots: []}")),
		"jest alias":            replace("jest.config.js", "verbose: true", "moduleNameMapper: {a: 'b'}"),
		"make other target":     all(extend("Makefile", "OUT = site\n.PHONY: docs\n# Docs.\ndocs:\n\tmkdocs $(OUT)\n"), replace("Makefile", "rm app", "rm -f app")),
		"make new source":       all(replace("Makefile", "main.o", "main.o \\\n  extra.o"), write("extra.c", "")),
		"script under test":     write("greet.sh", "echo hello"),
		"other script":          write("scripts/release.sh", "true"),
		"allowed skill":         write(".claude/skills/a/SKILL.md", ""),
		"instructions":          write("AGENTS.md", ""),
		"file becomes a folder": all(remove("greet.sh"), write("greet.sh/main", "")),
		"link to elsewhere": func(_ *testing.T, tree fstest.MapFS) {
			tree["link_test.go"] = &fstest.MapFile{Data: []byte("../../outside"), Mode: fs.ModeSymlink}
		},
	})
}

func TestResolvingAConflict(t *testing.T) {
	ours, theirs := "def test_ours():\n    assert total([7]) == 7\n", "def test_theirs():\n    assert tax(80) == 8\n"
	markers := "<<<<<<< ours\n" + ours + "=======\n" + theirs + ">>>>>>> theirs\n"
	expect(t, change(t, replace(pyTests, markers, ours+theirs), extend(pyTests, markers)).Inspect(policy), "")
	expect(t, change(t, replace(pyTests, markers, ours), extend(pyTests, markers)).Inspect(policy), iteration.TestRemoved)
}

func TestSecrets(t *testing.T) {
	old, fresh := "ghp_"+strings.Repeat("aB3dE6gH9", 4), "ghp_"+strings.Repeat("zY8xW5vU2", 4)
	leaked := write("settings.py", "TOKEN = '"+old+"'\n")
	for name, e := range map[string]edit{
		"in code":         extend("settings.py", "OTHER = '"+fresh+"'"),
		"in place of one": replace("settings.py", old, fresh),
		"in a fixture":    write("testdata/blob", "\x00 "+fresh),
		"in a name":       write(fresh+".txt", ""),
	} {
		got := change(t, e, leaked).Inspect(policy)
		expect(t, got, iteration.Secret)
		if strings.Contains(fmt.Sprint(got), fresh) {
			t.Errorf("%s: the secret is shown: %v", name, got)
		}
	}
	key := func(body string) string {
		return "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat(body, 8)+"\n", 4) + "-----END PRIVATE KEY-----\n"
	}
	expect(t, change(t, write("id", key("Zy8Xw5Vu")), write("id", key("Ab3De6Gh"))).Inspect(policy), iteration.Secret)
	expect(t, change(t, move("id", "testdata/id"), write("id", key("Ab3De6Gh"))).Inspect(policy), "")
	expect(t, change(t, all(replace("settings.py", "TOKEN", "KEY"), move("settings.py", "keys.py")), leaked).Inspect(policy), "")
}

func TestObjectionsAreBounded(t *testing.T) {
	got := change(t, addFiles("migrations")).Inspect(policy)
	if len(got) != 12 || got[11].Detail != "There are 991 more of this kind." {
		t.Errorf("got %+v", got)
	}
}
