package store

import (
	"context"
	"sync"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/need"
	"ralph/internal/storetest"
)

var closed = Input{Kind: Closed, ID: 1}

func TestASuccessorGoesOnFromWhatWasSaved(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.order(shop, 1)
		frozen, other := r.claim(), r.open()
		r.ok(frozen.Save(r.ctx, saved))
		r.ok(other.Recover(r.ctx))
		r.fails("claiming a held attempt", errorOf(other.Claim(r.ctx, roomy)), ErrNotFound)

		r.pass(lease + time.Second)
		r.ok(other.Recover(r.ctx))
		successor := must(other.Claim(r.ctx, roomy))
		equal(t, "the attempt", successor.Account, saved)
		equal(t, "failures", successor.Failures, 1)

		r.fails("checking", frozen.Check(r.ctx), ErrLeaseLost)
		r.fails("saving", frozen.Save(r.ctx, iteration.Attempt{}), ErrLeaseLost)
		r.fails("ending", frozen.End(r.ctx, iteration.Attempt{Verdict: iteration.Failed}), ErrLeaseLost)
		r.fails("releasing", frozen.Release(r.ctx, time.Time{}), ErrLeaseLost)
		kept, stop := frozen.Keep(r.ctx)
		defer stop()
		receive(t, "the old worker to be told", kept.Done())
		r.fails("its context", context.Cause(kept), ErrLeaseLost)

		landed := saved
		landed.Verdict = iteration.Landed
		r.ok(successor.End(r.ctx, landed))
		landed.Change.Bundle = nil
		equal(t, "the outcome", must(r.Attempt(r.ctx, successor.Run, 1)).Account, landed)
	})
}

func TestAStopHaltsTheAttemptFromAnyProcess(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		run, claim := r.order(shop, 1), r.claim()
		r.ok(claim.Save(r.ctx, saved))
		kept, stop := claim.Keep(r.ctx)
		defer stop()
		r.ok(r.open().Add(r.ctx, run, closed, true))
		r.fails("saving", claim.Save(r.ctx, iteration.Attempt{Verdict: iteration.Unjudged}), ErrHalted)
		receive(t, "the worker to be told", kept.Done())
		r.fails("its context", context.Cause(kept), ErrHalted)
		r.ok(claim.Release(r.ctx, time.Time{}))

		r.save(shop, 1, Progress{})
		r.fails("claiming before the stop is taken", errorOf(r.Claim(r.ctx, roomy)), ErrNotFound)
		r.save(shop, 1, Progress{Taken: []Input{closed}})
		equal(t, "what is resumed", r.claim().Account, saved)
	})
}

func TestAStopDuringATurnVoidsItsOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		turn := r.turn(shop, 1)
		r.ok(r.Add(r.ctx, turn.Run, closed, true))
		r.ok(turn.Save(r.ctx, Progress{Start: &iteration.Order{Role: iteration.Implement}}))
		r.fails("claiming", errorOf(r.Claim(r.ctx, roomy)), ErrNotFound)
		equal(t, "the verdict", must(r.Unrecorded(r.ctx, turn.Run.ID)).Account.Verdict, iteration.Interrupted)
	})
}

func TestAReleasedAttemptWaitsItsTimeAndHoldsNoPlace(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		single := config.Concurrency{Repository: 1, Installation: 1}
		first, second := r.order(shop, 1), r.order(shop, 2)
		r.ok(r.claim().Release(r.ctx, r.now().Add(time.Second)))
		equal(t, "the next", must(r.Claim(r.ctx, single)).Run, second.ID)
		r.fails("claiming early", errorOf(r.Claim(r.ctx, roomy)), ErrNotFound)
		r.pass(time.Second)
		equal(t, "the last", r.claim().Run, first.ID)
	})
}

func TestRivalsKeepToTheBounds(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		for _, repo := range []Repo{{Installation: 1, ID: 10}, {Installation: 1, ID: 11}, {Installation: 2, ID: 20}} {
			for issue := range 3 {
				r.order(repo, issue+1)
			}
		}
		claims := make(chan RunID, 12)
		var rivals sync.WaitGroup
		for _, s := range []*Store{r.Store, r.open()} {
			for range 6 {
				rivals.Go(func() {
					if c, err := s.Claim(r.ctx, config.Concurrency{Repository: 2, Installation: 3}); err == nil {
						claims <- c.Run
					}
				})
			}
		}
		rivals.Wait()
		close(claims)
		running := map[int64]int{}
		for id := range claims {
			running[must(r.Run(r.ctx, id)).Repo.ID]++
		}
		equal(t, "running in each repository", running, map[int64]int{10: 2, 11: 1, 20: 2})
	})
}

func TestNoInstallationStarvesAnother(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		for installation, runs := range []int{4, 2, 1} {
			for issue := range runs {
				r.order(Repo{Installation: int64(installation + 1), ID: int64(installation + 1)}, issue+1)
			}
		}
		var served []int64
		for range 7 {
			claim := r.claim()
			served = append(served, must(r.Run(r.ctx, claim.Run)).Repo.Installation)
			r.ok(claim.End(r.ctx, iteration.Attempt{Verdict: iteration.Unchanged}))
		}
		equal(t, "the order of service", served, []int64{1, 2, 3, 1, 2, 1, 1})
	})
}

func TestADeadWorkersSpendIsStillCounted(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		run, request := r.order(shop, 1), iteration.Spend{Input: 100, Output: 10, USD: 0.25}
		r.ok(r.AddSpend(r.ctx, run, 1, request))
		r.pass(24 * time.Hour)
		r.ok(r.AddSpend(r.ctx, run, 1, request))
		r.ok(r.AddSpend(r.ctx, run, 1, request))
		r.ok(r.claim().End(r.ctx, iteration.Attempt{Verdict: iteration.Unchanged, Spend: request}))
		equal(t, "the attempt's", must(r.Unrecorded(r.ctx, run.ID)).Account.Spend, request.Plus(request).Plus(request))
		equal(t, "today's", must(r.SpentToday(r.ctx, shop.Installation)), request.Plus(request))
	})
}

func TestAnAgentsResultWaitsForTheDatabaseToComeBack(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	server, r := storetest.NewServer(t), newRig(t)
	r.options.URL, r.options.Lease = server.URL, patience
	r.Store = r.open()
	run, claim := r.order(shop, 1), r.claim()
	server.Stop()
	saving := make(chan error)
	go func() { saving <- claim.Save(r.ctx, saved) }()
	server.Start()
	r.ok(receive(t, "the save", saving))
	equal(t, "the attempt", must(r.open().Attempt(r.ctx, run.ID, 1)).Account, saved)
}
