package scenario

import (
	"fmt"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/need"
)

// awaitNewHead waits for the run to be ready at a head other than old.
func awaitNewHead(w *World, run Run, old string) {
	w.T.Helper()
	w.Await("a new head", func() bool { return run.Pull().Head != old })
	w.Settle()
	run.Await(loop.Ready)
}

func TestTwentyMovesOfTheBaseCostNothingUntilTheApproval(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "review: {by: agent}\n"})
	w.Repo.Require(ghsim.Rules{Checks: []string{"ci"}, UpToDate: true})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	head, notices := run.Pull().Head, run.Notices()
	for i := range 20 {
		w.Repo.As(ghsim.Admin).Push("main", "Bump a version", ghsim.Files{"version": fmt.Sprintln(i)})
		if i%5 == 4 {
			w.Settle()
		}
	}
	Equal(t, "the head", run.Pull().Head, head)
	Equal(t, "the notices", run.Notices(), notices)
	Equal(t, "the state", run.State(), loop.Ready)

	base := w.Repo.Commit("main").SHA
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Equal(t, "the one update", w.Repo.Commit(run.Pull().Head).Parents, []string{head, base})
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "review"})
}

func TestTwoIssuesThatTouchOneFileBothMerge(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		c.Result.Status = iteration.Done
		if c.Role == iteration.Fix {
			c.Sh(`grep -q '^<<<<<<<' README.md; sed '/^[<=>]\{7\}/d' README.md | sort >both; mv both README.md`)
		} else {
			c.Sh("echo " + c.Task.Title + " >>README.md")
		}
	})
	first, second := w.Label("- [ ] Apples\n"), w.Label("- [ ] Pears\n")
	first.Await(loop.Ready)
	second.Await(loop.Ready)
	head := second.Pull().Head
	first.Say("/ralph approve")
	first.Await(loop.Merged)
	second.Await(loop.Ready, "It now conflicts with main")
	Equal(t, "agents while nobody asks", len(w.Agent.Calls()), 2)

	// Nobody has seen what the agent made of the conflict, so that needs a new yes.
	second.Say("/ralph approve")
	awaitNewHead(w, second, head)
	Contains(t, second.LastNotice(), "no longer holds")
	second.Say("/ralph approve")
	second.Await(loop.Merged)
	Equal(t, "the file", w.Repo.Files("main")["README.md"], "# Shop\nApples\nPears\n")
	Equal(t, "the further work", w.Agent.Work()[2:], []string{"fix"})
}

func TestACleanMergeThatFailsTheGateReachesAnAgent(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "gate: ['if test -e add-the-model.txt -a -e strict; then echo the model is not strict; exit 1; fi']\n"})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	head := run.Pull().Head
	base := run.Writer().Push("main", "Be strict", ghsim.Files{"strict": "yes\n"})
	w.Agent.Does(func(c *Call) {
		c.Sh("test -e strict; mv add-the-model.txt strict-model.txt")
		c.Respond(iteration.Fixed, "")
	})
	run.Say("/ralph resume")
	awaitNewHead(w, run, head)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "fix"})
	Contains(t, w.Agent.Calls()[1].Prompt, "the model is not strict")
	Equal(t, "the merge", w.Repo.Commit(run.Pull().Head).Parents, []string{head, base})
}

func TestAConflictInALockFileIsSettledByItsTool(t *testing.T) {
	t.Parallel()
	need.Program(t, "go")
	stale := func(module string) string {
		return "example.com/" + module + " v1.0.0/go.mod h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
	}
	w := New(t, Options{Files: ghsim.Files{"go.mod": "module example.com/shop\n\ngo 1.20\n", "go.sum": stale("old")}})
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Write("go.sum", stale("ours"))
	})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	head := run.Pull().Head
	run.Writer().Push("main", "Bump a version", ghsim.Files{"go.sum": stale("theirs")})
	run.Say("/ralph resume")
	awaitNewHead(w, run, head)
	Equal(t, "what go made of it", w.Repo.Files(run.Pull().Head)["go.sum"], "")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
}
