package loop

import (
	"strings"
	"testing"

	"ralph/internal/iteration"
)

// carries returns, for each agent, the number of the agent whose change it
// started from. The preflight is the first attempt, so ids are one ahead.
func (w *world) carries() (from []int) {
	for _, o := range w.agents() {
		from = append(from, max(o.Carry-1, 0))
	}
	return from
}

func notes(o iteration.Order) string { return strings.Join(o.Last.Notes, "\n") }

func TestWhereTheNextAttemptStarts(t *testing.T) {
	for name, c := range map[string]struct {
		moves []move
		want  []int
	}{
		"a red gate is carried":               {[]move{red("a", 1), red("b", 1)}, []int{0, 1, 2}},
		"the same failure twice starts clean": {[]move{red("a", 1), red("a", 1)}, []int{0, 1, 0}},
		"what tripped the guard is dropped":   {[]move{trips(iteration.TestRemoved)}, []int{0, 0}},
		"but not the work before it":          {[]move{red("a", 1), trips(iteration.Protected)}, []int{0, 1, 1}},
		"an agent that timed out is carried":  {[]move{leaves(iteration.Failed)}, []int{0, 1}},
		"so is one that lost a race to push":  {[]move{leaves(iteration.Conflicted)}, []int{0, 1}},
		"a crash with no change loses none":   {[]move{red("a", 1), stall}, []int{0, 1, 1}},
		"a commit leaves nothing to carry":    {[]move{red("a", 1), partial}, []int{0, 1, 0}},
	} {
		w := newWorld(t, oneTask).play(c.moves...)
		w.isReady()
		equal(t, name, w.carries(), c.want)
	}
}

func TestFewerFailingTestsIsNoStall(t *testing.T) {
	w := newWorld(t, oneTask)
	w.chores[iteration.Preflight] = red("base", 10)
	w.Config.Limits.Stalls = 1
	w.play().asks(AboutRedBase, "output of base")
	w.did()

	w.approve().play(red("x", 8), red("x", 6), red("x", 4), red("x", 2)).isReady()
	equal(t, "carried", w.carries(), []int{0, 1, 2, 3, 4})
	equal(t, "the first digest", w.agent(1).Last.Digest, "digest of base")
	equal(t, "commits", len(w.Ledger.Commits), 1)
}

func TestARedBaseIsTriedAgainOnceItChanges(t *testing.T) {
	for name, change := range map[string]func(*world){
		"the base": func(w *world) { w.BaseHead = "mended" },
		"the gate": func(w *world) { w.Config.Gate = []string{"make"} },
		"a resume": func(w *world) { w.resume("") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, oneTask)
			w.chores[iteration.Preflight] = red("base", 1)
			w.play()
			clear(w.chores)
			w.play().asks(AboutRedBase)
			change(w)
			w.play().isReady()
		})
	}
}

func TestTheDigestOutlastsAPause(t *testing.T) {
	w := newWorld(t, oneTask).play(red("a", 1), limited)
	w.Now = w.step.Until
	w.play(trips(iteration.TestRemoved), limited)
	w.Now = w.step.Until
	w.play().isReady()
	equal(t, "the digest", w.agent(3).Last.Digest, "digest of a")
	contains(t, notes(w.agent(5)), "The guard objected to name_test.go", "digest of a")
}

func TestTheDigestOutlastsAFinding(t *testing.T) {
	w := newWorld(t, oneTask)
	w.play(red("a", 1).with(func(*iteration.Attempt) { w.Ledger.Request("Mend the typo", "writer") }))
	w.did("Model", "fix", "Model")
	equal(t, "carried", w.carries(), []int{0, 0, 1})
	contains(t, notes(w.agent(3)), "digest of a")
}

func TestARejectedFixGoesWithItsFindings(t *testing.T) {
	w := newWorld(t, oneTask).play()
	w.Ledger.Sight(iteration.Thread, []Sighting{{Key: "old"}})
	w.play(red("a", 1).with(func(*iteration.Attempt) { w.Ledger.Sight(iteration.Thread, nil) }))
	w.Ledger.Sight(iteration.Thread, []Sighting{{Key: "new"}})
	w.play()
	equal(t, "carried", w.carries(), []int{0, 0, 0})
}

func TestTestsFirstLandWithTheTaskThatTurnsThemGreen(t *testing.T) {
	w := newWorld(t, threeTasks).play(testFirst, red("a", 1))
	w.isReady()
	w.did("Model", "Route", "Route", "Docs")
	equal(t, "carried", w.carries(), []int{0, 1, 2, 0})
	equal(t, "commits", len(w.Ledger.Commits), 2)
	equal(t, "the first task's commit", w.Ledger.Tasks[0].Commit, w.Ledger.Tasks[1].Commit)
}

func TestTestsFirstAreNotTickedWhileRed(t *testing.T) {
	w := newWorld(t, twoTasks).play(testFirst, stall, stall, stall)
	w.asks(AboutBreaker)
	equal(t, "the issue", w.body, twoTasks)
}

func TestTestsFirstInTheLastTaskMustTurnThemselvesGreen(t *testing.T) {
	w := newWorld(t, oneTask).play(testFirst)
	w.isReady()
	equal(t, "carried", w.carries(), []int{0, 1})
	newWorld(t, oneTask).play(testFirst.times(4)...).asks(AboutBreaker, "no progress")
}

func TestTheGuardWarnsOnceAndThenHolds(t *testing.T) {
	w := newWorld(t, oneTask).play(trips(iteration.TestRemoved), trips(iteration.Protected), trips(iteration.Protected))
	w.asks(AboutHeld, "name_test.go: It trips protected.", "The agent says: The test is obsolete", "-func TestName")
	contains(t, notes(w.agent(2)), "It trips test_removed")
	tree := w.step.Question.Subject

	w.approve().play().isReady()
	release := w.orders[len(w.orders)-1]
	equal(t, "the release", []any{release.Role, release.Approved, release.Carry}, []any{iteration.Release, tree, 4})
	equal(t, "iterations", w.Ledger.Iterations, 3)
	equal(t, "the last outcome", w.Ledger.Last.Verdict, iteration.Landed)
}

func TestAHeldChangeThatIsTurnedDownIsDoneAgain(t *testing.T) {
	w := newWorld(t, oneTask).play(trips(iteration.Unproved))
	w.asks(AboutHeld)
	w.resume("Write a test").play().isReady()
	equal(t, "carried", w.carries(), []int{0, 0})
	contains(t, notes(w.agent(2)), "turned the held change down")
}

func TestAReleaseThatFailsTheGateGoesBackWithItsDigest(t *testing.T) {
	w := newWorld(t, oneTask).play(trips(iteration.Unproved))
	w.chores[iteration.Release] = red("release", 1)
	w.approve().play().isReady()
	equal(t, "the digest", w.agent(2).Last.Digest, "digest of release")
	equal(t, "carried", w.agent(2).Carry, 3)
}

func TestAHoldEndsWithTheNeedForIt(t *testing.T) {
	w := newWorld(t, twoTasks).play(trips(iteration.Unproved))
	w.replace("[ ] Model", "[x] Model")
	w.play().isReady()

	w.Ledger.Sight(iteration.Thread, []Sighting{{Key: "thread"}})
	w.play(trips(iteration.Protected).times(2)...).asks(AboutHeld)
	w.Ledger.Sight(iteration.Thread, nil)
	w.play().isReady()
}

func TestASecretIsNeverHeldForApproval(t *testing.T) {
	w := newWorld(t, oneTask).play(trips(iteration.Secret).times(2)...)
	w.asks(AboutStuck, "secret")
	equal(t, "what is shown", w.step.Question.Detail, "")
	w.approve().play().asks(AboutStuck)
	w.resume("").play().isReady()
	equal(t, "carried", w.carries(), []int{0, 0, 0})
}
