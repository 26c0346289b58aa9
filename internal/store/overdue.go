package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"ralph/internal/config"
)

// Recover queues a job for everything that is overdue: runs whose time has come,
// and whatever was in the hands of a process that died.
func (s *Store) Recover(ctx context.Context) error {
	now := millis(s.now())
	abandoned, err := all(ctx, s.db, only[RunID], `SELECT run FROM attempts WHERE stage = 'running' AND lease < $1`, now)
	if err != nil {
		return err
	}
	due, err := all(ctx, s.db, only[RunID], `SELECT id FROM runs WHERE due > 0 AND due <= $1 AND lease < $1`, now)
	if err != nil {
		return err
	}
	abandoned, due = slices.DeleteFunc(abandoned, s.claims.has), slices.DeleteFunc(due, s.turns.has)
	for _, id := range abandoned {
		if err := s.inTx(ctx, func(tx *sql.Tx) error {
			if err := s.wake(ctx, tx, id); err != nil {
				return err
			}
			_, err := exec(ctx, tx, `UPDATE attempts SET stage = 'waiting', epoch = epoch + 1, failures = failures + 1
				WHERE run = $1 AND stage = 'running' AND lease < $2`, id, now)
			return err
		}); err != nil {
			return err
		}
	}
	for _, id := range due {
		if err := s.Wake(ctx, id); err != nil {
			return err
		}
	}
	// Behind a long queue a delivery is late, not lost, and a second job for each
	// would only make the queue longer.
	const longQueue = 100
	if _, err := one(ctx, s.db, only[int], `SELECT 1 FROM river_job WHERE state = 'available' AND queue = 'delivery' LIMIT 1 OFFSET $1`, longQueue); !errors.Is(err, ErrNotFound) {
		return err
	}
	return s.inTx(ctx, func(tx *sql.Tx) error {
		deliveries, err := all(ctx, tx, only[string], `UPDATE deliveries SET due = $2 WHERE due > 0 AND due <= $1 RETURNING id`, now, s.leaseEnd())
		for _, id := range deliveries {
			err = errors.Join(err, s.enqueue(ctx, tx, deliveryJob{ID: id}))
		}
		return err
	})
}

// offerWork queues a job if an attempt could run now.
func (s *Store) offerWork(ctx context.Context, bounds config.Concurrency) error {
	_, err := one(ctx, s.db, only[RunID], nextAttempt, millis(s.now()), bounds.Repository, bounds.Installation)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.inTx(ctx, func(tx *sql.Tx) error { return s.enqueue(ctx, tx, iterateJob{}) })
}

// offerSweep queues a sweep if no process has for that long.
func (s *Store) offerSweep(ctx context.Context, every time.Duration) error {
	return s.inTx(ctx, func(tx *sql.Tx) error {
		ours, err := exec(ctx, tx, `UPDATE turns SET taken = $1 WHERE name = 'sweep' AND taken <= $2`, millis(s.now()), millis(s.now().Add(-every)))
		if ours {
			return s.enqueue(ctx, tx, sweepJob{})
		}
		return err
	})
}

// SweepSoon brings the next sweep forward.
func (s *Store) SweepSoon(ctx context.Context) error {
	_, err := exec(ctx, s.db, `UPDATE turns SET taken = 0 WHERE name = 'sweep'`)
	return err
}
