package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/need"
)

func TestStopKillsTheAgentAndOutlastsARestart(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	started := filepath.Join(t.TempDir(), "started")
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Sh("trap '' TERM; sleep 600 & touch " + started + "; wait")
	})
	run := w.Label(twoTasks)
	w.Await("the agent's child", func() bool { _, err := os.Stat(started); return err == nil })
	run.Say("/Ralph STOP")
	run.Await(loop.Stopped, "writer stopped it")
	w.Await("the agent's group to be gone", func() bool { return !w.Agent.Calls()[0].Alive() })

	w.Stop()
	w.Agent.Does((*Call).Behave)
	w.Start()
	run.Writer().EditIssue(run.Number, oneTask)
	run.Say("/ralph status")
	Contains(t, run.LastNotice(), "Ralph is stopped")
	Equal(t, "branches", w.Repo.Branches(), []string{"main"})
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})

	run.Say("/ralph resume")
	run.Await(loop.Ready, "1 iteration")
}

func TestAStopJustBeforeThePushKeepsThePaidWork(t *testing.T) {
	t.Parallel()
	// The gate waits until the test has stopped the run.
	dir := t.TempDir()
	w := New(t, Options{Settings: "gate: ['test ! -e add-the-model.txt || test -e " + dir + "/go || { touch " + dir + "/gating; sleep 600; }']\n"})
	run := w.Label(oneTask)
	w.Await("the gate", func() bool { _, err := os.Stat(dir + "/gating"); return err == nil })
	run.Say("/ralph stop")
	run.Await(loop.Stopped)
	Equal(t, "branches", w.Repo.Branches(), []string{"main"})

	noError(t, os.WriteFile(dir+"/go", nil, 0o600))
	run.Say("/ralph resume")
	run.Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
}

func TestOtherWaysToStop(t *testing.T) {
	t.Parallel()
	for reason, stop := range map[string]func(Run){
		"removed the label":       func(r Run) { r.Writer().Unlabel(r.Number, "ralph") },
		"issue was closed":        func(r Run) { r.Writer().Close(r.Number) },
		"pull request was closed": func(r Run) { r.Writer().Close(r.Pull().Number) },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			hold := w.Hold(2)
			run := w.Label(twoTasks)
			agent := hold.Await()
			run.AwaitPull(1)
			stop(run)
			run.Await(loop.Stopped, reason)
			w.Await("the agent to be gone", func() bool { return !agent.Alive() })
			Equal(t, "commits", len(run.Pull().Commits), 1)

			if !w.Repo.Issue(run.Number).Open {
				run.Say("/ralph resume")
				Contains(t, run.LastNotice(), "Reopen it")
				run.Writer().Reopen(run.Number)
			}
			run.Say("/ralph resume")
			run.Await(loop.Ready)
			Equal(t, "pull requests", len(w.Repo.Pulls()), 1)
			Equal(t, "commits", len(run.Pull().Commits), 2)
		})
	}
}

func TestCommandsAreAnsweredDuringAnIteration(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	hold := w.Hold(1)
	run := w.Label(threeTasks + "\n## Out of scope\n- [ ] Add a cache\n")
	hold.Await()
	Contains(t, run.Status(), "Ralph is working", "Add the model", "0 of 3 tasks", "Left out", "Add a cache", "/ralph stop")
	for _, c := range [][2]string{
		{"/ralph status", "Iteration 1 of at most 50"},
		{"/ralph help", "/ralph skip TASK"},
		{"/ralph approve", "nothing to approve"},
		{"/ralph fix", "Say what to fix"},
		{"/ralph skip the kitchen sink", "Nothing was skipped"},
	} {
		run.Say(c[0])
		Contains(t, run.LastNotice(), c[1])
	}
	run.Say("/ralph skip add the route")
	hold.Release()
	run.Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add docs"})
	Contains(t, run.Body(), "- [ ] Add the route")
	Contains(t, run.Pull().Body, "Add the route: skipped by writer")

	other := w.Run(w.Repo, run.Writer().OpenIssue("No label", oneTask))
	other.Say("/ralph help")
	Contains(t, other.LastNotice(), "no run here", "`ralph` label")
}

func TestLargeTextsAndLongConversations(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	// An issue could not hold a megabyte, but a backlog file can.
	goal := strings.Repeat("Names matter a great deal. ", 40_000)
	var tasks strings.Builder
	for n := range 400 {
		fmt.Fprintf(&tasks, "- [x] Task %d %s\n", n, strings.Repeat("é", 150))
	}
	w := New(t, Options{
		Files:    ghsim.Files{"plan.md": goal + "THE END\n\n" + oneTask + tasks.String()},
		Settings: "gate: ['seq 100000']\n",
	})
	run := w.Run(w.Repo, w.Repo.As(ghsim.Writer).OpenIssue("Names", "Backlog: plan.md"))
	hold := w.Hold(1)
	// The status comment's id is lost with the reply, so it has to be found again,
	// behind three pages of chatter.
	var once sync.Once
	w.Sim.FailRequests(func(r ghsim.Request) (fault ghsim.Fault) {
		if r.Write && strings.Contains(r.Body, "ralph:status") {
			once.Do(func() {
				for n := range 300 {
					w.Repo.As(ghsim.Stranger).Comment(run.Number, fmt.Sprintf("<!-- ralph:status.1 -->\n+%d", n))
				}
				fault.After = true
			})
		}
		return fault
	})
	run.Writer().Label(run.Number, "ralph")
	if prompt := hold.Await().Prompt; len(prompt) < 1<<20 || !strings.Contains(prompt, "THE END") {
		t.Errorf("the prompt has %d bytes, and should have the whole goal", len(prompt))
	}
	hold.Release()
	run.Await(loop.Ready, "401 of 401 tasks", "left out to fit")

	Equal(t, "status comments", len(run.Comments())-len(run.Notices()), 1)
	Contains(t, run.Pull().Body, "left out to fit", "<!-- /ralph:report -->")
	for _, text := range []string{run.Status(), run.Pull().Body} {
		Equal(t, "valid UTF-8", utf8.ValidString(text), true)
		Equal(t, "folds that are closed", strings.Count(text, "</details>"), strings.Count(text, "<details>"))
	}
	Lacks(t, w.Log(), "refused")
}
