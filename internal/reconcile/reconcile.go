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
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"ralph/internal/config"
	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/settings"
	"ralph/internal/store"
	"ralph/runner"
)

// After so many failures in a row people are told, and later Ralph stops trying
// until something wakes the run.
const (
	failuresToTell   = 6
	failuresToGiveUp = 20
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

	writers    memo[writerKey, bool]
	signatures memo[branchKey, bool]
	labels     memo[labelKey, bool]
}

// Intake takes in what a turn finds in GitHub's listings, as it would a webhook.
type Intake interface {
	TakeEvents(ctx context.Context, run store.Run, label string, events []gh.Event) error
	TakeComment(ctx context.Context, run store.Run, number int, c gh.Comment) error
}

// Reconcile gives a run that has been woken one turn.
func (r *Reconciler) Reconcile(ctx context.Context, id store.RunID) error {
	lease, err := r.Store.TakeTurn(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	ctx = withRun(ctx, lease.Run)
	t := r.newTurn(lease)
	kept, stop := lease.Keep(ctx)
	err = t.take(kept)
	if err == nil {
		lease.Failures = 0
	} else {
		t.again = t.failed(kept, err)
	}
	stop()
	if err := lease.End(context.WithoutCancel(ctx), t.again); !errors.Is(err, store.ErrLeaseLost) {
		return err
	}
	return nil
}

// failed deals with a turn's error, and returns when to try again.
func (t *turn) failed(ctx context.Context, err error) time.Time {
	log := zerolog.Ctx(ctx)
	if limited, ok := errors.AsType[*gh.RateLimited](err); ok {
		log.Warn().Time("until", limited.Until).Msg("waiting for GitHub's rate limit")
		return limited.Until
	}
	if ctx.Err() != nil || errors.Is(err, store.ErrLeaseLost) {
		return t.Now()
	}
	// What the turn changed in memory since it last saved may be half done.
	if reloadErr := t.lease.Reload(ctx); reloadErr != nil {
		log.Error().Err(errors.Join(err, reloadErr)).Msg("the turn failed")
		return t.Now().Add(t.Server.Timing.Lease.Duration)
	}
	if gone, ok := errors.AsType[unreachable](err); ok {
		if err = t.park(ctx, gone); err == nil {
			return time.Time{}
		}
	}
	t.lease.Failures++
	log.Warn().Err(err).Int("failures", t.lease.Failures).Msg("the turn failed")
	if t.lease.Failures == failuresToTell && t.run.Starter != "" {
		body := fmt.Sprintf("@%s **Ralph keeps failing here**, and will try for a while longer. If nothing more happens, mend this and say `/ralph resume`.\n\n%s",
			t.run.Starter, report.Block(err.Error(), 2000))
		if _, err := t.repo.Comment(ctx, t.run.Issue, report.Marked("failing", body)); err != nil {
			log.Error().Err(err).Msg("could not say on the issue that the run keeps failing")
		}
	}
	if t.lease.Failures >= failuresToGiveUp {
		return time.Time{}
	}
	return t.Now().Add(store.Backoff(t.Server.Timing.Retry, t.lease.Failures))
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
