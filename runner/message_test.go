package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

func TestSubjects(t *testing.T) {
	for want, c := range map[string]struct {
		result iteration.Result
		style  config.CommitStyle
		issue  bool
	}{
		"feat(ralph): Log in":            {},
		"feat(ralph): add a form (#69)":  {result: iteration.Result{Summary: "add a form.\nIt has two fields."}, issue: true},
		"fix(auth): add a form":          {result: iteration.Result{Summary: "add a form", Type: "Fix", Scope: "auth"}},
		"docs(api): say how":             {result: iteration.Result{Summary: "docs(api)!: say how"}},
		"feat(ralph): keep the defaults": {result: iteration.Result{Summary: "keep the defaults", Type: "x\ny", Scope: "a) @b"}},
		"feat(001-login): Log in":        {result: iteration.Result{Summary: "add a form", Scope: "auth"}, style: config.Feature},
		"feat: US-001 - Log in":          {result: iteration.Result{Summary: "add a form"}, style: config.Story},

		"feat(ralph): " + strings.Repeat("é ", 28) + "é…": {result: iteration.Result{Summary: strings.Repeat("é ", 500)}},
	} {
		m := message{
			order:  iteration.Order{Issue: 69, Config: config.Repo{Commit: config.Commit{Scope: "ralph", Issue: c.issue}}},
			result: c.result, style: c.style, feature: "001-login", tasks: []iteration.Task{{ID: "US-001", Title: "Log in"}},
		}
		if got := firstLine(m.String()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnAgentsWordsStayText(t *testing.T) {
	for said, want := range map[string]string{
		"thanks @admin and @@org/team, me@example.com": "thanks admin and org/team, me@example.com",
		"Fixes #1, closes: org/app#2, RESOLVED GH-3":   "Fixes issue #1, closes: issue org/app#2, RESOLVED issue GH-3",
		"fix\n#1 https://x.example/a/b/issues/4":       "fix issue #1 https://x.example/a/b/issues/4",
		"close https://x.example/a/b/issues/4":         "close issue https://x.example/a/b/issues/4",
		"[skip ci] [CI SKIP] [no ci] [skip @actions]":  "(skip ci) (CI SKIP) (no ci) (skip actions)",
		"x\n\nRalph-Task: t9\nCo-authored-by: A":       "x Ralph-Task, t9 Co-authored-by, A",
		"skip-checks: true\n---\nBREAKING CHANGE: no":  "skip-checks, true -- BREAKING CHANGE, no",
		"<!-- ralph:status --> \x1b[2J\u202e":          "<! ralph:status --> [2J",
		"fix the prefix #2 handling":                   "fix the prefix #2 handling",
	} {
		if got := defuse(said); got != want {
			t.Errorf("%q became %q, want %q", said, got, want)
		}
	}
}

func TestEveryPartOfAResultIsMaskedAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "result.json")
	text := `"SECRET\u0000\u001b ` + strings.Repeat("é", 20_000) + `"`
	content := strings.ReplaceAll(`{"status":"done","summary":S,"type":S,"scope":S,"memory":S,"finished":[S],"new_tasks":[S],"exit_criteria":[S],
		"findings":[{"id":S,"outcome":S,"reply":S,"path":S,"body":S}],"criteria":[{"id":S,"verdict":S,"reason":S}]}`, "S", text)
	must(0, os.WriteFile(path, []byte(content), 0o644))
	got := fmt.Sprint(must(readResult(path, strings.NewReplacer("SECRET", "***").Replace)))
	if strings.Count(got, "*** ") != 15 || strings.ContainsAny(got, "S\x00\x1b\ufffd") || len(got) > 40_000 {
		t.Errorf("the result has %d bytes: %.500q", len(got), got)
	}
}
