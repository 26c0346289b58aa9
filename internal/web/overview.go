package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// A state shows a few of its runs on the first page, and more on its own.
const (
	runsPerGroup = 8
	runsPerPage  = 50
)

type overviewPage struct {
	States []loop.State
	Counts map[loop.State]int
	// Only is the one state that was asked for, if any.
	Only   loop.State
	Groups []group
	Chart  chart
	// Label starts a run.
	Label string
}

// A group is some of the runs in one state.
type group struct {
	State loop.State
	Runs  []summary
	// Skipped is how many come before them, and Older how many after.
	Skipped, Older int
}

// Next is how many to skip to go on from this group.
func (g group) Next() int { return g.Skipped + len(g.Runs) }

// NeedPerson counts the runs that nothing but a person can move.
func (p overviewPage) NeedPerson() int { return p.Counts[loop.Waiting] + p.Counts[loop.Ready] }

func (d *dashboard) overview(r *http.Request) (overviewPage, error) {
	ctx := r.Context()
	p := overviewPage{States: loop.States, Label: d.Label, Only: loop.State(r.FormValue("state"))}
	states, skip, limit := loop.States, 0, runsPerGroup
	if p.Only != "" {
		n, ok := number(cmp.Or(r.FormValue("skip"), "0"))
		if !ok || !slices.Contains(loop.States, p.Only) {
			return p, store.ErrNotFound
		}
		states, skip, limit = []loop.State{p.Only}, n, runsPerPage
	}
	var err error
	if p.Counts, err = d.Store.RunCounts(ctx); err != nil {
		return p, err
	}
	for _, state := range states {
		listings, err := d.Store.Listings(ctx, state, skip, limit)
		if err != nil {
			return p, err
		}
		g := group{State: state, Skipped: skip, Older: p.Counts[state] - skip - len(listings)}
		for _, l := range listings {
			g.Runs = append(g.Runs, summary{l})
		}
		if len(g.Runs) > 0 {
			p.Groups = append(p.Groups, g)
		}
	}
	days, err := d.Store.SpentDaily(ctx, chartDays)
	if err != nil {
		return p, err
	}
	p.Chart = newChart(days)
	return p, nil
}

// number reads a count from an address.
func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err == nil
}

// summary is a run as every page names it.
type summary struct{ store.Listing }

// Path is the address of the run's page.
func (s summary) Path() string { return "/runs/" + string(s.ID) }

// Name is its title, if Ralph has read that yet.
func (s summary) Name() string { return cmp.Or(s.Title, "Issue "+strconv.Itoa(s.Issue)) }

// Done counts the ticked tasks.
func (s summary) Done() int {
	return len(slices.DeleteFunc(slices.Clone(s.Record.Tasks), func(t iteration.Task) bool { return !t.Done }))
}
