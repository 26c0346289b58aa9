package app

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ralph/internal/loop"
	"ralph/internal/reconcile"
	"ralph/internal/store"
	"ralph/runner"
)

// tidyEvery is how often a worker trims its own disk.
const tidyEvery = 10 * time.Minute

// work runs jobs until the context ends.
func (a *app) work(ctx context.Context) error {
	run, err := runner.New(a.Server, filepath.Join(a.Env.DataDir, "runner"), runner.Options{
		Getenv: a.Getenv, Log: a.Log,
		Secrets: []string{a.credentials.PrivateKey, a.credentials.WebhookSecret, a.Env.AdminToken, a.Env.DatabaseURL},
		Hide:    slices.DeleteFunc([]string{a.Env.DataDir, a.Env.PrivateKeyFile, a.ConfigFile}, func(path string) bool { return path == "" }),
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	background.Go(run.Warm)
	background.Go(func() { a.keepHouse(ctx, run) })

	if err := a.wakeOnNewSettings(ctx); err != nil && ctx.Err() == nil {
		a.Log.Warn().Err(err).Msg("could not wake the runs that wait for settings; resume them on GitHub")
	}

	timing := a.Server.Timing
	sweepEvery := timing.Sweep.Duration
	if a.Poll || a.Role == All && !a.credentials.Reachable {
		sweepEvery = min(sweepEvery, timing.Poll.Duration)
		a.Log.Info().Str("every", sweepEvery.String()).Msg("polling GitHub")
	}
	r := &reconcile.Reconciler{
		Server: a.Server, Store: a.store, GitHub: a.github, Settings: a.settings,
		Intake: a.handlers, Runner: run, Getenv: a.Getenv, Now: time.Now,
	}
	return a.store.Work(ctx, store.Workers{
		Delivery: a.handlers.Deliver, Reconcile: r.Reconcile, Iterate: r.Iterate, Sweep: r.Sweep,
		Concurrency: a.Server.Concurrency, Grace: timing.Shutdown.Duration, SweepEvery: sweepEvery,
		Tick: min(250*time.Millisecond, timing.Lease.Duration/3, timing.Retry.Duration, sweepEvery),
	})
}

// wakeOnNewSettings wakes the runs that wait for settings to be mended. A restart
// is how the server's own change, and nothing on GitHub would tell of that.
func (a *app) wakeOnNewSettings(ctx context.Context) error {
	waiting, err := a.store.Listings(ctx, loop.Waiting, 0, math.MaxInt32)
	for _, run := range waiting {
		if asked := run.Record.Asked; len(asked) > 0 && asked[len(asked)-1].Topic == loop.AboutSettings {
			err = errors.Join(err, a.store.Wake(ctx, run.ID))
		}
	}
	return err
}

// keepHouse says whether the sandbox works, and clears this machine's disk of
// what dead processes left and what is past its retention.
func (a *app) keepHouse(ctx context.Context, run *runner.Runner) {
	if description, err := run.Check(ctx); err == nil {
		a.Log.Info().Msg("sandbox: " + description)
	} else if ctx.Err() == nil {
		a.Log.Error().Err(err).Msg("no agent will run until the sandbox works")
	}
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := run.Tidy(time.Now()); err != nil {
			a.Log.Warn().Err(err).Msg("could not tidy the data folder")
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}
