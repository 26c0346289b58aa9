package setup

import (
	"bytes"
	_ "embed" // for go:embed
	"html/template"
	"net/http"
	"regexp"
	"strings"

	"ralph/internal/doctor"
	"ralph/internal/gh"
)

// The policy has no form-action, which browsers also apply to GitHub's redirects,
// such as to an organisation's single sign-on.
const policy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed pages.html
var source string

var templates = template.Must(template.New("").Funcs(template.FuncMap{"tone": tone, "prose": prose}).Parse(source))

func tone(health doctor.Health) string {
	return map[doctor.Health]string{doctor.OK: "good", doctor.Warning: "warn", doctor.Failed: "bad"}[health]
}

var backticks = regexp.MustCompile("`([^`]+)`")

// prose sets the commands of a doctor's text as code, and keeps its lines.
func prose(text string) template.HTML {
	html := backticks.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>")
	return template.HTML(strings.ReplaceAll(html, "\n", "<br>"))
}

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
	Dashboard         string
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
