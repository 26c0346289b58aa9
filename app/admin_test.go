package app_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"
	"time"

	"ralph/app"
	"ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/loop"
)

// taken returns an address that is in use until the test ends.
func taken(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestAdminListenerNeedsATokenOffLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		env := config.Env{AdminListen: address, Listen: taken(t), DataDir: t.TempDir()}
		err := app.Serve(t.Context(), app.Options{Server: config.Defaults(), Env: env})
		problems, ok := errors.AsType[config.Problems](err)
		if !ok {
			t.Fatalf("with the admin listener on %s and no token: %v", address, err)
		}
		apptest.Contains(t, problems.Error(), "RALPH_ADMIN_TOKEN", address, "127.0.0.1")
	}
}

func TestTakenDefaultAdminAddressIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{Idle: true})
	w.Env.AdminListen = taken(t)
	w.Start()
	w.Label("- [ ] Add the model").Await(loop.Ready)
	apptest.Contains(t, w.Log(), "WRN the admin address is taken", "RALPH_ADMIN_LISTEN")
}

func TestTakenAdminAddressThatWasAskedForIsAnError(t *testing.T) {
	t.Parallel()
	for _, firstStart := range []bool{false, true} {
		w := apptest.New(t, apptest.Options{Idle: true, NoApp: firstStart})
		w.Env.Listen, w.Env.AdminListen = "127.0.0.1:0", taken(t)
		asked := map[string]string{"RALPH_ADMIN_LISTEN": w.Env.AdminListen}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := app.Serve(ctx, app.Options{Server: w.Server, Env: w.Env, Getenv: func(name string) string { return asked[name] }})
		if cancel(); err == nil {
			t.Fatal("the server ran")
		}
		apptest.Contains(t, err.Error(), w.Env.AdminListen, "set RALPH_ADMIN_LISTEN to a free address")
	}
}

func TestAFirstStartLinksOnlyToADashboardOfItsOwn(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{NoApp: true, Server: func(s *config.Server) { s.Label = "robot" }})
	apptest.Contains(t, w.Browser().Open(w.URL).Text(), "Open the link that ralph serve printed")
	apptest.Contains(t, w.SetUp().Click("dashboard").Text(), "No runs yet", "<code>robot</code>")
	apptest.Equal(t, "the main listener's root", w.Browser().Open(w.URL).Status, http.StatusNotFound)

	w = apptest.New(t, apptest.Options{NoApp: true, Idle: true})
	w.Env.AdminListen = taken(t)
	w.Start()
	apptest.Lacks(t, w.SetUp().Text(), "dashboard")
}

func TestOnlyTheAdminListenerHasTheDashboard(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{Idle: true})
	w.Env.AdminToken = "made-up"
	w.Start()
	apptest.Equal(t, "the admin listener's answer", w.Browser().Open(w.Dashboard()+"/metrics").Status, http.StatusUnauthorized)
	for _, path := range []string{"/metrics", "/runs/1-1-1", "/static/dashboard.js"} {
		apptest.Equal(t, "the main listener's answer for "+path, w.Browser().Open(w.URL+path).Status, http.StatusNotFound)
	}
}
