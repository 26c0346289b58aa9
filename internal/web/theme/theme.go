// Package theme is the look that Ralph's pages share: one stylesheet and an icon.
//
// Plain elements are styled as they come, in light and dark. A page starts:
//
//	<link rel="stylesheet" href="/theme/ralph.css">
//	<link rel="icon" href="/theme/ralph.svg">
//	<header class="bar"><span class="brand">Ralph</span></header>
//	<main class="narrow">
//
// The classes are card, note, badge, button and muted. One of the tones good,
// bad, warn, busy and final colours a note or a badge.
package theme

import (
	"embed"
	"net/http"
)

//go:embed ralph.css ralph.svg
var files embed.FS

// Mount serves the theme under /theme/.
func Mount(mux *http.ServeMux) {
	mux.HandleFunc("GET /theme/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, r.PathValue("file"))
	})
}
