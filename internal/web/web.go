// Package web is what the admin listener serves.
package web

import (
	"net/http"
	"time"

	"ralph/internal/gh"
	"ralph/internal/store"
)

// Options say what to show, and to whom.
type Options struct {
	Store *store.Store
	// Quotas returns GitHub's rate limits as this process last saw them.
	Quotas func() []gh.Quota
	// Token, if set, is asked of every request.
	Token string
	Now   func() time.Time
}

// Handler serves /metrics.
func Handler(o Options) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics(o))
	return secure(admit(o.Token, mux))
}
