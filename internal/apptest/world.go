// Package apptest sets the stage for scenarios: the real server on a real
// database, the simulator over HTTP, and an agent whose part the test writes.
//
//	w := apptest.New(t, apptest.Options{})
//	run := w.Label("- [ ] Add the model")
//	run.Await(loop.Ready)
//	run.Say("/ralph approve")
//	run.Await(loop.Merged)
//
// The server uses PostgreSQL if RALPH_TEST_DATABASE is "postgres", and all that
// passes between it and the simulator is held to GitHub's own API descriptions
// where those are installed.
package apptest

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/contract"
	"ralph/internal/ghsim"
	"ralph/internal/store"
	"ralph/internal/storetest"
)

// patience is how long a condition may take. It only has to be long enough.
const patience = 5 * time.Minute

// Options change the stage. The zero value has a scripted agent with no
// sandbox, a gate that fails if there is a file named "broken", no review by
// Ralph, and a CI that turns every commit green.
type Options struct {
	// Server changes the server's settings.
	Server func(*config.Server)
	// Settings is the repository's .github/ralph.yml.
	Settings string
	// Files are added to the repository.
	Files ghsim.Files
	// NoCI leaves all checks to the test.
	NoCI bool
	// Env holds model keys and the like.
	Env map[string]string
	// Poll runs the server with --poll, and sends it no webhook.
	Poll bool
	// Postgres uses that database whatever RALPH_TEST_DATABASE says.
	Postgres bool
	// Idle leaves starting the server to the test.
	Idle bool
	// NoApp makes it a first start: see [World.SetupLink] and [World.SetUp].
	NoApp bool
	// Public gives the server its own address as RALPH_PUBLIC_URL.
	Public bool
}

// World is one stage.
type World struct {
	T     testing.TB
	Sim   *ghsim.Sim
	Repo  *ghsim.Repo
	Agent *Agent
	// Server and Env are read each time that the server starts.
	Server config.Server
	Env    config.Env
	// URL is that of the server's main listener.
	URL string

	options Options
	stop    func()
	store   *store.Store
	log     syncBuffer
	stdout  syncBuffer
}

// New sets a stage, and strikes it when the test ends.
func New(t testing.TB, o Options) *World {
	t.Helper()
	w := &World{T: t, options: o, stop: func() {}}
	var err error
	w.Sim, err = ghsim.Start(ghsim.Options{
		NoApp:      o.NoApp,
		Middleware: func(next http.Handler) http.Handler { return contract.Handler(t, next) },
		Fail:       func(err error) { t.Errorf("a step of the scenario was refused: %v", err) },
	})
	w.check(err)
	t.Cleanup(func() { w.check(w.Sim.Close()) })

	files := ghsim.Files{"README.md": "# Shop\n"}
	if o.Settings != "" {
		files[config.RepoPath] = o.Settings
	}
	maps.Copy(files, o.Files)
	w.Repo = w.NewRepo("shop", files)

	dir := t.TempDir()
	variables, err := w.Sim.Env(filepath.Join(dir, "key.pem"))
	w.check(err)
	env := map[string]string{"RALPH_DATA_DIR": filepath.Join(dir, "data"), "RALPH_ADMIN_LISTEN": "127.0.0.1:0"}
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		env[name] = value
	}
	if o.Postgres || os.Getenv("RALPH_TEST_DATABASE") == "postgres" {
		env["RALPH_DATABASE_URL"] = storetest.Postgres(t)
	}
	w.Env, err = config.LoadEnv(func(name string) string { return env[name] })
	w.check(err)

	w.Agent = newAgent(t)
	w.Server = settings(w.Agent)
	if o.Server != nil {
		o.Server(&w.Server)
	}
	t.Cleanup(func() {
		w.Stop()
		if t.Failed() {
			t.Logf("the server's log:\n%s", w.Log())
		}
	})
	if !o.Idle {
		w.Start()
	}
	return w
}

// settings make every wait either short or so long that it never ends.
func settings(agent *Agent) config.Server {
	s := config.Defaults()
	s.Sandbox, s.Agents = config.NoSandbox, []config.Agent{agent.Config("scripted")}
	s.Gate, s.Review.By = []string{"test ! -e broken"}, config.ReviewByNone
	s.Timing.WriteGap.Duration, s.Timing.Settle.Duration, s.Timing.Shutdown.Duration = 0, 0, 0
	s.Timing.Retry.Duration, s.Timing.Poll.Duration = 50*time.Millisecond, 200*time.Millisecond
	s.Timing.Sweep.Duration, s.Timing.FirstCheck.Duration = time.Hour, time.Hour
	return s
}

// NewRepo adds a repository, with the stage's CI.
func (w *World) NewRepo(name string, files ghsim.Files) *ghsim.Repo {
	repo := w.Sim.NewRepo(name, files)
	if !w.options.NoCI {
		repo.CI(func(b ghsim.Build) { repo.Check(b.SHA, cmp.Or(b.Rerun, "ci"), ghsim.Success, "ok") })
	}
	return repo
}

// Await waits for a condition, on the simulator or anywhere else.
func (w *World) Await(what string, condition func() bool) {
	w.T.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		ctx, cancel := context.WithTimeout(context.Background(), 25*time.Millisecond)
		err := w.Sim.Wait(ctx, condition)
		cancel()
		if err == nil {
			return
		}
	}
	w.T.Fatalf("gave up waiting for %s", what)
}

// Log returns all that the server has logged.
func (w *World) Log() string { return w.log.String() }

func (w *World) check(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
