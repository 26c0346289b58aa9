package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"time"
)

// querier is the pool or a transaction.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (s *Store) inTx(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(tx); err != nil {
		return explain(err)
	}
	return explain(tx.Commit())
}

// durably is inTx for what must outlast a power cut before anyone acts on it.
// SQLite is not left to sync each commit, since it would hold the one connection
// meanwhile. Its log is synced here instead, which covers all earlier commits.
func (s *Store) durably(ctx context.Context, do func(*sql.Tx) error) error {
	if err := s.inTx(ctx, do); err != nil || s.wal == "" {
		return err
	}
	wal, err := os.OpenFile(s.wal, os.O_WRONLY, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil // SQLite has moved it into the database, and synced that
	} else if err != nil {
		return err
	}
	return explain(errors.Join(wal.Sync(), wal.Close()))
}

// exec runs a statement and reports whether it changed any row.
func exec(ctx context.Context, q querier, query string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, query, args...)
	if err != nil {
		return false, explain(err)
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// all returns a query's rows. fields says where in a T each column goes.
func all[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, explain(err)
	}
	defer rows.Close()
	var list []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, explain(rows.Err())
}

// one returns a query's first row, or [ErrNotFound].
func one[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) (item T, err error) {
	list, err := all(ctx, q, fields, query, args...)
	switch {
	case err != nil:
		return item, err
	case len(list) == 0:
		return item, ErrNotFound
	}
	return list[0], nil
}

// only is the fields of a row with one column.
func only[T any](v *T) []any { return []any{v} }

// diskError is a write that the database's disk did not take.
type diskError struct{ cause error }

func (d diskError) Error() string {
	return "the database's disk is full or cannot be written; free some space, and Ralph goes on by itself: " + d.cause.Error()
}

func (d diskError) Unwrap() error { return d.cause }

// diskTrouble matches SQLite's words, and those of the system, which PostgreSQL
// repeats. To SQLite, a quota is an I/O error.
var diskTrouble = regexp.MustCompile(`(?i)disk is full|disk I/O error|no space left|quota exceeded`)

func explain(err error) error {
	if _, explained := errors.AsType[diskError](err); err != nil && !explained && diskTrouble.MatchString(err.Error()) {
		return diskError{err}
	}
	return err
}

// document scans a JSON column. NULL leaves the value as it is.
type document[T any] struct{ into *T }

func asJSON[T any](v *T) document[T] { return document[T]{v} }

func (d document[T]) Scan(src any) error {
	var text sql.NullString
	if err := text.Scan(src); err != nil || !text.Valid {
		return err
	}
	return json.Unmarshal([]byte(text.String), d.into)
}

// Value writes the JSON column.
func (d document[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(d.into)
	return string(text), err
}

// instant scans a time column.
type instant struct{ into *time.Time }

func (i instant) Scan(src any) error {
	var ms sql.NullInt64
	err := ms.Scan(src)
	if ms.Int64 != 0 {
		*i.into = time.UnixMilli(ms.Int64)
	}
	return err
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// storable returns text without what PostgreSQL refuses.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\uFFFD")
}
