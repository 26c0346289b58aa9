package handlers

import (
	"context"
	"errors"
)

// checked is a check run or a check suite.
type checked struct {
	SHA string `json:"head_sha"`
	App struct {
		ID int64 `json:"id"`
	} `json:"app"`
}

type checkRunEvent struct {
	origin
	Run checked `json:"check_run"`
}

type checkSuiteEvent struct {
	origin
	Suite checked `json:"check_suite"`
}

type statusEvent struct {
	origin
	SHA string `json:"sha"`
}

func (h *Handlers) checkRun(ctx context.Context, e *checkRunEvent) error {
	if e.Run.App.ID == h.GitHub.ID() {
		return nil
	}
	return h.wakeForCommit(ctx, e.origin, e.Run.SHA)
}

func (h *Handlers) checkSuite(ctx context.Context, e *checkSuiteEvent) error {
	if e.Action != "completed" || e.Suite.App.ID == h.GitHub.ID() {
		return nil
	}
	return h.wakeForCommit(ctx, e.origin, e.Suite.SHA)
}

func (h *Handlers) status(ctx context.Context, e *statusEvent) error {
	return h.wakeForCommit(ctx, e.origin, e.SHA)
}

// wakeForCommit goes by the commit, as a payload's list of pull requests is not
// that of the ones that caused the check. It does not look at the sender:
// for the checks that a push of Ralph's starts, that is Ralph.
func (h *Handlers) wakeForCommit(ctx context.Context, o origin, sha string) error {
	runs, err := h.Store.RunsWith(ctx, o.Repository.ID, sha)
	for _, run := range runs {
		err = errors.Join(err, h.Store.WakeIdle(ctx, run.ID))
	}
	return err
}
