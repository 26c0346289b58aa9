package store

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ralph/internal/config"
)

// work runs workers, with one place for iterations, until stop is called.
func (r *rig) work(s *Store, w Workers) (stop func()) {
	nothing := func(context.Context) error { return nil }
	if w.Reconcile == nil {
		w.Reconcile = func(context.Context, RunID) error { return nil }
	}
	if w.Iterate == nil {
		w.Iterate = nothing
	}
	if w.Sweep == nil {
		w.Sweep = nothing
	}
	w.Concurrency, w.Tick, w.SweepEvery = config.Concurrency{Workers: 1, Repository: 9, Installation: 9}, 20*time.Millisecond, time.Hour
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan error, 1)
	go func() { done <- s.Work(ctx, w) }()
	stop = sync.OnceFunc(func() {
		cancel()
		r.ok(receive(r.t, "the workers to stop", done))
	})
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) loseJobs() { must(exec(r.ctx, r.db, `DELETE FROM river_job`)) }

func TestNoWakeUpIsLostAmongTwoProcesses(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		const wakes = 50
		run := must(r.RunOf(r.ctx, shop, 1))
		var inTurn atomic.Int64
		sawLast := make(chan struct{}, wakes)
		for _, s := range []*Store{r.Store, r.open()} {
			r.work(s, Workers{Grace: patience, Reconcile: func(ctx context.Context, id RunID) error {
				turn, err := s.TakeTurn(ctx, id)
				if err != nil {
					return err
				}
				if inTurn.Add(1) > 1 {
					t.Error("two turns at once")
				}
				inputs, err := s.Inputs(ctx, id)
				if len(inputs) == wakes {
					sawLast <- struct{}{}
				}
				inTurn.Add(-1)
				return errors.Join(err, turn.End(ctx, time.Time{}))
			}})
		}
		for id := range int64(wakes) {
			r.ok(r.Add(r.ctx, run, Input{Kind: Remarked, ID: id}, true))
		}
		receive(t, "a turn after the last wake-up", sawLast)
	})
}

func TestWorkWhoseJobsWereLostIsFoundAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.order(shop, 1)
		r.claim()
		r.turn(shop, 2)
		r.ok(r.AddDelivery(r.ctx, Delivery{ID: "guid", Event: "push"}))
		r.loseJobs()
		r.pass(lease + time.Second)

		found := make(chan string, 100)
		r.work(r.open(), Workers{
			Delivery:  func(_ context.Context, id string) error { found <- id; return nil },
			Reconcile: func(_ context.Context, id RunID) error { found <- string(id); return nil },
			Iterate: func(ctx context.Context) error {
				claim, err := r.Claim(ctx, roomy)
				found <- "attempt of " + string(claim.Run)
				return err
			},
		})
		for missing := map[string]bool{"guid": true, "10-2-1": true, "attempt of 10-1-1": true}; len(missing) > 0; {
			delete(missing, receive(t, "the lost work", found))
		}
	})
}

func TestALongQueueOfDeliveriesIsNotQueuedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		const long = 101
		for i := range long {
			r.ok(r.AddDelivery(r.ctx, Delivery{ID: strconv.Itoa(i)}))
		}
		r.pass(2 * lease)
		r.ok(r.Recover(r.ctx))
		equal(t, "jobs", must(one(r.ctx, r.db, only[int], `SELECT COUNT(*) FROM river_job`)), long)
	})
}

func TestNothingQueuesBehindAnIterationOrAPanic(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		iterating, handled := make(chan struct{}), make(chan string, 2)
		r.order(shop, 1)
		r.work(r.Store, Workers{
			Iterate: func(ctx context.Context) error {
				close(iterating)
				<-ctx.Done()
				return nil
			},
			Delivery: func(_ context.Context, id string) error {
				handled <- id
				panic("a bug")
			},
		})
		receive(t, "the iteration", iterating)
		for _, id := range []string{"first", "second"} {
			r.ok(r.AddDelivery(r.ctx, Delivery{ID: id}))
			equal(t, "the delivery", receive(t, "a delivery", handled), id)
		}
	})
}

func TestProcessesTakeTurnsAtSweeping(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		other := r.open()
		sweeps := func() int {
			r.loseJobs()
			r.ok(errors.Join(r.offerSweep(r.ctx, time.Minute), other.offerSweep(r.ctx, time.Minute)))
			return must(one(r.ctx, r.db, only[int], `SELECT COUNT(*) FROM river_job`))
		}
		equal(t, "at first", sweeps(), 1)
		equal(t, "at once again", sweeps(), 0)
		r.pass(time.Minute)
		equal(t, "a minute later", sweeps(), 1)
		r.ok(r.SweepSoon(r.ctx))
		equal(t, "when asked", sweeps(), 1)
	})
}

func TestAfterAnOutageWorkersGetTimeToRenew(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.order(shop, 1)
		claim, other := r.claim(), r.open()
		ctx, cancel := context.WithCancel(r.ctx)
		defer cancel()
		// Each tick moves the clock: first by an outage, then as usual.
		steps := []time.Duration{2 * lease, lease / 4, lease / 4}
		var lost []bool
		other.watch(ctx, time.Millisecond, func() error {
			if lost = append(lost, claim.Check(ctx) != nil); len(steps) == 0 {
				cancel()
			} else {
				r.pass(steps[0])
				steps = steps[1:]
			}
			return nil
		})
		equal(t, "the lease was lost at each tick", lost, []bool{false, false, false, true})
	})
}
