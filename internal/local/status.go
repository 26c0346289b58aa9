package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ralph/internal/dirlock"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/report"
)

// Summary is a run's status, and what it has cost.
type Summary struct {
	Status
	Iterations int             `json:"iterations"`
	Spend      iteration.Spend `json:"spend"`
}

func (r *run) summary() Summary { return Summary{r.Status, r.Ledger.Iterations, r.Ledger.Spend} }

// Progress says in a line how far a run is, and at what cost.
func (s Summary) Progress() string {
	return fmt.Sprintf("%d of %s done, %s, %s", s.Done, loop.Count(s.Total, "task"), loop.Count(s.Iterations, "iteration"), report.Spend(s.Spend))
}

// Runs returns the runs of the checkout that holds dir, the latest first. Outside
// a checkout there are none.
func Runs(ctx context.Context, dir string) ([]Summary, error) {
	c, err := openCheckout(ctx, dir)
	if err != nil {
		return nil, nil //nolint:nilerr // git fails only to say that this is no checkout
	}
	entries, err := os.ReadDir(filepath.Join(c.state, runsFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var runs []Summary
	for _, entry := range entries {
		r, err := observe(filepath.Join(c.state, runsFolder, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) || !entry.IsDir() {
			continue
		} else if err != nil {
			return nil, err
		}
		runs = append(runs, r.summary())
	}
	slices.SortFunc(runs, func(a, b Summary) int { return b.Updated.Compare(a.Updated) })
	return runs, nil
}

// observe reads a run, and knows one whose process died before it could say so.
func observe(dir string) (r *run, err error) {
	err = dirlock.IfIdle(dir, func() error {
		if r, err = readRun(dir); err == nil && (r.State == loop.Working || r.State == loop.Paused) {
			r.State, r.Reason = loop.Stopped, "Its process was killed. Running it again resumes."
		}
		return err
	})
	if r == nil && err == nil {
		return readRun(dir)
	}
	return r, err
}
