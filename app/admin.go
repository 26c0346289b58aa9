package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"ralph/internal/gh"
	"ralph/internal/web"
)

// listenAdmin returns nil if the default address is taken. Most likely another
// Ralph has it, whose dashboard shows this one's work too.
func (o Options) listenAdmin(ctx context.Context) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.Env.AdminListen)
	switch {
	case errors.Is(err, syscall.EADDRINUSE) && o.Getenv("RALPH_ADMIN_LISTEN") == "":
		o.Log.Warn().Str("address", o.Env.AdminListen).
			Msg("the admin address is taken, so this process serves no dashboard or metrics; set RALPH_ADMIN_LISTEN to give it its own")
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%w; set RALPH_ADMIN_LISTEN to a free address", err)
	}
	return listener, nil
}

// dashboardURL is empty if this process has no dashboard.
func (a *app) dashboardURL() string {
	if a.AdminListener == nil {
		return ""
	}
	return localURL(a.AdminListener.Addr())
}

// serveAdmin serves the dashboard and the metrics until the context ends.
func (a *app) serveAdmin(ctx context.Context) error {
	dashboard := web.Handler(web.Options{
		Store: a.store, Token: a.Env.AdminToken, Label: a.Server.Label, Now: time.Now,
		Quotas: func() []gh.Quota { return a.github.Quotas() }, // a.github is not set until the server is live
	})
	return serveHTTP(ctx, a.AdminListener, a.onceLive(dashboard.ServeHTTP))
}
