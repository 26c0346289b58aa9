package scenario

import (
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

func TestAMissingReviewIsNamedOnceAndTheMergeFollowsIt(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "reviewers: [nobody, admin]\n"})
	w.Repo.Require(ghsim.Rules{Approvals: 1, Checks: []string{"ci"}, UpToDate: true})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	pull := run.Pull()
	Equal(t, "who was asked", pull.Requested, []ghsim.Login{ghsim.Admin})
	run.Say("/ralph approve")
	run.Await(loop.Waiting, "main requires 1 approving review")

	// Time passes: the base moves, and the server restarts with every deadline over.
	w.Repo.As(ghsim.Admin).Push("main", "Bump a version", ghsim.Files{"version": "2\n"})
	w.Settle()
	w.Stop()
	w.Server.Timing.CheckWait.Duration, w.Server.Timing.ReviewWait.Duration = 1, 1
	w.Start()
	w.Repo.As(ghsim.Admin).Push("main", "Bump a version", ghsim.Files{"version": "3\n"})
	w.Settle()
	Equal(t, "the head", run.Pull().Head, pull.Head)

	w.Repo.As(ghsim.Admin).Review(pull.Number, ghsim.Approve, "")
	run.Await(loop.Merged)
	Equal(t, "comments on the rule", strings.Count(strings.Join(run.Notices(), "\n"), "approving review"), 1)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
}

func TestReviewersAreAskedThoughTheMergeWasApprovedEarly(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true, Settings: "reviewers: [admin]\n"})
	w.Repo.Protect("main", ghsim.Rules{Approvals: 1})
	run := w.Label(oneTask)
	run.Await(loop.Working, "Waiting for CI to start")
	run.Say("/ralph approve")
	Equal(t, "who was asked before the checks", run.Pull().Requested, nil)
	w.Repo.Check(run.Pull().Head, "ci", ghsim.Success, "ok")
	run.Await(loop.Waiting, "main requires 1 approving review")
	Equal(t, "who was asked", run.Pull().Requested, []ghsim.Login{ghsim.Admin})
}

func TestTheMergeQueueIsEnteredAndLeft(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Repo.Require(ghsim.Rules{MergeQueue: true})
	drain := w.Repo.PauseQueue()
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	enter := func(command string) {
		t.Helper()
		run.Say(command)
		run.Await(loop.Ready, "In the merge queue")
		Equal(t, "queued after "+command, run.Pull().Queued, true)
	}
	enter("/ralph approve")

	run.Writer().Dequeue(run.Pull().Number)
	run.Await(loop.Waiting, "taken out of the merge queue")
	Equal(t, "queued again unasked", run.Pull().Queued, false)
	enter("/ralph resume")

	run.Say("/ralph stop")
	run.Await(loop.Stopped)
	Equal(t, "queued after a stop", run.Pull().Queued, false)
	enter("/ralph resume")

	fix, head := w.Hold(2), run.Pull().Head
	run.Say("/ralph fix trim the name")
	fix.Await()
	Equal(t, "queued during a fix", run.Pull().Queued, false)
	fix.Release()
	awaitNewHead(w, run, head)
	enter("/ralph approve")

	drain()
	run.Await(loop.Merged)
	Equal(t, "who merged", run.Pull().MergedBy, "github-merge-queue[bot]")
}

func TestWhereSignaturesAreRequiredGitHubMakesTheSameCommit(t *testing.T) {
	t.Parallel()
	// The gate says which tree it passed, and Ralph's check on the commit quotes it.
	w := New(t, Options{Settings: "gate: ['git rev-parse HEAD^{tree}']\n", Files: ghsim.Files{"old.txt": "old\n"}})
	w.Repo.Require(ghsim.Rules{Signatures: true, Checks: []string{"ci"}, UpToDate: true})
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Write("bin/serve", "#!/bin/sh\n")
		c.Sh(`chmod +x bin/serve; ln -s bin/serve serve; rm old.txt; printf '\0\377' >logo.ico; : >empty`)
	})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	commit := run.Pull().Commits[0]
	Equal(t, "verified", commit.Verified, true)
	Equal(t, "the modes", []string{w.Repo.Mode(commit.SHA, "bin/serve"), w.Repo.Mode(commit.SHA, "serve")}, []string{"100755", "120000"})
	Contains(t, gateOutput(w, commit.SHA), commit.Tree)

	// The merge of a base that has moved is signed too, and keeps the approval.
	base := w.Repo.As(ghsim.Admin).Push("main", "Bump a version", ghsim.Files{"version": "2\n"})
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	update := w.Repo.Commit(run.Pull().Head)
	Equal(t, "the update's parents", update.Parents, []string{commit.SHA, base})
	Equal(t, "the update is verified", update.Verified, true)
}
