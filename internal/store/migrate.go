package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"

	"ralph/internal/dirlock"
)

// A released migration is never edited.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationLock is an arbitrary name for PostgreSQL's advisory lock.
const migrationLock = 0x72616c7068

// lockSchema makes processes that start together take turns at migrating.
func (s *Store) lockSchema(ctx context.Context, dir string) (unlock func(), err error) {
	if s.listen == nil {
		lock, err := dirlock.Own(ctx, dir)
		return func() { _ = lock.Close() }, err
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock($1)`, migrationLock); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return func() {
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), `SELECT pg_advisory_unlock($1)`, migrationLock)
		_ = conn.Close()
	}, nil
}

func (s *Store) schema() (*goose.Provider, error) {
	dialect := goose.DialectSQLite3
	if s.listen != nil {
		dialect = goose.DialectPostgres
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, s.db, files, goose.WithDisableGlobalRegistry(true))
}

func (s *Store) migrate(ctx context.Context, dir string) error {
	unlock, err := s.lockSchema(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	ours, err := s.schema()
	if err != nil {
		return err
	}
	have, want, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if have > want {
		return fmt.Errorf("a newer Ralph wrote it (schema %d, and this one knows up to %d); upgrade Ralph, or restore a backup", have, want)
	}
	rivers, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = ours.Up(ctx)
	return err
}
