package scenario

import (
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

func rerunsAsked(w *World) int {
	return len(requestsSince(w, 0, func(r ghsim.Request) bool { return strings.HasSuffix(r.Route, "/rerun") && r.Status < 300 }))
}

// handCI leaves each job, and each second try of one, running until the test ends it.
func handCI(w *World) { w.Repo.CI(func(ghsim.Build) {}) }

func TestARedJobGetsOneSecondTry(t *testing.T) {
	t.Parallel()
	for second, work := range map[ghsim.Conclusion][]string{ghsim.Success: {"Add the model"}, ghsim.Failure: {"Add the model", "fix"}} {
		t.Run(string(second), func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{NoCI: true})
			handCI(w)
			run := w.Label(oneTask)
			head := run.AwaitPull(1).Head
			// GitHub runs no job again while another of its workflow is going.
			w.Repo.Check(head, "lint", ghsim.Running, "")
			w.Repo.Check(head, "test", ghsim.Failure, "connection reset")
			run.Await(loop.Working, "Waiting for checks: test.")
			w.Repo.Check(head, "lint", ghsim.Success, "ok")
			w.Await("the second try", func() bool { return rerunsAsked(w) == 1 })

			w.Repo.Check(head, "test", second, "the second try's log")
			if second == ghsim.Failure {
				w.Repo.Check(run.AwaitPull(2).Head, "test", ghsim.Success, "ok")
				Contains(t, w.Agent.Prompts(), "the second try's log")
			}
			run.Await(loop.Ready)
			Equal(t, "the work", w.Agent.Work(), work)
			Equal(t, "second tries", rerunsAsked(w), 1)
		})
	}
}

func TestARedJobIsWorkedOnThoughItsLogIsOutOfReach(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true})
	w.Repo.CI(func(b ghsim.Build) {
		if b.Rerun != "" {
			w.Repo.Check(b.SHA, b.Rerun, ghsim.Failure, "the log", ghsim.Annotation{Path: "name.go", Line: 12, Message: "Empty"})
		}
	})
	w.Sim.FailRequests(func(r ghsim.Request) ghsim.Fault {
		return ghsim.Fault{HangUp: strings.HasPrefix(r.Path, "/_logs/")}
	})
	fix := w.Hold(2)
	run := w.Label(oneTask)
	w.Repo.Check(run.AwaitPull(1).Head, "test", ghsim.Failure, "the log")
	Contains(t, fix.Await().Prompt, "“test” is red", "name.go:12: Empty")
}

func TestACheckThatIsRedOnTheBaseIsReportedAndNotWorkedOn(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true})
	w.Repo.Check(w.Repo.Commit("main").SHA, "audit", ghsim.Failure, "a new advisory")
	run := w.Label(oneTask)
	head := run.AwaitPull(1).Head
	// The base is busy, so its newest commit has no result yet.
	run.Writer().Push("main", "Bump a version", ghsim.Files{"version": "2\n"})
	w.Repo.Check(head, "audit", ghsim.Failure, "a new advisory")
	run.Await(loop.Waiting, "“audit” is red on the base branch too")
	run.Say("/ralph approve")
	Equal(t, "merged", run.Pull().Merged, false)

	mended := run.Writer().Push("main", "Mend the audit", ghsim.Files{"version": "3\n"})
	w.Repo.Check(mended, "audit", ghsim.Success, "ok")
	run.Say("/ralph resume")
	w.Await("the base to be taken in", func() bool { return run.Pull().Head != head })
	w.Repo.Check(run.Pull().Head, "audit", ghsim.Success, "ok")
	run.Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
	Equal(t, "second tries", rerunsAsked(w), 0)
}

func TestCancelledOvertakenAndIgnoredChecksStartNoAgent(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true, Settings: "checks: {ignore: [\"preview/*\"]}\n"})
	run := w.Label(twoTasks)
	pull := run.AwaitPull(2)
	first := pull.Commits[0].SHA
	w.Repo.Check(pull.Head, "test", ghsim.Running, "")
	w.Repo.Check(pull.Head, "lint", ghsim.Running, "")
	w.Repo.Check(first, "test", ghsim.Cancelled, "a newer push")
	w.Repo.Check(first, "lint", ghsim.Failure, "connection reset")
	w.Repo.Status(pull.Head, "preview/web", ghsim.StateFailure, "out of quota")
	w.Repo.Status(pull.Head, "preview/docs", ghsim.StatePending, "")
	run.Await(loop.Working, "Waiting for checks: lint.")

	w.Repo.Check(pull.Head, "test", ghsim.Success, "ok")
	w.Repo.Check(pull.Head, "lint", ghsim.Success, "ok")
	run.Await(loop.Ready, "the checks are green")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route"})
	Equal(t, "second tries", rerunsAsked(w), 0)
}

func TestEachCommitCanNeedAReviewAndGreenChecksBeforeTheNext(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true, Settings: "checks: {between_tasks: wait}\nreview: {by: agent, when: each}\n"})
	run := w.Label(twoTasks)
	head := run.AwaitPull(1).Head
	run.Await(loop.Working, "Waiting for CI to start")
	w.Repo.Status(head, "test", ghsim.StatePending, "")
	run.Await(loop.Working, "Waiting for checks: test")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "review"})

	w.Repo.Status(head, "test", ghsim.StateFailure, "1 test failed")
	w.Repo.Status(run.AwaitPull(2).Head, "test", ghsim.StateSuccess, "")
	w.Repo.Status(run.AwaitPull(3).Head, "test", ghsim.StateSuccess, "")
	run.Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "review", "fix", "review", "Add the route", "review"})
}
