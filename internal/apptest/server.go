package apptest

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/rs/zerolog"

	"ralph/app"
	"ralph/internal/store"
)

// Start starts the server in this process.
func (w *World) Start() {
	w.T.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	w.check(err)
	w.URL = "http://" + listener.Addr().String()
	if w.options.Public {
		w.Env.PublicURL = w.URL
	}
	// An App from a first start keeps the webhook that its manifest asked for.
	if !w.options.Poll && !w.options.NoApp {
		w.Sim.SetWebhookURL(w.URL + "/webhook")
	}
	options := app.Options{
		Server: w.Server, Env: w.Env, Poll: w.options.Poll, Listener: listener, Stdout: &w.stdout,
		Getenv: func(name string) string { return w.options.Env[name] },
		Log:    zerolog.New(zerolog.ConsoleWriter{Out: &w.log, NoColor: true, TimeFormat: "04:05"}).With().Timestamp().Logger(),
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := app.Serve(ctx, options); err != nil {
			w.T.Errorf("the server failed: %v", err)
		}
	})
	w.stop = func() {
		if !w.options.NoApp {
			w.Sim.SetWebhookURL("")
		}
		cancel()
		serving.Wait()
	}

	// The listener takes connections at once, and answers when all is ready.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.URL+"/readyz", nil)
	w.check(err)
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	w.check(err)
	w.check(reply.Body.Close())
}

// Stop shuts the server down, as SIGTERM would.
func (w *World) Stop() { w.stop() }

// Restart stops the server, lets change give it other data, and starts it again.
func (w *World) Restart(change func()) {
	w.T.Helper()
	w.Stop()
	w.store = nil
	change()
	w.Start()
}

// Store opens the server's database beside it, until the test ends.
func (w *World) Store() *store.Store {
	w.T.Helper()
	if w.store == nil {
		var err error
		w.store, err = store.Open(context.Background(), store.Options{Dir: w.Env.DataDir, URL: w.Env.DatabaseURL, Lease: w.Server.Timing.Lease.Duration})
		w.check(err)
		opened := w.store
		w.T.Cleanup(func() { w.check(opened.Close()) })
	}
	return w.store
}

// Settle waits until the server has dealt with every delivery and wake-up so
// far. What it has not done by then, it is not about to do. An iteration may
// still be under way.
func (w *World) Settle() {
	w.T.Helper()
	ctx, db := context.Background(), w.Store()
	w.Await("the server to settle", func() bool {
		requests := len(w.Sim.Requests())
		err := w.Sim.Settle(ctx)
		queue, queueErr := db.Queue(ctx)
		return err == nil && queueErr == nil && queue.Deliveries+queue.Turns == 0 && len(w.Sim.Requests()) == requests
	})
}
