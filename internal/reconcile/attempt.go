package reconcile

import (
	"cmp"
	"context"

	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

// recordAttempt takes an attempt that has ended into the ledger, and queues what
// people should see of it.
func (t *turn) recordAttempt(context.Context) error {
	a := t.attempt
	if t.snap.Busy = a.Stage.Busy(); a.Stage != store.Ended {
		return nil
	}
	t.unsaved.Recorded = a.ID
	for _, f := range t.ledger.Record(a.ID, a.Order, a.Account) {
		t.answer(f)
	}
	if a.Account.Verdict == iteration.Landed {
		title, summary := report.Check(a.Order.Role, a.Account)
		t.post(store.Post{Kind: store.PostCheck, Target: a.Account.Change.Commit, Title: title, Body: summary, Verified: len(a.Account.Gate.Commands) > 0})
	}
	return nil
}

// answer tells whoever raised a finding what was done about it.
func (t *turn) answer(f *loop.Finding) {
	switch reply := t.report().Reply(f); f.Source { //nolint:exhaustive // the rest have nobody to tell
	case iteration.Thread:
		t.post(store.Post{Kind: store.PostReply, Target: f.Key, Body: reply})
		if f.Outcome == iteration.Fixed {
			t.post(store.Post{Kind: store.PostResolve, Target: f.Key})
		}
	case iteration.Summary, iteration.Request:
		t.say(cmp.Or(t.run.Pull, t.run.Issue), reply)
	}
}
