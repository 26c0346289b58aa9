package backup_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"ralph/internal/backup"
	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/store"
)

var app = credentials.App{ID: 7, PrivateKey: "made-up"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if refusal, _ := errors.AsType[backup.Refusal](err); !strings.Contains(refusal.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

// holds checks the names in a folder, and that only their owner can read them.
func holds(t *testing.T, dir, want string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
		if info, err := entry.Info(); err != nil || info.Mode() != 0o600 {
			t.Errorf("%v: %v", info, err)
		}
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func backedUp(t *testing.T) (env config.Env, file string) {
	env, file = config.Env{DataDir: t.TempDir()}, filepath.Join(t.TempDir(), "ralph.zip")
	db, err := store.Open(t.Context(), store.Options{Dir: env.DataDir})
	must(t, err)
	must(t, errors.Join(db.Close(), credentials.Save(env.DataDir, app)))
	_, err = backup.Write(t.Context(), env, file)
	must(t, err)
	return env, file
}

func TestNothingIsOverwrittenOrLeftBehind(t *testing.T) {
	t.Parallel()
	env, file := backedUp(t)
	_, err := backup.Write(t.Context(), env, file)
	refused(t, err, "choose another name")
	_, err = backup.Write(t.Context(), env, filepath.Join(file, "inside"))
	refused(t, err, "choose a folder")
	holds(t, filepath.Dir(file), "ralph.zip")

	for _, name := range []string{"ralph.db", "ralph.db-wal", "credentials.json"} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
		_, err := backup.Restore(t.Context(), config.Env{DataDir: dir}, file)
		refused(t, err, name+" exists")
		holds(t, dir, name)
		if text, _ := os.ReadFile(filepath.Join(dir, name)); string(text) != "mine" {
			t.Errorf("%s was changed", name)
		}
	}

	must(t, os.Remove(filepath.Join(env.DataDir, store.File)))
	_, err = backup.Restore(t.Context(), env, file)
	must(t, err)
	holds(t, env.DataDir, "credentials.json ralph.db")
}

func TestABadBackupRestoresNothing(t *testing.T) {
	t.Parallel()
	env, file := backedUp(t)
	good, err := os.ReadFile(file)
	must(t, err)
	database, err := os.ReadFile(filepath.Join(env.DataDir, store.File))
	must(t, err)
	zipped := func(files fstest.MapFS) []byte {
		var b bytes.Buffer
		w := zip.NewWriter(&b)
		must(t, errors.Join(w.AddFS(files), w.Close()))
		return b.Bytes()
	}
	flipped := bytes.Clone(good)
	flipped[len(good)/2] ^= 0xff
	for want, content := range map[string][]byte{
		"not a valid zip":      good[:len(good)/2],
		"extracting ralph.db":  flipped,
		"holds no database":    zipped(fstest.MapFS{"notes.txt": {}}),
		"opening the database": zipped(fstest.MapFS{store.File: {Data: []byte("not a database")}}),
		"upgrade Ralph":        zipped(fstest.MapFS{store.File: {Data: database}, credentials.File: {Data: []byte(`{"format": 99}`)}}),
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(file, content, 0o600))
		_, err := backup.Restore(t.Context(), config.Env{DataDir: dir}, file)
		refused(t, err, want)
		holds(t, dir, "")
	}
}

func TestPostgreSQLIsLeftToItsOwnTools(t *testing.T) {
	env := config.Env{DataDir: t.TempDir(), DatabaseURL: "postgres://127.0.0.1/ralph"}
	_, err := backup.Write(t.Context(), env, "ralph.zip")
	refused(t, err, "pg_dump")
	_, err = backup.Restore(t.Context(), env, "ralph.zip")
	refused(t, err, "pg_restore")
}
