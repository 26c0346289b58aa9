package setup

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"ralph/internal/config"
)

func TestGitHubSendsTheBrowserBackToWhereItsCookieIs(t *testing.T) {
	const public = "https://example.com/ralph"
	for name, c := range map[string]struct{ public, origin, want string }{
		"directly":           {"", "", "http://127.0.0.1:8080"},
		"through a tunnel":   {"", "http://localhost:9000", "http://localhost:9000"},
		"through a proxy":    {public, "https://example.com", public},
		"past the proxy":     {public, "http://127.0.0.1:8080", "http://127.0.0.1:8080"},
		"with a null origin": {public, "null", "http://127.0.0.1:8080"},
	} {
		pages, _ := New(Options{Env: config.Env{PublicURL: c.public}})
		r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:8080/setup/app", nil)
		r.Header.Set("Origin", c.origin)
		if got := pages.base(r); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestPollLeavesTheWebhookOffDespiteAPublicAddress(t *testing.T) {
	pages, _ := New(Options{Env: config.Env{PublicURL: "https://ralph.example.com"}, Poll: true})
	if hook := pages.manifest(form{}, "https://github.example.com", "").Hook; hook.Active {
		t.Errorf("the webhook is %+v", hook)
	}
}

func TestRemediesShowAsTextWithTheirCommandsAsCode(t *testing.T) {
	if got, want := prose("<b>\nrun `a <b>`"), "&lt;b&gt;<br>run <code>a &lt;b&gt;</code>"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
