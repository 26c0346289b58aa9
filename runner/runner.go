// Package runner carries out one iteration: it turns an [iteration.Order] into
// an [iteration.Attempt]. It knows git, and nothing of GitHub.
//
// An attempt passes through three stages. An agent or a chore proposes a
// change; the harness judges it, with the guard and the gate; and it lands. The
// attempt is saved between them, with its commit in a bundle, and its verdict
// names the stage that comes next. So taking up a dead worker's attempt is the
// same loop entered further down, and a branch that has moved is a step back
// from landing to judging.
//
// The runner decides only what became of this attempt. Stalls, limits, holds
// and the choice of agent are the loop's.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/git"
	"ralph/internal/iteration"
	"ralph/internal/proxy"
	"ralph/internal/sandbox"
)

// Options are what a runner needs beside the server's file. All may be zero.
type Options struct {
	// Getenv reads model keys, registries' tokens, and the environment in which
	// the host's package tools are asked for their registries. It defaults to
	// [os.Getenv].
	Getenv func(string) string
	// Secrets are masked in all that the runner reports, as are the keys and
	// tokens that it reads itself.
	Secrets []string
	// Hide lists Ralph's own files and folders, which no sandbox may see.
	Hide []string
	// Log is told of trouble that changes no verdict.
	Log zerolog.Logger
}

// Job is an order and the means to carry it out.
type Job struct {
	Order iteration.Order
	// Repo is a stable key for the repository's mirror and caches.
	Repo string
	// Name is owner/name, by which the server's file provisions a repository.
	Name   string
	Remote git.Remote
	Author git.Person

	// Saved is what an earlier worker saved for this same order, with its bundle.
	Saved iteration.Attempt
	// Carried is the attempt that the order's Carry names, with its bundle.
	Carried iteration.Attempt
	// Save is called after the agent and before every push. An error ends the
	// job with that error, and nothing is pushed. It may be nil.
	Save func(context.Context, iteration.Attempt) error
	// Spent is told the cost of each model request, and returns false once the
	// day's budget is gone. It may be nil.
	Spent func(iteration.Spend) (more bool)
	// Publish, if set, takes the place of git push, so that GitHub can sign the
	// commit. It may return [git.ErrMoved] or a [git.RefusedError].
	Publish func(context.Context, git.Commit) (sha string, err error)
	// Log gets the stages, the agent's events and the gate's output as they
	// happen, masked. It may be nil, and its errors are ignored.
	Log io.Writer
	// Defer, if set, is handed the removal of the workdir, so that the caller can
	// pass the verdict on first. The caller must then call it.
	Defer func(clearUp func())
}

// Runner runs jobs, any number at once. Processes may share its directory.
type Runner struct {
	server  config.Server
	dir     string
	options Options
	host    *proxy.Host
	box     *sandbox.Sandbox
	// boxErr is why there is no box. It makes runs wait, not the server fail.
	boxErr error
}

// New returns a runner that keeps its mirrors, caches and workdirs in dir.
func New(server config.Server, dir string, opts Options) (*Runner, error) {
	dir, err := makeRealDir(dir)
	if err != nil {
		return nil, fmt.Errorf("creating the folder for workdirs: %w", err)
	}
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	var programs []string
	for _, a := range server.Agents {
		programs = append(programs, agent.Program(a))
	}
	r := &Runner{server: server, dir: dir, options: opts, host: proxy.NewHost(environ(opts.Getenv))}
	r.box, r.boxErr = sandbox.New(sandbox.Options{
		Kind: server.Sandbox, Caps: server.Caps, Mounts: server.Mounts,
		Programs: programs, Hide: append([]string{dir}, opts.Hide...),
	})
	return r, nil
}

// environ is the process's environment as getenv shows it.
func environ(getenv func(string) string) []string {
	var entries []string
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); getenv(name) != "" {
			entries = append(entries, name+"="+getenv(name))
		}
	}
	return entries
}

// makeRealDir creates dir and returns its real path, by which a sandbox's git
// must find the objects that it borrows.
func makeRealDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Check tries git and the sandbox, and says which caps are in force. Its error
// says what to install.
func (r *Runner) Check(ctx context.Context) (description string, err error) {
	if err := errors.Join(git.Check(ctx), r.boxErr); err != nil {
		return "", err
	}
	if err := r.box.Check(ctx); err != nil {
		return "", err
	}
	return r.box.Describe(), nil
}

// Warm asks the host's package tools for their registries, which takes seconds
// that the first job would otherwise wait. It may run beside jobs.
func (r *Runner) Warm() { r.host.Warm() }

// Run returns an attempt with a final verdict, or an error that is worth
// retrying. If ctx ends, the verdict is Interrupted, unless something has been
// saved: then the error is ctx's, so that the saved work is taken up later.
// With an error too, the attempt holds what was spent.
func (r *Runner) Run(ctx context.Context, job Job) (iteration.Attempt, error) {
	if job.Saved.Verdict.Final() {
		return job.Saved, nil
	}
	a := r.newAttempt(job)
	if job.Defer != nil {
		job.Defer(a.close)
	} else {
		defer a.close()
	}
	return a.conclude(ctx, a.iterate(ctx))
}
