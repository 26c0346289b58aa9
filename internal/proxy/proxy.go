// Package proxy is a sandbox's one way out. Each iteration has its own, on a
// unix socket that the sandbox sees as a port on its loopback. It carries three
// kinds of traffic, and holds every credential that they need.
//
// Model requests pass while a [Route] is open. The agent has only a placeholder
// for the key. The route checks the path, the model and the budget, swaps in the
// key, counts the reply's tokens, and reads the provider's refusals, so neither
// spend nor limits rest on what an agent prints.
//
// For package registries the proxy stands in: it ends the client's TLS with a
// certificate that only this sandbox trusts, passes on downloads and nothing
// else, adds the token, and follows redirects. Tools thus see each registry at
// its real URL, which keeps their caches warm and the proxy's address out of the
// lock files that they write.
//
// Hosts in the server's allow are joined to the client unread. Every other host
// is refused, and the refusal recorded with the line that would allow it.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"ralph/internal/config"
	"ralph/internal/sandbox"
)

const (
	// port is where a sandbox finds the proxy. It lies below the ephemeral range.
	port        = 17254
	maxRefusals = 20
	// maxSocketPath is the shorter of Linux's and macOS's limits, less the final NUL.
	maxSocketPath = 103
)

// Options say what one iteration may reach.
type Options struct {
	// Host supplies the machine's own registries. It may be nil.
	Host *Host
	// Allow is the server's allow.
	Allow []string
	// Provision is what the server's file gives the repository.
	Provision config.Provision
	// Getenv reads the variables that hold registries' tokens.
	Getenv func(string) string
	Budget Budget
	// Log, if set, is told of each refusal once, from any goroutine.
	Log func(line string)
}

// Proxy serves one iteration's setup, agent and gate.
type Proxy struct {
	box       *sandbox.Sandbox
	host      *Host
	provision config.Provision
	budget    Budget
	log       func(string)
	// registries has the repository's own ahead of the host's.
	registries []registry
	allow      allowList
	authority  *authority
	// inner goes to any address, and outer only to public ones.
	inner, outer *http.Transport

	ctx      context.Context   // ends at Close
	forwards []sandbox.Forward // the proxy's own comes first
	direct   []string          // hosts that tools reach without the proxy
	url      string            // as the sandbox sees it
	closers  []func()

	mu       sync.Mutex
	route    *Route
	loginsTo allowList
	refused  []string
}

// Start serves until [Proxy.Close].
func Start(box *sandbox.Sandbox, o Options) (*Proxy, error) {
	p := &Proxy{box: box, host: cmp.Or(o.Host, &Host{}), provision: o.Provision, budget: o.Budget, log: o.Log, allow: slices.Clone(o.Allow)}
	var err error
	if p.registries, err = provisioned(o.Provision.Registries, o.Getenv); err != nil {
		return nil, err
	}
	for _, rep := range p.host.ask() {
		p.registries, p.allow = append(p.registries, rep.registries...), append(p.allow, rep.allow...)
	}
	p.inner, p.outer = transport(anywhere, p.host.roots), transport(public, p.host.roots)
	p.inner.Proxy = http.ProxyFromEnvironment

	if err := p.listen(); err != nil {
		p.Close()
		return nil, fmt.Errorf("starting the proxy: %w", err)
	}
	return p, nil
}

func transport(r reach, roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		DialContext:         dialer(r).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     30 * time.Second,
	}
}

func (p *Proxy) listen() (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	p.ctx, p.closers = ctx, []func(){p.inner.CloseIdleConnections, p.outer.CloseIdleConnections, cancel}
	if p.authority, err = newAuthority(); err != nil {
		return err
	}
	parent := os.TempDir()
	if len(parent)+len("/ralph-proxy-4294967295/socket") > maxSocketPath {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "ralph-proxy-")
	if err != nil {
		return err
	}
	p.closers = append(p.closers, func() { _ = os.RemoveAll(dir) })
	p.forwards = []sandbox.Forward{{Port: port, Socket: filepath.Join(dir, "socket")}}
	for _, s := range p.provision.Services {
		p.forwards = append(p.forwards, sandbox.Forward{Port: s.Port, Address: s.Address})
	}
	l, err := net.Listen("unix", p.forwards[0].Socket)
	if err != nil {
		return err
	}
	address, release, err := p.box.Reach(p.forwards[0])
	if err != nil {
		_ = l.Close()
		return err
	}
	p.url = "http://" + address
	server := newServer(ctx, p.serve)
	go func() { _ = server.Serve(l) }()
	p.closers = append(p.closers, release, func() { _ = server.Close() })
	return p.mirrorLoopback(dir)
}

func newServer(ctx context.Context, handler http.HandlerFunc) *http.Server {
	return &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0), // a sandbox must not be able to fill Ralph's log
	}
}

// Close ends every connection and removes the socket.
func (p *Proxy) Close() {
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
}

func (p *Proxy) serve(w http.ResponseWriter, req *http.Request) {
	switch {
	case req.Method == http.MethodConnect:
		p.serveConnect(w, req)
	case req.URL.IsAbs() && "http://"+req.URL.Host != p.url:
		p.servePlain(w, req)
	case strings.HasPrefix(req.URL.Path, modelPrefix+"/"):
		p.serveModel(w, req)
	case strings.HasPrefix(req.URL.Path, goPrefix):
		p.serveGo(w, req)
	default:
		http.NotFound(w, req)
	}
}

// Permit adds hosts to the allow-list until revoke is called. It is for an agent
// that logs in to its provider by itself.
func (p *Proxy) Permit(hosts []string) (revoke func()) {
	set := func(hosts []string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.loginsTo = hosts
	}
	set(hosts)
	return func() { set(nil) }
}

func (p *Proxy) reach(address string) reach {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.allow.reach(address), p.loginsTo.reach(address))
}

// Refused returns the first refusals, each once and with its remedy.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

func (p *Proxy) record(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) == maxRefusals || slices.Contains(p.refused, line) {
		return
	}
	if p.refused = append(p.refused, line); p.log != nil {
		p.log(line)
	}
}

// Secrets returns the registries' credentials, to be masked.
func (p *Proxy) Secrets() []string {
	var secrets []string
	for _, r := range p.registries {
		if r.secret != "" {
			secrets = append(secrets, r.secret)
		}
	}
	return secrets
}
