package store

import (
	"context"
	"time"

	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// RunCounts returns how many runs are in each state.
func (s *Store) RunCounts(ctx context.Context) (map[loop.State]int, error) {
	type count struct {
		state loop.State
		runs  int
	}
	list, err := all(ctx, s.db, func(c *count) []any { return []any{&c.state, &c.runs} },
		`SELECT state, COUNT(*) FROM runs WHERE state <> '' GROUP BY state`)
	counts := map[loop.State]int{}
	for _, c := range list {
		counts[c.state] = c.runs
	}
	return counts, err
}

// Listing is a run with its record.
type Listing struct {
	Run
	Record Record
}

// Listings returns a page of the runs in a state, the latest first.
func (s *Store) Listings(ctx context.Context, state loop.State, skip, limit int) ([]Listing, error) {
	return all(ctx, s.db, func(l *Listing) []any { return append(runFields(&l.Run), asJSON(&l.Record)) },
		`SELECT `+runColumns+`, record FROM runs WHERE state = $1 ORDER BY updated DESC, id LIMIT $2 OFFSET $3`, state, limit, skip)
}

// Outcome counts the attempts of a role that ended with a verdict.
type Outcome struct {
	Role     iteration.Role
	Verdict  iteration.Verdict
	Attempts int
}

// Outcomes counts all attempts that have ended.
func (s *Store) Outcomes(ctx context.Context) ([]Outcome, error) {
	return all(ctx, s.db, func(o *Outcome) []any { return []any{&o.Role, &o.Verdict, &o.Attempts} },
		`SELECT role, verdict, COUNT(*) FROM attempts WHERE verdict <> '' GROUP BY role, verdict`)
}

// Spent returns all the spend that was ever counted.
func (s *Store) Spent(ctx context.Context) (iteration.Spend, error) {
	return one(ctx, s.db, spendFields, `SELECT `+spendSums+` FROM spend`)
}

// DailySpend is what all installations spent on one day, in UTC.
type DailySpend struct {
	Day time.Time
	iteration.Spend
}

// SpentDaily returns so many days, ending with today, whether or not anything
// was spent on them.
func (s *Store) SpentDaily(ctx context.Context, days int) ([]DailySpend, error) {
	type row struct {
		day   string
		spend iteration.Spend
	}
	first := s.now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-days)
	rows, err := all(ctx, s.db, func(r *row) []any { return append([]any{&r.day}, spendFields(&r.spend)...) },
		`SELECT day, `+spendSums+` FROM spend WHERE day >= $1 GROUP BY day`, day(first))
	spent := map[string]iteration.Spend{}
	for _, r := range rows {
		spent[r.day] = r.spend
	}
	list := make([]DailySpend, days)
	for i := range list {
		date := first.AddDate(0, 0, i)
		list[i] = DailySpend{date, spent[day(date)]}
	}
	return list, err
}
