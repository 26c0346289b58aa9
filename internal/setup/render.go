package setup

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for go:embed
	"encoding/base64"
	"html/template"
	"net/http"
	"strings"

	"ralph/internal/doctor"
	"ralph/internal/gh"
)

var (
	//go:embed pages.html
	source string
	//go:embed setup.css
	style string
)

// The style is inline, because the last page is shown when nothing more is served.
var (
	styleHash = sha256.Sum256([]byte(style))
	policy    = "default-src 'none'; img-src data:; base-uri 'none'; frame-ancestors 'none'; " +
		"style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) + "'"
	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(style) },
		// Every second piece was between backticks.
		"pieces": func(text string) []string { return strings.Split(text, "`") },
		"odd":    func(i int) bool { return i%2 == 1 },
	}).Parse(source))
)

type formPage struct {
	form
	Fault string
	// FixedURL is RALPH_GITHUB_URL, which leaves the person no choice.
	FixedURL, PublicURL string
	Webhooks            bool
	Machine             doctor.Report
}

type reviewPage struct {
	form
	Web, Target string
	Manifest    gh.Manifest
	JSON        string
}

type installPage struct {
	URL string
	Err error
}

type donePage struct {
	Account, Label    string
	Ignored, Webhooks bool
	Machine           doctor.Report
}

type refusal struct {
	Title, Text string
	Err         error
	// Back links to the next step.
	Back bool
}

func refuse(w http.ResponseWriter, status int, r refusal) { render(w, status, "refusal", r) }

func render[Page any](w http.ResponseWriter, status int, name string, page Page) {
	var html bytes.Buffer
	if err := templates.ExecuteTemplate(&html, name, page); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.WriteHeader(status)
	_, _ = html.WriteTo(w)
}
