package loop

import (
	"testing"

	"ralph/internal/iteration"
)

func remembers(m move, markdown string) move {
	return m.with(func(a *iteration.Attempt) { a.Result.Memory = markdown })
}

func TestFailedAttemptsTeachToo(t *testing.T) {
	w := newWorld(t, twoTasks).play(remembers(red("a", 1), "## Do Not Repeat\nA global map"), remembers(good, "## Gotchas\nNames may be empty"))
	equal(t, "the memory", w.agent(3).Memory, iteration.Memory{DoNotRepeat: "A global map", Gotchas: "Names may be empty"})
}

func TestAMalformedUpdateIsReportedToTheNextIterationOnly(t *testing.T) {
	w := newWorld(t, threeTasks+"- [ ] Four\n").play(remembers(good, "## Gotchas\nKept"), remembers(good, "## Gotchas\nLost\n## Thoughts\nMany"))
	equal(t, "the memory", w.agent(3).Memory, iteration.Memory{Gotchas: "Kept"})
	contains(t, notes(w.agent(3)), "malformed", `"Thoughts"`)
	equal(t, "later notes", notes(w.agent(4)), "")
}

func TestTheLogHasEveryIteration(t *testing.T) {
	w := newWorld(t, oneTask).play(stall)
	equal(t, "the log", w.Ledger.Log, []Entry{
		{Role: iteration.Implement, Work: []string{"t1"}, Agent: "first", Model: "plain", Verdict: iteration.Failed, Reason: "It ended as failed."},
		{Role: iteration.Implement, Work: []string{"t1"}, Agent: "first", Model: "plain", Verdict: iteration.Landed},
	})
}
