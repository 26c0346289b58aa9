// Package ghsim simulates GitHub Enterprise Server for Ralph's tests and demo:
// REST at /api/v3, GraphQL at /api/graphql, git at /OWNER/REPO.git, the web
// pages that create and install an App, and signed webhooks.
//
// It is awkward wherever GitHub is. Tokens expire and are narrowed, the App has
// only the permissions and events of app.yml, lists come in pages, timestamps
// are whole seconds, and `mergeable` is null when first asked for. Merges and
// conflicts are git's own.
//
// All state is in memory behind one lock, with a bare repository on disk for
// each repository. Every request becomes a call that passes through one table
// of routes, which says what each route needs. A scenario's people use that
// same table, so they meet the same rules as any client:
//
//	repo := sim.NewRepo("shop", ghsim.Files{"go.mod": "module shop\n"})
//	issue := repo.As(ghsim.Writer).OpenIssue("Names", "- [ ] Reject empty names", "ralph")
//	err := sim.Wait(ctx, func() bool { return len(repo.Comments(issue)) > 0 })
//
// Hooks, faults and the request log concern only what arrives over HTTP, so a
// hook may itself act as a person.
package ghsim

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"ralph"
)

// Options configures a simulator. The zero value is a working one.
type Options struct {
	// Listen is the address to serve on; by default, a free loopback port.
	Listen string
	// WebhookURL receives the App's deliveries; by default there are none.
	WebhookURL string
	// Manifest describes the App; by default it is Ralph's app.yml.
	Manifest []byte
	// NoApp leaves the App to be created through the manifest flow.
	NoApp bool
	// Now is GitHub's clock; by default, the machine's.
	Now func() time.Time
	// Middleware wraps everything that is served, to observe or validate it.
	Middleware func(http.Handler) http.Handler
	// Fail is told, on the goroutine that took it, of a scenario's step that
	// GitHub refused. Steps return no error, so by default that panics.
	Fail func(error)
}

// A Sim is a running simulator. It is safe for concurrent use.
type Sim struct {
	url, dir string
	clock    func() time.Time
	fail     func(error)
	server   *http.Server
	client   *http.Client

	life       context.Context // Ends with Close.
	end        context.CancelFunc
	background sync.WaitGroup

	mu            sync.Mutex
	changed       chan struct{} // Closed and replaced whenever anything happens.
	serial        int64
	accounts      map[string]*account    // By lower-case login.
	repos         []*repository          // Oldest first.
	addresses     map[string]*repository // By lower-case full name, former ones too.
	nodes         map[string]node
	app           *app
	registrations map[string]*registration // By code.
	downloads     map[string]download      // By the secret in the link.
	outbox        outbox
	traffic       traffic
	limits        limits
}

// Start starts a simulator.
func Start(o Options) (*Sim, error) {
	s := &Sim{
		clock:         time.Now,
		fail:          func(err error) { panic(err) },
		client:        newHookClient(),
		changed:       make(chan struct{}),
		accounts:      map[string]*account{},
		addresses:     map[string]*repository{},
		nodes:         map[string]node{},
		registrations: map[string]*registration{},
		downloads:     map[string]download{},
		limits:        limits{buckets: map[bucketKey]*bucket{}},
	}
	if o.Now != nil {
		s.clock = o.Now
	}
	if o.Fail != nil {
		s.fail = o.Fail
	}
	for _, login := range []Login{Admin, Writer, Triager, Stranger} {
		s.addAccount(string(login), kindUser)
	}
	if !o.NoApp {
		if o.Manifest == nil {
			o.Manifest = ralph.Manifest
		}
		m, err := parseManifest(o.Manifest)
		if err != nil {
			return nil, err
		}
		m.Hook.URL = o.WebhookURL
		if err := s.createApp(m, s.account(string(Admin))); err != nil {
			return nil, err
		}
	}

	s.life, s.end = context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(s.life, "tcp", cmp.Or(o.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("starting the GitHub simulator: %w", err)
	}
	s.url = baseURL(listener.Addr().(*net.TCPAddr))
	if s.dir, err = os.MkdirTemp("", "ghsim-"); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("making a folder for the simulator's repositories: %w", err)
	}
	var handler http.Handler = http.HandlerFunc(s.serve)
	if o.Middleware != nil {
		handler = o.Middleware(handler)
	}
	s.server = &http.Server{Handler: s.tracked(handler), ReadHeaderTimeout: time.Minute}
	s.background.Go(func() { _ = s.server.Serve(listener) })
	s.background.Go(s.deliver)
	return s, nil
}

func baseURL(addr *net.TCPAddr) string {
	if addr.IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", addr.Port)
	}
	return "http://" + addr.String()
}

// tracked makes Close wait for the handler, which http.Server.Close does not.
func (s *Sim) tracked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		if s.life.Err() != nil {
			s.mu.Unlock()
			return
		}
		s.background.Add(1)
		s.mu.Unlock()
		defer s.background.Done()
		next.ServeHTTP(w, r)
	})
}

// URL returns the simulator's web address, the value of RALPH_GITHUB_URL.
func (s *Sim) URL() string { return s.url }

// Close stops serving, waits for hooks and CI callbacks to return, and removes
// the repositories.
func (s *Sim) Close() error {
	s.update(s.end)
	_ = s.server.Close()
	s.background.Wait()
	s.client.CloseIdleConnections()
	s.update(func() {
		for _, r := range s.repos {
			r.git.Close()
		}
	})
	return os.RemoveAll(s.dir)
}

// Wait blocks until done reports true, asking again whenever anything happens
// on the simulator, or until ctx ends.
func (s *Sim) Wait(ctx context.Context, done func() bool) error {
	for {
		changed := view(s, func() chan struct{} { return s.changed })
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// update runs f under the lock, and wakes whoever waits.
func (s *Sim) update(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	close(s.changed)
	s.changed = make(chan struct{})
}

// view returns what f reads under the lock.
func view[T any](s *Sim, f func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return f()
}

// later runs f in the background. The caller holds the lock, and f does not.
func (s *Sim) later(f func()) {
	if s.life.Err() == nil {
		s.background.Go(f)
	}
}

func (s *Sim) now() time.Time { return s.clock().UTC().Truncate(time.Second) }

// smallID numbers accounts, repositories and Apps.
func (s *Sim) smallID() int64 {
	s.serial++
	return 1000 + s.serial
}

// largeID numbers everything else. As on GitHub, 32 bits do not hold it.
func (s *Sim) largeID() int64 { return 5_000_000_000 + s.smallID() }
