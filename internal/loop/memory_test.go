package loop

import (
	"fmt"
	"strings"
	"testing"

	"ralph/internal/iteration"
	"ralph/prompts"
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

// The second prompt is as small as one can be, and the fiftieth follows a run
// that has filled its memory, and an agent with much to say.
func TestTheFiftiethPromptIsAtMostTwiceTheSecond(t *testing.T) {
	var body strings.Builder
	for i := range 50 {
		fmt.Fprintf(&body, "- [ ] Add part %d\n", i+1)
	}
	part := strings.Repeat("x", iteration.MaxMemoryPart)
	full := iteration.Memory{Patterns: part, Decisions: part, Gotchas: part, Commands: part, DoNotRepeat: part, Handoff: part}
	w := newWorld(t, body.String())
	w.fallback = remembers(good, full.Markdown()).with(func(a *iteration.Attempt) { a.Tail = strings.Repeat("log\n", 1000) })
	w.play(good)

	size := func(n int) int {
		prompt, err := prompts.Render(w.agent(n), prompts.Scene{Gate: []string{"make test"}})
		w.check(err)
		return len(prompt)
	}
	t.Logf("the second prompt has %d bytes, and the fiftieth %d", size(2), size(50))
	equal(t, "it is at most twice the size", size(50) <= 2*size(2), true)
}
