package store

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"ralph/internal/iteration"
)

func TestOneOfManyRivalsGetsTheTurn(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		run := must(r.RunOf(r.ctx, shop, 1))
		r.fails("a turn with no wake-up", errorOf(r.TakeTurn(r.ctx, run.ID)), ErrNotFound)
		r.ok(r.Wake(r.ctx, run.ID))
		var taken atomic.Int64
		var rivals sync.WaitGroup
		for _, s := range []*Store{r.Store, r.open()} {
			for range 4 {
				rivals.Go(func() {
					if _, err := s.TakeTurn(r.ctx, run.ID); err == nil {
						taken.Add(1)
					}
				})
			}
		}
		rivals.Wait()
		equal(t, "turns", taken.Load(), 1)
	})
}

func TestWakeUpsDuringATurnGetOneMore(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		first := r.turn(shop, 1)
		id := first.Run.ID
		equal(t, "woken", must(first.Renew(r.ctx)), false)
		for range 3 {
			r.ok(r.Wake(r.ctx, id))
			r.fails("a second turn at once", errorOf(r.TakeTurn(r.ctx, id)), ErrNotFound)
		}
		equal(t, "woken", must(first.Renew(r.ctx)), true)
		r.ok(first.End(r.ctx, time.Time{}))
		r.ok(must(r.TakeTurn(r.ctx, id)).End(r.ctx, time.Time{}))
		r.fails("a third turn", errorOf(r.TakeTurn(r.ctx, id)), ErrNotFound)
	})
}

func TestAnOvertakenTurnSavesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		frozen, other := r.turn(shop, 1), r.open()
		id := frozen.Run.ID
		r.pass(lease / 2)
		must(frozen.Renew(r.ctx))
		r.pass(lease - time.Second)
		r.fails("a turn under a renewed lease", errorOf(other.TakeTurn(r.ctx, id)), ErrNotFound)
		r.pass(2 * time.Second)
		successor := must(other.TakeTurn(r.ctx, id))

		frozen.Run.Title = "stale"
		r.fails("saving", frozen.Save(r.ctx, Progress{Start: &iteration.Order{}}), ErrLeaseLost)
		r.fails("renewing", errorOf(frozen.Renew(r.ctx)), ErrLeaseLost)
		r.fails("ending", frozen.End(r.ctx, time.Time{}), ErrLeaseLost)
		equal(t, "the title", must(r.Run(r.ctx, id)).Title, "")
		equal(t, "attempts", len(must(r.Attempts(r.ctx, id))), 0)
		r.ok(successor.Save(r.ctx, Progress{}))
	})
}

func TestAProcessThatSleptKeepsItsOwnLeases(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig) {
		r.order(shop, 1)
		claim, turn := r.claim(), r.turn(shop, 2)
		_, stopClaim := claim.Keep(r.ctx)
		defer stopClaim()
		_, stopTurn := turn.Keep(r.ctx)
		defer stopTurn()
		r.pass(time.Hour)
		r.ok(r.Recover(r.ctx))
		r.fails("a second turn", errorOf(r.TakeTurn(r.ctx, turn.Run.ID)), ErrNotFound)
		r.ok(claim.Save(r.ctx, saved))
		r.ok(turn.Save(r.ctx, Progress{}))
	})
}

func TestARunIsWokenWhenItsTimeComes(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		turn := r.turn(shop, 1)
		turn.Failures = 3
		r.ok(turn.End(r.ctx, r.now().Add(time.Hour)))
		r.pass(time.Hour - time.Second)
		r.ok(r.Recover(r.ctx))
		r.fails("an early turn", errorOf(r.TakeTurn(r.ctx, turn.Run.ID)), ErrNotFound)
		r.pass(time.Second)
		r.ok(r.Recover(r.ctx))
		equal(t, "failures", must(r.TakeTurn(r.ctx, turn.Run.ID)).Failures, 3)
	})
}

func TestATurnSavesAllOrNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		run := r.order(shop, 1)
		remark := Input{Kind: Remarked, ID: 5}
		r.ok(r.Add(r.ctx, run, remark, false))
		turn := r.turn(shop, 1)
		turn.Run.Title = "Names\x00\xff"
		if turn.Save(r.ctx, Progress{Taken: []Input{remark}, Start: &iteration.Order{}}) == nil {
			t.Fatal("a run was given two attempts at once")
		}
		equal(t, "the title", must(r.Run(r.ctx, run.ID)).Title, "")
		equal(t, "inputs", len(must(r.Inputs(r.ctx, run.ID))), 1)

		r.ok(turn.Save(r.ctx, Progress{Taken: []Input{remark}}))
		equal(t, "the title", must(r.Run(r.ctx, run.ID)).Title, "Names\uFFFD")
		equal(t, "inputs", len(must(r.Inputs(r.ctx, run.ID))), 0)
	})
}

func TestInputsAreTakenOnceAndInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		run, at := must(r.RunOf(r.ctx, shop, 1)), r.now()
		// An event and a comment may have the same id.
		want := []Input{{Kind: Labelled, ID: 7, At: at}, {Kind: Remarked, ID: 7, At: at}, {Kind: Remarked, ID: 2, At: at.Add(time.Second)}}
		for _, i := range []int{2, 1, 0, 1} {
			r.ok(r.Add(r.ctx, run, want[i], true))
		}
		equal(t, "inputs", must(r.Inputs(r.ctx, run.ID)), want)
		r.save(shop, 1, Progress{Taken: want})

		r.ok(r.Add(r.ctx, run, want[0], true))
		equal(t, "known", must(r.Has(r.ctx, shop.ID, want[0])), true)
		equal(t, "inputs", len(must(r.Inputs(r.ctx, run.ID))), 0)
		r.fails("a turn for old news", errorOf(r.TakeTurn(r.ctx, run.ID)), ErrNotFound)
	})
}

func TestInputsThatAreHandedOverWakeTheNextRun(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		first, labelling := must(r.RunOf(r.ctx, shop, 1)), Input{Kind: Labelled, ID: 7}
		r.ok(r.Add(r.ctx, first, labelling, false))
		r.save(shop, 1, Progress{HandedOver: []Input{labelling}})

		next := must(r.TakeTurn(r.ctx, must(r.RunOf(r.ctx, shop, 1)).ID)).Run
		equal(t, "which run of the issue", next.Seq, 2)
		equal(t, "its inputs", must(r.Inputs(r.ctx, next.ID)), []Input{labelling})
		equal(t, "the first run's", len(must(r.Inputs(r.ctx, first.ID))), 0)
	})
}

func TestNewsThatCanWaitWakesOnlyAnIdleRun(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig) {
		busy, idle := r.order(shop, 1), r.save(shop, 2, Progress{})
		r.ok(r.WakeIdle(r.ctx, busy.ID))
		r.ok(r.WakeIdle(r.ctx, idle.ID))
		r.fails("the busy run's turn", errorOf(r.TakeTurn(r.ctx, busy.ID)), ErrNotFound)
		r.ok(errorOf(r.TakeTurn(r.ctx, idle.ID)))
	})
}

func TestAnOrderServesOnlyTheNewsThatCanWait(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		for issue, wake := range []func(context.Context, RunID) error{r.WakeIdle, r.Wake} {
			turn := r.turn(shop, issue+1)
			r.ok(wake(r.ctx, turn.Run.ID))
			r.ok(r.WakeIdle(r.ctx, turn.Run.ID))
			r.ok(turn.Save(r.ctx, Progress{Start: &iteration.Order{}}))
			r.ok(turn.End(r.ctx, time.Time{}))
			equal(t, "another turn", errorOf(r.TakeTurn(r.ctx, turn.Run.ID)) == nil, issue == 1)
		}
	})
}

func TestARunIsFoundByIssuePullRequestAndCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		turn := r.turn(shop, 1)
		turn.Run.Pull, turn.Record.Commits = 2, []string{"aaa", "bbb"}
		r.ok(turn.Save(r.ctx, Progress{}))
		equal(t, "runs that may learn of a commit", len(must(r.RunsWith(r.ctx, shop.ID, "ccc"))), 1)
		r.ok(turn.End(r.ctx, time.Time{}))
		equal(t, "runs with a strange commit", len(must(r.RunsWith(r.ctx, shop.ID, "ccc"))), 0)
		equal(t, "runs with the commit", len(must(r.RunsWith(r.ctx, shop.ID, "bbb"))), 1)

		moved := Repo{Installation: 2, ID: shop.ID, Owner: "other", Name: "store"}
		r.ok(r.Locate(r.ctx, moved))
		equal(t, "the pull request's repository", must(r.RunAt(r.ctx, shop.ID, 2)).Repo, moved)
		equal(t, "the new installation's runs", len(must(r.RunsOf(r.ctx, 2))), 1)
		second := must(r.EnsureRun(r.ctx, moved, 1, 2))
		equal(t, "the issue's run", must(r.RunAt(r.ctx, shop.ID, 1)).ID, second.ID)
		equal(t, "runs that have started", len(must(r.Runs(r.ctx))), 1)
	})
}
