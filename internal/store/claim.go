package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// haltPoll is how soon a worker learns of a stop that another process took.
const haltPoll = 100 * time.Millisecond

// Claim is the lease on an attempt.
type Claim struct {
	Attempt
	// Failures counts the workers that failed or died at this attempt.
	Failures int

	store *Store
	epoch int64
}

// nextAttempt picks the attempt to run, within the bounds on a repository ($2)
// and an installation ($3). The installation with the least running goes first,
// and then the one served longest ago, so that none can starve another.
const nextAttempt = `
	WITH running AS (SELECT r.repo, r.installation FROM attempts a JOIN runs r ON r.id = a.run WHERE a.stage = 'running')
	SELECT a.run FROM attempts a JOIN runs r ON r.id = a.run LEFT JOIN turns t ON t.name = 'installation ' || r.installation
	WHERE a.stage = 'waiting' AND NOT a.halted AND a.due <= $1
		AND (SELECT COUNT(*) FROM running WHERE repo = r.repo) < $2
		AND (SELECT COUNT(*) FROM running WHERE installation = r.installation) < $3
	ORDER BY (SELECT COUNT(*) FROM running WHERE installation = r.installation), COALESCE(t.taken, 0), a.created
	LIMIT 1`

// Claim leases the attempt that should run next, or returns [ErrNotFound].
func (s *Store) Claim(ctx context.Context, bounds config.Concurrency) (*Claim, error) {
	var c Claim
	err := s.inTx(ctx, func(tx *sql.Tx) error {
		now := millis(s.now())
		// One claim at a time, or two could both take the last place.
		order, err := one(ctx, tx, only[int64], `UPDATE turns SET taken = taken + 1 WHERE name = 'claim' RETURNING taken`)
		if err != nil {
			return err
		}
		run, err := one(ctx, tx, only[RunID], nextAttempt, now, bounds.Repository, bounds.Installation)
		if err != nil {
			return err
		}
		c, err = one(ctx, tx, func(c *Claim) []any {
			return append(attemptFields(&c.Attempt), &c.Account.Change.Bundle, &c.Failures, &c.epoch)
		}, `UPDATE attempts SET stage = 'running', epoch = epoch + 1, lease = $2, started = $3
			WHERE run = $1 AND stage = 'waiting' AND NOT halted RETURNING `+attemptColumns+`, bundle, failures, epoch`, run, s.leaseEnd(), now)
		if err != nil {
			return err
		}
		_, err = exec(ctx, tx, `INSERT INTO turns (name, taken) SELECT 'installation ' || installation, $2 FROM runs WHERE id = $1
			ON CONFLICT (name) DO UPDATE SET taken = excluded.taken`, run, order)
		return err
	})
	c.store = s
	return &c, err
}

// held is the condition on which a claim's writes take effect.
const held = ` WHERE run = $1 AND id = $2 AND epoch = $3 AND stage = 'running'`

// Keep renews the lease until stop is called. The context ends with the cause
// [ErrHalted] or [ErrLeaseLost].
func (c *Claim) Keep(ctx context.Context) (_ context.Context, stop func()) {
	s, renewed := c.store, c.store.now()
	return s.claims.keep(ctx, c.Run, min(haltPoll, s.lease/3), func(ctx context.Context) error {
		if s.now().Sub(renewed) >= s.lease/3 {
			if _, err := exec(ctx, s.db, `UPDATE attempts SET lease = $4`+held, c.Run, c.ID, c.epoch, s.leaseEnd()); err != nil {
				return err
			}
			renewed = s.now()
		}
		return c.Check(ctx)
	})
}

// Check returns [ErrHalted] or [ErrLeaseLost] if the work must not go on.
func (c *Claim) Check(ctx context.Context) error {
	return standing(one(ctx, c.store.db, only[bool], `SELECT halted FROM attempts`+held, c.Run, c.ID, c.epoch))
}

// standing interprets the answer to a query for a held attempt's halted column.
func standing(halted bool, err error) error {
	switch {
	case errors.Is(err, ErrNotFound):
		return ErrLeaseLost
	case halted:
		return ErrHalted
	}
	return err
}

// Save stores the attempt as it stands, unless the run was stopped or the lease
// lost. Only what was saved is ever pushed.
func (c *Claim) Save(ctx context.Context, a iteration.Attempt) error {
	err := c.store.insist(ctx, func(tx *sql.Tx) error {
		halted, err := one(ctx, tx, only[bool], `UPDATE attempts SET account = $4, bundle = $5`+held+` RETURNING halted`,
			c.Run, c.ID, c.epoch, asJSON(&a), a.Change.Bundle)
		return standing(halted, err)
	})
	if err == nil {
		c.Account = a
	}
	return err
}

// End stores the final verdict and wakes the run.
func (c *Claim) End(ctx context.Context, a iteration.Attempt) error {
	if a.Verdict == iteration.Landed {
		a.Change.Bundle = nil // the branch has it now
	}
	return c.release(ctx, `stage = 'ended', ended = $4, verdict = $5, account = $6, bundle = $7`,
		millis(c.store.now()), a.Verdict, asJSON(&a), a.Change.Bundle)
}

// Release hands the attempt back, to be taken up from what it saved, no sooner
// than again.
func (c *Claim) Release(ctx context.Context, again time.Time) error {
	return c.release(ctx, `stage = 'waiting', due = $4, failures = $5`, millis(again), c.Failures)
}

func (c *Claim) release(ctx context.Context, set string, args ...any) error {
	s := c.store
	return s.insist(ctx, func(tx *sql.Tx) error {
		// The run is locked first here as everywhere, so that nothing deadlocks.
		if err := s.wake(ctx, tx, c.Run); err != nil {
			return err
		}
		released, err := exec(ctx, tx, `UPDATE attempts SET `+set+held, append([]any{c.Run, c.ID, c.epoch}, args...)...)
		if err != nil {
			return err
		}
		if !released {
			return ErrLeaseLost
		}
		// Its place may be what another attempt was waiting for.
		waiting, err := one(ctx, tx, only[bool], `SELECT EXISTS (SELECT 1 FROM attempts WHERE stage = 'waiting' AND NOT halted)`)
		if waiting {
			return s.enqueue(ctx, tx, iterateJob{})
		}
		return err
	})
}
