package store

import "context"

// LogChunk is a piece of an attempt's log.
type LogChunk struct {
	// Seq counts an attempt's chunks from 1.
	Seq  int
	Text string
}

// AppendLog adds to an attempt's log, where any process can read it.
func (s *Store) AppendLog(ctx context.Context, run RunID, attempt int, text string) error {
	_, err := exec(ctx, s.db, `INSERT INTO logs (run, attempt, seq, written, text)
		VALUES ($1, $2, (SELECT COALESCE(MAX(seq), 0) + 1 FROM logs WHERE run = $1 AND attempt = $2), $3, $4)`,
		run, attempt, millis(s.now()), storable(text))
	return err
}

// Log returns the next chunks of an attempt's log after the given one.
func (s *Store) Log(ctx context.Context, run RunID, attempt, after int) ([]LogChunk, error) {
	return all(ctx, s.db, func(c *LogChunk) []any { return []any{&c.Seq, &c.Text} },
		`SELECT seq, text FROM logs WHERE run = $1 AND attempt = $2 AND seq > $3 ORDER BY seq LIMIT 100`, run, attempt, after)
}
