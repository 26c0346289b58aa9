// Package setup serves the pages of a first start, which create the GitHub App
// from app.yml and lead to its installation.
//
// Whoever can use them chooses the App that this server obeys, and they are on
// the public listener. So three secrets guard them, each worth one step:
//
//	the link's token   printed at start, and traded once for the cookie
//	the cookie         needed by every other page
//	the state          ties GitHub's redirect to a form that this browser sent
//
// All three live in memory only, so a restart makes a new link. The server goes
// live as soon as the App exists, and once that is installed the pages are gone.
package setup

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"

	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/gh"
)

// Path is where the pages are. They link to each other relatively, so a proxy
// may put a prefix before it.
const Path = "/setup/"

const (
	cookieName = "ralph_setup"
	maxForm    = 4 << 10
)

// Options are what the pages need of the server.
type Options struct {
	Server config.Server
	Env    config.Env
	// Poll leaves the App's webhook off, even if there is a public address.
	Poll bool
	// Getenv reads model keys.
	Getenv func(string) string
	// Dashboard is its address for a browser on the server, or empty if there is none.
	Dashboard string
	// Created has the server go live with the credentials that were just stored.
	Created func() (*gh.App, error)
	// Installed is called once, when GitHub confirms an installation.
	Installed func(context.Context)
}

// Pages is one first start.
type Pages struct {
	options Options
	routes  http.Handler

	// mu is held for a whole request: there is one visitor, who takes one step
	// at a time.
	mu sync.Mutex
	// token is empty once it has been used, and session until then.
	token, session string
	// chosen is what the form shows: the last choice, so that going back loses nothing.
	chosen form
	// proposed holds the address of the GitHub that each state was sent to.
	proposed map[string]string
	// unsaved is an App that is not on disk yet, and unsavedCode what it was
	// traded for.
	unsaved     *credentials.App
	unsavedCode string
	// installURL and github are set once the App exists.
	installURL string
	github     *gh.App
	done       bool
}

// New returns the pages, and the one-time link to them, less the server's address.
func New(o Options) (pages *Pages, link string) {
	p := &Pages{options: o, token: rand.Text(), proposed: map[string]string{}}
	// App names are unique across GitHub, so the plain one is bound to be taken.
	p.chosen.Name = gh.OwnManifest().Name + " " + strings.ToLower(rand.Text()[:5])
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+Path+"start", p.start)
	mux.HandleFunc("GET "+Path+"{$}", p.admitted(p.home))
	mux.HandleFunc("POST "+Path+"app", p.admitted(p.propose))
	mux.HandleFunc("GET "+Path+"created", p.admitted(p.created))
	p.routes = http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxForm))
	return p, Path + "start?token=" + p.token
}

func (p *Pages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	p.mu.Lock()
	done := p.done
	p.mu.Unlock()
	if done {
		http.NotFound(w, r)
		return
	}
	p.routes.ServeHTTP(w, r)
}

// start trades the link's token for the cookie. A HEAD is a link checker's, and
// does not use the link up.
func (p *Pages) start(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	good := r.Method == http.MethodGet && matches(r.URL.Query().Get("token"), p.token)
	if good {
		p.token, p.session = "", rand.Text()
	}
	session := p.session
	p.mu.Unlock()
	if !good {
		refuse(w, http.StatusForbidden, refusal{
			Title: "This link is wrong, or has been used",
			Text:  "It works once. Go on in the browser that used it, or restart ralph serve for a new one.",
			Back:  hasSession(r, session),
		})
		return
	}
	// Lax, because GitHub sends the browser back here. With no path, the cookie
	// is for the folder that the browser sees.
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: session, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	goHome(w)
}

// admitted keeps a page for the browser that used the link. No stranger's
// request holds the lock for longer than a comparison.
func (p *Pages) admitted(page http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		if hasSession(r, p.session) {
			defer p.mu.Unlock()
			page(w, r)
			return
		}
		p.mu.Unlock()
		refuse(w, http.StatusForbidden, refusal{
			Title: "This page needs the setup link",
			Text:  "Open the link that ralph serve printed, with cookies allowed. If it has been used, restart ralph serve for a new one.",
		})
	}
}

func hasSession(r *http.Request, session string) bool {
	cookie, err := r.Cookie(cookieName)
	return err == nil && matches(cookie.Value, session)
}

func matches(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// goHome avoids [http.Redirect], which would make the address absolute.
func goHome(w http.ResponseWriter) {
	w.Header().Set("Location", "./")
	w.WriteHeader(http.StatusSeeOther)
}
