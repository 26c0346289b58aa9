// Package backup copies what a server on SQLite cannot make again: its database,
// and the credentials that a first start stored. Mirrors and caches are left out.
//
// A backup is a zip file of those two, under their own names, so it can be read
// without Ralph. Each carries its own version. Both directions work in a folder
// of their own and move the result into place only when it is whole, and neither
// ever replaces a file.
package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/store"
)

// A Refusal says why nothing was done, and what to do instead.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Write backs a server up, running or not, to a new file that only its owner can
// read. It returns the names of what it saved.
func Write(ctx context.Context, env config.Env, file string) (names []string, err error) {
	if env.DatabaseURL != "" {
		return nil, refuse("the database is PostgreSQL, so run: pg_dump --format=custom --file=FILE \"$RALPH_DATABASE_URL\"\nand keep a copy of %s, if there is one",
			filepath.Join(env.DataDir, credentials.File))
	}
	if _, err := os.Stat(filepath.Join(env.DataDir, store.File)); err != nil {
		return nil, refuse("there is no database to back up (%v); run this as the server's user, with its RALPH_DATA_DIR", err)
	}
	if exists(file) {
		return nil, refuse("%s exists; choose another name", file)
	}
	stage, err := os.MkdirTemp(filepath.Dir(file), ".ralph-backup-")
	if err != nil {
		return nil, refuse("cannot write %s: %v; choose a folder that this user can write in", file, errors.Unwrap(err))
	}
	defer os.RemoveAll(stage)

	contents, archive := filepath.Join(stage, "contents"), filepath.Join(stage, "archive")
	if names, err = gather(ctx, env.DataDir, contents); err == nil {
		err = pack(os.DirFS(contents), archive)
	}
	if err == nil {
		err = place(archive, file)
	}
	if err != nil {
		return nil, fmt.Errorf("backing up to %s: %w", file, err)
	}
	return names, nil
}

func gather(ctx context.Context, dataDir, dir string) ([]string, error) {
	// SQLite fills an empty file, and would itself make one that all can read.
	database := filepath.Join(dir, store.File)
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(database, nil, 0o600)); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, store.Options{Dir: dataDir})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(db.Backup(ctx, database), db.Close()); err != nil {
		return nil, err
	}
	app, err := credentials.Load(filepath.Join(dataDir, credentials.File))
	if errors.Is(err, fs.ErrNotExist) {
		return []string{store.File}, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", credentials.File, err)
	}
	return []string{store.File, credentials.File}, credentials.Save(dir, app)
}

func pack(contents fs.FS, path string) error {
	file, err := create(path)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	return errors.Join(archive.AddFS(contents), archive.Close(), file.Sync(), file.Close())
}

func create(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// place gives a file a name that must be free. Only a link can promise that,
// but many of the file systems that backups go to have none.
func place(from, to string) error {
	err := os.Link(from, to)
	if err != nil && !exists(to) {
		return os.Rename(from, to)
	}
	return err
}
