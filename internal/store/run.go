package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// RunID names a run: its repository's id, its issue, and which run of that
// issue it is.
type RunID string

// Repo says where a repository is. Only its ID is for ever.
type Repo struct {
	Installation int64
	ID           int64
	Owner, Name  string
}

// FullName is owner/name.
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

// Run is the summary of a run.
type Run struct {
	ID   RunID
	Repo Repo
	// Seq is 1, or more if the issue was labelled again after a merge.
	Issue, Seq int
	Pull       int
	// Starter is the writer who labelled the issue. Until one has, it and State
	// are empty: the row only lets Ralph say why there is no run.
	Starter          string
	State            loop.State
	Title, Reason    string
	Branch           string
	Created, Updated time.Time
}

const runColumns = `id, installation, repo, owner, name, issue, seq, pull, starter, state, title, reason, branch, created, updated`

func runFields(r *Run) []any {
	return []any{
		&r.ID, &r.Repo.Installation, &r.Repo.ID, &r.Repo.Owner, &r.Repo.Name, &r.Issue, &r.Seq, &r.Pull,
		&r.Starter, &r.State, &r.Title, &r.Reason, &r.Branch, instant{&r.Created}, instant{&r.Updated},
	}
}

// Run returns one run.
func (s *Store) Run(ctx context.Context, id RunID) (Run, error) {
	return one(ctx, s.db, runFields, `SELECT `+runColumns+` FROM runs WHERE id = $1`, id)
}

// Record returns what a run remembers.
func (s *Store) Record(ctx context.Context, id RunID) (Record, error) {
	return one(ctx, s.db, func(r *Record) []any { return []any{asJSON(r)} }, `SELECT record FROM runs WHERE id = $1`, id)
}

// Runs returns the runs that have started, the latest first.
func (s *Store) Runs(ctx context.Context) ([]Run, error) {
	return all(ctx, s.db, runFields, `SELECT `+runColumns+` FROM runs WHERE state <> '' ORDER BY updated DESC, id`)
}

// RunsIn returns a repository's runs that have started and are not merged.
func (s *Store) RunsIn(ctx context.Context, repo int64) ([]Run, error) {
	return all(ctx, s.db, runFields, `SELECT `+runColumns+` FROM runs WHERE repo = $1 AND state NOT IN ('', 'merged')`, repo)
}

// RunsWith returns the runs that a commit may belong to: those known to have it,
// and those in the middle of a turn, which may be about to learn of it.
func (s *Store) RunsWith(ctx context.Context, repo int64, commit string) ([]Run, error) {
	return all(ctx, s.db, runFields, `SELECT `+runColumns+` FROM runs
		WHERE repo = $1 AND state NOT IN ('', 'merged') AND (commits LIKE $2 OR lease > 0)`, repo, "%"+commit+"%")
}

// RunsOf returns an installation's runs that have started and are not merged.
func (s *Store) RunsOf(ctx context.Context, installation int64) ([]Run, error) {
	return all(ctx, s.db, runFields, `SELECT `+runColumns+` FROM runs WHERE installation = $1 AND state NOT IN ('', 'merged')`, installation)
}

// RunAt returns the latest run of an issue, or the run of a pull request.
func (s *Store) RunAt(ctx context.Context, repo int64, number int) (Run, error) {
	return one(ctx, s.db, runFields, `SELECT `+runColumns+` FROM runs
		WHERE repo = $1 AND issue = $2 OR repo = $1 AND pull = $2 ORDER BY seq DESC LIMIT 1`, repo, number)
}

// RunOf returns an issue's latest run, or a new row that may become its first.
func (s *Store) RunOf(ctx context.Context, repo Repo, issue int) (Run, error) {
	run, err := s.RunAt(ctx, repo.ID, issue)
	if errors.Is(err, ErrNotFound) {
		return s.EnsureRun(ctx, repo, issue, 1)
	}
	return run, err
}

// EnsureRun returns an issue's run with that number, making its row if need be.
func (s *Store) EnsureRun(ctx context.Context, repo Repo, issue, seq int) (Run, error) {
	id, err := s.insertRun(ctx, s.db, repo, issue, seq)
	if err != nil {
		return Run{}, err
	}
	return s.Run(ctx, id)
}

func (s *Store) insertRun(ctx context.Context, q querier, repo Repo, issue, seq int) (RunID, error) {
	id := RunID(fmt.Sprintf("%d-%d-%d", repo.ID, issue, seq))
	_, err := exec(ctx, q, `INSERT INTO runs (id, installation, repo, owner, name, issue, seq, created, updated)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8) ON CONFLICT DO NOTHING`,
		id, repo.Installation, repo.ID, repo.Owner, repo.Name, issue, seq, millis(s.now()))
	return id, err
}

// Locate follows a repository that was renamed, transferred or reinstalled.
func (s *Store) Locate(ctx context.Context, repo Repo) error {
	_, err := exec(ctx, s.db, `UPDATE runs SET installation = $2, owner = $3, name = $4
		WHERE repo = $1 AND (installation <> $2 OR owner <> $3 OR name <> $4)`, repo.ID, repo.Installation, repo.Owner, repo.Name)
	return err
}

// Wake has a run looked at again. A wake-up that comes during a turn gets
// another turn; any number of them get just one.
func (s *Store) Wake(ctx context.Context, id RunID) error {
	return s.inTx(ctx, func(tx *sql.Tx) error { return s.wake(ctx, tx, id) })
}

// WakeIdle is [Store.Wake] for news that can wait for the end of an iteration,
// which wakes the run anyway.
func (s *Store) WakeIdle(ctx context.Context, id RunID) error {
	_, err := one(ctx, s.db, only[int], `SELECT id FROM attempts WHERE run = $1 AND stage IN ('waiting', 'running') AND NOT halted`, id)
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	return s.inTx(ctx, func(tx *sql.Tx) error { return s.rouse(ctx, tx, id, "pressing") })
}

func (s *Store) wake(ctx context.Context, tx *sql.Tx, id RunID) error {
	return s.rouse(ctx, tx, id, "wakes + 1")
}

// rouse counts a wake-up, and sets the run's last pressing one to an expression.
func (s *Store) rouse(ctx context.Context, tx *sql.Tx, id RunID, pressing string) error {
	if _, err := exec(ctx, tx, `UPDATE runs SET wakes = wakes + 1, pressing = `+pressing+`, due = $2 WHERE id = $1`, id, s.leaseEnd()); err != nil {
		return err
	}
	return s.enqueue(ctx, tx, reconcileJob{Run: id})
}

func (s *Store) leaseEnd() int64 { return millis(s.now().Add(s.lease)) }

// Memories returns the memories of a repository's last merged runs, newest first.
func (s *Store) Memories(ctx context.Context, repo int64) ([]iteration.Memory, error) {
	records, err := all(ctx, s.db, func(r *Record) []any { return []any{asJSON(r)} },
		`SELECT record FROM runs WHERE repo = $1 AND state = 'merged' ORDER BY updated DESC LIMIT 10`, repo)
	memories := make([]iteration.Memory, len(records))
	for i, r := range records {
		memories[i] = r.Ledger.Memory
	}
	return memories, err
}
