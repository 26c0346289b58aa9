package scenario

import (
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

func TestFromLabelToMerge(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	body := "Users need names.\r\n\r\n- [ ] Add the model\r\n- [x] Choose a name\r\n* [ ] Add the route  \r\n\r\n1. [ ] Add docs"
	run := w.Label(body)
	run.Await(loop.Ready, "4 of 4 tasks done")

	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route", "Add docs"})
	Equal(t, "the body", run.Body(), strings.ReplaceAll(body, "[ ]", "[x]"))
	Equal(t, "pull requests", len(w.Repo.Pulls()), 1)
	Equal(t, "status comments", len(run.Comments())-len(run.Notices()), 1)
	Equal(t, "notices", len(run.Notices()), 1)
	Contains(t, run.LastNotice(), "@writer", "/ralph approve")
	pull := run.Pull()
	Equal(t, "the branch", pull.Branch, "ralph/1-names")
	Equal(t, "draft", pull.Draft, false)
	Equal(t, "commits", len(pull.Commits), 3)
	for _, c := range pull.Commits {
		Equal(t, "the author", c.Author, string(w.Sim.App().Bot))
		Contains(t, c.Message, "Ralph-Iteration: ", "Ralph-Task: ")
		Contains(t, pull.Body, "**gated** in ["+c.SHA[:7])
		var own []ghsim.CheckRun
		for _, check := range w.Repo.Checks(c.SHA) {
			if check.Name == "ralph" {
				own = append(own, check)
				Contains(t, check.Summary, "test ! -e broken")
			}
		}
		Equal(t, "checks named ralph", len(own), 1)
	}

	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Equal(t, "merged by", run.Pull().MergedBy, w.Sim.App().Bot)
	Equal(t, "the issue is open", w.Repo.Issue(run.Number).Open, false)
	Contains(t, w.Repo.Files("main")["add-docs.txt"], "Add docs")
}

func TestOneRunHoweverOftenItIsLabelled(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	hold := w.Hold(1)
	run := w.Label(oneTask)
	hold.Await()
	for _, d := range w.Sim.Deliveries() {
		w.Sim.Redeliver(d)
	}
	run.Writer().Label(run.Number, "ralph")
	hold.Release()
	run.Await(loop.Ready)

	run.Writer().Unlabel(run.Number, "ralph")
	run.Await(loop.Stopped, "writer removed the label")
	run.Writer().Label(run.Number, "ralph")
	run.Await(loop.Ready)

	runs, err := w.Store().Runs(t.Context())
	noError(t, err)
	Equal(t, "runs", len(runs), 1)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
	Equal(t, "status comments", len(run.Comments())-len(run.Notices()), 1)
	Equal(t, "pull requests", len(w.Repo.Pulls()), 1)
}

func TestOnlyAWriterStartsARun(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	stranger, triager := w.Repo.As(ghsim.Stranger), w.Repo.As(ghsim.Triager)
	byTemplate := w.Run(w.Repo, stranger.OpenIssue("From a template", oneTask, "ralph"))
	byTriager := w.Run(w.Repo, stranger.OpenIssue("Triaged", oneTask))
	triager.Label(byTriager.Number, "ralph")
	triager.Unlabel(byTriager.Number, "ralph")
	triager.Label(byTriager.Number, "ralph")
	w.Settle()

	for _, run := range []Run{byTemplate, byTriager} {
		Equal(t, "comments", len(run.Comments()), 1)
		Contains(t, run.LastNotice(), "write permission")
		Equal(t, "the state", run.State(), "")
	}
	runs, _ := w.Store().Runs(t.Context())
	Equal(t, "runs", len(runs), 0)
	Equal(t, "the work", w.Agent.Work(), nil)

	byTemplate.Writer().Unlabel(byTemplate.Number, "ralph")
	byTemplate.Writer().Label(byTemplate.Number, "ralph")
	byTemplate.Await(loop.Ready)
}

func TestNothingToCommitIsDone(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		c.Result = iteration.Result{Status: iteration.AlreadyDone, Summary: "model.go has it"}
	})
	ticked, needless := w.Label("- [x] Add the route\n"), w.Label(oneTask)
	for _, run := range []Run{ticked, needless} {
		run.Await(loop.Done)
		Equal(t, "notices", len(run.Notices()), 1)
		Contains(t, run.LastNotice(), "@writer", "nothing to commit")
	}
	Contains(t, needless.LastNotice(), "already done", "model.go has it")
	Contains(t, needless.Body(), "- [x] Add the model")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
	Equal(t, "pull requests", len(w.Repo.Pulls()), 0)
	Equal(t, "branches", w.Repo.Branches(), []string{"main"})
}

func TestFinishingOnTheLastAllowedIterationSucceeds(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "limits: {iterations: 2}\nreview: {by: agent}\n"})
	run := w.Label(twoTasks)
	run.Await(loop.Ready, "It was not reviewed")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route"})
}

func TestTheLimitOfIterationsWaitsForAResume(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "limits: {iterations: 1}\n"})
	run := w.Label(twoTasks)
	run.Await(loop.Waiting, "limit of 1 iteration")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
	run.Say("/ralph resume keep it short")
	run.Await(loop.Ready)
	Contains(t, w.Agent.Calls()[1].Prompt, "keep it short")
}

func TestANearMissWaitsUntilItIsMended(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask + "- [] Add the route\n")
	run.Await(loop.Waiting)
	Contains(t, run.LastNotice(), "line 2", "Add the route")
	Equal(t, "the work", w.Agent.Work(), nil)

	run.Writer().ReplaceInIssue(run.Number, "[]", "[x]")
	run.Await(loop.Ready, "2 of 2 tasks")
}

func TestBrokenSettingsWaitUntilTheyAreMended(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "label: robot\nlimits:\n  itertions: 5\n"})
	run := w.Run(w.Repo, w.Repo.As(ghsim.Writer).OpenIssue("Names", oneTask, "robot"))
	run.Await(loop.Waiting)
	Contains(t, run.LastNotice(), ".github/ralph.yml", "line 3", "iterations")
	Equal(t, "the work", w.Agent.Work(), nil)

	hold := w.Hold(1)
	run.Writer().Push("main", "Mend the settings", ghsim.Files{".github/ralph.yml": "label: robot\n"})
	hold.Await()
	// Once agents have run, a fault is a warning and the run goes on as before.
	run.Writer().Push("main", "Break them again", ghsim.Files{".github/ralph.yml": "label: [\n"})
	hold.Release()
	run.Await(loop.Ready, "no longer parse")
}

func TestALabelAfterTheMergeStartsANewRun(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	run.Writer().Merge(run.Pull().Number, ghsim.Squash)
	run.Await(loop.Merged)

	run.Writer().Reopen(run.Number)
	run.Writer().EditIssue(run.Number, run.Body()+"- [ ] Add the route\n")
	run.Writer().Unlabel(run.Number, "ralph")
	run.Writer().Label(run.Number, "ralph")
	run.Await(loop.Ready)
	Equal(t, "the branch", run.Pull().Branch, "ralph/1-names-2")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route"})
}
