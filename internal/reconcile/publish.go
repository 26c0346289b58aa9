package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

// publish makes GitHub show what was saved. The state's label comes last, so
// that whoever sees it finds the rest in place, unless replies would hold it up.
func (t *turn) publish(ctx context.Context) error {
	first, last := t.drain, t.showState
	if t.replying() {
		first, last = last, first
	}
	for _, stage := range []func(context.Context) error{t.leaveQueue, t.tick, t.openPull, t.sendReruns, t.showReport, t.showStatus, first, last} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) statusKey() string { return fmt.Sprint("status.", t.run.Seq) }

func (t *turn) showStatus(ctx context.Context) error {
	body := report.Marked(t.statusKey(), t.report().Status())
	shown := loop.Fingerprint(body)
	if t.rec.StatusComment != 0 && t.rec.Status == shown {
		return nil
	}
	// Saving checks the lease, and leaves the text unknown if the edit fails.
	t.rec.Status = ""
	err := t.save(ctx)
	if err == nil && t.rec.StatusComment != 0 {
		if err = t.repo.EditComment(ctx, t.rec.StatusComment, body); errors.Is(err, gh.ErrNotFound) {
			t.rec.StatusComment = 0
			err = t.save(ctx)
		}
	}
	if err == nil && t.rec.StatusComment == 0 {
		t.rec.StatusComment, err = t.repo.Comment(ctx, t.run.Issue, body)
	}
	if err == nil {
		t.rec.Status = shown
	}
	return cosmetic(ctx, err)
}

func (t *turn) showReport(ctx context.Context) error {
	if t.pull.Number == 0 || t.snap.Obstacle != nil {
		return nil
	}
	if body := t.report().PullBody(t.pull.Body); body != t.pull.Body {
		return cosmetic(ctx, t.repo.EditPullBody(ctx, t.run.Pull, body))
	}
	return nil
}

func stateLabel(state loop.State) string { return "ralph:" + string(state) }

func (t *turn) showState(ctx context.Context) error {
	if t.superseded {
		return nil
	}
	for _, state := range loop.States {
		if state != t.run.State && slices.Contains(t.issue.Labels, stateLabel(state)) {
			if err := cosmetic(ctx, t.repo.RemoveLabel(ctx, t.run.Issue, stateLabel(state))); err != nil {
				return err
			}
		}
	}
	label := stateLabel(t.run.State)
	if slices.Contains(t.issue.Labels, label) {
		return nil
	}
	colour, meaning := labelStyle(t.run.State)
	if err := t.ensureLabel(ctx, t.run.Repo, label, colour, meaning); err != nil {
		return err
	}
	return cosmetic(ctx, t.repo.AddLabel(ctx, t.run.Issue, label))
}

func labelStyle(state loop.State) (colour, meaning string) {
	switch state {
	case loop.Working:
		return "1d76db", "Ralph is working on this"
	case loop.Paused:
		return "c5def5", "Ralph is waiting out a provider's limit"
	case loop.Waiting:
		return "fbca04", "Ralph needs a person"
	case loop.Ready:
		return "0e8a16", "Ralph's pull request is ready for review"
	case loop.Stopped:
		return "b60205", "Ralph was stopped"
	case loop.Merged:
		return "6f42c1", "Ralph's pull request is merged"
	case loop.Done:
	}
	return "bfbfbf", "Ralph had nothing to commit"
}

type labelKey struct {
	repo int64
	name string
}

func (r *Reconciler) ensureLabel(ctx context.Context, repo store.Repo, name, colour, meaning string) error {
	_, err := r.labels.get(labelKey{repo.ID, name}, r.Now(), time.Hour, func() (bool, error) {
		return true, cosmetic(ctx, r.client(repo).EnsureLabel(ctx, name, colour, meaning))
	})
	return err
}

// cosmetic lets the run go on when GitHub refuses something that only shows it.
func cosmetic(ctx context.Context, err error) error {
	if refused(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("GitHub refused an update; ralph doctor checks the App's permissions")
		return nil
	}
	return err
}
