// Package app wires the GitHub App together, listens, and shuts down.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"ralph/handlers"
	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/gh"
	"ralph/internal/settings"
	"ralph/internal/store"
)

// Role is the part of the App that a process plays.
type Role string

// The roles.
const (
	All    Role = "all"
	Web    Role = "web"    // takes webhooks
	Worker Role = "worker" // runs jobs
)

// Options say how to serve.
type Options struct {
	Server config.Server
	Env    config.Env
	// ConfigFile is the server's file, which no sandbox may see.
	ConfigFile string
	// Role defaults to All.
	Role Role
	// Poll sweeps more often, for a server that GitHub cannot reach.
	Poll bool
	// Getenv reads model keys.
	Getenv func(string) string
	// Listener, if set, is used in place of Env.Listen, and closed.
	Listener net.Listener
	// AdminListener, if set, is used in place of Env.AdminListen.
	AdminListener net.Listener
	Log           zerolog.Logger
}

// app is a server that has its credentials and its database.
type app struct {
	Options
	store    *store.Store
	github   *gh.App
	settings *settings.Reader
	handlers *handlers.Handlers
}

// Serve runs the App until the context ends, and then gives running iterations
// their grace. If the options are at fault, the error is a [config.Problems].
func Serve(ctx context.Context, o Options) (err error) {
	ctx = o.Log.WithContext(ctx)
	o.Role = cmp.Or(o.Role, All)
	if err := checkAdmin(o.Env); err != nil {
		return err
	}
	if len(o.Server.Agents) == 0 {
		o.Server.Agents = agent.Detect(exec.LookPath, o.Getenv)
	}
	if o.Listener == nil {
		if o.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", o.Env.Listen); err != nil {
			return fmt.Errorf("%w; set RALPH_LISTEN to a free address", err)
		}
	}
	defer o.Listener.Close()

	a := &app{Options: o, settings: settings.NewReader(o.Server, time.Now)}
	if a.github, err = connect(o); err != nil {
		return err
	}
	if a.store, err = store.Open(ctx, store.Options{Dir: o.Env.DataDir, URL: o.Env.DatabaseURL, Lease: o.Server.Timing.Lease.Duration}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.store.Close()) }()
	a.handlers = &handlers.Handlers{Server: o.Server, Store: a.store, GitHub: a.github, Settings: a.settings, Now: time.Now}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHTTP(ctx, o.Listener, a.routes()) })
	group.Go(func() error { return a.serveAdmin(ctx) })
	if o.Role != Web {
		group.Go(func() error { return a.work(ctx) })
	}
	o.Log.Info().Str("address", o.Listener.Addr().String()).Str("role", string(o.Role)).Msg("Ralph is listening")
	return group.Wait()
}

func connect(o Options) (*gh.App, error) {
	fault := func(cause string) error {
		return config.Problems{{
			Source: "RALPH_APP_ID and RALPH_PRIVATE_KEY_FILE", Cause: cause,
			Remedy: "set them to the App's id and to the .pem file that GitHub gave for it",
		}}
	}
	if o.Env.AppID == 0 || o.Env.PrivateKeyFile == "" {
		return nil, fault("one is not set")
	}
	key, err := os.ReadFile(o.Env.PrivateKeyFile)
	if err != nil {
		return nil, fault(err.Error())
	}
	github, err := gh.New(gh.Options{URL: o.Env.GitHubURL, AppID: o.Env.AppID, PrivateKey: key, WriteGap: o.Server.Timing.WriteGap.Duration})
	if err != nil {
		return nil, fault(err.Error())
	}
	return github, nil
}
