package handlers

import (
	"context"
	"errors"
)

// installation handles the App being added, removed, suspended or let back in.
// Its runs find out which from GitHub, and the sweep greets new repositories.
func (h *Handlers) installation(ctx context.Context, e *origin) error {
	runs, err := h.Store.RunsOf(ctx, e.Installation.GetID())
	for _, run := range runs {
		err = errors.Join(err, h.Store.Wake(ctx, run.ID))
	}
	return errors.Join(err, h.Store.SweepSoon(ctx))
}
