package gh

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// host is where one GitHub keeps its pages and its two APIs.
type host struct {
	web   string
	rest  *url.URL
	graph string
}

func parseHost(address string) (host, error) {
	u, err := url.Parse(cmp.Or(address, "https://github.com"))
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" || u.User != nil {
		return host{}, errors.New("the address of GitHub is not a plain URL; set RALPH_GITHUB_URL to one like https://github.example.com")
	}
	name := strings.ToLower(u.Host)
	if bare := strings.TrimPrefix(name, "api."); bare == "github.com" || strings.HasSuffix(bare, ".ghe.com") {
		return host{
			web:   "https://" + bare,
			rest:  &url.URL{Scheme: "https", Host: "api." + bare, Path: "/"},
			graph: "https://api." + bare + "/graphql",
		}, nil
	}
	root := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/api/v3")
	web := u.Scheme + "://" + name + root
	return host{
		web:   web,
		rest:  &url.URL{Scheme: u.Scheme, Host: name, Path: root + "/api/v3/"},
		graph: web + "/api/graphql",
	}, nil
}

// WebURL is [App.WebURL] for the given [Options.URL], before there is an App.
func WebURL(address string) (string, error) {
	h, err := parseHost(address)
	return h.web, err
}

func (h host) restClient(t http.RoundTripper) *github.Client {
	c := github.NewClient(stayingClient(t))
	c.BaseURL = h.rest
	return c
}

func (h host) graphClient(t http.RoundTripper) *githubv4.Client {
	return githubv4.NewEnterpriseClient(h.graph, stayingClient(t))
}

// stayingClient follows no redirect, since t would sign the request to
// whichever host the redirect names.
func stayingClient(t http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     t,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
