package scenario

import (
	"strings"
	"sync"
	"testing"
	"time"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

func TestAnEarlyApprovalMergesWhenTheChecksTurnGreen(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true, Settings: "merge: {method: merge}\n"})
	run := w.Label(oneTask)
	head := run.AwaitPull(1).Head
	w.Repo.Check(head, "test", ghsim.Running, "")
	w.Repo.Status(head, "build", ghsim.StateSuccess, "")
	run.Await(loop.Working, "Waiting for checks: test")
	run.Say("/ralph approve")
	Equal(t, "merged", run.Pull().Merged, false)

	w.Repo.Check(head, "test", ghsim.Success, "ok")
	run.Await(loop.Merged)
	Equal(t, "what was merged", w.Repo.Commit("main").Parents[1], head)
}

func TestANewCommitVoidsTheApproval(t *testing.T) {
	t.Parallel()
	for name, newCommit := range map[string]func(Run, ghsim.Pull){
		"a person's": func(r Run, p ghsim.Pull) {
			r.Writer().Push(p.Branch, "One more thing", ghsim.Files{"more.txt": "more\n"})
		},
		"for a red check": func(r Run, p ghsim.Pull) { r.Repo.Status(p.Head, "test", ghsim.StateFailure, "1 test failed") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{NoCI: true})
			run := w.Label(oneTask)
			pull := run.AwaitPull(1)
			w.Repo.Status(pull.Head, "test", ghsim.StatePending, "")
			run.Await(loop.Working, "Waiting for checks")
			run.Say("/ralph approve")
			newCommit(run, pull)
			w.Repo.Status(run.AwaitPull(2).Head, "test", ghsim.StateSuccess, "")
			run.Await(loop.Ready)
			Contains(t, run.LastNotice(), "The approval of "+pull.Head[:7]+" no longer holds")
			Equal(t, "merged", run.Pull().Merged, false)
		})
	}
}

func TestWithNoCIOnlyALaterApprovalMerges(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true})
	run := w.Label(oneTask)
	run.Await(loop.Working, "Waiting for CI to start")
	run.Say("/ralph approve")

	w.Stop()
	w.Server.Timing.FirstCheck.Duration = time.Millisecond
	w.Start()
	run.Say("/ralph status")
	run.Await(loop.Ready)
	Contains(t, run.LastNotice(), "Not merged: no CI ran")
	Equal(t, "merged", run.Pull().Merged, false)
	run.Say("/ralph approve")
	run.Await(loop.Merged)
}

func TestARequiredCheckThatNeverReportsIsNamed(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Server: func(s *config.Server) { s.Timing.CheckWait.Duration = 300 * time.Millisecond }})
	w.Repo.Require(ghsim.Rules{Checks: []string{"ci", "security"}})
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "“security” has not reported")
	run.Say("/ralph approve")
	Contains(t, run.LastNotice(), "Not merged", "security")
	Equal(t, "merged", run.Pull().Merged, false)

	w.Repo.Check(run.Pull().Head, "security", ghsim.Success, "ok")
	run.Await(loop.Merged)
}

func TestACheckThatNeedsAPersonIsNamed(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true})
	run := w.Label(oneTask)
	w.Repo.Check(run.AwaitPull(1).Head, "deploy", ghsim.ActionRequired, "")
	run.Await(loop.Waiting, "“deploy” needs a person")
}

func TestASecondApprovalOfAnEarlierQuestionApprovesNothing(t *testing.T) {
	t.Parallel()
	for name, rest := range map[string]string{"the next checkpoint": "- [ ] [human] Tell the customers\n", "the merge": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			run := w.Label(oneTask + "- [ ] [human] Sign it off\n" + rest)
			run.Await(loop.Waiting, "Sign it off")
			// The second yes is given just before the next question, and heard of after it.
			var once sync.Once
			w.Sim.Before(func(r ghsim.Request) {
				if r.Write && strings.Contains(r.Body, "@writer") {
					once.Do(func() { w.Repo.As(ghsim.Admin).Comment(run.Number, "/ralph approve") })
				}
			})
			run.Say("/ralph approve")
			w.Await("the answer to it", func() bool { return len(run.Notices()) == 3 })
			w.Settle()

			Contains(t, run.LastNotice(), "approves nothing more")
			Equal(t, "checkpoints ticked", strings.Count(run.Body(), "[x] [human]"), 1)
			Equal(t, "merged", run.Pull().Merged, false)
		})
	}
}

func TestMergeNever(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "merge: {when: never}\n"})
	run := w.Label(oneTask)
	run.Await(loop.Ready, "does not merge here")
	run.Say("/ralph approve")
	Contains(t, run.LastNotice(), "approves nothing")
	Equal(t, "merged", run.Pull().Merged, false)
	run.Writer().Merge(run.Pull().Number, ghsim.Rebase)
	run.Await(loop.Merged)
}

func TestMergeClean(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "merge: {when: clean}\nreview: {by: agent}\n"})
	w.Label(oneTask).Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "review"})

	// A task that rests on the agent's word alone makes it act as "approved".
	w.Agent.Does(func(c *Call) {
		if c.Task.Title == "Add docs" {
			c.Result = iteration.Result{Status: iteration.AlreadyDone, Summary: "the README will do"}
		} else {
			c.Behave()
		}
	})
	run := w.Label("- [ ] Add the route\n- [ ] Add docs\n")
	run.Await(loop.Ready, "“Add docs” was not verified")
	run.Say("/ralph approve")
	run.Await(loop.Merged)
}
