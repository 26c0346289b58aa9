package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

var errUnlisted = errors.New("it is not on the allow-list")

func dialer(r reach) *net.Dialer {
	d := &net.Dialer{Timeout: 30 * time.Second}
	if r != anywhere {
		d.Control = publicOnly
	}
	return d
}

// serveConnect joins the client to an allowed host, or stands in for a registry.
func (p *Proxy) serveConnect(w http.ResponseWriter, req *http.Request) {
	target := &url.URL{Scheme: "https", Host: req.Host}
	address := addressOf(target)
	r := p.reach(address)
	if r == nowhere && !p.standsIn(address) {
		p.findLinks(req.Context(), req.UserAgent())
	}
	var upstream net.Conn
	if !p.standsIn(address) {
		var err error
		if upstream, err = p.dial(req.Context(), target, r); err != nil {
			p.fail(w, address, err)
			return
		}
		defer upstream.Close()
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	client := bufferedConn{conn, buffered.Reader}
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	if upstream == nil {
		p.intercept(client, target)
		return
	}
	splice(p.ctx, client, upstream)
}

// servePlain serves a request that names its host in full.
func (p *Proxy) servePlain(w http.ResponseWriter, req *http.Request) {
	address := addressOf(req.URL)
	if p.standsIn(address) {
		p.serveRegistry(w, req, req.URL, false)
		return
	}
	resp, err := p.send(outbound(req, req.URL), p.reach(address))
	if err != nil {
		p.fail(w, address, err)
		return
	}
	reply(w, resp)
}

// standsIn reports whether the proxy answers for a host as a registry. A host
// that is also in allow is left to the client, unless it needs a token.
func (p *Proxy) standsIn(address string) bool {
	known := p.host.linksTo(address)
	for _, r := range p.registries {
		if addressOf(r.url) == address {
			if known = true; r.authorization != "" {
				return true
			}
		}
	}
	return known && p.reach(address) == nowhere
}

// via returns the host's own outgoing proxy for a target, if it has one. That
// proxy resolves the name again, so the check made here is the best there is.
func via(ctx context.Context, target *url.URL, r reach) (*url.URL, error) {
	if r == nowhere {
		return nil, errUnlisted
	}
	hop, err := http.ProxyFromEnvironment(&http.Request{URL: target})
	if hop != nil && r == public {
		ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", target.Hostname())
		if slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !isPublic(ip) }) {
			return nil, errInner
		}
	}
	return hop, err
}

func (p *Proxy) send(req *http.Request, r reach) (*http.Response, error) {
	hop, err := via(req.Context(), req.URL, r)
	switch {
	case err != nil:
		return nil, err
	case hop != nil || r == anywhere:
		return p.inner.RoundTrip(req)
	}
	return p.outer.RoundTrip(req)
}

func (p *Proxy) dial(ctx context.Context, target *url.URL, r reach) (net.Conn, error) {
	hop, err := via(ctx, target, r)
	if err != nil {
		return nil, err
	}
	if hop == nil {
		return dialer(r).DialContext(ctx, "tcp", addressOf(target))
	}
	conn, err := dialer(anywhere).DialContext(ctx, "tcp", addressOf(hop))
	if err != nil {
		return nil, err
	}
	if hop.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: hop.Hostname(), RootCAs: p.inner.TLSClientConfig.RootCAs})
	}
	return tunnel(ctx, conn, hop.User, addressOf(target))
}

// tunnel asks the proxy at the other end of conn for a connection to address.
func tunnel(ctx context.Context, conn net.Conn, user *url.Userinfo, address string) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		req.Header.Set("Proxy-Authorization", basic(user))
	}
	_ = req.Write(conn) // a failure shows in the read
	buffered := bufio.NewReader(conn)
	resp, err := http.ReadResponse(buffered, req) //nolint:bodyclose // the body is the tunnel
	if err == nil && resp.StatusCode != http.StatusOK {
		err = errors.New(resp.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("asking the host's own proxy: %w", err)
	}
	return bufferedConn{conn, buffered}, nil
}

func basic(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// fail answers a request that did not reach its host, and records a refusal.
func (p *Proxy) fail(w http.ResponseWriter, address string, err error) {
	host, port, _ := net.SplitHostPort(address)
	entry := address
	switch {
	case errors.Is(err, errInner):
		err = errInner
	case !errors.Is(err, errUnlisted):
		http.Error(w, fmt.Sprintf("ralph: reaching %s: %v", address, err), http.StatusBadGateway)
		return
	case port == "80" || port == "443":
		entry = host
	}
	p.refuse(w, address, err.Error(), entry)
}

func (p *Proxy) refuse(w http.ResponseWriter, what, why, entry string) {
	line := fmt.Sprintf("refused %.300s: %s; to allow it, add to the server's file: allow: [%.300q]", what, why, entry)
	p.record(line)
	http.Error(w, "ralph: "+line, http.StatusForbidden)
}

// outbound turns a request that was received into one to send to target.
func outbound(req *http.Request, target *url.URL) *http.Request {
	out := req.Clone(req.Context())
	out.URL, out.Host, out.RequestURI, out.Header = target, "", "", endToEnd(req.Header)
	return out
}

func reply(w http.ResponseWriter, resp *http.Response) {
	defer resp.Body.Close()
	maps.Copy(w.Header(), endToEnd(resp.Header))
	w.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(w, resp.Body); err != nil {
		panic(http.ErrAbortHandler) // or the client would cache half a file
	}
}

// endToEnd returns the headers that are meant for the other end and not for a proxy.
func endToEnd(in http.Header) http.Header {
	out := in.Clone()
	for name := range strings.SplitSeq(in.Get("Connection"), ",") {
		out.Del(strings.TrimSpace(name))
	}
	for _, name := range []string{"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade"} {
		out.Del(name)
	}
	return out
}
