package reconcile

import (
	"cmp"
	"context"
	"errors"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

// recordAttempt takes an attempt that has ended into the ledger, and queues what
// people should see of it.
func (t *turn) recordAttempt(ctx context.Context) error {
	a := t.attempt
	if t.snap.Busy = a.Stage == store.Waiting || a.Stage == store.Running; a.Stage == store.Ended {
		t.unsaved.Recorded = a.ID
		for _, f := range t.ledger.Record(a.ID, a.Order, a.Account) {
			t.answer(f)
		}
		if a.Account.Verdict == iteration.Landed && a.Order.Role != iteration.Tick {
			title, summary := report.Check(a.Account)
			t.post(store.Post{Kind: store.PostCheck, Target: a.Account.Change.Commit, Title: title, Body: summary, Verified: len(a.Account.Gate.Commands) > 0})
		}
	}
	pauses, err := t.Store.Pauses(ctx)
	for _, a := range t.Server.Agents {
		t.snap.Agents = append(t.snap.Agents, loop.Agent{Agent: a, PausedUntil: pauses[t.keyName(a)]})
	}
	left, dailyErr := t.dailyLeft(ctx, t.run.Repo.Installation)
	t.snap.DailySpent = !left
	return errors.Join(err, dailyErr)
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

// keyName is the same for agents that share a model key, and so its limits.
func (r *Reconciler) keyName(a config.Agent) string {
	if name := agent.KeyEnv(a, r.Getenv); name != "" && !a.Login {
		return "env " + name
	}
	return "agent " + a.Name
}

func (r *Reconciler) dailyLeft(ctx context.Context, installation int64) (bool, error) {
	daily := iteration.Allowance{USD: r.Server.Daily.USD, Tokens: r.Server.Daily.Tokens}
	if daily == (iteration.Allowance{}) {
		return true, nil
	}
	spent, err := r.Store.SpentToday(ctx, installation)
	return err == nil && daily.Covers(spent), err
}
