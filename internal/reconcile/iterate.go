package reconcile

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/rs/zerolog"

	"ralph/internal/gh"
	"ralph/internal/git"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/store"
	"ralph/runner"
)

// Iterate claims the attempt that should run next, if there is one, and runs it.
func (r *Reconciler) Iterate(ctx context.Context) error {
	claim, err := r.Store.Claim(ctx, r.Server.Concurrency)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	// The run's next turn need not wait for this workdir to be removed.
	clearUp := func() {}
	defer func() { clearUp() }()
	kept, stop := claim.Keep(ctx)
	defer stop()
	run, err := r.Store.Run(kept, claim.Run)
	if err != nil {
		return err // the lease runs out, and another worker takes over
	}
	log := zerolog.Ctx(withRun(ctx, run)).With().Int("iteration", claim.Order.Number).Str("role", string(claim.Order.Role)).Logger()
	var attempt iteration.Attempt
	err = survive(log.WithContext(kept), func(ctx context.Context) (err error) {
		attempt, err = r.attempt(ctx, run, claim, func(f func()) { clearUp = f })
		return err
	})

	// From here on, a shutdown must not keep the outcome from being stored.
	ctx = log.WithContext(context.WithoutCancel(ctx))
	limited, isLimited := errors.AsType[*gh.RateLimited](err)
	switch {
	case errors.Is(err, store.ErrLeaseLost), errors.Is(context.Cause(kept), store.ErrLeaseLost):
		log.Warn().Msg("another worker has taken this iteration over")
		return nil
	case err == nil:
		return r.end(ctx, claim, attempt)
	case kept.Err() != nil, errors.Is(err, store.ErrHalted):
		return claim.Release(ctx, time.Time{})
	case isLimited:
		return claim.Release(ctx, limited.Until)
	}
	log.Warn().Err(err).Msg("the iteration failed")
	if claim.Failures++; claim.Failures >= failuresToTell {
		stuck := claim.Account
		stuck.Verdict, stuck.Reason = iteration.Stuck, "An iteration keeps failing: "+err.Error()
		return r.end(ctx, claim, stuck)
	}
	return claim.Release(ctx, r.Now().Add(store.Backoff(r.Server.Timing.Retry, claim.Failures)))
}

func (r *Reconciler) end(ctx context.Context, claim *store.Claim, a iteration.Attempt) error {
	zerolog.Ctx(ctx).Info().Str("verdict", string(a.Verdict)).Str("commit", a.Change.Commit).Str("reason", a.Reason).Msg("the iteration ended")
	if agent, ok := r.Server.Agent(claim.Order.Agent); ok && a.Verdict == iteration.Limited {
		if err := r.Store.Pause(ctx, r.keyName(agent), loop.PauseUntil(r.Now(), a.Reset, r.Server.Timing)); err != nil {
			return err
		}
	}
	return claim.End(ctx, a)
}

// attempt gives the runner an order, and the means to carry it out on GitHub.
func (r *Reconciler) attempt(ctx context.Context, run store.Run, claim *store.Claim, later func(func())) (iteration.Attempt, error) {
	if claim.Failures >= failuresToTell {
		return iteration.Attempt{}, errors.New("each worker that takes it up dies; see the server's log, and its memory")
	}
	if a, obsolete, err := r.obsolete(ctx, run, claim); obsolete || err != nil {
		return a, err
	}
	record, err := r.Store.Record(ctx, run.ID)
	if err != nil {
		return iteration.Attempt{}, err
	}
	self, err := r.GitHub.Identity(ctx)
	if err != nil {
		return iteration.Attempt{}, err
	}
	repo := r.client(run.Repo)
	log := newLiveLog(ctx, r.Store, run.ID, claim.ID)
	defer log.Close()
	job := runner.Job{
		Order: claim.Order, Saved: claim.Account, Save: claim.Save, Log: log, Defer: later,
		Repo: strconv.FormatInt(run.Repo.ID, 10), Name: run.Repo.FullName(),
		Author: git.Person{Name: self.User.Login, Email: self.Email},
		Remote: git.Remote{URL: record.CloneURL, Token: func(ctx context.Context) (string, error) {
			token, err := repo.Token(ctx)
			// This is the last moment before a push at which a stop can be heard.
			return token, errors.Join(err, claim.Check(ctx))
		}},
		Spent: func(spend iteration.Spend) bool {
			ctx := context.WithoutCancel(ctx)
			if err := r.Store.AddSpend(ctx, run, claim.ID, spend); err != nil {
				zerolog.Ctx(ctx).Error().Err(err).Msg("could not count a model request toward the daily budget")
			}
			left, _ := r.dailyLeft(ctx, run.Repo.Installation)
			return left
		},
	}
	if claim.Order.Carry != 0 {
		carried, err := r.Store.Attempt(ctx, run.ID, claim.Order.Carry)
		if err != nil {
			return iteration.Attempt{}, fmt.Errorf("loading attempt %d: %w", claim.Order.Carry, err)
		}
		job.Carried = carried.Account
	}
	if job.Publish, err = r.publisher(ctx, run, claim); err != nil {
		return iteration.Attempt{}, err
	}
	return r.Runner.Run(ctx, job)
}

// obsolete reports whether an order's agent should no longer start, after its
// time in the queue: its key has been paused, or the money is gone. It also
// takes what dead workers spent off the order's allowance.
func (r *Reconciler) obsolete(ctx context.Context, run store.Run, claim *store.Claim) (iteration.Attempt, bool, error) {
	agent, known := r.Server.Agent(claim.Order.Agent)
	if !known || claim.Account.Verdict != "" {
		return iteration.Attempt{}, false, nil
	}
	pauses, pausesErr := r.Store.Pauses(ctx)
	spent, spentErr := r.Store.AttemptSpend(ctx, run.ID, claim.ID)
	left, dailyErr := r.dailyLeft(ctx, run.Repo.Installation)
	_, paused := pauses[r.keyName(agent)]
	if paused || !left || !claim.Order.Allowance.Covers(spent) {
		a := iteration.Attempt{Verdict: iteration.Interrupted, Reason: "A limit was reached before the agent started."}
		return a, true, errors.Join(pausesErr, spentErr, dailyErr)
	}
	claim.Order.Allowance = claim.Order.Allowance.Minus(spent)
	return iteration.Attempt{}, false, errors.Join(pausesErr, spentErr)
}
