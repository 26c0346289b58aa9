package store

import (
	"context"
	"database/sql"
	"time"
)

// Delivery is a verified webhook.
type Delivery struct {
	ID, Event string
	Payload   []byte
	// Failures counts the tries at handling it.
	Failures int
}

// AddDelivery stores a delivery and queues its handling, unless one with its id
// was stored before.
func (s *Store) AddDelivery(ctx context.Context, d Delivery) error {
	return s.durably(ctx, func(tx *sql.Tx) error {
		added, err := exec(ctx, tx, `INSERT INTO deliveries (id, event, received, due, payload) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			storable(d.ID), d.Event, millis(s.now()), s.leaseEnd(), d.Payload)
		if added {
			return s.enqueue(ctx, tx, deliveryJob{ID: storable(d.ID)})
		}
		return err
	})
}

// Delivery returns one that has yet to be handled.
func (s *Store) Delivery(ctx context.Context, id string) (Delivery, error) {
	return one(ctx, s.db, func(d *Delivery) []any { return []any{&d.ID, &d.Event, &d.Payload, &d.Failures} },
		`SELECT id, event, payload, failures FROM deliveries WHERE id = $1 AND due > 0`, id)
}

// EndDelivery drops a delivery's payload, and keeps its id.
func (s *Store) EndDelivery(ctx context.Context, id string) error {
	_, err := exec(ctx, s.db, `UPDATE deliveries SET due = 0, payload = NULL WHERE id = $1`, id)
	return err
}

// RetryDelivery has a delivery handled again later.
func (s *Store) RetryDelivery(ctx context.Context, d Delivery, at time.Time) error {
	_, err := exec(ctx, s.db, `UPDATE deliveries SET due = $2, failures = $3 WHERE id = $1 AND due > 0`, d.ID, millis(at), d.Failures)
	return err
}
