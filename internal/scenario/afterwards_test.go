package scenario

import (
	"strings"
	"sync"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

func TestALabelOnAClosedIssueStartsNoAgent(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Run(w.Repo, w.Repo.As(ghsim.Writer).OpenIssue("Names", oneTask))
	run.Writer().Close(run.Number)
	run.Writer().Label(run.Number, "ralph")
	w.Await("an answer", func() bool { return run.State() != "" })
	Equal(t, "the state", run.State(), loop.Stopped)
	Contains(t, run.LastNotice(), "Reopen it")
	Equal(t, "the work", w.Agent.Work(), nil)

	run.Writer().Reopen(run.Number)
	run.Say("/ralph resume")
	run.Await(loop.Ready)
}

func TestADoneRunThatWasClosedShowsAsStoppedOnceItHasWork(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label("- [x] Add docs\n")
	run.Await(loop.Done)
	run.Writer().Close(run.Number)
	w.Settle()
	Equal(t, "the state when closed", run.State(), loop.Done)

	run.Writer().Reopen(run.Number)
	run.Writer().EditIssue(run.Number, run.Body()+oneTask)
	w.Settle()
	Equal(t, "the state with a task open", run.State(), loop.Stopped)
	run.Say("/ralph resume")
	run.Await(loop.Ready)
}

func TestAReopenedCheckpointIsAskedAboutAgain(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true})
	run := w.Label(oneTask + "- [ ] [human] Sign it off\n")
	run.Await(loop.Waiting, "Sign it off")
	run.Say("/ralph approve")
	run.Await(loop.Working, "Waiting for CI")

	run.Writer().ReplaceInIssue(run.Number, "[x] [human]", "[ ] [human]")
	run.Await(loop.Waiting, "Sign it off")
	Equal(t, "notices", len(run.Notices()), 2)
	run.Say("/ralph approve")
	Contains(t, run.Body(), "[x] [human]")
}

func TestAMergedRunLeavesTheIssueToTheNext(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	merged := run.Pull()

	run.Writer().Reopen(run.Number)
	run.Writer().EditIssue(run.Number, run.Body()+"- [ ] [human] Tell the customers\n")
	run.Writer().Unlabel(run.Number, "ralph")
	w.Settle()
	run.Writer().Label(run.Number, "ralph")
	run.Await(loop.Waiting, "Tell the customers")

	// The old run is woken while a command for the new one has not been heard of.
	stop := w.Sim.DropDeliveries(func(ghsim.Delivery) bool { return true })
	run.Writer().Comment(run.Number, "/ralph approve")
	w.Settle()
	stop()
	run.Writer().Comment(merged.Number, "/ralph help")
	w.Settle()
	Equal(t, "the state", run.State(), loop.Waiting)
	Equal(t, "the merged report", run.Pull().Body, merged.Body)
	run.Say("/ralph status")
	Contains(t, run.Body(), "[x] [human]")
}

func TestALabelAfterAMergeThatRalphHasNotSeenStartsANewRun(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	merged := run.Pull()

	stop := w.Sim.DropDeliveries(func(ghsim.Delivery) bool { return true })
	run.Writer().Merge(merged.Number, ghsim.Squash)
	run.Writer().Reopen(run.Number)
	run.Writer().EditIssue(run.Number, run.Body()+"- [ ] Add the route\n- [ ] Add docs\n")
	run.Writer().Unlabel(run.Number, "ralph")
	run.Writer().Label(run.Number, "ralph")
	w.Settle()
	stop()
	run.Say("/ralph skip Add docs")
	Lacks(t, run.LastNotice(), "This run is merged")

	run.Await(loop.Ready, "Ralph has finished", "skipped by writer")
	Equal(t, "the branch", run.Pull().Branch, "ralph/1-names-2")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route"})
	Lacks(t, w.Repo.Pull(merged.Number).Body, "Add the route")
}

func TestANewRunStartsByTheLabelThatTheSettingsNameNow(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Poll: true})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	run.Say("/ralph approve")
	run.Await(loop.Merged)

	run.Writer().Push("main", "Rename the label", ghsim.Files{config.RepoPath: "label: robot\n"})
	run.Writer().Reopen(run.Number)
	run.Writer().EditIssue(run.Number, run.Body()+"- [ ] [human] Tell the customers\n")
	run.Writer().Label(run.Number, "robot")
	run.Await(loop.Waiting, "Tell the customers")
}

func TestARequestJustBeforeTheMergeComesFirst(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)

	// The rules are the last thing that a turn reads.
	var once sync.Once
	w.Sim.Before(func(r ghsim.Request) {
		if strings.Contains(r.Path, "/rules/branches/") {
			once.Do(func() { run.AwaitReaction(run.Writer().Comment(run.Number, "/ralph fix Wait, rename it")) })
		}
	})
	run.Say("/ralph approve")
	Equal(t, "merged", run.Pull().Merged, false)
	run.Await(loop.Ready, "no longer holds")
}

func TestAReplyIsNotResolvedOverWhileOtherThreadsAreAnswered(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	second, third := w.Hold(2), w.Hold(4)
	run := w.Label(threeTasks)
	second.Await()
	run.Writer().Review(run.AwaitPull(1).Number, ghsim.CommentOnly, "",
		ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Trim it"}, ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Name it"})
	var once sync.Once
	w.Sim.Before(func(r ghsim.Request) {
		if r.Field == "addPullRequestReviewThreadReply" {
			once.Do(func() {
				run.Writer().Reply(run.Pull().Threads[1], "And its test")
				w.Await("the reply to be heard", func() bool {
					queue, err := w.Store().Queue(t.Context())
					return err == nil && w.Sim.Settle(t.Context()) == nil && queue.Deliveries == 0 && strings.Count(w.Log(), "event=pull_request_review_comment") == 3
				})
			})
		}
	})
	second.Release()
	third.Await()
	Equal(t, "resolved", run.Pull().Threads[1].Resolved, false)
	third.Release()
	run.Await(loop.Ready)
	Contains(t, w.Agent.Prompts(), "And its test")
}

func TestAWordOfTheSettingsNamesNoBot(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "review: {by: agent}\n"})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	w.Repo.As("agent[bot]").Review(run.Pull().Number, ghsim.CommentOnly, "", ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Unasked"})
	w.Settle()
	Lacks(t, run.Status()+run.Pull().Body, "Unasked")
}

func TestPeopleAreToldWhatAnAgentLeftOut(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		body, settings, cause string
		part                  func(*Call)
	}{
		"a result":          {oneTask, "limits: {stalls: 1}\n", "RALPH_RESULT", func(*Call) {}},
		"a change's result": {oneTask, "limits: {iterations: 1}\n", "RALPH_RESULT", func(c *Call) { c.Write("model.txt", "model\n") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{Settings: c.settings})
			w.Agent.Does(c.part)
			run := w.Label(c.body)
			run.Await(loop.Waiting)
			Contains(t, run.LastNotice(), c.cause)
			Contains(t, run.Status(), c.cause)
		})
	}
}

func TestAChecklistEndsThePlannersTrouble(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "limits: {stalls: 1}\n"})
	w.Agent.Does(func(c *Call) { c.Result.Status = iteration.Done })
	run := w.Label("Add names")
	run.Await(loop.Waiting, "no checklist")
	w.Agent.Does((*Call).Behave)
	run.Writer().EditIssue(run.Number, oneTask)
	run.Await(loop.Ready)
}

func TestProgressSaysOnlyWhatIsSo(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) { c.Result.Status = iteration.AlreadyDone })
	run := w.Label(oneTask + "- [ ] [human] Sign it off\n")
	run.Await(loop.Waiting, "Sign it off")
	run.Say("/ralph skip t2")
	run.Await(loop.Done)
	Contains(t, run.Status(), "1 of 2 tasks done, 1 skipped", "The agent changed nothing, and gave no reason")
}
