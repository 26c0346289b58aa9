package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"ralph/internal/command"
)

// Input is something that a person did, and that a run must take in once.
type Input struct {
	Kind InputKind `json:"kind"`
	// ID is the event's or the comment's.
	ID int64     `json:"id"`
	At time.Time `json:"at"`
	By string    `json:"by"`
	// Number is the issue or pull request that a comment is on.
	Number int    `json:"number,omitempty"`
	Label  string `json:"label,omitempty"`
	// Body is the when it was labelled, if a webhook told.
	Body     *string   `json:"body,omitempty"`
	Commands []Command `json:"commands,omitempty"`
}

// Command is the stored form of a [command.Command].
type Command struct {
	Verb       command.Verb `json:"verb"`
	Text       string       `json:"text,omitempty"`
	Suggestion command.Verb `json:"suggestion,omitempty"`
}

// InputKind is what a person did.
type InputKind string

// The kinds of input.
const (
	Labelled   InputKind = "labelled" // by a writer
	Declined   InputKind = "declined" // labelled by someone else
	Unlabelled InputKind = "unlabelled"
	Closed     InputKind = "closed"
	Commanded  InputKind = "commanded" // by a writer
	Remarked   InputKind = "remarked"  // any other comment, whose text is not kept
)

// Stops reports whether the input stops a run.
func (in Input) Stops() bool {
	return in.Kind == Unlabelled || in.Kind == Closed ||
		slices.ContainsFunc(in.Commands, func(c Command) bool { return c.Verb == command.Stop })
}

// family tells apart the two series of ids, and sorts events before comments.
func (in Input) family() string {
	if in.Kind == Commanded || in.Kind == Remarked {
		return "issue_comment"
	}
	return "event"
}

func (in Input) key() string { return fmt.Sprintf("%s/%d", in.family(), in.ID) }

// Has reports whether an event or a comment was added before, to any run.
func (s *Store) Has(ctx context.Context, repo int64, in Input) (bool, error) {
	_, err := one(ctx, s.db, only[string], `SELECT run FROM inputs WHERE repo = $1 AND key = $2`, repo, in.key())
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Add gives a run an input, unless it was added before. One that stops the run
// halts its attempt in the same transaction, so nothing more can be saved or
// pushed even if the run's next turn is slow to come.
func (s *Store) Add(ctx context.Context, run Run, in Input, wake bool) error {
	return s.inTx(ctx, func(tx *sql.Tx) error {
		// Touching the run orders this with a turn that is starting an attempt.
		if _, err := exec(ctx, tx, `UPDATE runs SET wakes = wakes WHERE id = $1`, run.ID); err != nil {
			return err
		}
		added, err := exec(ctx, tx, `INSERT INTO inputs (repo, key, run, stops, input) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			run.Repo.ID, in.key(), run.ID, in.Stops(), asJSON(&in))
		if err == nil && added && in.Stops() {
			err = halt(ctx, tx, run.ID)
		}
		if err == nil && added && wake {
			err = s.wake(ctx, tx, run.ID)
		}
		return err
	})
}

// Inputs returns those that a run has yet to take, in the order they were made.
func (s *Store) Inputs(ctx context.Context, id RunID) ([]Input, error) {
	inputs, err := all(ctx, s.db, func(in *Input) []any { return []any{asJSON(in)} },
		`SELECT input FROM inputs WHERE run = $1 AND input IS NOT NULL`, id)
	slices.SortFunc(inputs, func(a, b Input) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.family(), b.family()), cmp.Compare(a.ID, b.ID))
	})
	return inputs, err
}

// Halt ends a run's attempt now, and wakes the run to find out why.
func (s *Store) Halt(ctx context.Context, id RunID) error {
	return s.inTx(ctx, func(tx *sql.Tx) error {
		if err := s.wake(ctx, tx, id); err != nil {
			return err
		}
		return halt(ctx, tx, id)
	})
}

func halt(ctx context.Context, tx *sql.Tx, id RunID) error {
	_, err := exec(ctx, tx, `UPDATE attempts SET halted = TRUE WHERE run = $1 AND stage IN ('waiting', 'running')`, id)
	return err
}
