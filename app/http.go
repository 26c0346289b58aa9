package app

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

// readyWait keeps a database that hangs from piling up probes.
const readyWait = 4 * time.Second

// routes is what the main listener serves, in every role.
func (a *app) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", a.onceLive(a.ready))
	if a.Role != Worker {
		mux.HandleFunc("POST /webhook", a.onceLive(func(w http.ResponseWriter, r *http.Request) { a.webhook.ServeHTTP(w, r) }))
	}
	return mux
}

// onceLive stands in for a page that needs the App until there is one.
func (a *app) onceLive(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-a.live:
			next(w, r)
		default:
			http.Error(w, "There is no GitHub App yet. Open the link that ralph serve printed.", http.StatusServiceUnavailable)
		}
	}
}

// ready does not ask GitHub: taking a server out of service would not mend that.
func (a *app) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyWait)
	defer cancel()
	if err := a.store.Ping(ctx); err != nil {
		a.Log.Warn().Err(err).Msg("not ready: the database does not answer")
		http.Error(w, "The database does not answer.", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

// serveHTTP serves until the context ends, and lets requests under way finish.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
