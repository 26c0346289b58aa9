package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
)

// reach is how far a connection to some host may go.
type reach int

const (
	nowhere  reach = iota
	public         // only to a public address, whatever the name resolves to
	anywhere       // the server's owner chose this very address
)

// allowList holds the entries of allow: a host or *.domain, with or without a port.
type allowList []string

// reach judges a host:port. An entry without a port covers the web's two. Only
// an IP address, or an exact name with its port, may lead to an inner address:
// the name server of a domain that was allowed wholesale is not trusted with that.
func (list allowList) reach(address string) reach {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nowhere
	}
	best := nowhere
	for _, entry := range list {
		name, only, err := net.SplitHostPort(entry)
		if err != nil {
			name = strings.Trim(entry, "[]")
		}
		name = strings.ToLower(name)
		if only != port && (only != "" || port != "80" && port != "443") {
			continue
		}
		switch {
		case name == host && (only != "" || net.ParseIP(name) != nil):
			return anywhere
		case name == host, strings.HasPrefix(name, "*.") && strings.HasSuffix(host, name[1:]):
			best = public
		}
	}
	return best
}

// addressOf returns a URL's host:port, spelt in one way.
func addressOf(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(strings.TrimSuffix(u.Hostname(), ".")), cmp.Or(u.Port(), port))
}

// parseURL keeps a URL that it refuses out of the error, since it may hold a password.
func parseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it must be a URL that starts with http:// or https://")
	}
	return u, nil
}

// reserved are the inner ranges that netip has no word for, with those that
// wrap an IPv4 address.
var reserved = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func isPublic(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	if nat64.Contains(ip) {
		ip, _ = netip.AddrFromSlice(ip.AsSlice()[12:])
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() &&
		!slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(ip) })
}

var errInner = errors.New("it leads to a loopback, private or link-local address")

// publicOnly is a dialer's control function. It sees the address about to be
// connected to, so a name that changes its answer after a check gains nothing.
func publicOnly(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("reading the address %q: %w", address, err)
	}
	if !isPublic(to.Addr()) {
		return errInner
	}
	return nil
}
