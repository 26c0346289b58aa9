package loop

import (
	"slices"
	"strconv"
	"testing"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

func TestBreakerOpensAtItsCountAndNotBefore(t *testing.T) {
	for _, c := range []struct {
		name  string
		count int
		why   string
		// moves returns those that show the sign n times.
		moves func(w *world, n int) []move
	}{
		{"stalls", 3, "3 iterations in a row made no progress (limits.stalls)", func(_ *world, n int) []move {
			return stall.times(n)
		}},
		{"fewer stalls by the settings", 2, "2 iterations in a row", func(w *world, n int) []move {
			w.Config.Limits.Stalls = 2
			return stall.times(n)
		}},
		{"the same error, with progress between", 5, "the same error 5 times (limits.same_error)", func(_ *world, n int) []move {
			return slices.Repeat([]move{partial, red("nil map", 1)}, n)
		}},
		{"a finding that survives", 3, "survived 3 fixes: name.go: Trim it", func(w *world, n int) []move {
			w.Config.Review.By, w.Config.Review.MaxRounds = config.ReviewByAgent, 10
			w.edit(oneTask)
			return append([]move{good, finds("Trim it")}, slices.Repeat([]move{good, finds("Trim it")}, n)...)
		}},
		{"rounds of review", 3, "3 rounds of review by models and bots", func(w *world, n int) (moves []move) {
			w.Config.Review.By = config.ReviewByAgent
			w.edit(oneTask)
			for i := range n {
				moves = append(moves, good, finds("Fault "+strconv.Itoa(i)))
			}
			return moves
		}},
		{"already done", 3, "3 tasks in a row were said to be already done", func(w *world, n int) []move {
			w.edit(threeTasks + "- [ ] More\n")
			return alreadyDone.times(n)
		}},
		{"a refused operation", 2, "refused the same operation twice: example.test:443", func(_ *world, n int) []move {
			return refused.times(n)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, twoTasks)
			w.play(c.moves(w, c.count-1)...).isReady()
			if slices.ContainsFunc(w.orders, func(o iteration.Order) bool { return o.Role == iteration.Replan }) {
				t.Fatal("the breaker opened one short of its count")
			}

			w = newWorld(t, twoTasks)
			moves := c.moves(w, c.count)
			w.play(moves...).asks(AboutBreaker, c.why, "Diagnosis: The task is too large.")
			equal(t, "agents", len(w.agents()), len(moves)+1)
			replan := w.agent(len(moves) + 1)
			equal(t, "the last role", replan.Role, iteration.Replan)
			contains(t, replan.Trouble, c.why)

			w.approve().play().asks(AboutBreaker, c.why)
			w.resume("Try harder").play().isReady()
			equal(t, "guidance", w.agent(len(moves)+2).Guidance, []string{"Try harder"})
		})
	}
}

func TestBlockedAsksAtOnceAndKeepsTheWork(t *testing.T) {
	w := newWorld(t, oneTask)
	blocked := leaves(iteration.Unchanged).with(func(a *iteration.Attempt) {
		a.Result = iteration.Result{Status: iteration.Blocked, Summary: "Which database?"}
	})
	w.play(blocked).asks(AboutBlocked, "Which database?")
	w.resume("SQLite").play().isReady()
	w.did("Model", "Model")
	equal(t, "carried", w.agent(2).Carry, 2)
}

func TestFinishedWorkClosesTheBreaker(t *testing.T) {
	newWorld(t, threeTasks).play(stall, refused, good, stall, refused, good, stall, stall).isReady()
	newWorld(t, threeTasks+"- [ ] Four\n- [ ] Five\n- [ ] Six\n").play(alreadyDone, alreadyDone, good, alreadyDone, alreadyDone).isReady()
}

func TestWhatIsNotTheAgentsFaultIsNoStall(t *testing.T) {
	for _, verdict := range []iteration.Verdict{iteration.Conflicted, iteration.Interrupted} {
		newWorld(t, oneTask).play(ends(verdict).times(5)...).isReady()
	}
}

func TestOnlyMachinesReviewInRounds(t *testing.T) {
	for machine, want := range map[bool]Topic{false: AboutMerge, true: AboutBreaker} {
		w := newWorld(t, oneTask).play()
		for i := range 3 {
			w.Ledger.Sight(iteration.Thread, []Sighting{{Key: strconv.Itoa(i), Machine: machine, Finding: iteration.Finding{Body: "Rename it"}}})
			w.play()
		}
		w.asks(want)
	}
}

func TestTheLastAttemptGetsTheStrongerModel(t *testing.T) {
	for name, c := range map[string]struct {
		moves []move
		want  []string
	}{
		"stalls":     {[]move{stall, stall, good, good}, []string{"plain", "plain", "strong", "plain"}},
		"same error": {append(slices.Repeat([]move{red("x", 1), partial}, 4), good, good), append(slices.Repeat([]string{"plain"}, 7), "strong", "strong", "plain")},
		"rounds":     {[]move{good, finds("A"), good, finds("B"), good, good}, []string{"plain", "plain", "plain", "plain", "strong", "plain"}},
	} {
		w := newWorld(t, oneTask)
		w.Agents[0].Stronger, w.Config.Review.By = "strong", config.ReviewByAgent
		w.play(c.moves...).isReady()
		var models []string
		for _, o := range w.agents() {
			models = append(models, o.Model)
		}
		equal(t, name, models, c.want)
	}
}

func TestReplanProposesAndAPersonDecides(t *testing.T) {
	open := func() *world {
		w := newWorld(t, oneTask+"- [ ] [human] Sign off\n")
		w.play(red("a", 1), red("b", 1), red("c", 1), proposes("Half", "Rest"))
		w.asks(AboutReplan, "no progress", "digest of c", "- Half\n- Rest")
		return w
	}

	w := open()
	w.approve().play().asks(AboutCheckpoint, "Sign off")
	w.did("Model", "Model", "Model", "replan", "Half", "Rest")

	w = open()
	w.resume("").play().asks(AboutCheckpoint)
	w.did("Model", "Model", "Model", "replan", "Model")
	equal(t, "what the next agent hears of", w.agent(5).Last.Digest, "digest of c")
}

func TestAReplanThatFailsStillAsks(t *testing.T) {
	newWorld(t, oneTask).play(stall.times(4)...).asks(AboutBreaker, "no progress")
}

func TestNoReplanPastTheLimit(t *testing.T) {
	w := newWorld(t, oneTask)
	w.Config.Limits.Iterations = 3
	w.play(stall.times(3)...).asks(AboutBreaker, "no progress")
	w.resume("").play().isReady()
	w.did("Model", "Model", "Model", "Model")
}

func TestADiagnosisDoesNotOutliveItsTrouble(t *testing.T) {
	for name, mend := range map[string]func(*world){
		"the task is skipped": func(w *world) { w.Ledger.Skip(w.Backlog.Tasks[0], "writer") },
		"the limit is raised": func(w *world) { w.Config.Limits.Stalls = 4; w.script = []move{good} },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, twoTasks).play(stall, stall, stall, proposes("Half"))
			w.asks(AboutReplan)
			mend(w)
			w.play(append(stall.times(w.Config.Limits.Stalls), says(iteration.Done, "The route is unclear."))...)
			w.asks(AboutBreaker, "The route is unclear.")
		})
	}
}

func TestAMergeOfTheBaseThatKeepsFailingOpensTheBreaker(t *testing.T) {
	w := newWorld(t, oneTask).play()
	w.Pull.Behind, w.chores[iteration.Update] = true, red("merge", 1)
	w.approve().play(answers.times(3)...).asks(AboutBreaker, "survived 3 fixes")
}
