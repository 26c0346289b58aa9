package store

import (
	"context"

	"ralph/internal/config"
)

// Seen returns the fingerprints that sweeps have noted in a repository.
func (s *Store) Seen(ctx context.Context, repo int64) (map[string]string, error) {
	rows, err := all(ctx, s.db, func(r *[2]string) []any { return []any{&r[0], &r[1]} }, `SELECT key, fingerprint FROM seen WHERE repo = $1`, repo)
	seen := make(map[string]string, len(rows))
	for _, r := range rows {
		seen[r[0]] = r[1]
	}
	return seen, err
}

// See notes a fingerprint.
func (s *Store) See(ctx context.Context, repo int64, key, fingerprint string) error {
	_, err := exec(ctx, s.db, `INSERT INTO seen (repo, key, fingerprint) VALUES ($1, $2, $3)
		ON CONFLICT (repo, key) DO UPDATE SET fingerprint = $3`, repo, key, fingerprint)
	return err
}

// Forget drops the fingerprint of something that is no longer watched.
func (s *Store) Forget(ctx context.Context, repo int64, key string) error {
	_, err := exec(ctx, s.db, `DELETE FROM seen WHERE repo = $1 AND key = $2`, repo, key)
	return err
}

// Unsee makes everything in a repository news to the next sweep that finds it.
func (s *Store) Unsee(ctx context.Context, repo int64) error {
	_, err := exec(ctx, s.db, `DELETE FROM seen WHERE repo = $1`, repo)
	return err
}

// Prune removes what is past its retention. A run that may still go on keeps
// its saved changes, however old.
func (s *Store) Prune(ctx context.Context, keep config.Retention) error {
	for query, age := range map[string]config.Duration{
		`DELETE FROM deliveries WHERE received < $1 AND due = 0`: keep.Deliveries,
		`DELETE FROM logs WHERE written < $1`:                    keep.Logs,
		`UPDATE attempts SET bundle = NULL WHERE bundle IS NOT NULL
			AND run IN (SELECT id FROM runs WHERE state IN ('merged', 'done') AND updated < $1)`: keep.Logs,
	} {
		if _, err := exec(ctx, s.db, query, millis(s.now().Add(-age.Duration))); err != nil {
			return err
		}
	}
	return nil
}
