package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"ralph/internal/config"
)

// policy allows nothing but Ralph's own files, so that markup which slipped into
// a page could neither run nor send anything.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func secure(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// CheckAccess refuses an admin address that other machines could reach with no
// token. An error is [config.Problems].
func CheckAccess(env config.Env) error {
	host, _, _ := net.SplitHostPort(env.AdminListen)
	if env.AdminToken != "" || isLoopback(host) {
		return nil
	}
	return config.Problems{{
		Source: "RALPH_ADMIN_TOKEN",
		Cause:  fmt.Sprintf("it is not set, and RALPH_ADMIN_LISTEN (%s) is not a loopback address", env.AdminListen),
		Remedy: "set it to a long random text, or listen on 127.0.0.1",
	}}
}

// admit lets in whoever has the token. Where there is none, the listener is on
// loopback, and the danger is a web site that points its own name at that
// address: its requests carry that name in Host.
func admit(token string, next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := sha256.Sum256([]byte(offered(r)))
		switch {
		case token == "" && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "This dashboard answers only to localhost and loopback addresses. "+
				"To reach it by another name, set RALPH_ADMIN_TOKEN.", http.StatusForbidden)
		case token != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			w.Header().Set("WWW-Authenticate", `Basic realm="Ralph", charset="UTF-8"`)
			http.Error(w, "Give RALPH_ADMIN_TOKEN as the password, with any user name, or as a bearer token.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// offered returns the token as a browser or Prometheus sends it.
func offered(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// isLoopback reports whether a host is this machine whatever DNS says.
func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
