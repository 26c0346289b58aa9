package backlog

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ralph/internal/iteration"
	"ralph/internal/need"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func parse(t testing.TB, name, text string) Backlog {
	t.Helper()
	return must(Parse(name, []byte(text)))(t)
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(iteration.Task{}, "Key")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func ids(tasks []iteration.Task) string {
	var all []string
	for _, t := range tasks {
		all = append(all, t.ID)
	}
	return strings.Join(all, " ")
}

type outcome struct {
	Title       string
	Done, Human bool
}

func outcomes(b Backlog) (all []outcome) {
	for _, t := range b.Tasks {
		all = append(all, outcome{t.Title, t.Done, t.Human})
	}
	return all
}

// sample is one of testdata/cases.json, whose answers are model-labelled.
type sample struct {
	Name, File, Text string
	Tasks            []outcome
	Warns            bool
	Next             string
}

func samples(t testing.TB) (all []sample) {
	if err := json.Unmarshal(must(os.ReadFile("testdata/cases.json"))(t), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

// spellings are the ways in which a file is saved without changing its tasks.
var spellings = map[string]func(string) string{
	"as is":    func(s string) string { return s },
	"CRLF":     func(s string) string { return regexp.MustCompile("\r?\n").ReplaceAllString(s, "\r\n") },
	"CR":       func(s string) string { return regexp.MustCompile("\r?\n").ReplaceAllString(s, "\r") },
	"BOM":      func(s string) string { return "\uFEFF" + s },
	"UTF-16LE": func(s string) string { return inUTF16(binary.LittleEndian, "\uFEFF"+s) },
	"UTF-16BE": func(s string) string { return inUTF16(binary.BigEndian, "\uFEFF"+s) },
	"a title":  func(s string) string { return "# Our plan 🚀\n\n" + strings.TrimPrefix(s, "\uFEFF") },
	"tabs": func(s string) string {
		return regexp.MustCompile(`(?m)^(- \[.\]) (?:(\**T\d+\w?\**) )?`).ReplaceAllString(strings.ReplaceAll(s, `  "`, "\t\""), "$1\t$2\t")
	},
	"capitals": func(s string) string {
		return regexp.MustCompile(`(?m)^#.*|"\w+":|\[x\] `).ReplaceAllStringFunc(s, strings.ToUpper)
	},
}

// checkTicks ticks the open tasks one by one, in the order that a run would.
func checkTicks(t *testing.T, name, text string, most int) {
	t.Helper()
	marker := regexp.MustCompile(`^( >x|fals>tru|(pending|open)>\w+|(pending|open)?">\w+")$`)
	for b := parse(t, name, text); b.Next(1) != nil && most > 0; most-- {
		key := b.Next(1)[0].Key
		ticked := string(must(Tick(name, []byte(text), key))(t))
		before, after := text, ticked
		for before != "" && after != "" && before[0] == after[0] {
			before, after = before[1:], after[1:]
		}
		for before != "" && after != "" && before[len(before)-1] == after[len(after)-1] {
			before, after = before[:len(before)-1], after[:len(after)-1]
		}
		if change := strings.ReplaceAll(before+">"+after, "\x00", ""); !marker.MatchString(change) {
			t.Fatalf("a tick changed %q", change)
		}
		for i := range b.Tasks {
			b.Tasks[i].Done = b.Tasks[i].Done || b.Tasks[i].Key == key
		}
		equal(t, "tasks after a tick", parse(t, name, ticked).Tasks, b.Tasks)
		text = ticked
	}
}

func TestCases(t *testing.T) {
	for _, c := range samples(t) {
		for how, spell := range spellings {
			t.Run(c.Name+"/"+how, func(t *testing.T) {
				b := parse(t, c.File, spell(c.Text))
				equal(t, "tasks", outcomes(b), c.Tasks)
				equal(t, "warns", len(b.Warnings) > 0, c.Warns)
				if c.Next != "" {
					equal(t, "next", ids(b.Next(1)), c.Next)
				}
				checkTicks(t, c.File, spell(c.Text), len(c.Tasks))
			})
		}
	}
}

func TestRealFiles(t *testing.T) {
	dir := filepath.Join(need.Env(t, "RALPH_TEST_BACKLOGS"), "real")
	var index []struct {
		File, Next  string
		Total, Done int
	}
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "index.json")))(t), &index); err != nil {
		t.Fatal(err)
	}
	for _, want := range index {
		text := string(must(os.ReadFile(filepath.Join(dir, want.File)))(t))
		for how, spell := range spellings {
			t.Run(want.File+"/"+how, func(t *testing.T) {
				b, done := parse(t, want.File, spell(text)), 0
				for _, task := range b.Tasks {
					if task.Done {
						done++
					}
				}
				equal(t, "total and done", []int{len(b.Tasks), done}, []int{want.Total, want.Done})
				equal(t, "near misses", b.NearMisses(), nil)
				if want.Next != "" {
					equal(t, "next", ids(b.Next(1)), want.Next)
				}
				checkTicks(t, want.File, spell(text), 2)
			})
		}
	}
}

func TestIssue(t *testing.T) {
	b := parse(t, Issue, strings.ReplaceAll(`Users need names. <!-- hidden -->

### Is there an existing issue for this?
- [x] I searched

## Tasks
- [ ] Add the model [model: opus]

  Like this:

  ´´´go
  type Name string
  ´´´
  - has a name
    - [x] that is trimmed
- [ ] #12
- [ ] **[Human]** Sign off
- [ ] ~~Cache~~
- [ ] #13 [model: opus] _(added by Ralph)_
- [ ]

## ✅ Definition of Done
- [ ] ´go test ./...´ passes
- [ ] Run ´make lint´.
- [ ] ´Name´ is documented

## :no_entry: Non-goals
### Acceptance criteria
- [ ] Avatars
`, "´", "`"))
	equal(t, "tasks", b.Tasks, []iteration.Task{
		{ID: "t1", Title: "Add the model", Model: "opus", Detail: "Like this:\n\n```go\ntype Name string\n```", Criteria: []string{"has a name", "that is trimmed"}},
		{ID: "t2", Title: "#12"},
		{ID: "t3", Title: "Sign off", Human: true},
		{ID: "t4", Title: "#13 [model: opus]"},
	})
	equal(t, "issues", b.Issues, map[string]int{b.Tasks[1].Key: 12})
	equal(t, "criteria", b.Criteria, []iteration.Criterion{
		{ID: "c1", Text: "`go test ./...` passes", Command: "go test ./..."},
		{ID: "c2", Text: "Run `make lint`.", Command: "make lint"},
		{ID: "c3", Text: "`Name` is documented"},
	})
	equal(t, "left out", b.LeftOut, []LeftOut{
		{"I searched", `under the heading "Is there an existing issue for this?"`},
		{"~~Cache~~", "struck through"},
		{"Avatars", `under the heading ":no_entry: Non-goals"`},
	})
	equal(t, "goal", b.Goal, "Users need names.\n\n## :no_entry: Non-goals\n\n### Acceptance criteria\n\n- [ ] Avatars")
	equal(t, "warnings", b.Warnings, nil)
}

func TestNearMisses(t *testing.T) {
	for text, line := range map[string]int{
		"- [ x] b": 3, "- [x ] b": 3, "- [✓] b": 3, "- [\u00a0] b": 3, "[ ] b": 3, "• [ ] b": 3, "1.[ ] b": 3,
		"\x1b[32m- [ ] b": 3, "\u200b- [ ] b": 3,
		"Then:\n2. [ ] b": 4, "<details>\n- [ ] b": 4,
		"- [P] a label": 0, "- []string is nil": 0, "- [x]: https://example.com": 0, "> - [] quoted": 0,
		"## Optional\n- [] b": 0, "<div>\n<!--\n- [ ] b\n-->": 0,
	} {
		got := 0
		for _, w := range parse(t, Issue, "- [ ] a\n\n"+text).NearMisses() {
			got = w.Line
		}
		equal(t, "the near miss in "+text, got, line)
	}
}

func TestSpecKitIDs(t *testing.T) {
	for words, title := range map[string]string{
		"T002\tRoute": "Route", "T002\u00a0Route": "Route", "T002: Route": "Route", "T002\t-\tRoute": "Route",
		"**T002:** Route": "Route", "**T002 Route** first": "**Route** first",
	} {
		b := parse(t, "tasks.md", "- [ ] T001 Model\n- [ ] "+words)
		equal(t, words, b.Tasks[1:], []iteration.Task{{ID: "T002", Title: title}})
	}
}

func TestCommentsInTitles(t *testing.T) {
	unclosed := strings.Repeat("`<!-- [ ", 20_000) + "a"
	for title, want := range map[string]string{
		"Keep `<!-- a -->`<!-- b -->": "Keep `<!-- a -->`",
		"A ` alone<!-- b -->":         "A ` alone",
		unclosed:                      unclosed,
	} {
		equal(t, "title", outcomes(parse(t, Issue, "- [ ] "+title)), []outcome{{Title: want}})
	}
}

func TestBacklogLine(t *testing.T) {
	for text, want := range map[string]string{
		"Do it.\nBacklog: ./specs/tasks.md": "specs/tasks.md",
		"**backlog:** `my plans/prd.json`":  "my plans/prd.json",
		"> Backlog: prd.json":               "",
		"```\nBacklog: prd.json\n```":       "",
		"Backlog: too long, sadly.":         "",
	} {
		b := parse(t, Issue, text)
		equal(t, text, b.File, want)
		equal(t, "warns of no tasks", len(b.Warnings) == 1, want == "")
	}
}

func TestKeysOutliveEdits(t *testing.T) {
	before := parse(t, Issue, "## A\n- [ ] x\n- [ ] x\n## B\n- [ ] x\n- [ ] y\n")
	edited := "## B\n- [ ] new\n- [ ] y, reworded\n- [ ] x\n## A\n- [ ] x\n- [ ] x\n"
	got := must(Tick(Issue, []byte(edited), before.Tasks[1].Key, before.Tasks[3].Key))(t)
	equal(t, "text", string(got), "## B\n- [ ] new\n- [ ] y, reworded\n- [ ] x\n## A\n- [ ] x\n- [x] x\n")
}

func TestErrors(t *testing.T) {
	story := func(id, more string) string { return "\n{\"id\": \"" + id + "\", \"title\": \"t\"" + more + "}" }
	for _, c := range []struct{ name, text, want string }{
		{"prd.json", "{\n\"tasks\": [\n{\"id\": 1,}\n]}", "prd.json: line 3: the JSON is broken"},
		{"prd.json", "", "line 1: the JSON is broken"},
		{"prd.json", "[" + story("a", "") + "," + story("A", "") + "]", "line 3: the id A is already used on line 2"},
		{"prd.json", "[" + story("a", `, "dependsOn": ["zz"]`) + "]", "line 2: a depends on zz"},
		{"prd.json", "[" + story("a", `, "dependsOn": "b"`) + "," + story("b", `, "dependencies": ["a"]`) + "]", "a needs b needs a"},
		{"prd.json", "[" + story("a", `, "passes": "maybe"`) + "]", `line 2: "passes" must be true or false`},
		{"prd.json", "[\n7]", "line 2: this story has no title"},
		{"tasks.md", "- [ ] T001 a\n- [ ] **T001** b\n", "line 2: the id T001 is already used on line 1"},
		{"tasks.md", strings.Repeat("x", maxSize+1), "over 5 MB"},
		{"tasks.md", "\x89PNG\x00", "not a text file"},
		{"tasks.md", strings.Repeat("- ", 1000), "nested more than"},
		{Issue, "\nBacklog: ../secrets.md", "line 2: the backlog"},
	} {
		if _, err := Parse(c.name, []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Parse(%.60q) = %v, want an error with %q", c.text, err, c.want)
		}
	}
}

func TestNext(t *testing.T) {
	b := parse(t, "tasks.md", `## Phase 1
- [ ] T001 a
- [x] T002 b
- [ ] T003 c
## Phase 2
- [ ] T004 [US1] d
### Tests
- [ ] T005 [P] [US1] e
- [ ] T006 [US2] f
- [ ] T007 [human] [US2] g
- [ ] T008 [US2] h [model: big]
## Phase 3
- [ ] T009 i
- [ ] T010 i
- [ ] T011 i
- [ ] T012 i
- [ ] T013 i
- [ ] R001 i
`)
	var batches []string
	for next := b.Next(9); next != nil; next = b.Next(9) {
		batches = append(batches, ids(next))
		for i := range b.Tasks {
			b.Tasks[i].Done = b.Tasks[i].Done || strings.Contains(ids(next), b.Tasks[i].ID)
		}
	}
	equal(t, "batches", batches, []string{"T001 T003", "T004 T005", "T006", "T007", "T008", "T009 T010 T011 T012 T013", "R001"})
	equal(t, "a checklist's batch", ids(parse(t, Issue, "- [ ] E501 must go\n- [ ] b\n").Next(5)), "t1")
}

func TestUnknownPriority(t *testing.T) {
	b := parse(t, "prd.json", `[{"title": "a", "priority": "n/a"}, {"title": "b", "priority": "P9"}]`)
	equal(t, "next", ids(b.Next(1)), "t2")
	equal(t, "warnings", len(b.Warnings), 1)
}

func TestFind(t *testing.T) {
	b := parse(t, Issue, "- [x] Add tests\n- [ ] Add `tests`\n- [ ] Add the route\n- [ ] #41\n")
	for typed, want := range map[string]string{
		"T3": "t3", "3": "t3", "#3": "t3", "task 1": "t1", "#41": "t4", `"add tests".`: "t2", "ROUTE": "t3",
		"add": "fits several", "cache": "t3 (Add the route)", "41": "no task fits", "": "name a task",
	} {
		task, err := b.Find(typed)
		if task.ID != want && (err == nil || len(want) == 2 || !strings.Contains(err.Error(), want)) {
			t.Errorf("Find(%q) = %q, %v; want %q", typed, task.ID, err, want)
		}
	}
}
