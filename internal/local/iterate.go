package local

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"ralph/internal/git"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/runner"
)

// Editors and shell prompts lock the index for a moment whenever they refresh, and
// git then refuses to land a commit.
const (
	indexLock     = "index.lock"
	indexPatience = 5 * time.Second
	maxRelandings = 5
)

// iterate carries out an order, and records its attempt.
func (d *driver) iterate(ctx context.Context, s *loop.Snapshot, order iteration.Order) error {
	if order.Role.NeedsAgent() || order.Role == iteration.Preflight {
		if err := d.readyAgent(ctx, order.Agent); err != nil {
			return err
		}
	}
	if err := d.readyRunner(ctx); err != nil {
		return err
	}
	r := d.run
	if r.Pending == nil {
		r.Attempts++
	}
	log, err := d.checkout.newLog(r.Attempts, order.Role)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := d.checkout.trimLogs(d.settings.Retention.Logs.Duration); err != nil {
		d.screen.warn("Trimming old logs: %v", err)
	}
	r.Pending, r.Log = &order, log.Name()
	if err := r.save(); err != nil {
		return err
	}
	d.announce(s, order)

	out := io.MultiWriter(d.screen.stream(), log)
	attempt, err := d.attempt(ctx, order, out)
	for range maxRelandings {
		if err == nil || !strings.Contains(attempt.Reason, indexLock) || !d.awaitIndex(ctx) {
			break
		}
		attempt, err = d.attempt(ctx, order, out) // which takes up the saved commit
	}
	if err != nil {
		return err
	}
	return d.record(order, attempt)
}

// awaitIndex reports whether the checkout's index is free within indexPatience.
func (d *driver) awaitIndex(ctx context.Context) bool {
	d.screen.aside("Waiting for git to finish there.")
	ctx, cancel := context.WithTimeout(ctx, indexPatience)
	defer cancel()
	for sleep(ctx, poll) == nil {
		if _, err := os.Lstat(filepath.Join(filepath.Dir(d.checkout.state), indexLock)); err != nil {
			return true
		}
	}
	return false
}

// attempt returns a final attempt, or an error that leaves the order pending.
func (d *driver) attempt(ctx context.Context, order iteration.Order, log io.Writer) (iteration.Attempt, error) {
	r := d.run
	saved, err := r.attempt(r.Attempts)
	if err != nil {
		return saved, err
	}
	carried, err := r.attempt(order.Carry)
	if err != nil {
		return saved, err
	}
	a, err := d.runner.Run(ctx, runner.Job{
		Order: order, Repo: d.checkout.root, Remote: git.Remote{URL: d.checkout.root},
		Author: d.checkout.author(ctx, d.Getenv), Saved: saved, Carried: carried, Log: log,
		Save: func(_ context.Context, a iteration.Attempt) error {
			if err := r.saveAttempt(r.Attempts, a); err != nil {
				return err
			}
			// Nothing lands after a stop, even one that the watcher has yet to see.
			saved = a
			return d.checkout.stopFile()
		},
	})
	switch {
	case err != nil && saved.Verdict == "":
		r.Ledger.Spend = r.Ledger.Spend.Plus(a.Spend)
	case err == nil && a.Verdict == iteration.Stuck && saved.Verdict == iteration.Accepted:
		err = refuse("the iteration's commit is saved, and lands when you run this again. %s", a.Reason)
	}
	return a, err
}

func (d *driver) record(order iteration.Order, a iteration.Attempt) error {
	r := d.run
	if err := r.saveAttempt(r.Attempts, a); err != nil {
		return err
	}
	r.Ledger.Record(r.Attempts, order, a)
	r.Pending = nil
	if a.Verdict == iteration.Limited {
		if r.Paused == nil {
			r.Paused = map[string]time.Time{}
		}
		r.Paused[order.Agent] = loop.PauseUntil(time.Now(), a.Reset, d.settings.Timing)
	} else if order.Role.NeedsAgent() {
		d.agents++
		d.lastWentWell = a.Verdict == iteration.Landed || a.Result.Status == iteration.TestFirst ||
			a.Verdict == iteration.Unchanged && r.Ledger.Breaker.Stalls == 0
	}
	return r.save()
}
