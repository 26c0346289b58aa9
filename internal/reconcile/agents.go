package reconcile

import (
	"context"
	"errors"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// readAgents finds out which agents are paused, and whether today's budget is spent.
func (t *turn) readAgents(ctx context.Context) error {
	pauses, err := t.Store.Pauses(ctx)
	for _, a := range t.Server.Agents {
		t.snap.Agents = append(t.snap.Agents, loop.Agent{Agent: a, PausedUntil: pauses[t.keyName(a)]})
	}
	left, dailyErr := t.dailyLeft(ctx, t.run.Repo.Installation)
	t.snap.DailySpent = !left
	return errors.Join(err, dailyErr)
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
