package scenario

import (
	"fmt"
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/need"
)

func TestEachCommentOfALongReviewIsAnsweredOnce(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	const comments = 120
	var lines strings.Builder
	var inline []ghsim.Inline
	for n := 1; n <= comments; n++ {
		fmt.Fprintf(&lines, "line %d\n", n)
		inline = append(inline, ghsim.Inline{Path: "model.txt", Line: n, Body: fmt.Sprintf("Remark %d.", n)})
	}
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Write("model.txt", lines.String())
	})
	hold := w.Hold(2)
	run := w.Label(threeTasks)
	hold.Await()
	run.Writer().Review(run.AwaitPull(1).Number, ghsim.CommentOnly, "", inline...)
	hold.Release()
	run.Await(loop.Ready)

	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route", "fix", "Add docs"})
	fix, pull := w.Agent.Calls()[2], run.Pull()
	Equal(t, "findings", len(fix.Findings), comments)
	for i, f := range fix.Findings {
		Equal(t, "the finding", ghsim.Inline{Path: f.Path, Line: f.Line, Body: f.Body}, inline[i])
		Contains(t, f.Hunk, fmt.Sprintf("+line %d", f.Line))
		Contains(t, fix.Prompt, f.Body, f.Hunk)
	}
	for _, thread := range pull.Threads {
		Equal(t, "comments in the thread", len(thread.Comments), 2)
		Contains(t, thread.Comments[1].Body, "/commit/"+pull.Commits[2].SHA)
		Equal(t, "resolved", thread.Resolved, true)
	}
	Contains(t, pull.Commits[2].Message, "Ralph-Finding: ")
}

func TestARedCheckComesBeforeTheTaskAfterNext(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true})
	hold := w.Hold(2)
	run := w.Label(threeTasks)
	hold.Await()
	w.Repo.Check(run.AwaitPull(1).Head, "test", ghsim.Failure, "--- FAIL: TestName\n    want a trimmed name\n",
		ghsim.Annotation{Path: "name.go", Line: 12, Message: "not trimmed"})
	hold.Release()

	// Nothing starts until the check has reported on the fix. An older commit's word is no news.
	pull := run.AwaitPull(3)
	w.Repo.Check(pull.Commits[1].SHA, "test", ghsim.Failure, "the same again")
	run.Await(loop.Working, "Waiting for checks: test")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route", "fix"})
	Contains(t, w.Agent.Calls()[2].Prompt, "want a trimmed name", "name.go", "not trimmed")

	w.Repo.Check(pull.Head, "test", ghsim.Success, "ok")
	run.AwaitPull(4)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route", "fix", "Add docs"})
}

func TestFixedNeedsAChangeAndAnsweredNeedsAWriter(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	w.Agent.Does(func(c *Call) {
		if c.Respond(iteration.Answered, "It is trimmed by the caller"); c.N == 2 {
			c.Respond(iteration.Fixed, "Trust me")
		}
	})
	run.Writer().Review(run.Pull().Number, ghsim.CommentOnly, "", ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Trim it"})
	run.Await(loop.Waiting, "answered 1 finding")

	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "fix", "fix"})
	thread := run.Pull().Threads[0]
	Equal(t, "resolved", thread.Resolved, false)
	Equal(t, "comments in the thread", len(thread.Comments), 2)
	Contains(t, thread.Comments[1].Body, "It is trimmed by the caller")
	Equal(t, "commits", len(run.Pull().Commits), 1)

	// A reply insists, and the agent gives in.
	w.Agent.Does((*Call).Behave)
	run.Writer().Reply(thread, "No, it is not")
	run.AwaitPull(2)
	run.Await(loop.Ready)
	Contains(t, w.Agent.Calls()[3].Prompt, "Trim it", "No, it is not")
	Equal(t, "resolved", run.Pull().Threads[0].Resolved, true)

	// Unresolved, it is open again. This time the answer is accepted.
	w.Agent.Does(func(c *Call) { c.Respond(iteration.Answered, "That is all there is") })
	run.Writer().Unresolve(thread)
	run.Await(loop.Waiting, "answered 1 finding")
	run.Writer().Resolve(thread)
	run.Await(loop.Ready)
}

func TestRequestedChangesAreMadeAndBlockTheMerge(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	reviewer, number := w.Repo.As(ghsim.Admin), run.Pull().Number
	reviewer.Review(number, ghsim.RequestChanges, "It needs a length limit")
	run.AwaitPull(2)
	run.Await(loop.Ready)
	Contains(t, w.Agent.Calls()[1].Prompt, "It needs a length limit")
	Equal(t, "replies", len(run.PullComments()), 1)
	Contains(t, run.PullComments()[0], "It needs a length limit", "Fixed in")
	Equal(t, "requested", run.Pull().Requested, []ghsim.Login{ghsim.Admin})

	run.Say("/ralph approve")
	run.Await(loop.Waiting, "admin requested changes")
	reviewer.Review(number, ghsim.Approve, "Good now")
	run.Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "fix"})
}

func TestASummaryARequestAndANamedBotAreFindings(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "review: {bots: ['lint[bot]']}\n"})
	hold := w.Hold(2)
	run := w.Label(twoTasks)
	hold.Await()
	number := run.AwaitPull(1).Number
	run.Writer().Review(number, ghsim.CommentOnly, "A word on style")
	w.Repo.As("lint[bot]").Review(number, ghsim.CommentOnly, "An overview", ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Unused name"})
	run.Writer().Comment(number, "/ralph fix Rename it\nand say why")
	hold.Release()
	run.Await(loop.Ready)

	var bodies []string
	for _, f := range w.Agent.Calls()[2].Findings {
		bodies = append(bodies, f.Body)
	}
	Equal(t, "findings", bodies, []string{"Rename it\nand say why", "Unused name", "A word on style"})
	Equal(t, "replies", len(run.PullComments()), 2)
}

func TestADismissedApprovalBringsNoOldReviewBack(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	number := run.Pull().Number
	run.Writer().Review(number, ghsim.RequestChanges, "Trim it")
	run.AwaitPull(2)
	run.Await(loop.Ready)
	approval := run.Writer().Review(number, ghsim.Approve, "")
	w.Settle()
	w.Repo.As(ghsim.Admin).Dismiss(number, approval)
	w.Settle()
	run.Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "fix"})
}

func TestAnAnsweredCheckLetsTasksGoOnButNeverTheMerge(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true, Settings: "checks: {between_tasks: wait}\n"})
	w.Repo.CI(func(b ghsim.Build) { w.Repo.Status(b.SHA, "deploy", ghsim.StateError, "no credentials") })
	w.Agent.Does(func(c *Call) {
		if c.Role == iteration.Fix {
			c.Respond(iteration.Answered, "CI lacks a secret")
		} else {
			c.Behave()
		}
	})
	run := w.Label(twoTasks)
	run.Await(loop.Waiting, "answered 1 finding")
	run.Say("/ralph approve")
	run.Await(loop.Waiting, "“deploy” is red")
	run.Say("/ralph approve")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "fix", "Add the route"})
	Equal(t, "merged", run.Pull().Merged, false)
}
