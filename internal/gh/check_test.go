package gh_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"ralph/internal/gh"
	"ralph/internal/ghsim"
)

func TestCheckStates(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	sha := w.hub.Commit("main").SHA
	equal(t, must(w.repo.Checks(ctx, sha)), nil)

	want := map[string]gh.CheckState{}
	for conclusion, state := range map[ghsim.Conclusion]gh.CheckState{
		ghsim.Running: gh.Running, ghsim.Success: gh.Passed, ghsim.Neutral: gh.Passed, ghsim.Skipped: gh.Passed,
		ghsim.Failure: gh.Red, ghsim.TimedOut: gh.Red, ghsim.Cancelled: gh.Cancelled, ghsim.ActionRequired: gh.ActionRequired,
	} {
		want["run "+string(conclusion)] = state
		w.hub.Check(sha, "run "+string(conclusion), conclusion, "")
	}
	for status, state := range map[ghsim.State]gh.CheckState{
		ghsim.StatePending: gh.Running, ghsim.StateSuccess: gh.Passed, ghsim.StateFailure: gh.Red, ghsim.StateError: gh.Red,
	} {
		want["status "+string(status)] = state
		w.hub.Status(sha, "status "+string(status), status, "Said so")
	}
	got := map[string]gh.CheckState{}
	for _, c := range must(w.repo.Checks(ctx, sha)) {
		got[c.Name] = c.State
		isStatus := strings.HasPrefix(c.Name, "status")
		if c.IsStatus != isStatus || c.IsActions == isStatus || c.Skipped != (c.Name == "run skipped") {
			t.Errorf("got %+v", c)
		}
		if isStatus {
			equal(t, must(w.repo.CheckDetail(ctx, c)).String(), "Said so")
		}
	}
	equal(t, got, want)
}

func TestASkipHidesNoResult(t *testing.T) {
	w := newWorld(t)
	sha := w.hub.Commit("main").SHA
	type seen struct {
		State             gh.CheckState
		Skipped, Repeated bool
	}
	for name, runs := range map[string][]ghsim.Conclusion{
		"red":       {ghsim.Failure, ghsim.Skipped},
		"mended":    {ghsim.Failure, ghsim.Success, ghsim.Skipped},
		"running":   {ghsim.Skipped, ghsim.Running},
		"cancelled": {ghsim.Cancelled, ghsim.Skipped},
		"once":      {ghsim.Skipped},
	} {
		for _, conclusion := range runs {
			w.hub.Check(sha, name, conclusion, "")
		}
	}
	got := map[string]seen{}
	for _, c := range must(w.repo.Checks(t.Context(), sha)) {
		got[c.Name] = seen{c.State, c.Skipped, c.Repeated}
	}
	equal(t, got, map[string]seen{
		"red": {gh.Red, false, true}, "mended": {gh.Passed, false, true}, "running": {gh.Running, false, true},
		"cancelled": {gh.Passed, true, true}, "once": {gh.Passed, true, false},
	})
}

func TestARedJob(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	sha := w.hub.Commit("main").SHA
	w.hub.Check(sha, "test", ghsim.Failure, "--- FAIL: TestName\n"+strings.Repeat("ok\n", 9000),
		ghsim.Annotation{Path: "a.txt", Line: 1, Level: "warning", Message: "Old"},
		ghsim.Annotation{Path: "name.go", Line: 12, Message: "Empty"})
	w.hub.Check(sha, "lint", ghsim.Running, "")
	find := func() (found []gh.Check) {
		for _, c := range must(w.repo.Checks(ctx, sha)) {
			if c.Name == "test" {
				found = append(found, c)
			}
		}
		return found
	}
	red := find()[0]
	detail := must(w.repo.CheckDetail(ctx, red)).String()
	if !strings.Contains(detail, "name.go:12: Empty\na.txt:1: Old") || !strings.Contains(detail, "--- FAIL: TestName") || len(detail) > 10_000 {
		t.Errorf("the detail is %d bytes: %.500q", len(detail), detail)
	}

	is(t, w.repo.Rerun(ctx, red), gh.ErrNotYet)
	w.hub.Check(sha, "lint", ghsim.Success, "")
	ok(t, w.repo.Rerun(ctx, red))
	if again := find(); len(again) != 1 || again[0].ID == red.ID {
		t.Errorf("after a rerun got %+v", again)
	}
}

func TestPublishCheck(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	sha := w.hub.Commit("main").SHA
	ok(t, w.repo.PublishCheck(ctx, gh.NewCheck{
		SHA: sha, ExternalID: "attempt-4", Name: "ralph", Conclusion: gh.Success,
		Title: "Gate passed", Summary: strings.Repeat("é", 70_000),
	}))
	c := must(w.repo.Checks(ctx, sha))[0]
	if c.ExternalID != "attempt-4" || c.AppID != w.app.ID() || c.State != gh.Passed || c.Summary != "Gate passed" || c.IsActions {
		t.Errorf("got %+v", c)
	}
	if text := w.hub.Checks(sha)[0].Summary; !strings.HasSuffix(text, "é…") || !utf8.ValidString(text) {
		t.Errorf("the summary ends in %q", text[len(text)-9:])
	}
	if w.repo.Rerun(ctx, c) == nil {
		t.Error("ran a check that is no job")
	}
}
