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

func TestCheckpointsPassByATickOrAnApprovalOfTheHead(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label("- [ ] [human] Agree on it\n" + oneTask + "- [ ] Sign off [humano]\n")
	run.Await(loop.Waiting, "for a person: Agree on it")
	Equal(t, "the work", w.Agent.Work(), nil)
	run.Writer().ReplaceInIssue(run.Number, "[ ]", "[x]")
	run.Await(loop.Waiting, "for a person: Sign off")

	// The push and the yes both come before Ralph has seen either.
	w.Stop()
	run.Writer().Push(run.Pull().Branch, "Add a note", ghsim.Files{"note.txt": "mine\n"})
	run.Writer().Comment(run.Number, "/ralph approve")
	w.Start()
	run.Say("/ralph status")
	run.Await(loop.Waiting, "for a person: Sign off")
	Contains(t, run.Body(), "- [ ] Sign off")
	Contains(t, strings.Join(run.Notices(), "\n"), "new commit")

	run.Say("/ralph approve")
	run.Await(loop.Ready)
	Contains(t, run.Body(), "- [x] Sign off")
	Contains(t, run.Pull().Body, "Agree on it: ticked by a person", "Sign off: approved by writer", "said yes too late")
}

func TestDiscoveredWorkPastFiveWaitsForAWriter(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Result.NewTasks = []string{"Find 1", "Find 2", "Find 3", "Find 4", "Find 5", "Find 6"}
	})
	second := w.Hold(2)
	run := w.Label(oneTask)
	second.Await()
	Equal(t, "tasks marked as Ralph's", strings.Count(run.Body(), "(added by Ralph)"), 5)
	run.Writer().EditIssue(run.Number, strings.ReplaceAll(run.Body(), "[ ]", "[x]"))
	second.Release()
	run.Await(loop.Waiting, "1 task beyond the 5")
	Contains(t, run.LastNotice(), "- Find 6")
	Lacks(t, run.Body(), "Find 6")

	run.Say("/ralph approve")
	run.Await(loop.Ready, "7 of 7 tasks done")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Find 1", "Find 6"})
}

func TestMemoryReachesLaterPromptsAndAMalformedUpdateIsReported(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		switch c.Behave(); c.N {
		case 1:
			c.Sh("echo trying a global map; touch broken")
			c.Result.Memory = "## Do Not Repeat\nA global map races"
		case 2:
			c.Sh("rm broken")
			c.Result.Memory = "## Do Not Repeat\nNothing\n## Musings\nMany"
		}
	})
	w.Label(twoTasks).Await(loop.Ready)
	calls := w.Agent.Calls()
	Contains(t, calls[1].Prompt, "iteration 2 of at most 50", "`gate_failed`", "trying a global map", "A global map races")
	Contains(t, calls[2].Prompt, "A global map races", "malformed", "Musings")
}

func TestABlockedAgentAndARepeatedErrorAreResumedByComment(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "limits: {same_error: 2}"})
	w.Agent.Does(func(c *Call) {
		switch c.Behave(); c.N {
		case 1:
			c.Result = iteration.Result{Status: iteration.Blocked, Summary: "Which database?"}
		case 2, 3:
			c.Write("broken", "")
		case 4:
			c.Result.Summary = "It keeps adding a file."
		}
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "The agent is blocked, and asks: Which database?")
	run.Say("/ralph resume Use SQLite")
	run.Await(loop.Waiting, "the same error 2 times (limits.same_error)")
	Contains(t, run.LastNotice(), "@writer", "Diagnosis: It keeps adding a file.", "/ralph resume")
	run.Say("/ralph resume Add no such file")
	run.Await(loop.Ready)
	Contains(t, w.Agent.Calls()[4].Prompt, "Use SQLite", "Add no such file")
}

func TestTheFinalReportAccountsForTheWholeRun(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		switch c.Task.Title {
		case "Choose a name":
			c.Result = iteration.Result{Status: iteration.AlreadyDone, Summary: "The README has it"}
		case "Count the users":
			c.Result = iteration.Result{Status: iteration.Reported, Summary: "There are twelve"}
		default:
			c.Behave()
		}
	})
	run := w.Label("Users need names.\n\n" + oneTask + "- [ ] Choose a name\n- [ ] Count the users\n- [ ] [human] Deploy\n\n## Out of scope\n\n- [ ] Nicknames\n")
	run.Await(loop.Waiting, "for a person: Deploy")
	run.Say("/ralph fix Trim the name\n/ralph skip Deploy")
	run.Await(loop.Ready)
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	pull := run.Pull()
	Contains(t, pull.Body,
		"> Users need names.",
		"Add the model: **gated** in ["+pull.Commits[0].SHA[:7],
		"Choose a name: **already done**. The agent says: The README has it",
		"Count the users: **reported**. The agent says: There are twelve",
		"Trim the name → **fixed** in ["+pull.Commits[1].SHA[:7],
		"- Deploy: skipped by writer", "- Nicknames: ", "writer said yes to:", "4 iterations", "4. fix f1 (scripted)")
}

// The loop's tests hold the same bound at once, with a ledger and no server.
func TestTheFiftiethPromptIsAtMostTwiceTheSecond(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Sh(fmt.Sprint("seq ", 20*c.N))
		for _, part := range []string{"Codebase Patterns", "Decisions", "Gotchas", "Reusable Commands", "Do Not Repeat", "Current Handoff"} {
			c.Result.Memory += "## " + part + "\n" + strings.Repeat("One lesson. ", c.N) + "\n"
		}
	})
	var body strings.Builder
	for i := range 50 {
		fmt.Fprintf(&body, "- [ ] Add part %d\n", i+1)
	}
	run := w.Label(body.String())
	for commits := 5; commits <= 50; commits += 5 {
		run.AwaitPull(commits)
	}
	calls := w.Agent.Calls()
	if second, last := len(calls[1].Prompt), len(calls[49].Prompt); last > 2*second {
		t.Errorf("the second prompt has %d bytes, and the fiftieth %d", second, last)
	}
}
