package setup

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"ralph/internal/gh"
)

// maxName is GitHub's limit.
const maxName = 34

var (
	login        = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,38}$`)
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9]`)
)

// form is what the person chooses.
type form struct {
	Name string
	// Organisation is empty for the person's own account.
	Organisation string
	// GitHubURL is empty for github.com.
	GitHubURL string
}

func (p *Pages) readForm(r *http.Request) form {
	field := func(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }
	f := form{field("name"), strings.TrimPrefix(field("organisation"), "@"), cmp.Or(p.options.Env.GitHubURL, field("github"))}
	if f.GitHubURL != "" && !strings.Contains(f.GitHubURL, "://") {
		f.GitHubURL = "https://" + f.GitHubURL
	}
	return f
}

// check returns the address of GitHub's pages, or what the person must change.
func (f form) check() (web, fault string) {
	web, err := gh.WebURL(f.GitHubURL)
	switch {
	case !alphanumeric.MatchString(f.Name) || utf8.RuneCountInString(f.Name) > maxName:
		return "", "The name needs a letter or a digit, and may have 34 characters at most."
	case f.Organisation != "" && !login.MatchString(f.Organisation):
		return "", "Give the organisation's name as it is in its address on GitHub, such as acme."
	case err != nil:
		return "", "Give GitHub's address like https://github.example.com."
	}
	return web, ""
}

// target is the page of GitHub's that takes the manifest.
func (f form) target(web, state string) string {
	if f.Organisation != "" {
		web += "/organizations/" + f.Organisation
	}
	return web + "/settings/apps/new?state=" + state
}

// manifest adds the addresses to app.yml. The browser finds this server at base.
func (p *Pages) manifest(f form, web, base string) gh.Manifest {
	m := gh.OwnManifest()
	m.Name = f.Name
	m.URL = cmp.Or(p.options.Env.PublicURL, web+"/"+f.Organisation)
	m.RedirectURL, m.SetupURL = base+Path+"created", base+Path
	// GitHub wants a public address even for a webhook that is off.
	m.Hook = gh.Hook{URL: "https://example.com/webhook"}
	if p.webhooks() {
		m.Hook = gh.Hook{URL: p.options.Env.PublicURL + "/webhook", Active: true}
	}
	return m
}

func (p *Pages) webhooks() bool { return p.options.Env.PublicURL != "" && !p.options.Poll }

// base returns this server's address as the browser knows it, which is where its
// cookie is. Behind a tunnel or a published port, only the browser can say.
func (p *Pages) base(r *http.Request) string {
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || origin.Host == "" {
		origin = &url.URL{Scheme: "http", Host: r.Host}
	}
	if public, err := url.Parse(p.options.Env.PublicURL); err == nil && strings.EqualFold(public.Host, origin.Host) {
		return p.options.Env.PublicURL
	}
	return origin.Scheme + "://" + origin.Host
}
