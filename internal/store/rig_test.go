package store

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/storetest"
)

const (
	lease    = time.Minute
	patience = 2 * time.Minute
)

var (
	shop  = Repo{Installation: 1, ID: 10, Owner: "acme", Name: "shop"}
	roomy = config.Concurrency{Workers: 100, Repository: 100, Installation: 100}
	saved = iteration.Attempt{Verdict: iteration.Accepted, Change: iteration.Change{Commit: "c1", Bundle: []byte("bundle\x00\xff")}}
)

// A rig is a database, with a clock that only the test moves.
type rig struct {
	*Store
	t       *testing.T
	ctx     context.Context
	options Options
	elapsed atomic.Int64
}

// onEmpty runs a test on each kind of database, before it is opened.
func onEmpty(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if kind == "postgres" {
				r.options.URL = storetest.Postgres(t)
			}
			test(t, r)
		})
	}
}

func onBoth(t *testing.T, test func(*testing.T, *rig)) {
	onEmpty(t, func(t *testing.T, r *rig) {
		r.Store = r.open()
		test(t, r)
	})
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, ctx: t.Context()}
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	r.options = Options{Dir: t.TempDir(), Lease: lease, Now: func() time.Time { return start.Add(time.Duration(r.elapsed.Load())) }}
	return r
}

// open opens the database as another process would.
func (r *rig) open() *Store {
	r.t.Helper()
	s, err := Open(r.ctx, r.options)
	r.ok(err)
	r.t.Cleanup(func() { r.ok(s.Close()) })
	return s
}

func (r *rig) pass(d time.Duration) { r.elapsed.Add(int64(d)) }

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) fails(what string, err, want error) {
	r.t.Helper()
	if !errors.Is(err, want) {
		r.t.Fatalf("%s gave %v, want %v", what, err, want)
	}
}

// must takes a result that a test has no reason to doubt.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// turn wakes an issue's run, and takes its turn.
func (r *rig) turn(repo Repo, issue int) *Turn {
	r.t.Helper()
	run := must(r.RunOf(r.ctx, repo, issue))
	r.ok(r.Wake(r.ctx, run.ID))
	turn := must(r.TakeTurn(r.ctx, run.ID))
	turn.Run.Starter, turn.Run.State = "writer", loop.Working
	return turn
}

// save gives an issue's run a whole turn.
func (r *rig) save(repo Repo, issue int, p Progress) Run {
	r.t.Helper()
	turn := r.turn(repo, issue)
	r.ok(turn.Save(r.ctx, p))
	r.ok(turn.End(r.ctx, time.Time{}))
	r.pass(time.Millisecond)
	return turn.Run
}

// order leaves an issue's run with an attempt that waits for a worker.
func (r *rig) order(repo Repo, issue int) Run {
	r.t.Helper()
	return r.save(repo, issue, Progress{Start: &iteration.Order{Role: iteration.Implement, Number: 1}})
}

func (r *rig) claim() *Claim { return must(r.Claim(r.ctx, roomy)) }

func receive[T any](t *testing.T, what string, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return v
}
