package loop

import (
	"cmp"
	"slices"
	"strings"

	"ralph/internal/iteration"
)

// Entry is one iteration in a run's log.
type Entry struct {
	Role iteration.Role `json:"role"`
	// Work holds the ids of its tasks or findings.
	Work    []string          `json:"work,omitempty"`
	Agent   string            `json:"agent,omitempty"`
	Model   string            `json:"model,omitempty"`
	Verdict iteration.Verdict `json:"verdict"`
	Reason  string            `json:"reason,omitempty"`
}

func (l *Ledger) log(order iteration.Order, a iteration.Attempt) {
	e := Entry{Role: order.Role, Agent: order.Agent, Model: order.Model, Verdict: a.Verdict, Reason: shorten(a.Reason, 200)}
	if a.Verdict == iteration.Unchanged && a.Result.Summary != "" {
		e.Reason = shorten(a.Result.Summary, 200)
	}
	for _, t := range order.Tasks {
		e.Work = append(e.Work, t.ID)
	}
	for _, f := range order.Findings {
		e.Work = append(e.Work, f.ID)
	}
	l.Log = append(l.Log, e)
}

// cutShort reports whether a limit ended the attempt before it could be judged.
func cutShort(a iteration.Attempt) bool {
	return a.Verdict == iteration.Limited || a.Verdict == iteration.OverBudget
}

// remember keeps what the next prompt is told.
func (l *Ledger) remember(order iteration.Order, a iteration.Attempt) {
	last := cmp.Or(l.Last, &iteration.Recap{})
	if order.Role == iteration.Replan {
		// The next agent needs to hear of the failure, and not of its diagnosis.
		l.updateMemory(a.Result.Memory)
		return
	}
	l.Last = &iteration.Recap{
		Role: order.Role, Agent: cmp.Or(order.Agent, last.Agent), Verdict: a.Verdict, Reason: a.Reason,
		Summary: a.Result.Summary, Digest: a.Gate.Digest, Tail: a.Tail,
	}
	if cutShort(a) {
		// The agent may never have read these.
		l.Last.Digest = last.Digest
		l.note(last.Notes...)
	}
	l.note(a.Notes...)
	if order.Role.NeedsAgent() {
		l.updateMemory(a.Result.Memory)
	}
	for _, o := range a.Objections {
		l.note("The guard objected to " + cmp.Or(o.Path, "the change") + ": " + o.Detail)
	}
}

func (l *Ledger) updateMemory(markdown string) {
	var err error
	if l.Memory, err = l.Memory.Update(markdown); err != nil {
		l.note("The last memory update was malformed and was not saved: " + err.Error())
	}
}

// note adds to what the next prompt is told.
func (l *Ledger) note(notes ...string) { l.Last = withNotes(l.Last, notes...) }

// withNotes returns a copy of a recap, which an order may share, with more notes.
func withNotes(last *iteration.Recap, notes ...string) *iteration.Recap {
	recap := *cmp.Or(last, &iteration.Recap{})
	for _, note := range notes {
		if !slices.Contains(recap.Notes, note) {
			recap.Notes = append(slices.Clip(recap.Notes), note)
		}
	}
	return &recap
}

// recap tells an order of the last iteration. If others have come between it and
// the rejected work that it starts from, it says again why that was rejected.
func (l *Ledger) recap(order iteration.Order) *iteration.Recap {
	if u := l.Unfinished[unit(order)]; order.Carry != 0 && u.Digest != "" && l.Last.Digest != u.Digest {
		return withNotes(l.Last, "The change in the work tree last failed the gate with:\n"+strings.TrimSpace(u.Digest))
	}
	return l.Last
}
