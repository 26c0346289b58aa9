package store

import (
	"context"
	"time"
)

// Queue is the work that is waiting or under way.
type Queue struct {
	// Deliveries have yet to be handled, and Turns are runs that were woken.
	Deliveries, Turns int
	// Waiting and Running count attempts.
	Waiting, Running int
	// Oldest is when the attempt that has waited longest was ordered.
	Oldest time.Time
}

// Queue counts the work.
func (s *Store) Queue(ctx context.Context) (Queue, error) {
	return one(ctx, s.db, func(q *Queue) []any {
		return []any{&q.Deliveries, &q.Turns, &q.Waiting, &q.Running, instant{&q.Oldest}}
	}, `SELECT
		(SELECT COUNT(*) FROM deliveries WHERE due > 0),
		(SELECT COUNT(*) FROM runs WHERE wakes > served),
		(SELECT COUNT(*) FROM attempts WHERE stage = 'waiting' AND NOT halted),
		(SELECT COUNT(*) FROM attempts WHERE stage = 'running'),
		(SELECT MIN(created) FROM attempts WHERE stage = 'waiting' AND NOT halted)`)
}
