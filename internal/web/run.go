package web

import (
	"net/http"
	"regexp"
	"slices"

	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// runID keeps from the database any text that it might refuse to compare.
var runID = regexp.MustCompile(`^[\d-]+$`)

type runPage struct {
	summary
	Tasks []task
	// Timeline has the latest attempt first.
	Timeline []attempt
}

// A task is one of the backlog, with what the run did about it, if anything.
type task struct {
	iteration.Task
	Record *loop.TaskRecord
}

// Iterations counts the one under way too, which the ledger does not yet.
func (p runPage) Iterations() int {
	if len(p.Timeline) == 0 {
		return 0
	}
	return p.Timeline[0].Order.Number
}

// Live returns the attempt whose log to follow. Between two iterations that is
// the one that has just ended, so that the page does not jump.
func (p runPage) Live() *attempt {
	if p.State != loop.Working || len(p.Timeline) == 0 {
		return nil
	}
	return &p.Timeline[0]
}

func (d *dashboard) summary(r *http.Request) (s summary, err error) {
	id := store.RunID(r.PathValue("run"))
	if !runID.MatchString(string(id)) {
		return s, store.ErrNotFound
	}
	if s.Run, err = d.Store.Run(r.Context(), id); err != nil {
		return s, err
	}
	if s.State == "" { // no writer has started it
		return s, store.ErrNotFound
	}
	s.Record, err = d.Store.Record(r.Context(), id)
	return s, err
}

func (d *dashboard) run(r *http.Request) (p runPage, err error) {
	if p.summary, err = d.summary(r); err != nil {
		return p, err
	}
	for _, t := range p.Record.Tasks {
		p.Tasks = append(p.Tasks, task{t, p.Record.Ledger.TaskRecord(t.Key)})
	}
	attempts, err := d.Store.Attempts(r.Context(), p.ID)
	for _, a := range slices.Backward(attempts) {
		p.Timeline = append(p.Timeline, attempt{a, p.summary})
	}
	return p, err
}
