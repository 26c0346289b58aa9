// Package web is what the admin listener serves: the dashboard and /metrics.
//
// It only reads, and only from the store, so any process shows the work of
// every worker. Commands stay on GitHub, where writers are known.
//
// Pages are whole as html/template renders them, which keeps the words of
// issues and agents from becoming markup. One small script makes them live: it
// fetches the page again and swaps the parts that changed, and it appends to a
// log as text. Polling holds no connection open, so it needs nothing of a proxy
// and survives a restart.
package web

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"ralph/internal/gh"
	"ralph/internal/store"
	"ralph/internal/web/theme"
)

var (
	//go:embed static
	static embed.FS
	//go:embed templates
	templates embed.FS
)

// Options say what to show, and to whom.
type Options struct {
	Store *store.Store
	// Quotas returns GitHub's rate limits as this process last saw them.
	Quotas func() []gh.Quota
	// Token, if set, is asked of every request.
	Token string
	// Label is the server's, which starts a run.
	Label string
	Now   func() time.Time
}

type dashboard struct {
	Options
	problem *template.Template
}

// Handler serves the dashboard and /metrics.
func Handler(o Options) http.Handler {
	d := &dashboard{Options: o}
	d.problem = d.parse("problem")
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page(d, "overview", d.overview))
	mux.Handle("GET /runs/{run}", page(d, "run", d.run))
	mux.Handle("GET /runs/{run}/attempts/{attempt}", page(d, "attempt", d.attempt))
	mux.HandleFunc("GET /runs/{run}/attempts/{attempt}/log", d.log)
	mux.Handle("GET /metrics", metrics(o))
	mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, static, "static/"+r.PathValue("file"))
	})
	theme.Mount(mux)
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) { d.fail(w, r, store.ErrNotFound) })
	return secure(admit(o.Token, mux))
}

func (d *dashboard) parse(name string) *template.Template {
	return template.Must(template.New("layout.html").Funcs(d.words()).
		ParseFS(templates, "templates/layout.html", "templates/parts.html", "templates/"+name+".html"))
}

// page serves a template with what view makes of the request.
func page[View any](d *dashboard, name string, view func(*http.Request) (View, error)) http.HandlerFunc {
	t := d.parse(name)
	return func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		v, err := view(r)
		if err == nil {
			err = t.Execute(&body, v)
		}
		if err != nil {
			d.fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = body.WriteTo(w)
	}
}

func (d *dashboard) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, text := http.StatusNotFound, "There is no such page"
	if !errors.Is(err, store.ErrNotFound) && r.Context().Err() == nil {
		status, text = http.StatusInternalServerError, "This page could not be made; the server's log says why"
		zerolog.Ctx(r.Context()).Error().Err(err).Str("path", r.URL.Path).Msg("could not show a page of the dashboard")
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = d.problem.Execute(w, text)
}
