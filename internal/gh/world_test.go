package gh_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ralph/internal/contract"
	"ralph/internal/gh"
	"ralph/internal/ghsim"
)

// world is one repository on the simulator, seen from both sides.
type world struct {
	*testing.T
	sim    *ghsim.Sim
	hub    *ghsim.Repo
	writer ghsim.Person
	app    *gh.App
	repo   *gh.Repo
}

func startSim(t *testing.T, o ghsim.Options) *ghsim.Sim {
	t.Helper()
	o.Middleware = func(next http.Handler) http.Handler { return contract.Handler(t, next) }
	o.Fail = func(err error) { t.Fatal(err) }
	sim := must(ghsim.Start(o))
	t.Cleanup(func() { ok(t, sim.Close()) })
	return sim
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{T: t, sim: startSim(t, ghsim.Options{})}
	w.hub = w.sim.NewRepo("acme/shop", ghsim.Files{"a.txt": "one\n"})
	w.writer = w.hub.As(ghsim.Writer)
	w.app = must(gh.New(gh.Options{URL: w.sim.URL(), AppID: w.sim.App().ID, PrivateKey: w.sim.App().PrivateKey}))
	w.repo = w.open(w.hub)
	return w
}

func (w *world) open(r *ghsim.Repo) *gh.Repo {
	return w.app.Repo(r.InstallationID(), r.ID(), r.Owner(), r.Name())
}

const branch = "ralph/1-names"

// propose opens a draft as the App, and returns it with its head.
func (w *world) propose() (gh.PullRef, string) {
	head := w.writer.Push(branch, "Add b", ghsim.Files{"b.txt": "1\n2\n3\n"})
	return must(w.repo.OpenPull(w.Context(), gh.NewPull{Branch: branch, Base: "main", Title: "Names", Body: "Text"})), head
}

// settled reads a pull request until GitHub has worked out if it can be merged.
func (w *world) settled(number int) gh.Pull {
	for range 5 {
		if p := must(w.repo.Pull(w.Context(), number)); p.Mergeable != gh.MergeableUnknown {
			return p
		}
	}
	w.Fatal("mergeability stays unknown")
	return gh.Pull{}
}

// cost counts the requests of f that spend the rate limit, tokens aside.
func (w *world) cost(f func()) int {
	before, n := len(w.sim.Requests()), 0
	f()
	for _, r := range w.sim.Requests()[before:] {
		if r.Counted() && r.Route != ghsim.RouteToken {
			n++
		}
	}
	return n
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func equal[T any](t testing.TB, got, want T, opts ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, opts...); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func pluck[T, F any](items []T, field func(T) F) []F {
	var fields []F
	for _, item := range items {
		fields = append(fields, field(item))
	}
	return fields
}
