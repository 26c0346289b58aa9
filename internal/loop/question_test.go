package loop

import (
	"fmt"
	"strings"
	"testing"

	"ralph/internal/iteration"
)

func TestApprovalIsVoidOnceItsSubjectChangedAndOnlyThen(t *testing.T) {
	const goal = "Users need names.\n\nAll of them do.\n"
	held := func(t *testing.T) *world {
		w := newWorld(t, goal+twoTasks).play(good, trips(iteration.Unproved))
		heldOn := w.Head
		// As in the runner, a change that is replayed on another head has another tree.
		w.chores[iteration.Release] = func(w *world, o iteration.Order) iteration.Attempt {
			if o.Head != heldOn {
				heldOn = o.Head
				return trips(iteration.Unproved)(w, o)
			}
			return good(w, o)
		}
		return w
	}
	plan := func(t *testing.T) *world { return newWorld(t, goal).play() }
	checkpoint := func(t *testing.T) *world { return newWorld(t, goal+oneTask+"- [ ] [human] Sign off\n").play() }

	var (
		push    = func(w *world) { w.push("by a person") }
		reword  = func(w *world) { w.replace("names", "short names") }
		retitle = func(w *world) { w.Title = "Short names" }
		base    = func(w *world) { w.BaseHead = "moved" }
		editor  = func(w *world) { w.edit(strings.ReplaceAll(strings.TrimSpace(w.body), "\n", "\r\n")) }
		stop    = func(w *world) { w.Ledger.Stop("Stopped."); w.resume("") }
	)
	for name, c := range map[string]struct {
		start  func(*testing.T) *world
		change func(*world)
		void   bool
	}{
		"held, a push":              {held, push, true},
		"held, a new goal":          {held, reword, false},
		"held, a new base":          {held, base, false},
		"held, a stop":              {held, stop, false},
		"plan, a new goal":          {plan, reword, true},
		"plan, a new title":         {plan, retitle, true},
		"plan, a new base":          {plan, base, false},
		"plan, other line endings":  {plan, editor, false},
		"plan, a stop":              {plan, stop, false},
		"checkpoint, a push":        {checkpoint, push, true},
		"checkpoint, reworded":      {checkpoint, func(w *world) { w.replace("Sign off", "Deploy") }, true},
		"checkpoint, a new goal":    {checkpoint, reword, false},
		"checkpoint, a new base":    {checkpoint, base, false},
		"checkpoint, a task before": {checkpoint, func(w *world) { w.replace("- [x]", "- [x] Other\n- [x]") }, false},
		"checkpoint, a stop":        {checkpoint, stop, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := c.start(t)
			asked := w.step.Question
			c.change(w)
			if w.approve().play(); c.void {
				w.asks(asked.Topic)
				equal(t, "the same question", w.step.Question.Is(asked), false)
				w.approve().play()
			}
			w.isReady()
		})
	}
}

func TestAnApprovedChangeSurvivesAFaultInLandingIt(t *testing.T) {
	w := newWorld(t, oneTask).play(trips(iteration.Unproved))
	w.chores[iteration.Release] = ends(iteration.Stuck)
	w.approve().play().asks(AboutStuck)
	clear(w.chores)
	w.resume("").play().isReady()
	w.did("Model")
}

func TestAnApprovalIsUsedOnce(t *testing.T) {
	w := newWorld(t, "- [ ] [human] Sign off\n- [ ] [human] Deploy\n").play()
	w.approve().approve().play().asks(AboutCheckpoint, "Deploy")
	w.replace("[x]", "[ ]")
	w.play().asks(AboutCheckpoint, "Sign off")
}

func TestOnlyAPersonPassesACheckpoint(t *testing.T) {
	w := newWorld(t, oneTask+"- [ ] Sign off [HUMAN]\n- [ ] Route\n").play()
	w.resume("Go on").play().asks(AboutCheckpoint, "Sign off")
	w.replace("[ ] Sign", "[x] Sign")
	w.play().isReady()
	w.did("Model", "Route")
}

func TestAPlanIsWrittenOnlyOnceApproved(t *testing.T) {
	w := newWorld(t, "Users need names.").play()
	w.asks(AboutPlan, "- Model\n- Route")
	w.resume("Smaller steps").play(proposes("Field").with(func(a *iteration.Attempt) { a.Result.ExitCriteria = []string{"`make test`"} }))
	w.asks(AboutPlan, "- Field\n\nExit criteria:\n- `make test`")
	contains(t, notes(w.agent(2)), "turned this plan down:\n- Model\n- Route")
	equal(t, "the issue", w.body, "Users need names.")

	w.approve().play().isReady()
	w.did("plan", "plan", "Field")
	equal(t, "the verdict", w.Ledger.Verdicts[0].Verdict, iteration.Met)
}

func TestAWritersChecklistOvertakesAPlan(t *testing.T) {
	w := newWorld(t, "Users need names.").play()
	w.edit(w.body + "\n\n- [ ] Docs")
	w.approve().play().isReady()
	w.did("plan", "Docs")
	equal(t, "the approval is void", w.Ledger.Approvals[0].Void(), true)
}

func TestAnEmptyPlanIsAStall(t *testing.T) {
	w := newWorld(t, "Users need names.").play(proposes().times(3)...)
	w.asks(AboutBreaker, "no progress")
	contains(t, notes(w.agent(2)), "No plan came of it")
}

func TestDiscoveredWorkPastFiveNeedsApproval(t *testing.T) {
	discover := func() *world {
		w := newWorld(t, twoTasks).play(proposes("A", "B", "B", "Route", "C"), proposes("C", "D", "E", "F", "G"))
		w.asks(AboutDiscovered, "2 tasks beyond the 5", "- F\n- G")
		w.did("Model", "Route", "A", "B", "C", "D", "E")
		equal(t, "tasks marked as Ralph's", strings.Count(w.body, "added by Ralph"), 5)
		return w
	}

	w := discover()
	w.approve().play().isReady()
	w.did("Model", "Route", "A", "B", "C", "D", "E", "F", "G")

	w = discover()
	w.resume("").play().isReady()
	equal(t, "follow-ups", w.Ledger.FollowUps, []string{"F", "G"})
}

func TestInAFileDiscoveredWorkPastFiveIsAFollowUp(t *testing.T) {
	w := newWorld(t, oneTask)
	w.File, w.Pull, w.script = "plan.md", nil, []move{proposes("A", "B", "C", "D", "E", "F")}
	for len(w.agents()) == 0 {
		w.turn()
	}
	equal(t, "what the runner may append", w.agent(1).Discover, 5)
	equal(t, "follow-ups", w.Ledger.FollowUps, []string{"F"})
	equal(t, "the amendment", w.Ledger.Amendment, nil)
}

func TestOnlyTheNewestGuidanceIsKept(t *testing.T) {
	var l Ledger
	for i := range 12 {
		l.Guide(fmt.Sprint(i))
	}
	equal(t, "guidance", l.Guidance, strings.Fields("2 3 4 5 6 7 8 9 10 11"))
}
