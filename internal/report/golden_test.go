package report

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ralph/internal/backlog"
	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

var update = flag.Bool("update", false, "rewrite the pages in testdata")

const issue = `Users need names, and the API should refuse bad ones.

- [ ] Reject empty names
- [ ] Trim spaces
- [ ] [human] Approve the error's wording
- [ ] Document the rules

## Exit criteria

- [ ] ` + "`go test ./e2e`" + `
- [ ] The README explains the rules

## Out of scope

- [ ] Nicknames
`

// A story is a run that the real loop drives, so that the pages show its words.
type story struct {
	Run
	t *testing.T
}

func begin(t *testing.T, body string) *story {
	b, err := backlog.Parse(backlog.Issue, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	defaults := config.Defaults()
	s := &story{t: t, Run: Run{RepoURL: "https://github.test/shop", Snapshot: &loop.Snapshot{
		Config: defaults.Repo, Timing: defaults.Timing, Ledger: &loop.Ledger{}, Pull: &loop.Pull{},
		Issue: 7, Base: "main", BaseHead: "ba5e000", Backlog: b,
		Agents: []loop.Agent{{Agent: config.Agent{Name: "claude", Model: "sonnet"}}},
	}}}
	s.Timing.Settle.Duration = 0
	s.Step = loop.Next(s.Snapshot)
	return s
}

// then ends the iteration that is due with an attempt.
func (s *story) then(a iteration.Attempt) *story {
	order := s.Step.Order
	if s.Step.Action != loop.Iterate {
		s.t.Fatalf("no iteration is due: %s", s.Step.Reason)
	}
	if order.Role.NeedsAgent() {
		a.Spend = iteration.Spend{Input: 180_000, Output: 4_100, USD: 0.61}
	}
	if a.Evidence.Grade != "" && len(order.Tasks) > 0 {
		a.Finished = []string{order.Tasks[0].Key}
	}
	if a.Verdict == iteration.Landed {
		s.Head, s.PullNumber = a.Change.Commit, 8
		s.Pull = &loop.Pull{Open: true, Mergeable: loop.MergeClean, Checks: []loop.Check{{Name: "ci", State: loop.Passed}}}
	}
	s.Ledger.Record(s.Ledger.Iterations+1, order, a)
	s.Step = loop.Next(s.Snapshot)
	return s
}

func (s *story) approve() *story {
	s.Ledger.Approve(s.Step.Question, "writer")
	s.Step = loop.Next(s.Snapshot)
	return s
}

func lands(commit, subject string, e iteration.Evidence, responses ...iteration.Response) iteration.Attempt {
	return iteration.Attempt{
		Verdict: iteration.Landed, Reason: "Landed " + commit + ", " + subject, Evidence: e,
		Change: iteration.Change{Commit: commit, Subject: subject}, Result: iteration.Result{Findings: responses},
	}
}

func says(r iteration.Result) iteration.Attempt {
	r.Status = iteration.Done
	return iteration.Attempt{Verdict: iteration.Unchanged, Reason: "It is finished.", Result: r}
}

var (
	green  = says(iteration.Result{})
	proved = lands("a1b2c3d", "feat: reject empty names", iteration.Evidence{Grade: iteration.Proved, Note: "TestEmpty fails on the parent commit."})
	red    = iteration.Attempt{Verdict: iteration.GateFailed, Reason: "The gate failed. 1 test fails.", Gate: iteration.Gate{
		Digest: "1 test fails.\nname_test.go:31: got \" a\", want \"a\"",
		Output: "--- FAIL: TestTrim (0.00s)\n    name_test.go:31: got \" a\", want \"a\"\nFAIL",
	}}
	objected = iteration.Attempt{
		Verdict: iteration.Objected, Reason: "The guard objected.", Result: iteration.Result{Summary: "TestSpaces demands the old behaviour."},
		Change:     iteration.Change{Tree: "7ree", Diff: "diff --git a/name_test.go b/name_test.go\n-func TestSpaces(t *testing.T) {"},
		Objections: []iteration.Objection{{Rule: iteration.TestRemoved, Path: "name_test.go", Detail: `The test "TestSpaces" was deleted.`}},
	}
)

func atCheckpoint(t *testing.T) *story {
	return begin(t, issue).then(green).then(proved).then(red).then(lands("b2c3d4e", "feat: trim spaces", iteration.Evidence{
		Grade: iteration.Gated, Note: "The changed test passes on the parent commit too.",
		Expectations: "--- name_test.go\n+++ name_test.go\n-\twant := \" a\"\n+\twant := \"a\"",
	}))
}

func ready(t *testing.T) *story {
	done, ran := says(iteration.Result{Summary: "docs/names.md has them."}), green
	done.Evidence.Grade = iteration.WasAlreadyDone
	ran.Criteria = []iteration.Assessment{{ID: "c1", Verdict: iteration.Met, Reason: "The command succeeded."}}
	s := atCheckpoint(t).approve().then(done).then(ran).
		then(says(iteration.Result{Findings: []iteration.Response{{Path: "name.go", Line: 12, Body: "A name of only tabs is accepted"}}})).
		then(lands("c3d4e5f", "fix: trim tabs too", iteration.Evidence{Grade: iteration.Proved}, iteration.Response{ID: "f1", Outcome: iteration.Fixed})).
		then(ran).
		then(says(iteration.Result{Criteria: []iteration.Assessment{{ID: "c2", Verdict: iteration.Met, Reason: "It links to docs/names.md."}}}))
	s.Ledger.FollowUps = []string{"Refuse names that differ only in case"}
	return s
}

func TestPages(t *testing.T) {
	notice := func(s *story) string { return s.Notice("writer") }
	started := func() *story { return begin(t, issue).then(green) }
	merged := atCheckpoint(t)
	merged.Ledger.Merged = true
	merged.Step = loop.Next(merged.Snapshot)

	for name, page := range map[string]string{
		"status-working":    started().then(proved).then(red).Status(),
		"status-ready":      ready(t).Status(),
		"status-merged":     merged.Status(),
		"notice-red-base":   notice(begin(t, issue).then(red)),
		"notice-plan":       notice(begin(t, "Users need names.").then(green).then(says(iteration.Result{NewTasks: []string{"Reject empty names", "[human] Approve the wording"}, ExitCriteria: []string{"`go test ./...`"}}))),
		"notice-held":       notice(started().then(objected).then(objected)),
		"notice-replan":     notice(started().then(red).then(red).then(red).then(says(iteration.Result{Summary: "Names are trimmed in two places.", NewTasks: []string{"Trim names in one place"}}))),
		"notice-checkpoint": notice(atCheckpoint(t)),
		"notice-ready":      notice(ready(t)),
		"pull-ready":        ready(t).PullBody(""),
		"pull-merged-early": merged.PullBody("## Checklist\n\nFrom the repository's template."),
		"reply":             ready(t).Reply(ready(t).Ledger.Findings[0]),
	} {
		path := filepath.Join("testdata", name+".md")
		if *update {
			if err := os.WriteFile(path, []byte(page+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), page+"\n"); diff != "" {
			t.Errorf("%s differs (%v); if that is meant, run go test -update\n%s", path, err, diff)
		}
	}
}

func TestAnApprovalThatWasOvertakenIsNotReportedAsAYes(t *testing.T) {
	for name, c := range map[string]struct {
		story  *story
		change func(*story)
	}{
		"of a near miss": {begin(t, "- [ ] Model\n- [] Route\n"), func(s *story) { s.Wording = "another" }},
		"of the merge":   {ready(t), func(s *story) { s.Head = "d4e5f6a" }},
	} {
		s := c.story
		yes := "said yes to: " + Inline(s.Step.Question.Reason, 300)
		if body := s.approve().PullBody(""); !strings.Contains(body, yes) {
			t.Errorf("the approval %s is missing from:\n%s", name, body)
		}
		c.change(s)
		if body := s.PullBody(""); strings.Contains(body, yes) || !strings.Contains(body, "no longer holds") {
			t.Errorf("the approval %s still stands in:\n%s", name, body)
		}
	}
}

func TestTheStatusSaysWhyNothingGetsTicked(t *testing.T) {
	const note = "The result could not be read."
	mute, idle, partial := lands("a1b2c3d", "feat: names", iteration.Evidence{}), green, lands("b2c3d4e", "feat: names", iteration.Evidence{})
	mute.Notes, idle.Notes = []string{note}, []string{note}
	partial.Result = iteration.Result{Status: iteration.Partial, Summary: "Half done."}
	s := begin(t, issue).then(green)
	for _, step := range []struct {
		attempt iteration.Attempt
		want    string
	}{
		{idle, note},
		{mute, "pushed 1 commit without finishing a task or a finding. " + note},
		{mute, "pushed 2 commits without finishing a task or a finding. " + note},
		{partial, "pushed 3 commits without finishing a task or a finding. The agent says: Half done."},
	} {
		if status := s.then(step.attempt).Status(); !strings.Contains(status, step.want) {
			t.Errorf("%q is missing from:\n%s", step.want, status)
		}
	}
	if status := s.then(proved).Status(); strings.Contains(status, "without finishing") {
		t.Errorf("the warning outlasts a tick:\n%s", status)
	}
}

func TestWhatPeopleWroteAroundTheReportStays(t *testing.T) {
	body := "Above.\r\n" + atCheckpoint(t).PullBody("Below.")
	want := "Above.\r\n" + ready(t).PullBody("Below.")
	if diff := cmp.Diff(want, ready(t).PullBody(body)); diff != "" {
		t.Error(diff)
	}
	long := strings.Repeat("x", maxBody-200)
	if got := ready(t).PullBody(long); len(got) > maxBody || !strings.Contains(got, "Closes #7.") || !strings.HasSuffix(got, long) {
		t.Errorf("beside a long text, the body has %d bytes and starts %.200q", len(got), got)
	}
}

func TestSpendSaysHowFarItIsKnown(t *testing.T) {
	for want, spend := range map[string]iteration.Spend{
		"1,002,003 tokens, $1.50": {Input: 1_000_000, Output: 2_003, USD: 1.5},
		"900 tokens, $0.10 for some (no price is set for the model, so a token cap holds)":                                    {Input: 900, Unpriced: 400, USD: 0.1},
		"spend unknown; the agent's own figure is $2.00 (the agent bypasses the proxy, so only time and iterations bound it)": {Unmetered: true, ClaimedUSD: 2},
	} {
		if got := Spend(spend); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
