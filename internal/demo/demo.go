// Package demo plays one run, from label to merge, and narrates it.
//
// The server, its database, git and the sample project's tests are real. GitHub
// is the simulator, and the agent is a shell script that waits for a cue. Since
// no agent finishes before the story lets it, the story is one straight line
// that reads the same on every machine. The narrator takes each outcome from the
// store or the simulator, and gives up at the first that is not in the script.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"ralph/app"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/store"
)

// Options say how to play.
type Options struct {
	// Out gets the narration, and Log the server's errors.
	Out io.Writer
	Log zerolog.Logger
	// Colour lets the narration use a terminal's colours.
	Colour bool
	// Watch plays at a human pace, and keeps the dashboard open until the
	// context ends.
	Watch bool
}

// Play returns nil only if the pull request was merged. It leaves nothing
// behind but entries in Go's build cache.
func Play(ctx context.Context, o Options) (err error) {
	dir, err := os.MkdirTemp("", "ralph-demo-")
	if err != nil {
		return fmt.Errorf("making a folder for the demo: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	tools, err := toolchain(ctx, dir)
	if err != nil {
		return err
	}

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	sim, err := ghsim.Start(ghsim.Options{Fail: abort})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sim.Close()) }()

	s := &story{sim: sim, narrator: narrator{out: o.Out, colour: o.Colour}, agent: agent{dir: dir}}
	if o.Watch {
		s.pace, s.agent.pace = 3*time.Second, time.Second
	}
	server := app.Options{Server: settings(s.agent, tools), Log: o.Log, Getenv: func(string) string { return "" }}
	if server.Env, err = environment(sim, dir); err != nil {
		return err
	}
	if s.store, err = store.Open(ctx, store.Options{Dir: server.Env.DataDir}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	if server.Listener, err = loopback(ctx); err != nil {
		return err
	}
	sim.SetWebhookURL("http://" + server.Listener.Addr().String() + "/webhook")
	if server.AdminListener, err = loopback(ctx); err != nil {
		return errors.Join(err, server.Listener.Close())
	}
	if o.Watch {
		s.dashboard = "http://" + server.AdminListener.Addr().String()
	}

	group, playing := errgroup.WithContext(ctx)
	serving, stop := context.WithCancel(playing)
	group.Go(func() error { return app.Serve(serving, server) })
	group.Go(func() error {
		defer stop()
		return s.tell(playing)
	})
	return group.Wait()
}

func loopback(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

// settings are the defaults, less the sandbox and the waits that only the real
// GitHub needs.
func settings(a agent, env map[string]string) config.Server {
	s := config.Defaults()
	s.Sandbox, s.Agents = config.NoSandbox, []config.Agent{a.config()}
	s.Repositories = map[string]config.Provision{repository: {Env: env}}
	s.Timing.WriteGap.Duration, s.Timing.Settle.Duration, s.Timing.Shutdown.Duration = 0, 0, 0
	s.Timing.Retry.Duration = 50 * time.Millisecond
	return s
}

// environment stands in for the user's, whose RALPH_* variables may name a real
// App and a real database.
func environment(sim *ghsim.Sim, dir string) (config.Env, error) {
	variables, err := sim.Env(filepath.Join(dir, "key.pem"))
	if err != nil {
		return config.Env{}, err
	}
	env := map[string]string{"RALPH_DATA_DIR": filepath.Join(dir, "data")}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return config.LoadEnv(func(name string) string { return env[name] })
}
