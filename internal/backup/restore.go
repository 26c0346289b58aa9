package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/store"
)

// Restore puts a backup in the data folder, which must hold neither a database
// nor other credentials than the backup's. It returns the names of what it put there.
func Restore(ctx context.Context, env config.Env, file string) (names []string, err error) {
	if env.DatabaseURL != "" {
		return nil, refuse("the database is PostgreSQL, so run: pg_restore --no-owner --dbname=\"$RALPH_DATABASE_URL\" FILE\nor unset RALPH_DATABASE_URL to restore a backup of SQLite")
	}
	// SQLite would apply a log that was left behind to the restored database.
	for _, name := range []string{store.File, store.File + "-wal"} {
		if path := filepath.Join(env.DataDir, name); exists(path) {
			return nil, inTheWay(path)
		}
	}
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, refuse("cannot read %s: %v; give a file that ralph backup wrote", file, err)
	}
	defer archive.Close()
	if err := os.MkdirAll(env.DataDir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data folder: %w", err)
	}
	stage, err := os.MkdirTemp(env.DataDir, ".restore-")
	if err != nil {
		return nil, fmt.Errorf("writing in the data folder: %w", err)
	}
	defer os.RemoveAll(stage)

	app, err := unpack(ctx, archive, stage)
	if err != nil {
		return nil, refuse("cannot restore %s: %v", file, err)
	}
	// The credentials go first: a restore that is cut short can then be repeated.
	if names = []string{store.File}; app != nil {
		if err := restoreApp(env.DataDir, *app); err != nil {
			return nil, err
		}
		names = append(names, credentials.File)
	}
	return names, place(filepath.Join(stage, store.File), filepath.Join(env.DataDir, store.File))
}

func inTheWay(path string) error {
	return refuse("%s exists, and nothing was changed; stop Ralph and move it away, or set RALPH_DATA_DIR to a new folder", path)
}

// restoreApp accepts the same credentials being there, as they are when only the
// database was lost.
func restoreApp(dataDir string, app credentials.App) error {
	path := filepath.Join(dataDir, credentials.File)
	if !exists(path) {
		return credentials.Save(dataDir, app)
	}
	app.KeyFile = path
	if present, err := credentials.Load(path); err != nil || present != app {
		return inTheWay(path)
	}
	return nil
}

// unpack makes sure that this Ralph can use what it extracts. The App is nil if
// the backup has none.
func unpack(ctx context.Context, archive fs.FS, dir string) (*credentials.App, error) {
	if info, err := fs.Stat(archive, store.File); err != nil || info.Size() == 0 {
		return nil, errors.New("it holds no database; give a file that ralph backup wrote")
	}
	if err := extract(archive, store.File, dir); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, store.Options{Dir: dir})
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		return nil, err
	}
	if err := extract(archive, credentials.File, dir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	app, err := credentials.Load(filepath.Join(dir, credentials.File))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", credentials.File, err)
	}
	return &app, nil
}

func extract(archive fs.FS, name, dir string) error {
	from, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := create(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Sync(), to.Close()); err != nil {
		return fmt.Errorf("extracting %s: %w", name, err)
	}
	return nil
}
