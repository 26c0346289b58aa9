package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"ralph/internal/store"
)

// databaseWait bounds the wait for a host that drops packets.
const databaseWait = time.Minute

// database makes no file, since whoever runs the doctor may not be the user who
// will run the server.
func (r *Report) database(ctx context.Context, o Options) {
	if err := writable(o.Env.DataDir); err != nil {
		r.add("data folder", Failed, "%v; give it to the user who runs Ralph, or set RALPH_DATA_DIR to another", err)
		return
	}
	where, remedy := "PostgreSQL", "check that it is running, and that RALPH_DATABASE_URL is right"
	if o.Env.DatabaseURL == "" {
		where, remedy = filepath.Join(o.Env.DataDir, store.File), "if it is damaged, move it away and run `ralph restore FILE`"
		if _, err := os.Stat(where); errors.Is(err, fs.ErrNotExist) {
			r.add("database", OK, "ralph serve will create %s", where)
			return
		}
	}
	ctx, cancel := context.WithTimeout(ctx, databaseWait)
	defer cancel()
	db, err := store.Open(ctx, store.Options{Dir: o.Env.DataDir, URL: o.Env.DatabaseURL, Lease: o.Server.Timing.Lease.Duration})
	if err == nil {
		err = errors.Join(db.Ping(ctx), db.Close())
	}
	if err != nil {
		r.add("database", Failed, "%s: %s; %s", where, oneLine(err), remedy)
	} else {
		r.add("database", OK, "%s answers", where)
	}
}

// oneLine is for the PostgreSQL driver, which gives each try a line, even the same one.
func oneLine(err error) string {
	return strings.Join(slices.Compact(strings.Split(err.Error(), "\n\t")), " ")
}

// writable checks that this user can write in a folder, or else create it.
func writable(dir string) error {
	err := unix.Access(dir+"/.", unix.W_OK|unix.X_OK)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return writable(parent)
	} else if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}
