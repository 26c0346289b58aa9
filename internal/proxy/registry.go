package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/config"
)

const (
	goPrefix     = "/go/"
	maxRedirects = 8
	// linkWindow is how much of an index page is searched for links.
	linkWindow = 256 << 10
)

// registry is a package registry that the proxy stands in for.
type registry struct {
	kind config.RegistryKind
	url  *url.URL // without credentials, and ending in a slash
	// scope is an npm scope or a cargo registry's name. Empty marks a tool's main registry.
	scope string
	// authorization is the header to add, and secret the part of it to mask.
	authorization, secret string
}

// newRegistry moves the credentials that a URL holds into a header.
func newRegistry(kind config.RegistryKind, raw, scope string) (registry, error) {
	u, err := parseURL(strings.TrimPrefix(raw, "sparse+"))
	if err != nil {
		return registry{}, err
	}
	r := registry{kind: kind, url: u, scope: scope}
	if u.User != nil {
		r.useLogin(u.User)
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	if !strings.HasSuffix(u.Path, "/") {
		u.Path, u.RawPath = u.Path+"/", u.EscapedPath()+"/"
	}
	return r, nil
}

func (r *registry) useLogin(user *url.Userinfo) {
	r.authorization, r.secret = basic(user), user.Username()
	if password, _ := user.Password(); password != "" {
		r.secret = password
	}
}

// useToken sends a token as the registry's own tool would. user:password is a login.
func (r *registry) useToken(token string) {
	user, password, isLogin := strings.Cut(token, ":")
	switch {
	case r.kind == config.Cargo:
		r.authorization, r.secret = token, token
	case isLogin:
		r.useLogin(url.UserPassword(user, password))
	case r.kind == config.Pip:
		r.useLogin(url.UserPassword("__token__", token))
	default:
		r.authorization, r.secret = "Bearer "+token, token
	}
}

var npmDownload = regexp.MustCompile(`^(@[^/]+/)?[^/]+$|^-/npm/v1/security/`)

// owns reports whether a URL is one of the registry's downloads. Only those get
// the token, which often opens an account's other pages on the same host.
func (r registry) owns(u *url.URL) bool {
	if u.Scheme != r.url.Scheme || addressOf(u) != addressOf(r.url) || slices.Contains(strings.Split(u.Path, "/"), "..") {
		return false
	}
	rest, under := strings.CutPrefix(u.Path, r.url.Path)
	switch r.kind {
	case config.NPM:
		return under && npmDownload.MatchString(rest) || strings.HasSuffix(u.Path, ".tgz")
	case config.Go:
		return under && (strings.Contains(rest, "/@") || strings.HasPrefix(rest, "sumdb/"))
	case config.Pip, config.Cargo:
	}
	// Their files lie beside the index: simple/ and packages/, index/ and api/.
	return strings.HasPrefix(u.Path, strings.TrimSuffix(path.Dir(path.Clean(r.url.Path)), "/")+"/")
}

// registryFor returns the registry that owns a URL, preferring one that it lies under.
func (p *Proxy) registryFor(u *url.URL) (best registry) {
	score := -1
	for _, r := range p.registries {
		n := 0
		if strings.HasPrefix(u.Path, r.url.Path) {
			n = 2 * len(r.url.Path)
		}
		if r.authorization != "" {
			n++
		}
		if n > score && r.owns(u) {
			best, score = r, n
		}
	}
	return best
}

// serveGo serves /go/N/... from the Nth registry. Go has routes of its own
// because it would not use a proxy for a registry on loopback, and records no URL.
func (p *Proxy) serveGo(w http.ResponseWriter, req *http.Request) {
	number, rest, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, goPrefix), "/")
	n, err := strconv.Atoi(number)
	if err != nil || n < 0 || n >= len(p.registries) || p.registries[n].kind != config.Go {
		http.NotFound(w, req)
		return
	}
	target := *p.registries[n].url
	target.Path, target.RawPath = target.Path+rest, ""
	p.serveRegistry(w, req, &target, true)
}

// serveRegistry downloads target for the client. It follows redirects itself,
// so the storage hosts that they name need not be opened to the sandbox. Those
// within the registry are left to a client that knows the registry's address.
func (p *Proxy) serveRegistry(w http.ResponseWriter, req *http.Request, target *url.URL, routed bool) {
	download := req.Method == http.MethodGet || req.Method == http.MethodHead
	audit := req.Method == http.MethodPost && strings.Contains(target.Path, "/-/npm/v1/security/") && p.registryFor(target).kind == config.NPM
	if !download && !audit && p.reach(addressOf(target)) == nowhere {
		p.refuse(w, req.Method+" to "+addressOf(target), "a registry is open only for downloads", addressOf(target))
		return
	}
	for range maxRedirects {
		resp, err := p.fetch(outbound(req, target), download || audit)
		if err != nil {
			p.fail(w, addressOf(target), err)
			return
		}
		next, err := resp.Location()
		if err != nil || !download || resp.StatusCode/100 != 3 || !routed && addressOf(next) == addressOf(target) {
			reply(w, resp)
			return
		}
		_ = resp.Body.Close()
		req.Header.Del("Authorization")
		target = next
	}
	p.fail(w, addressOf(target), errors.New("too many redirects"))
}

// fetch sends one request to a registry, or to a host that one has named.
func (p *Proxy) fetch(req *http.Request, withToken bool) (*http.Response, error) {
	address := addressOf(req.URL)
	far := max(public, p.reach(address))
	if slices.ContainsFunc(p.registries, func(r registry) bool { return addressOf(r.url) == address }) {
		far = anywhere
	}
	r := p.registryFor(req.URL)
	if withToken && r.authorization != "" {
		req.Header.Set("Authorization", r.authorization)
	}
	// The host's other pages show links that any package's author chose.
	index := r.kind == config.Pip && strings.HasPrefix(req.URL.Path, r.url.Path) && strings.HasSuffix(req.URL.Path, "/") ||
		r.kind == config.Cargo && req.URL.Path == r.url.Path+"config.json"
	if index {
		// The links have to be seen, even if the client has the page.
		for _, name := range []string{"Accept-Encoding", "If-None-Match", "If-Modified-Since"} {
			req.Header.Del(name)
		}
	}
	resp, err := p.send(req, far)
	if err != nil {
		return nil, err
	}
	resp.Header.Del("Set-Cookie") // a session is as good as the token
	if index && resp.StatusCode == http.StatusOK {
		page := bufio.NewReaderSize(resp.Body, linkWindow)
		start, _ := page.Peek(linkWindow)
		p.host.learnLinks(start)
		resp.Body = struct {
			io.Reader
			io.Closer
		}{page, resp.Body}
	}
	return resp, nil
}

// findLinks reads an index for the tools that go from a lock file or a cached
// index straight to the host that it links to.
func (p *Proxy) findLinks(ctx context.Context, userAgent string) {
	for _, r := range p.registries {
		var page string
		switch {
		case r.kind == config.Cargo && strings.HasPrefix(userAgent, "cargo"):
			page = "config.json"
		case r.kind == config.Pip && strings.HasPrefix(userAgent, "uv/"):
			page = "pip/"
		default:
			continue
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url.String()+page, http.NoBody)
		if err != nil {
			continue
		}
		if resp, err := p.fetch(req, true); err == nil {
			_ = resp.Body.Close()
		}
	}
}

// provisioned returns the registries that the server's file gives a repository.
func provisioned(given []config.Registry, getenv func(string) string) ([]registry, error) {
	var all []registry
	for _, g := range given {
		r, err := newRegistry(g.Kind, g.URL, g.Scope)
		if err != nil {
			return nil, fmt.Errorf("reading the url of a %s registry: %w", g.Kind, err)
		}
		if g.TokenEnv != "" {
			token := getenv(g.TokenEnv)
			if token == "" {
				return nil, fmt.Errorf("the registry %s has no token: set %s in Ralph's environment", r.url, g.TokenEnv)
			}
			r.useToken(token)
		}
		all = append(all, r)
	}
	return all, nil
}
