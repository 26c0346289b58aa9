// Package local drives a run in a terminal, on a backlog file in a person's own
// checkout. It is the second driver of the loop and the runner, and holds no
// policy: each round it reads the settings, the branch and the backlog afresh,
// asks [loop.Next] for a step, and carries that out.
//
// The checkout is the runner's remote. An iteration works in a workdir of its
// own and lands by a fast-forward, which git refuses if it would overwrite
// anything, so the person can go on editing and committing meanwhile.
//
// What a run remembers is kept in the git directory and replaced whole after
// every step. However the process ends, the next one goes on from there, and
// takes up a saved attempt without paying for its agent again.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"ralph/internal/config"
	"ralph/internal/dirlock"
	"ralph/runner"
)

// Options are what the person asked for.
type Options struct {
	// File is the backlog, as typed. The checkout is the one that holds it.
	File string
	// Config is the server's file, or empty for the person's own, if any.
	Config string
	Flags  config.Flags
	// Once ends the process after one agent.
	Once bool
	// Approve says yes to the question at which the last process ended.
	Approve bool
	// Guidance goes into later prompts.
	Guidance string
	// Again is the command that resumes this run, for messages, and Unconfined
	// the same with no sandbox.
	Again, Unconfined string

	Stdin  io.Reader
	Stdout io.Writer
	Getenv func(string) string
}

// Outcome is how a process left its run.
type Outcome int

// The outcomes.
const (
	Finished Outcome = iota // all is done, or the one iteration went well
	Failed                  // a fault, a limit or the breaker
	Refused                 // the input, the settings or the checkout must be mended
	Waiting                 // stopped, or waiting for a person
)

// A refusal is an error that the person can mend.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// driver is one process's hold on a run.
type driver struct {
	Options
	checkout checkout
	file     string // the backlog's path from the checkout's root
	screen   *screen
	settings settings
	run      *run

	runner *runner.Runner
	// runnerFor holds the settings that runner was made with.
	runnerFor config.Server
	// agents counts those that this process has started, and lastWentWell is
	// whether the latest got anywhere.
	agents       int
	lastWentWell bool
}

// Run works through a backlog until it is done or cannot go on. An error says
// what has not already been shown on Stdout.
func Run(ctx context.Context, o Options) (Outcome, error) {
	outcome, err := exclusively(ctx, o)
	if _, refused := errors.AsType[refusal](err); refused {
		return Refused, err
	} else if err != nil {
		return Failed, err
	}
	return outcome, nil
}

func exclusively(ctx context.Context, o Options) (outcome Outcome, err error) {
	d := &driver{Options: o, screen: newScreen(o.Stdin, o.Stdout, o.Getenv)}
	if d.checkout, d.file, err = locate(ctx, o.File); err != nil {
		return Failed, err
	}
	if err := os.MkdirAll(d.checkout.state, 0o700); err != nil {
		return Failed, err
	}
	held := false
	err = dirlock.IfIdle(d.checkout.state, func() (err error) {
		held = true
		outcome, err = d.drive(ctx)
		return err
	})
	if !held && err == nil {
		err = refuse("another ralph run is already working in %s; stop it first, or use a checkout of your own (git worktree add)", d.checkout.root)
	}
	return outcome, err
}

func (d *driver) drive(ctx context.Context) (Outcome, error) {
	if stop := d.checkout.stopFile(); stop != nil {
		d.screen.heading(warning, "Stopped: %v. Remove it to go on.", stop)
		return Waiting, nil
	}
	if err := d.start(ctx); err != nil {
		return Failed, err
	}
	// A lock apart from the checkout's, so that asking for the status, which
	// tries this one, never makes a run think that it has a rival.
	alive, err := dirlock.Share(ctx, d.run.dir)
	if err != nil {
		return Failed, err
	}
	defer alive.Close()

	ctx, unwatch := d.checkout.watchStopFiles(ctx)
	defer unwatch()
	outcome, err := d.rounds(ctx)
	return d.finish(ctx, outcome, err)
}

// workFolder is where the runner keeps workdirs and caches. It is outside the
// checkout if it can be: tools look in parent folders for modules and settings,
// and some skip every path that has .git in it.
func (d *driver) workFolder() string {
	cache := d.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		cache = filepath.Join(d.Getenv("HOME"), ".cache")
	}
	dir := filepath.Join(cache, "ralph")
	if !filepath.IsAbs(dir) || within(d.checkout.root, dir) != "" || os.MkdirAll(dir, 0o700) != nil {
		return filepath.Join(d.checkout.state, "work")
	}
	return dir
}
