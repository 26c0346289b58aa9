package scenario

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

func retarget(w *World, run Run, base string) {
	if err := run.Writer().Do(http.MethodPatch, fmt.Sprint("/pulls/", run.Pull().Number), map[string]string{"base": base}, nil); err != nil {
		w.T.Error(err)
	}
}

func TestARetargetedPullRequestWaitsUntilItIsChangedBack(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	run.Writer().Push("release", "Add another model", ghsim.Files{"add-the-model.txt": "a conflict\n"})
	retarget(w, run, "release")
	run.Say("/ralph resume")
	Equal(t, "the state", run.State(), loop.Waiting)
	Contains(t, run.LastNotice(), "from main to release")
	run.Say("/ralph approve")
	Contains(t, run.LastNotice(), "approves nothing")

	retarget(w, run, "main")
	run.Await(loop.Ready)
	Equal(t, "merged", run.Pull().Merged, false)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
}

func TestARetargetingJustBeforeTheMergeComesFirst(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	run.Writer().Push("release", "Cut a release", ghsim.Files{"version": "1\n"})
	var once sync.Once
	w.Sim.Before(func(r ghsim.Request) {
		if strings.Contains(r.Path, "/rules/branches/") {
			once.Do(func() { retarget(w, run, "release") })
		}
	})
	run.Say("/ralph approve")
	Equal(t, "merged", run.Pull().Merged, false)
	run.Await(loop.Waiting, "from main to release")

	// The settings can make that the base, but the yes was to a merge into main.
	run.Writer().Push("main", "Work on the release", ghsim.Files{config.RepoPath: "base: release\n"})
	run.Await(loop.Ready)
	Equal(t, "merged", run.Pull().Merged, false)
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Contains(t, w.Repo.Files("release")["add-the-model.txt"], "Add the model")
}

func TestARunWhoseBaseIsGoneBeforeItsPullRequestFollowsTheSettings(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "base: release\n"})
	writer := w.Repo.As(ghsim.Writer)
	writer.Push("release", "Cut a release", ghsim.Files{"version": "1\n"})
	run := w.Label("- [ ] [human] Agree on it\n" + oneTask)
	run.Await(loop.Waiting, "Agree on it")
	writer.Push("main", "Work on main", ghsim.Files{config.RepoPath: "base: main\n"})
	writer.DeleteBranch("release")
	run.Say("/ralph approve")
	run.Await(loop.Ready)
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Contains(t, w.Repo.Files("main")["add-the-model.txt"], "Add the model")
}

func TestAJobThatSkippedTheDraftIsWaitedFor(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true})
	run := w.Label(oneTask)
	head := run.AwaitPull(1).Head
	run.Await(loop.Working, "Waiting for CI to start")
	run.Say("/ralph approve")
	w.Repo.Check(head, "test", ghsim.Skipped, "")
	w.Repo.Check(head, "lint", ghsim.Success, "ok")
	w.Settle()
	Equal(t, "the state", run.State(), loop.Working)
	Contains(t, run.Status(), "skipped the draft: test")

	w.Repo.Check(head, "test", ghsim.Success, "ok")
	run.Await(loop.Merged)
}

func TestAJobThatStaysSkippedIsNamedBeforeAnyMerge(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true, Server: func(s *config.Server) { s.Timing.FirstCheck.Duration = time.Millisecond }})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	head := run.Pull().Head
	w.Repo.Check(head, "test", ghsim.Skipped, "")
	run.Await(loop.Ready, "no CI ran", "not started since: test")
	w.Repo.Check(head, "lint", ghsim.Success, "ok")
	run.Await(loop.Ready, "only part of CI ran", "not started since: test")
	run.Say("/ralph approve")
	run.Await(loop.Merged)
}

func TestAnEarlyApprovalDoesNotCoverAJobThatSkippedTheDraft(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true, Server: func(s *config.Server) { s.Timing.FirstCheck.Duration = time.Millisecond }})
	w.Repo.Require(ghsim.Rules{Checks: []string{"test"}})
	run := w.Label(oneTask)
	head := run.AwaitPull(1).Head
	run.Await(loop.Working, "Waiting for checks: test")
	run.Say("/ralph approve")
	w.Repo.Check(head, "lint", ghsim.Success, "ok")
	w.Repo.Check(head, "test", ghsim.Skipped, "")
	run.Await(loop.Ready, "not started since: test")
	Equal(t, "merged", run.Pull().Merged, false)

	// Skipped again with the draft over, it has nothing to do on this commit.
	w.Repo.Check(head, "test", ghsim.Skipped, "")
	run.Await(loop.Merged)
}

func TestAPullRequestThatAPersonPutBackIntoDraftStaysThere(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	redraft := func() {
		t.Helper()
		run.Writer().MarkDraft(run.Pull().Number)
		w.Settle()
		Equal(t, "the state", run.State(), loop.Waiting)
		Contains(t, run.LastNotice(), "put back into draft")
	}
	redraft()
	run.Say("/ralph resume")
	run.Await(loop.Ready)

	redraft()
	run.Say("/ralph trim the name")
	run.AwaitPull(2)
	run.Await(loop.Waiting, "put back into draft")
	Equal(t, "draft", run.Pull().Draft, true)
	run.Writer().MarkReady(run.Pull().Number)
	run.Await(loop.Ready)
}
