package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// Turn is the lease on a run. Its holder changes Run and Record, and saves them.
type Turn struct {
	Run    Run
	Record Record
	// Failures counts the turns in a row that failed.
	Failures int

	store        *Store
	epoch, wakes int64
}

// Woken returns the installation of a run that is due a turn, and whether it has
// an attempt under way or just ended. It returns [ErrNotFound] for any other run.
func (s *Store) Woken(ctx context.Context, id RunID) (installation int64, busy bool, err error) {
	_, err = one(ctx, s.db, func(*struct{}) []any { return []any{&installation, &busy} },
		`SELECT installation, EXISTS (SELECT 1 FROM attempts WHERE run = $1 AND stage <> 'recorded' AND stage <> 'waiting')
		FROM runs WHERE id = $1 AND wakes > served`, id)
	return installation, busy, err
}

// TakeTurn leases a run that has been woken. It returns [ErrNotFound] if the
// wake-up was served, or if another turn is under way, which will pass it on.
func (s *Store) TakeTurn(ctx context.Context, id RunID) (*Turn, error) {
	// The lease of a turn in this process holds even if it was not renewed in time.
	expiry := millis(s.now())
	if s.turns.has(id) {
		expiry = 1
	}
	t, err := one(ctx, s.db, func(t *Turn) []any {
		return append(runFields(&t.Run), asJSON(&t.Record), &t.Failures, &t.epoch, &t.wakes)
	}, `UPDATE runs SET epoch = epoch + 1, lease = $2 WHERE id = $1 AND wakes > served AND lease < $3
		RETURNING `+runColumns+`, record, failures, epoch, wakes`, id, s.leaseEnd(), expiry)
	t.store = s
	return &t, err
}

// Renew extends the lease, and reports whether the run has been woken again.
func (t *Turn) Renew(ctx context.Context) (woken bool, err error) {
	wakes, err := t.extend(ctx, t.Run.ID)
	return wakes > t.wakes, err
}

func (t *Turn) extend(ctx context.Context, id RunID) (wakes int64, err error) {
	wakes, err = one(ctx, t.store.db, only[int64], `UPDATE runs SET lease = $3 WHERE id = $1 AND epoch = $2 RETURNING wakes`,
		id, t.epoch, t.store.leaseEnd())
	if errors.Is(err, ErrNotFound) {
		err = ErrLeaseLost
	}
	return wakes, err
}

// Reload puts Run and Record back as they were last saved.
func (t *Turn) Reload(ctx context.Context) error {
	saved, err := one(ctx, t.store.db, func(t *Turn) []any { return append(runFields(&t.Run), asJSON(&t.Record)) },
		`SELECT `+runColumns+`, record FROM runs WHERE id = $1`, t.Run.ID)
	if err == nil {
		t.Run, t.Record = saved.Run, saved.Record
	}
	return err
}

// Keep renews the lease until stop is called. The context ends if it is lost.
func (t *Turn) Keep(ctx context.Context) (_ context.Context, stop func()) {
	id := t.Run.ID // the holder goes on changing the rest
	return t.store.turns.keep(ctx, id, t.store.lease/3, func(ctx context.Context) error {
		_, err := t.extend(ctx, id)
		return err
	})
}

// Progress is what a turn saves together with the run, all or nothing.
type Progress struct {
	Taken []Input
	// HandedOver are inputs for the issue's next run, whose row is made if need be.
	HandedOver []Input
	// Recorded is the id of the attempt that the ledger has taken in, or 0.
	Recorded int
	// Start is the order for a new attempt, or nil.
	Start *iteration.Order
}

// Save stores the run. If it is stopped its attempt is halted, and if it is not
// an attempt that was halted goes on from what it had saved.
func (t *Turn) Save(ctx context.Context, p Progress) error {
	s, r, served := t.store, t.Run, t.wakes
	err := s.durably(ctx, func(tx *sql.Tx) error {
		held, err := exec(ctx, tx, `UPDATE runs SET pull = $3, starter = $4, state = $5, title = $6, reason = $7, branch = $8, record = $9, commits = $11,
				updated = CASE WHEN state = $5 AND reason = $7 THEN updated ELSE $10 END
			WHERE id = $1 AND epoch = $2`,
			r.ID, t.epoch, r.Pull, r.Starter, r.State, storable(r.Title), storable(r.Reason), r.Branch, asJSON(&t.Record), millis(s.now()),
			strings.Join(t.Record.Commits, " "))
		if err != nil {
			return err
		}
		if !held {
			return ErrLeaseLost
		}
		for _, in := range p.Taken {
			if _, err := exec(ctx, tx, `UPDATE inputs SET input = NULL WHERE repo = $1 AND key = $2`, r.Repo.ID, in.key()); err != nil {
				return err
			}
		}
		if err := t.handOver(ctx, tx, p.HandedOver); err != nil {
			return err
		}
		if p.Recorded != 0 {
			if _, err := exec(ctx, tx, `UPDATE attempts SET stage = 'recorded' WHERE run = $1 AND id = $2`, r.ID, p.Recorded); err != nil {
				return err
			}
		}
		if p.Start != nil {
			if err := s.startAttempt(ctx, tx, r.ID, p.Start); err != nil {
				return err
			}
			// News that can wait for an iteration now has one to wait for.
			served, err = one(ctx, tx, only[int64], `SELECT CASE WHEN pressing > $2 THEN $2 ELSE wakes END FROM runs WHERE id = $1`, r.ID, t.wakes)
			if err != nil {
				return err
			}
		}
		return t.followStop(ctx, tx)
	})
	if err == nil {
		t.wakes = served
	}
	return err
}

func (t *Turn) handOver(ctx context.Context, tx *sql.Tx, inputs []Input) error {
	if len(inputs) == 0 {
		return nil
	}
	s, r := t.store, t.Run
	next, err := s.insertRun(ctx, tx, r.Repo, r.Issue, r.Seq+1)
	if err != nil {
		return err
	}
	for _, in := range inputs {
		if _, err := exec(ctx, tx, `UPDATE inputs SET run = $3 WHERE repo = $1 AND key = $2`, r.Repo.ID, in.key(), next); err != nil {
			return err
		}
	}
	return s.wake(ctx, tx, next)
}

func (t *Turn) followStop(ctx context.Context, tx *sql.Tx) error {
	s, id, ledger := t.store, t.Run.ID, &t.Record.Ledger
	stops, err := one(ctx, tx, only[int], `SELECT COUNT(*) FROM inputs WHERE run = $1 AND input IS NOT NULL AND stops`, id)
	if err != nil {
		return err
	}
	if stops > 0 || ledger.Stopped != "" || ledger.Merged || t.Run.State == loop.Stopped {
		err = halt(ctx, tx, id)
	} else {
		var resumed bool
		resumed, err = exec(ctx, tx, `UPDATE attempts SET halted = FALSE WHERE run = $1 AND stage = 'waiting' AND halted AND account IS NOT NULL`, id)
		if resumed {
			err = s.enqueue(ctx, tx, iterateJob{})
		}
	}
	if err != nil {
		return err
	}
	// With nothing saved, the order is stale by the time that the run goes on.
	interrupted := iteration.Attempt{Verdict: iteration.Interrupted, Reason: "The run was stopped."}
	ended, err := exec(ctx, tx, `UPDATE attempts SET stage = 'ended', ended = $2, verdict = $3, account = $4
		WHERE run = $1 AND stage = 'waiting' AND halted AND account IS NULL`, id, millis(s.now()), interrupted.Verdict, asJSON(&interrupted))
	if ended {
		return s.wake(ctx, tx, id)
	}
	return err
}

// End gives the lease back. The run gets another turn at once if it was woken
// meanwhile, and otherwise at again, unless that is zero.
func (t *Turn) End(ctx context.Context, again time.Time) error {
	s := t.store
	return s.insist(ctx, func(tx *sql.Tx) error {
		wakes, err := one(ctx, tx, only[int64], `UPDATE runs SET epoch = epoch + 1, lease = 0, served = $3, due = $4, failures = $5
			WHERE id = $1 AND epoch = $2 RETURNING wakes`, t.Run.ID, t.epoch, t.wakes, millis(again), t.Failures)
		switch {
		case errors.Is(err, ErrNotFound):
			return ErrLeaseLost
		case err == nil && (wakes > t.wakes || !again.IsZero() && !again.After(s.now())):
			return s.wake(ctx, tx, t.Run.ID)
		}
		return err
	})
}
