package gh

import (
	"strings"
	"testing"
)

func TestHosts(t *testing.T) {
	const cloud = "https://github.com https://api.github.com/ https://api.github.com/graphql"
	for address, want := range map[string]string{
		"":                              cloud,
		"https://GitHub.com/":           cloud,
		"https://api.github.com":        cloud,
		"https://acme.ghe.com":          "https://acme.ghe.com https://api.acme.ghe.com/ https://api.acme.ghe.com/graphql",
		"https://api.acme.ghe.com/":     "https://acme.ghe.com https://api.acme.ghe.com/ https://api.acme.ghe.com/graphql",
		"https://git.example/api/v3/":   "https://git.example https://git.example/api/v3/ https://git.example/api/graphql",
		"https://api.example":           "https://api.example https://api.example/api/v3/ https://api.example/api/graphql",
		"http://127.0.0.1:8080":         "http://127.0.0.1:8080 http://127.0.0.1:8080/api/v3/ http://127.0.0.1:8080/api/graphql",
		"github.example":                "",
		"ssh://github.example":          "",
		"https://me:secret@git.example": "",
	} {
		var got string
		if h, err := parseHost(address); err == nil {
			got = h.web + " " + h.rest.String() + " " + h.graph
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", address, got, want)
		}
	}
}

func TestNewNamesTheRemedy(t *testing.T) {
	for remedy, o := range map[string]Options{
		"RALPH_GITHUB_URL": {URL: "nowhere", AppID: 1, PrivateKey: testKey()},
		"RALPH_APP_ID":     {PrivateKey: testKey()},
		".pem file":        {AppID: 1, PrivateKey: []byte("not a key")},
	} {
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("got %v, want it to name %s", err, remedy)
		}
	}
}
