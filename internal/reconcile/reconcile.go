// Package reconcile drives runs on GitHub. A *turn* reads GitHub and the store
// as they are now, builds a snapshot, asks the loop for the next step, and
// carries it out. It never relies on why it was woken, so any number of
// wake-ups, in any order, end in the same place.
//
// A turn can die at any point and be taken again. Each write to GitHub is one of
// two kinds. Either it is derived from what is there (a label, the status
// comment, the pull request, the merge), and so is simply made again if it is
// still wanted; or it is saved with a key before it is made (a comment, a reply,
// a tick), and the next turn looks for that key first.
//
// A turn calls only GitHub's API. Everything that needs git is an iteration,
// which [Reconciler.Iterate] hands to the runner in a job of its own.
package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"ralph/internal/config"
	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/settings"
	"ralph/internal/store"
	"ralph/runner"
)

// Reconciler drives every run of one App.
type Reconciler struct {
	Server   config.Server
	Store    *store.Store
	GitHub   *gh.App
	Settings *settings.Reader
	Intake   Intake
	Runner   *runner.Runner
	// Getenv tells which agents share a model key.
	Getenv func(string) string
	Now    func() time.Time

	lanes      lanes
	writers    memo[writerKey, bool]
	signatures memo[branchKey, bool]
	labels     memo[labelKey, bool]
}

// Intake takes in what a turn finds in GitHub's listings, as it would a webhook.
type Intake interface {
	TakeEvents(ctx context.Context, run store.Run, label string, events []gh.Event) error
	TakeComment(ctx context.Context, run store.Run, number int, c gh.Comment) error
}

// Reconcile gives a run that has been woken one turn, now or as soon as its
// installation has a lane free.
func (r *Reconciler) Reconcile(ctx context.Context, id store.RunID) error {
	installation, busy, err := r.Store.Woken(ctx, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case busy:
		// A stop may be waiting to be found, and there are few such runs.
		return r.takeTurn(ctx, id)
	}
	for id := range r.lanes.enter(installation, id) {
		if err := r.takeTurn(ctx, id); ctx.Err() != nil {
			return err
		} else if err != nil {
			zerolog.Ctx(ctx).Error().Err(err).Str("run", string(id)).Msg("could not give the run a turn")
		}
	}
	return nil
}

func (r *Reconciler) takeTurn(ctx context.Context, id store.RunID) error {
	lease, err := r.Store.TakeTurn(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	ctx = withRun(ctx, lease.Run)
	t := r.newTurn(lease)
	kept, stop := lease.Keep(ctx)
	defer stop()
	if err := survive(kept, t.take); err == nil {
		lease.Failures = 0
	} else {
		t.again = t.failed(kept, err)
	}
	if err := lease.End(context.WithoutCancel(ctx), t.again); !errors.Is(err, store.ErrLeaseLost) {
		return err
	}
	return nil
}

// unreachable says that Ralph can no longer read a run's issue or write to it.
type unreachable struct {
	remedy string
	// repository is set when all of the repository's runs share the fate.
	repository bool
}

func (u unreachable) Error() string { return u.remedy }

// park shows a run as stopped, with nothing asked of GitHub. Its ledger does not
// say so, and it goes on by itself if a later wake-up finds the way open.
func (t *turn) park(ctx context.Context, gone unreachable) error {
	if t.run.Starter == "" || t.run.State == loop.Merged || t.run.Reason == gone.remedy {
		return nil
	}
	zerolog.Ctx(ctx).Error().Msg(gone.remedy)
	t.run.State, t.run.Reason = loop.Stopped, gone.remedy
	if err := t.lease.Save(ctx, store.Progress{}); err != nil || !gone.repository {
		return err
	}
	return t.Store.Unsee(ctx, t.run.Repo.ID)
}

func (r *Reconciler) client(repo store.Repo) *gh.Repo {
	return r.GitHub.Repo(repo.Installation, repo.ID, repo.Owner, repo.Name)
}

func withRun(ctx context.Context, run store.Run) context.Context {
	return zerolog.Ctx(ctx).With().Str("repository", run.Repo.FullName()).Int("issue", run.Issue).Logger().WithContext(ctx)
}

// refused reports whether GitHub said no, and would again.
func refused(err error) bool {
	r, ok := errors.AsType[*gh.Refused](err)
	return ok && r.Status < 500 && !errors.Is(err, gh.ErrNotYet) &&
		!errors.Is(err, gh.ErrUninstalled) && !errors.Is(err, gh.ErrBadCredentials)
}
