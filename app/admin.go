package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"ralph/internal/config"
	"ralph/internal/web"
)

// checkAdmin refuses an admin address that other machines could reach with no
// token. It comes before all else, so that a first start hears of it too.
func checkAdmin(env config.Env) error {
	host, _, _ := net.SplitHostPort(env.AdminListen)
	if env.AdminToken != "" || web.IsLoopback(host) {
		return nil
	}
	return config.Problems{{
		Source: "RALPH_ADMIN_TOKEN",
		Cause:  fmt.Sprintf("it is not set, and RALPH_ADMIN_LISTEN (%s) is not a loopback address", env.AdminListen),
		Remedy: "set it to a long random text, or listen on 127.0.0.1",
	}}
}

// serveAdmin serves the dashboard and the metrics until the context ends.
func (a *app) serveAdmin(ctx context.Context) error {
	listener := a.AdminListener
	if listener == nil {
		var err error
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", a.Env.AdminListen)
		switch {
		case errors.Is(err, syscall.EADDRINUSE) && a.Getenv("RALPH_ADMIN_LISTEN") == "":
			// Most likely another Ralph has it, whose dashboard shows this one's work too.
			a.Log.Warn().Str("address", a.Env.AdminListen).
				Msg("the admin address is taken, so this process serves no dashboard or metrics; set RALPH_ADMIN_LISTEN to give it its own")
			return nil
		case err != nil:
			return fmt.Errorf("%w; set RALPH_ADMIN_LISTEN to a free address", err)
		}
	}
	a.Log.Info().Str("url", "http://"+listener.Addr().String()).Msg("the dashboard is open")
	return serveHTTP(ctx, listener, web.Handler(web.Options{Store: a.store, Quotas: a.github.Quotas, Token: a.Env.AdminToken, Now: time.Now}))
}
