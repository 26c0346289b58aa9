package apptest

import (
	"context"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
)

var (
	printedLink = regexp.MustCompile(`http://\S+`)
	formAction  = regexp.MustCompile(`<form method="post" action="([^"]*)"`)
	inputValue  = regexp.MustCompile(`<input[^>]* name="([^"]*)" value="([^"]*)"`)
)

// SetupLink returns the link that the server printed last, or nothing.
func (w *World) SetupLink() string {
	links := append([]string{""}, printedLink.FindAllString(w.stdout.String(), -1)...)
	return links[len(links)-1]
}

// SetUp clicks through a first start with the form as it comes, and returns the
// last page.
func (w *World) SetUp() Page {
	w.T.Helper()
	review := w.Browser().Open(w.SetupLink()).Submit(nil)
	return review.Submit(nil).Submit(nil).Click("install").Submit(nil)
}

// Browser keeps cookies and follows redirects. It reads just enough HTML for
// the pages of the setup and of the simulator.
type Browser struct {
	w      *World
	client *http.Client
}

// Page is where a browser arrived.
type Page struct {
	browser Browser
	URL     *url.URL
	Status  int
	Header  http.Header
	HTML    string
}

// Browser returns one with no cookies.
func (w *World) Browser() Browser {
	jar, err := cookiejar.New(nil)
	w.check(err)
	return Browser{w, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

// Open goes to an address.
func (b Browser) Open(address string) Page {
	b.w.T.Helper()
	return b.Send(http.MethodGet, address, "", nil)
}

// Send makes any request, as from a page at origin if that is given.
func (b Browser) Send(method, address, origin string, form url.Values) Page {
	b.w.T.Helper()
	request, err := http.NewRequestWithContext(context.Background(), method, address, strings.NewReader(form.Encode()))
	b.w.check(err)
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if origin != "" {
		request.Header.Set("Origin", origin)
	}
	reply, err := b.client.Do(request)
	b.w.check(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	b.w.check(err)
	return Page{b, reply.Request.URL, reply.StatusCode, reply.Header, string(body)}
}

// Text returns the page with its entities decoded.
func (p Page) Text() string { return html.UnescapeString(p.HTML) }

// Form returns where the page's form goes, and what its fields hold.
func (p Page) Form() (action *url.URL, fields url.Values) {
	p.browser.w.T.Helper()
	fields = url.Values{}
	for _, input := range inputValue.FindAllStringSubmatch(p.HTML, -1) {
		fields.Set(input[1], html.UnescapeString(input[2]))
	}
	return p.address(formAction), fields
}

// Submit sends the page's form, with some fields changed.
func (p Page) Submit(typed map[string]string) Page {
	p.browser.w.T.Helper()
	action, fields := p.Form()
	for name, value := range typed {
		fields.Set(name, value)
	}
	return p.browser.Send(http.MethodPost, action.String(), p.URL.Scheme+"://"+p.URL.Host, fields)
}

// Click follows the link with an id.
func (p Page) Click(id string) Page {
	p.browser.w.T.Helper()
	return p.browser.Open(p.address(regexp.MustCompile(`<a id="` + id + `"[^>]* href="([^"]*)"`)).String())
}

func (p Page) address(attribute *regexp.Regexp) *url.URL {
	w := p.browser.w
	w.T.Helper()
	match := attribute.FindStringSubmatch(p.HTML)
	if match == nil {
		w.T.Fatalf("%s (%d) has nothing like %s:\n%s", p.URL, p.Status, attribute, p.HTML)
	}
	address, err := p.URL.Parse(html.UnescapeString(match[1]))
	w.check(err)
	return address
}
