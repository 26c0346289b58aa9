package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// site is a server that notes each request as "METHOD path authorization".
type site struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func newSite(t *testing.T, secure bool, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		s.mu.Lock()
		s.seen = append(s.seen, strings.TrimSpace(req.Method+" "+req.URL.Path+" "+req.Header.Get("Authorization")))
		s.mu.Unlock()
		handler(w, req)
	}))
	if secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

func (s *site) address() string { return s.Listener.Addr().String() }

func (s *site) requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.seen, "\n")
}

func hello(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }

func TestAllowListReach(t *testing.T) {
	list := allowList{"Example.test", "*.cdn.test", "inner.test:8443", "*.wide.test:8080", "192.0.2.7", "[2001:db8::1]:81"}
	for address, want := range map[string]reach{
		"example.test:443":     public,
		"example.test:80":      public,
		"example.test:22":      nowhere,
		"sub.example.test:443": nowhere,
		"a.b.cdn.test:443":     public,
		"cdn.test:443":         nowhere,
		"evilcdn.test:443":     nowhere,
		"inner.test:8443":      anywhere,
		"inner.test:443":       nowhere,
		"a.wide.test:8080":     public,
		"192.0.2.7:443":        anywhere,
		"[2001:db8::1]:81":     anywhere,
		"nonsense":             nowhere,
	} {
		if got := list.reach(address); got != want {
			t.Errorf("%s: reach %d, want %d", address, got, want)
		}
	}
}

func TestPublicOnly(t *testing.T) {
	for _, ip := range []string{
		"127.0.0.2", "0.0.0.0", "0.1.2.3", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1",
		"::1", "::", "fe80::1%eth0", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::",
	} {
		if err := publicOnly("tcp", net.JoinHostPort(ip, "443"), nil); !errors.Is(err, errInner) {
			t.Errorf("%s: %v", ip, err)
		}
	}
	for _, ip := range []string{"203.0.113.9", "2001:db8::1", "64:ff9b::cb00:7109"} {
		if err := publicOnly("tcp", net.JoinHostPort(ip, "443"), nil); err != nil {
			t.Errorf("%s: %v", ip, err)
		}
	}
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	for _, secure := range []bool{false, true} {
		allowed, other := newSite(t, secure, hello), newSite(t, secure, hello)
		logged := make(chan string, 10)
		p := start(t, Options{Allow: []string{allowed.address()}, Log: func(line string) { logged <- line }})
		c := client(t, p)
		if secure {
			c = client(t, p, allowed.Certificate())
		}
		if status, body := do(c, "POST", allowed.URL, "x"); body != "hello" {
			t.Errorf("allowed: %d %s", status, body)
		}
		do(c, "GET", other.URL, "")
		do(c, "GET", other.URL, "")
		wantRefusal(t, p, "refused "+other.address(), `allow: ["`+other.address()+`"]`)
		if other.requests() != "" || len(logged) != 1 {
			t.Errorf("the other server got %q, and %d lines were logged", other.requests(), len(logged))
		}

		revoke := p.Permit([]string{other.address()})
		_, during := do(c, "GET", other.URL, "")
		revoke()
		c.CloseIdleConnections()
		if _, after := do(c, "GET", other.URL, ""); during != "hello" || after == "hello" {
			t.Errorf("while permitted %q, afterwards %q", during, after)
		}
	}
}

func TestANameIsCheckedWhenItIsDialled(t *testing.T) {
	inner := newSite(t, false, hello)
	target := must(url.Parse(strings.Replace(inner.URL, "127.0.0.1", "localhost", 1)))
	p := start(t, Options{})
	if _, err := p.dial(t.Context(), target, public); !errors.Is(err, errInner) {
		t.Errorf("got %v", err)
	}
}

func TestTunnelThroughTheHostsOwnProxy(t *testing.T) {
	far := newSite(t, false, hello)
	hop := strings.TrimPrefix(start(t, Options{Allow: []string{far.address()}}).url, "http://")
	conn := must(tunnel(t.Context(), must(net.Dial("tcp", hop)), url.User("me"), far.address()))
	defer conn.Close()
	fmt.Fprint(conn, "GET /through HTTP/1.0\r\n\r\n")
	if _, err := conn.Read(make([]byte, 1)); err != nil || far.requests() != "GET /through" {
		t.Errorf("%v; the server got %q", err, far.requests())
	}
	unlisted := newSite(t, false, hello)
	if _, err := tunnel(t.Context(), must(net.Dial("tcp", hop)), nil, unlisted.address()); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("got %v", err)
	}
}
