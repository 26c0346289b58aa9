package handlers

import (
	"context"
	"errors"

	"ralph/internal/loop"
	"ralph/internal/store"
)

type pushEvent struct {
	origin
	Ref string `json:"ref"`
}

// push wakes runs when the default branch moves, which may mend their settings
// or their gate, or bring a conflict. So may a push to the organisation's
// settings. A push to a run's own branch comes as a pull request's event.
func (h *Handlers) push(ctx context.Context, e *pushEvent) error {
	if e.Ref != "refs/heads/"+e.Repository.DefaultBranch {
		return nil
	}
	var runs []store.Run
	var err error
	if repo := e.repo(); repo.Name == ".github" {
		h.Settings.Forget(repo.Owner)
		runs, err = h.Store.RunsOf(ctx, repo.Installation)
	} else {
		runs, err = h.Store.RunsIn(ctx, repo.ID)
	}
	for _, run := range runs {
		if run.State != loop.Stopped && run.State != loop.Done {
			err = errors.Join(err, h.Store.WakeIdle(ctx, run.ID))
		}
	}
	return err
}
