package store

import (
	"context"
	"database/sql"
	"time"

	"ralph/internal/iteration"
)

// Stage is how far the store has got with an attempt.
type Stage string

// The stages. A run has at most one attempt that is not recorded.
const (
	Waiting  Stage = "waiting"  // for a worker
	Running  Stage = "running"  // under a claim
	Ended    Stage = "ended"    // with a final verdict
	Recorded Stage = "recorded" // in the run's ledger
)

// Busy reports whether the attempt has yet to end.
func (s Stage) Busy() bool { return s == Waiting || s == Running }

// Attempt is an order and what came of it. A run's attempts are its log.
type Attempt struct {
	Run RunID
	// ID counts a run's attempts from 1, chores included.
	ID    int
	Stage Stage
	Order iteration.Order
	// Account is zero until the runner first saves it.
	Account                 iteration.Attempt
	Created, Started, Ended time.Time
}

const attemptColumns = `run, id, stage, orders, account, created, started, ended`

func attemptFields(a *Attempt) []any {
	return []any{&a.Run, &a.ID, &a.Stage, asJSON(&a.Order), asJSON(&a.Account), instant{&a.Created}, instant{&a.Started}, instant{&a.Ended}}
}

// Attempts returns all of a run's, in order, without their bundles.
func (s *Store) Attempts(ctx context.Context, run RunID) ([]Attempt, error) {
	return all(ctx, s.db, attemptFields, `SELECT `+attemptColumns+` FROM attempts WHERE run = $1 ORDER BY id`, run)
}

// Attempt returns one attempt, with its bundle.
func (s *Store) Attempt(ctx context.Context, run RunID, id int) (Attempt, error) {
	return one(ctx, s.db, func(a *Attempt) []any { return append(attemptFields(a), &a.Account.Change.Bundle) },
		`SELECT `+attemptColumns+`, bundle FROM attempts WHERE run = $1 AND id = $2`, run, id)
}

// Unrecorded returns the attempt that a run's ledger has yet to take in. Its
// spend includes that of workers that died before they could account for it.
func (s *Store) Unrecorded(ctx context.Context, run RunID) (Attempt, error) {
	a, err := one(ctx, s.db, attemptFields, `SELECT `+attemptColumns+` FROM attempts WHERE run = $1 AND stage <> 'recorded'`, run)
	if err != nil {
		return a, err
	}
	metered, err := s.AttemptSpend(ctx, run, a.ID)
	if told := a.Account.Spend; metered.Tokens() > told.Tokens() {
		metered.ClaimedUSD, metered.Unmetered = told.ClaimedUSD, told.Unmetered
		a.Account.Spend = metered
	}
	return a, err
}

func (s *Store) startAttempt(ctx context.Context, tx *sql.Tx, run RunID, order *iteration.Order) error {
	if _, err := exec(ctx, tx, `INSERT INTO attempts (run, id, stage, created, role, orders)
		VALUES ($1, (SELECT COALESCE(MAX(id), 0) + 1 FROM attempts WHERE run = $1), 'waiting', $2, $3, $4)`,
		run, millis(s.now()), order.Role, asJSON(order)); err != nil {
		return err
	}
	return s.enqueue(ctx, tx, iterateJob{})
}
