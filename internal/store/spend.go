package store

import (
	"context"
	"time"

	"ralph/internal/iteration"
)

const spendSums = `CAST(COALESCE(SUM(input), 0) AS BIGINT), CAST(COALESCE(SUM(output), 0) AS BIGINT),
	CAST(COALESCE(SUM(cache_read), 0) AS BIGINT), CAST(COALESCE(SUM(cache_write), 0) AS BIGINT),
	CAST(COALESCE(SUM(unpriced), 0) AS BIGINT), COALESCE(SUM(usd), 0)`

func spendFields(s *iteration.Spend) []any {
	return []any{&s.Input, &s.Output, &s.CacheRead, &s.CacheWrite, &s.Unpriced, &s.USD}
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// AddSpend counts one model request. It needs no lease: the money is gone
// whoever spent it.
func (s *Store) AddSpend(ctx context.Context, run Run, attempt int, spend iteration.Spend) error {
	_, err := exec(ctx, s.db, `INSERT INTO spend (run, attempt, day, installation, input, output, cache_read, cache_write, unpriced, usd)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (run, attempt, day) DO UPDATE SET input = spend.input + $5, output = spend.output + $6,
			cache_read = spend.cache_read + $7, cache_write = spend.cache_write + $8, unpriced = spend.unpriced + $9, usd = spend.usd + $10`,
		run.ID, attempt, day(s.now()), run.Repo.Installation, spend.Input, spend.Output, spend.CacheRead, spend.CacheWrite, spend.Unpriced, spend.USD)
	return err
}

// AttemptSpend returns what has been counted for an attempt.
func (s *Store) AttemptSpend(ctx context.Context, run RunID, attempt int) (iteration.Spend, error) {
	return one(ctx, s.db, spendFields, `SELECT `+spendSums+` FROM spend WHERE run = $1 AND attempt = $2`, run, attempt)
}

// SpentToday returns an installation's spend since midnight, UTC.
func (s *Store) SpentToday(ctx context.Context, installation int64) (iteration.Spend, error) {
	return one(ctx, s.db, spendFields, `SELECT `+spendSums+` FROM spend WHERE day = $1 AND installation = $2`, day(s.now()), installation)
}

// Pause keeps every run off a model key until a provider's limit has passed.
func (s *Store) Pause(ctx context.Context, key string, until time.Time) error {
	_, err := exec(ctx, s.db, `INSERT INTO pauses (key, due) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET due = $2`, key, millis(until))
	return err
}

// Pauses returns when each paused key may be used again.
func (s *Store) Pauses(ctx context.Context) (map[string]time.Time, error) {
	type pause struct {
		key   string
		until time.Time
	}
	list, err := all(ctx, s.db, func(p *pause) []any { return []any{&p.key, instant{&p.until}} },
		`SELECT key, due FROM pauses WHERE due > $1`, millis(s.now()))
	pauses := map[string]time.Time{}
	for _, p := range list {
		pauses[p.key] = p.until
	}
	return pauses, err
}
