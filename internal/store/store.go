// Package store keeps the server's state, in SQLite or PostgreSQL, and queues
// its work with River in the same transactions.
//
// The rows are the truth and a job is only a nudge to look at them. No job is
// unique, retried or scheduled: every row that needs work carries the time when
// it is due, and [Store.Recover] queues a new job for any that is overdue. So
// a job that is lost with its process, or doubled, changes nothing.
//
// Work is fenced by leases. A [Turn] is the lease on a run, held for the moment
// that it takes to decide. A [Claim] is the lease on an attempt, held for a
// whole iteration, so that commands are answered while an agent works. Each has
// an epoch that every write checks: a worker that froze and woke up after
// another took over can save nothing.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// File is the SQLite database's name in the data folder.
const File = "ralph.db"

var (
	// ErrNotFound is a row that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrLeaseLost says that another worker has taken the work over.
	ErrLeaseLost = errors.New("the lease has passed to another worker")
	// ErrHalted says that the run was stopped.
	ErrHalted = errors.New("the run was stopped")
)

// Options say where the database is.
type Options struct {
	// Dir holds the SQLite file, unless URL names a PostgreSQL database.
	Dir, URL string
	// Lease is how long a silent worker keeps its work.
	Lease time.Duration
	// Now defaults to time.Now.
	Now func() time.Time
}

// Store is the database. It is safe for concurrent use, by many processes.
type Store struct {
	db     *sql.DB
	listen *pgxpool.Pool // nil on SQLite
	bell   *bell         // nil on PostgreSQL
	wal    string        // SQLite's write-ahead log
	driver riverdriver.Driver[*sql.Tx]
	jobs   *river.Client[*sql.Tx]
	lease  time.Duration
	now    func() time.Time

	// turns and claims hold the runs whose leases this process is keeping.
	turns, claims roster
}

// Open opens the database, creating or upgrading it as needed.
func Open(ctx context.Context, o Options) (*Store, error) {
	s := &Store{lease: o.Lease, now: o.Now}
	if s.now == nil {
		s.now = time.Now
	}
	err := s.connect(ctx, o)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	if err = s.migrate(ctx, o.Dir); err == nil {
		s.jobs, err = river.NewClient(s.driver, &river.Config{MaxAttempts: 1, FetchCooldown: fetchCooldown})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", explain(err)), s.Close())
	}
	return s, nil
}

func (s *Store) connect(ctx context.Context, o Options) error {
	if o.URL == "" {
		return s.openSQLite(o.Dir)
	}
	return s.openPostgres(ctx, o.URL)
}

func (s *Store) openSQLite(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	path, err := filepath.Abs(filepath.Join(dir, File))
	if err != nil {
		return err
	}
	// SQLite would create the file readable by all, and gives its mode to the log.
	// One that exists is not opened here, as closing it would drop SQLite's locks.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return explain(err)
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_txlock": {"immediate"},
		"_pragma": {"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(NORMAL)", "foreign_keys(ON)"},
	}.Encode()}
	s.db = sql.OpenDB(sqliteFile(dsn.String()))
	// River's driver wants one connection, so nothing may use the pool inside a
	// transaction or while reading rows.
	s.db.SetMaxOpenConns(1)
	s.bell, s.wal = newBell(), path+"-wal"
	s.driver = belled{riversqlite.New(s.db), s.bell}
	return nil
}

func (s *Store) openPostgres(ctx context.Context, address string) error {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// The driver's error would repeat the password.
		return errors.New("RALPH_DATABASE_URL is not of the form postgres://user:password@host/database")
	}
	// Without this, a process that froze in a transaction would keep its locks.
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(max(s.lease, 5*time.Second).Milliseconds())
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	config.MaxConns = 1
	if s.listen, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	s.db = stdlib.OpenDB(*config.ConnConfig)
	s.db.SetMaxOpenConns(10)
	s.db.SetMaxIdleConns(10)
	s.driver = riverdatabasesql.NewWithPgxListener(s.db, s.listen)
	return nil
}

// Close closes the database.
func (s *Store) Close() error {
	if s.listen != nil {
		s.listen.Close()
	}
	return s.db.Close()
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var n int
	return s.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM turns`).Scan(&n)
}

// Backup writes a consistent copy of a SQLite database, in use or not, to a
// file that does not exist yet.
func (s *Store) Backup(ctx context.Context, path string) error {
	if s.listen != nil {
		return errors.New("the database is PostgreSQL: back it up with pg_dump")
	}
	_, err := s.db.ExecContext(ctx, `VACUUM INTO $1`, path)
	return explain(err)
}
