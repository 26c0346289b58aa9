package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"
)

// insistPause is the wait between two tries at a database that is not answering.
const insistPause = 100 * time.Millisecond

// A roster counts the leases that this process keeps on each run. It knows that
// their holders are alive, so it takes none over, even after a machine's sleep.
type roster struct {
	mu   sync.Mutex
	runs map[RunID]int
}

func (r *roster) has(id RunID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[id] > 0
}

func (r *roster) add(id RunID, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.runs == nil {
		r.runs = map[RunID]int{}
	}
	if r.runs[id] += n; r.runs[id] == 0 {
		delete(r.runs, id)
	}
}

// keep calls check at intervals until stop is called, and ends the context with
// the cause if the lease is lost or the run halted. It rides out other errors,
// such as a database that is restarting: the epoch keeps that safe.
func (r *roster) keep(ctx context.Context, id RunID, interval time.Duration, check func(context.Context) error) (_ context.Context, stop func()) {
	r.add(id, 1)
	kept, cancel := context.WithCancelCause(ctx)
	// The lease outlives the work's context, so that the work can be wound up.
	keeping, quit := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	keeper.Go(func() {
		defer r.add(id, -1)
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-keeping.Done():
				return
			case <-ticker.C:
			}
			if err := check(keeping); isFenced(err) {
				cancel(err)
			}
		}
	})
	return kept, func() { quit(); keeper.Wait(); cancel(nil) }
}

func isFenced(err error) bool { return errors.Is(err, ErrLeaseLost) || errors.Is(err, ErrHalted) }

// insist is durably for a write under a lease that would be costly to lose, such as
// an agent's result. It goes on trying for as long as a lease lasts.
func (s *Store) insist(ctx context.Context, do func(*sql.Tx) error) error {
	for deadline := time.Now().Add(s.lease); ; {
		err := s.durably(ctx, do)
		if err == nil || isFenced(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(insistPause):
		}
	}
}
