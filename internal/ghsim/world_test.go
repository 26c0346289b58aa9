package ghsim_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/go-github/v66/github"

	"ralph/internal/contract"
	"ralph/internal/ghsim"
)

const shop = "/repos/admin/shop"

// A world is a simulator with one repository, a clock that only the test
// moves, and a receiver that checks and parses webhooks as go-github does.
type world struct {
	*testing.T
	sim  *ghsim.Sim
	repo *ghsim.Repo
	app  string // An installation token.

	mu       sync.Mutex
	now      time.Time
	received []string
}

func newWorld(t *testing.T, adjust ...func(*ghsim.Options)) *world {
	t.Helper()
	t.Parallel()
	w := &world{T: t, now: time.Now()}
	receiver := httptest.NewServer(http.HandlerFunc(w.receive))
	t.Cleanup(receiver.Close)
	o := ghsim.Options{WebhookURL: receiver.URL, Now: w.clock, Fail: func(err error) { t.Error(err) }}
	o.Middleware = func(next http.Handler) http.Handler {
		checked := contract.Handler(t, next)
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Header.Get(unchecked) != "" {
				next.ServeHTTP(rw, r)
			} else {
				checked.ServeHTTP(rw, r)
			}
		})
	}
	for _, f := range adjust {
		f(&o)
	}
	w.sim = must(ghsim.Start(o))
	t.Cleanup(func() {
		if err := w.sim.Close(); err != nil {
			t.Error(err)
		}
	})
	w.repo = w.sim.NewRepo("shop", ghsim.Files{"README.md": "# shop\n", "name.txt": "1\n2\n3\n4\n5\n6\n7\n8\n9\n"})
	if !o.NoApp {
		w.app = w.mint(nil)
		w.events()
	}
	return w
}

// unchecked is a header for a request that is wrong on purpose.
const unchecked = "X-Unchecked"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fields = map[string]any

func (w *world) clock() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.now
}

func (w *world) advance(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.now = w.now.Add(d)
}

func (w *world) patience() context.Context {
	ctx, cancel := context.WithTimeout(w.Context(), 2*time.Minute)
	w.Cleanup(cancel)
	return ctx
}

func (w *world) await(done func() bool) {
	w.Helper()
	if err := w.sim.Wait(w.patience(), done); err != nil {
		w.Fatal(err)
	}
}

func (w *world) receive(_ http.ResponseWriter, r *http.Request) {
	payload, err := github.ValidatePayload(r, []byte(w.sim.App().WebhookSecret))
	if w.Context().Err() != nil {
		return
	}
	if err == nil {
		_, err = github.ParseWebHook(github.WebHookType(r), payload)
	}
	var event struct{ Action string }
	if err != nil || json.Unmarshal(payload, &event) != nil {
		w.Errorf("receiving %s: %v", github.WebHookType(r), err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.received = append(w.received, strings.TrimSuffix(github.WebHookType(r)+"."+event.Action, "."))
}

// events returns what has arrived since the last call.
func (w *world) events() []string {
	w.Helper()
	if err := w.sim.Settle(w.patience()); err != nil {
		w.Fatal(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	events := w.received
	w.received = nil
	return events
}

func (w *world) wantEvents(want ...string) {
	w.Helper()
	w.equal(w.events(), want)
}

func (w *world) equal(got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.Errorf("-want +got:\n%s", diff)
	}
}

func (w *world) contains(text, want string) {
	w.Helper()
	if !strings.Contains(text, want) {
		w.Errorf("%q is not in %s", want, text)
	}
}

func (w *world) jwtFor(issued, expires time.Duration) string {
	app := w.sim.App()
	claims := jwt.MapClaims{"iss": strconv.FormatInt(app.ID, 10), "iat": w.clock().Add(issued).Unix(), "exp": w.clock().Add(expires).Unix()}
	return must(jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(must(jwt.ParseRSAPrivateKeyFromPEM(app.PrivateKey))))
}

func (w *world) jwt() string { return w.jwtFor(-time.Minute, time.Minute) }

func (w *world) tokenRoute() string {
	return "POST /app/installations/" + strconv.FormatInt(w.repo.InstallationID(), 10) + "/access_tokens"
}

func (w *world) mint(scope fields) string {
	w.Helper()
	if scope == nil {
		scope = fields{}
	}
	return w.want(201, w.jwt(), w.tokenRoute(), scope).at("token")
}

type reply struct {
	status int
	header http.Header
	body   string
}

// at returns the JSON value at a path such as "items.0.id", unquoted. The step "#" counts.
func (r reply) at(path string) string {
	value := json.RawMessage(r.body)
	for step := range strings.SplitSeq(path, ".") {
		var list []json.RawMessage
		var object map[string]json.RawMessage
		switch i, err := strconv.Atoi(step); {
		case json.Unmarshal(value, &object) == nil:
			value = object[step]
		case json.Unmarshal(value, &list) == nil && step == "#":
			return strconv.Itoa(len(list))
		case err == nil && i < len(list):
			value = list[i]
		default:
			return ""
		}
	}
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

var staying = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// send makes a request such as "GET /user". A string body is sent as it is.
func (w *world) send(token, line string, body any, headers ...string) (reply, error) {
	method, address, _ := strings.Cut(line, " ")
	if strings.HasPrefix(address, "/") {
		address = w.sim.URL() + "/api/v3" + address
	}
	text, isText := body.(string)
	if !isText && body != nil {
		text = string(must(json.Marshal(body)))
	}
	r := must(http.NewRequestWithContext(w.Context(), method, address, strings.NewReader(text)))
	r.Header.Set("Content-Type", "application/json")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	response, err := staying.Do(r)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}, nil
}

func (w *world) want(status int, token, line string, body any, headers ...string) reply {
	w.Helper()
	r, err := w.send(token, line, body, headers...)
	if err != nil || r.status != status {
		w.Fatalf("%s: got %d %.500s %v, want %d", line, r.status, r.body, err, status)
	}
	return r
}

func (w *world) get(path string) reply {
	w.Helper()
	return w.want(200, w.app, "GET "+shop+path, nil)
}

func (w *world) refused(status int, words, token, line string, body any) {
	w.Helper()
	w.contains(w.want(status, token, line, body, unchecked+": yes").body, words)
}

func (w *world) graph(token, query string, headers ...string) reply {
	w.Helper()
	return w.want(200, token, "POST "+w.sim.URL()+"/api/graphql", fields{"query": query}, headers...)
}

// ask queries the repository as the App, and returns what is below it.
func (w *world) ask(selection string) reply {
	w.Helper()
	r := w.graph(w.app, `{repository(owner: "admin", name: "shop") {`+selection+`}}`)
	if r.at("errors") != "" {
		w.Fatal(r.body)
	}
	return reply{body: r.at("data.repository")}
}

// openPull has the App propose a branch that changes line 5 of name.txt.
func (w *world) openPull(body string) (head string) {
	w.Helper()
	head = w.repo.As(ghsim.Writer).Push("ralph/1-names", "Spell five", ghsim.Files{"name.txt": "1\n2\n3\n4\nfive\n6\n7\n8\n9\n"})
	w.want(201, w.app, "POST "+shop+"/pulls", fields{"title": "Names", "body": body, "head": "ralph/1-names", "base": "main"})
	w.events()
	return head
}

type clone struct {
	w   *world
	dir string
}

func (w *world) clone(token string) clone {
	w.Helper()
	c := clone{w, w.TempDir()}
	c.git("clone", strings.Replace(w.repo.CloneURL(), "//", "//x-access-token:"+token+"@", 1), ".")
	return c
}

func (c clone) try(args ...string) (string, error) {
	cmd := exec.CommandContext(c.w.Context(), "git", append([]string{"-c", "user.name=T", "-c", "user.email=t@example.com"}, args...)...)
	cmd.Dir = c.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "HOME=" + c.dir}
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (c clone) git(args ...string) string {
	c.w.Helper()
	out, err := c.try(args...)
	if err != nil {
		c.w.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return out
}

func (c clone) fails(words string, args ...string) {
	c.w.Helper()
	out, err := c.try(args...)
	if err == nil {
		c.w.Fatalf("git %s succeeded:\n%s", args, out)
	}
	c.w.contains(out, words)
}

func (c clone) commit(files ghsim.Files) string {
	c.w.Helper()
	for name, content := range files {
		path := filepath.Join(c.dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			c.w.Fatalf("cannot write %s", path)
		}
	}
	c.git("add", "-A")
	c.git("commit", "-m", "Change")
	return c.git("rev-parse", "HEAD")
}
