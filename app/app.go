// Package app wires the GitHub App together, listens, and shuts down.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"ralph/handlers"
	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/gh"
	"ralph/internal/settings"
	"ralph/internal/store"
	"ralph/internal/web"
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
	// AdminListener, if set, is used in place of Env.AdminListen, and closed.
	AdminListener net.Listener
	Log           zerolog.Logger
	// Stdout gets the link of a first start. It defaults to [os.Stdout].
	Stdout io.Writer
}

// app is a server that has its database.
type app struct {
	Options
	store *store.Store

	// live is closed once there is a GitHub App, and the fields below are set.
	live        chan struct{}
	credentials credentials.App
	github      *gh.App
	settings    *settings.Reader
	handlers    *handlers.Handlers
	webhook     http.Handler
}

// Serve runs the App until the context ends, and then gives running iterations
// their grace. With no credentials it first serves the pages that create an App.
// If the options are at fault, the error is a [config.Problems].
func Serve(ctx context.Context, o Options) (err error) {
	ctx = o.Log.WithContext(ctx)
	o.Role, o.Stdout = cmp.Or(o.Role, All), cmp.Or[io.Writer](o.Stdout, os.Stdout)
	if err := web.CheckAccess(o.Env); err != nil {
		return err
	}
	if o.Listener == nil {
		if o.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", o.Env.Listen); err != nil {
			return fmt.Errorf("%w; set RALPH_LISTEN to a free address", err)
		}
	}
	defer o.Listener.Close()
	// A first start must not learn of a bad address half-way through its pages.
	if o.AdminListener == nil {
		if o.AdminListener, err = o.listenAdmin(ctx); err != nil {
			return err
		}
	}
	if o.AdminListener != nil {
		defer o.AdminListener.Close()
	}

	a := &app{Options: o, live: make(chan struct{})}
	found, err := credentials.Find(o.Env)
	first := errors.Is(err, credentials.ErrNone)
	if first && o.Role != All {
		return config.Problems{{
			Source: "--role " + string(o.Role), Cause: err.Error(),
			Remedy: "set RALPH_APP_ID, RALPH_PRIVATE_KEY_FILE and RALPH_WEBHOOK_SECRET, or run ralph serve once without --role to create one",
		}}
	} else if err != nil && !first {
		return err
	}
	if a.store, err = store.Open(ctx, store.Options{Dir: o.Env.DataDir, URL: o.Env.DatabaseURL, Lease: o.Server.Timing.Lease.Duration}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.store.Close()) }()

	routes := a.routes()
	if first {
		a.firstStart(routes)
	} else if err := a.connect(found); err != nil {
		return err
	}
	return a.serve(ctx, routes, first)
}

// serve answers on both listeners at once, and starts the rest when there is an App.
func (a *app) serve(ctx context.Context, routes http.Handler, first bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHTTP(ctx, a.Listener, routes) })
	if a.AdminListener != nil {
		group.Go(func() error { return a.serveAdmin(ctx) })
	}
	a.Log.Info().Str("address", a.Listener.Addr().String()).Str("role", string(a.Role)).Msg("Ralph is listening")

	select {
	case <-ctx.Done():
		return group.Wait()
	case <-a.live:
	}
	if url := a.dashboardURL(); url != "" {
		a.Log.Info().Str("url", url).Msg("the dashboard is open")
	}
	if !first && a.Env.AppID == 0 {
		group.Go(func() error { a.remindToInstall(ctx); return nil })
	}
	if a.Role != Web {
		group.Go(func() error { return a.work(ctx) })
	}
	return group.Wait()
}

// connect goes live as a GitHub App. Agents are looked for only now, so that one
// installed during a first start is found.
func (a *app) connect(found credentials.App) (err error) {
	if a.github, err = found.Connect(a.Server.Timing.WriteGap.Duration); err != nil {
		return err
	}
	if len(a.Server.Agents) == 0 {
		a.Server.Agents = agent.Detect(exec.LookPath, a.Getenv)
	}
	a.credentials, a.settings = found, settings.NewReader(a.Server, time.Now)
	a.handlers = &handlers.Handlers{Server: a.Server, Store: a.store, GitHub: a.github, Settings: a.settings, Now: time.Now}
	if a.Role == Web && found.WebhookSecret == "" {
		a.Log.Warn().Msg("RALPH_WEBHOOK_SECRET is not set, so this process takes no webhooks")
	}
	a.webhook = a.handlers.Webhook(found.WebhookSecret)
	close(a.live)
	return nil
}
