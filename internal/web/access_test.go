package web

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"ralph/internal/gh"
	"ralph/internal/store"
)

// site is the dashboard on a store with no server, and a clock that tests set.
type site struct {
	t     *testing.T
	url   string
	store *store.Store
	now   time.Time
}

func newSite(t *testing.T, token string) *site {
	s := &site{t: t, now: time.Date(2030, time.March, 31, 12, 0, 0, 0, time.UTC)}
	now := func() time.Time { return s.now }
	var err error
	s.store, err = store.Open(t.Context(), store.Options{Dir: t.TempDir(), Lease: time.Minute, Now: now})
	s.check(err)
	server := httptest.NewServer(Handler(Options{Store: s.store, Token: token, Now: now, Quotas: func() []gh.Quota { return nil }}))
	t.Cleanup(func() { server.Close(); _ = s.store.Close() })
	s.url = server.URL
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) ask(method, path, host, authorization string) (*http.Response, string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil)
	s.check(err)
	request.Host = host
	request.Header.Set("Authorization", authorization)
	reply, err := http.DefaultClient.Do(request)
	s.check(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	s.check(err)
	return reply, string(body)
}

func (s *site) expect(path string, status int, phrases ...string) string {
	s.t.Helper()
	reply, body := s.ask(http.MethodGet, path, "", "")
	if reply.StatusCode != status {
		s.t.Errorf("%s: status %d, want %d", path, reply.StatusCode, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(body, phrase) {
			s.t.Errorf("%s lacks %q:\n%s", path, phrase, body)
		}
	}
	return body
}

var everyKindOfPath = []string{"/", "/metrics", "/static/dashboard.js", "/theme/ralph.css"}

func TestHostMustBeLoopbackWithoutAToken(t *testing.T) {
	s := newSite(t, "")
	for host, want := range map[string]int{
		"127.0.0.1:8081": 200, "localhost:9000": 200, "LOCALHOST": 200, "[::1]:8081": 200,
		"rebound.example:8081": 403, "localhost.example": 403, "127.0.0.1.example": 403, "192.0.2.1:8081": 403, "0.0.0.0:8081": 403,
	} {
		for _, path := range everyKindOfPath {
			if reply, _ := s.ask(http.MethodGet, path, host, ""); reply.StatusCode != want {
				t.Errorf("%s with Host %s: status %d, want %d", path, host, reply.StatusCode, want)
			}
		}
	}
}

func TestTokenIsAskedOfEveryRequest(t *testing.T) {
	s := newSite(t, "made:up")
	basic := func(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }
	for authorization, want := range map[string]int{
		"Bearer made:up": 200, "bearer made:up": 200, basic("anyone:made:up"): 200, basic(":made:up"): 200,
		"": 401, "Bearer": 401, "Bearer made": 401, "Bearer made:up2": 401, "made:up": 401, basic("made:up"): 401,
	} {
		for _, host := range []string{"localhost", "ralph.example"} {
			for _, path := range everyKindOfPath {
				reply, _ := s.ask(http.MethodGet, path, host, authorization)
				asks := strings.HasPrefix(reply.Header.Get("WWW-Authenticate"), "Basic ")
				if reply.StatusCode != want || asks != (want == http.StatusUnauthorized) {
					t.Errorf("%s%s with %q: status %d, want %d; asks for a password: %v", host, path, authorization, reply.StatusCode, want, asks)
				}
			}
		}
	}
}

func TestNothingCanBeChanged(t *testing.T) {
	s := newSite(t, "")
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		for _, path := range everyKindOfPath {
			if reply, _ := s.ask(method, path, "", ""); reply.StatusCode != http.StatusMethodNotAllowed {
				t.Errorf("%s %s: status %d", method, path, reply.StatusCode)
			}
		}
	}
}

func TestWrongAddressesAreNotFound(t *testing.T) {
	s := newSite(t, "")
	unstarted, err := s.store.RunOf(t.Context(), store.Repo{ID: 1}, 1)
	s.check(err)
	for _, path := range []string{
		"/nowhere", "/?state=asleep", "/?state=merged&skip=-1", "/?state=merged&skip=99999999999999999999",
		"/runs/9-9-9", "/runs/%00", "/runs/" + string(unstarted.ID), "/runs/9-9-9/attempts/x", "/runs/9-9-9/attempts/1/log",
	} {
		s.expect(path, http.StatusNotFound, "There is no such page")
	}
}

func TestADatabaseThatFailsIsNotShownAsEmpty(t *testing.T) {
	s := newSite(t, "")
	s.expect("/", http.StatusOK, "No runs yet")
	s.check(s.store.Close())
	s.expect("/", http.StatusInternalServerError, "could not be made")
	s.expect("/metrics", http.StatusInternalServerError)
}
