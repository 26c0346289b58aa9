package backlog

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"ralph/internal/iteration"
)

// folder is a file system that can only open files, as a git tree's is.
type folder map[string]string

func (f folder) Open(name string) (fs.File, error) {
	text, ok := f[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return fstest.MapFS{name: {Data: []byte(text)}}.Open(name)
}

func (f folder) record(t *testing.T, file string, e Entry) {
	t.Helper()
	e.Time = time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC)
	for name, text := range must(Record(f, file, e))(t) {
		if f[name] = string(text); !slices.Contains(Owned(file), name) {
			t.Errorf("%s was written, and is not owned", name)
		}
	}
}

func TestLoadChecklist(t *testing.T) {
	b := must(Load(folder{
		".ralph/fix_plan.md": "- [ ] [Login](../tasks/log%20in.md)\n- [ ] [Gone](gone.md)\n- [ ] See [it](a.md)\n- [ ] See [it](a.md) again\n",
		".ralph/PROMPT.md":   "# Shop\n\nSell things.\n\n## Exit criteria\n- `make` succeeds\n",
		".ralph/a.md":        "shared",
		"tasks/log in.md":    "Use cookies.\n",
	}, ".ralph/fix_plan.md"))(t)
	equal(t, "goal", b.Goal, "# Shop\n\nSell things.")
	equal(t, "criteria", b.Criteria, []iteration.Criterion{{ID: "c1", Text: "`make` succeeds", Command: "make"}})
	equal(t, "details", []string{b.Tasks[0].Detail, b.Tasks[2].Detail}, []string{"Use cookies.", ""})
	equal(t, "warnings", b.Warnings, []Warning{{Unread, 2, "t2 links to a file that cannot be read: file does not exist"}})
}

func TestRecordSpecKit(t *testing.T) {
	const dir, file = "specs/001-login/", "specs/001-login/tasks.md"
	f := folder{file: "# Tasks\n## Phase 1\n- [ ] T001 Model\n- [ ] T002 Route\n", dir + "spec.md": "", dir + "plan.md": ""}
	b := must(Load(f, file))(t)
	equal(t, "feature", b.Feature, "001-login")
	equal(t, "goal", b.Goal, "The feature is described in "+dir+"spec.md, "+dir+"plan.md. Read them first.")

	f.record(t, file, Entry{
		Iteration: 1, Tasks: b.Tasks, Finished: []string{"T001"}, Summary: "add the\nmodel", Files: []string{"model.go"},
		Memory: iteration.Memory{Gotchas: "# Mind\nFeature: flags\n{{.Name}}\n```\nopen", Handoff: "- The route is next."},
	})
	equal(t, "progress", f[dir+"progress.md"], `# Ralph Progress Log

Feature: 001-login
Started: 2026-03-01 09:30:00

---
## Iteration 1 - 2026-03-01 09:30
**Work Unit**: T001, T002
**Tasks Completed**:
- [x] T001: Model
**Tasks Remaining in Work Unit**: 1
**Commit**: This work-unit commit
**Files Changed**:
- model.go
**Learnings**:
- add the model
---
`)
	const gotchas = "- Mind\n- Feature: flags\n{ {.Name}}\n```\nopen\n```"
	equal(t, "memory", must(Load(f, file))(t).Memory, iteration.Memory{Gotchas: gotchas, Handoff: "- The route is next."})

	log := f[dir+"progress.md"]
	f.record(t, file, Entry{Iteration: 2, Finished: []string{"T002"}})
	equal(t, "the log is only appended to", strings.HasPrefix(f[dir+"progress.md"], log), true)
	equal(t, "closed memory", f[dir+"ralph-memory.md"], "# Ralph Memory\n\nFeature: 001-login\nStarted: 2026-03-01T09:30:00Z\n\n"+
		"## Codebase Patterns\n\n## Decisions\n\n## Gotchas\n\n"+gotchas+"\n\n## Reusable Commands\n\n## Do Not Repeat\n\n"+
		"## Current Handoff\n\n- Feature complete; no handoff required.\n")
}

func TestMalformedMemory(t *testing.T) {
	_, err := Load(folder{
		"f/tasks.md": "- [ ] T001 a\n",
		"f/ralph-memory.md": "# Ralph Memory\nFeature: g\nStarted: {{STARTED_AT}}\n## Decisions\n## Codebase Patterns\n" +
			"## Gotchas\n## Gotchas\n## Notes\n```\n## Fine\n```\n## Reusable Commands\n## Do Not Repeat\n",
	}, "f/tasks.md")
	if err == nil {
		t.Fatal("the memory was accepted")
	}
	equal(t, "problems", strings.Split(strings.ReplaceAll(err.Error(), "f/ralph-memory.md: ", ""), "\n"), []string{
		`line 2: the feature is "g"; write "f", the name of its folder`,
		`line 3: {{STARTED_AT}} was never filled in; replace it`,
		`line 3: "{{STARTED_AT}}" is not a time in UTC; write it like 2006-01-02T15:04:05Z`,
		`line 5: "## Codebase Patterns" is out of order; move it above "## Decisions"`,
		`line 7: "## Gotchas" is repeated; keep one`,
		`line 8: the heading "## Notes" is not one of the memory's; remove it, or start it with "###"`,
		`the line "## Current Handoff" is missing; add it`,
	})
}

func TestRecordPRD(t *testing.T) {
	f := folder{
		"prd.json":     "[\n\t{\n\t\t\"id\": \"US-009\",\n\t\t\"title\": \"Model\",\n\t\t\"passes\": false\n\t}\n]\n",
		"progress.txt": "Notes\r\n",
	}
	f.record(t, "prd.json", Entry{Finished: []string{"US-009"}, NewTasks: []string{`Say "hi"`}, Summary: "add it", Files: []string{"a", "b"}})
	equal(t, "files", maps.Clone(f), folder{
		"prd.json": "[\n\t{\n\t\t\"id\": \"US-009\",\n\t\t\"title\": \"Model\",\n\t\t\"passes\": true\n\t},\n" +
			"\t{\n\t\t\"id\": \"US-010\",\n\t\t\"title\": \"Say \\\"hi\\\" " + addedMark + "\",\n\t\t\"passes\": false\n\t}\n]\n",
		"progress.txt": "Notes\r\n\r\n## 2026-03-01 09:30 - US-009\r\n- Done: Model\r\n- add it\r\n- Files changed: a, b\r\n---\r\n",
	})
}
