package scenario

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/need"
	"ralph/internal/storetest"
)

// privateRegistry serves one npm package, @acme/left, to whoever has the token,
// and counts the requests.
func privateRegistry(t *testing.T, token string, requests *atomic.Int64) *httptest.Server {
	const manifest = `{"name": "@acme/left", "version": "1.0.0"}`
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	headerErr := archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest))})
	_, err := archive.Write([]byte(manifest))
	if err := errors.Join(headerErr, err, archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			http.Error(w, "who are you?", http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, ".tgz"):
			_, _ = w.Write(tarball.Bytes())
		default:
			fmt.Fprintf(w, `{"name": "@acme/left", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
				{"name": "@acme/left", "version": "1.0.0", "dist": {"tarball": "http://%s/left-1.0.0.tgz"}}}}`, r.Host)
		}
	}))
	t.Cleanup(registry.Close)
	return registry
}

func TestAGateGetsItsDatabaseAndItsPrivatePackageInTheSandbox(t *testing.T) {
	t.Parallel()
	need.Slow(t)
	for _, program := range []string{"bwrap", "npm", "psql"} {
		need.Program(t, program)
	}
	database, err := url.Parse(storetest.NewServer(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	service := config.Service{Port: 5432, Address: database.Host}
	database.Host = "127.0.0.1:5432"

	const token = "registry-token-4f7a"
	// The agent commits what it is told of the registry. Masking would hide a token
	// in output, but not in a file that is spelt backwards.
	const agent = `{ env; cat "$HOME/.npmrc"; } | grep -i 'acme\|registry-\|_auth' | rev >seen.txt
		echo '{"status": "done"}' >"$RALPH_RESULT"`
	w := New(t, Options{
		Env:   map[string]string{"ACME_TOKEN": token},
		Files: ghsim.Files{"package.json": `{"dependencies": {"@acme/left": "1.0.0"}}`, ".gitignore": "node_modules\n"},
		Settings: `setup: [npm install --no-audit --no-fund --no-package-lock --no-update-notifier]
gate:
  - cat node_modules/@acme/left/package.json
  - psql "$DATABASE_URL" -Atc "select 'six sevens are ' || 6 * 7"
  - echo "changed since $RALPH_BASE_SHA:" $(git diff --name-only "$RALPH_BASE_SHA")
`,
		Server: func(s *config.Server) {
			s.Sandbox = config.Bwrap
			s.Agents = []config.Agent{{Name: "plain", Kind: config.Command, Command: []string{"sh", "-c", agent}}}
			s.Repositories = map[string]config.Provision{"admin/shop": {
				Env:        map[string]string{"DATABASE_URL": database.String()},
				Services:   []config.Service{service},
				Registries: []config.Registry{{Kind: config.NPM, URL: privateRegistry(t, token, new(atomic.Int64)).URL, Scope: "@acme", TokenEnv: "ACME_TOKEN"}},
			}}
		},
	})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	head := run.Pull().Head
	Contains(t, gateOutput(w, head), `acme/left", "version": "1.0.0"`, "six sevens are 42", "changed since "+w.Repo.Commit("main").SHA+": seen.txt")
	seen := []byte(w.Repo.Files(head)["seen.txt"])
	slices.Reverse(seen)
	Contains(t, string(seen), "@acme:registry")
	Lacks(t, string(seen)+w.Log(), token)
}

func TestACacheLastsAcrossIterationsAndIsOneRepositorys(t *testing.T) {
	t.Parallel()
	need.Slow(t)
	need.Program(t, "bwrap")
	need.Program(t, "npm")
	var requests atomic.Int64
	files := ghsim.Files{"package.json": `{"dependencies": {"@acme/left": "1.0.0"}}`, ".gitignore": "node_modules\n"}
	w := New(t, Options{Env: map[string]string{"ACME_TOKEN": "registry-token"}, Files: files, Server: func(s *config.Server) {
		s.Sandbox = config.Bwrap
		s.Setup = []string{"npm install --no-audit --no-fund --no-package-lock --no-update-notifier"}
		s.Gate = []string{"test -e node_modules/@acme/left/package.json"}
		s.Agents = []config.Agent{{Name: "plain", Kind: config.Command, Command: []string{"sh", "-c", "echo more >>work.txt; " + reportDone}}}
		s.Repositories = map[string]config.Provision{"admin/*": {Registries: []config.Registry{
			{Kind: config.NPM, URL: privateRegistry(t, "registry-token", &requests).URL, Scope: "@acme", TokenEnv: "ACME_TOKEN"},
		}}}
	}})
	w.Label(twoTasks).Await(loop.Ready)
	Equal(t, "requests: the index and the package, once", requests.Load(), 2)

	other := w.NewRepo("till", files)
	w.Run(other, other.As(ghsim.Writer).OpenIssue("Names", oneTask, "ralph")).Await(loop.Ready)
	Equal(t, "requests, with another repository's", requests.Load(), 4)
}

func TestTheGateIsToldItsBaseAndItsRepositorysVariables(t *testing.T) {
	t.Parallel()
	w := New(t, Options{
		Settings: `gate: ['echo "in $REGION$OTHER since $RALPH_BASE_SHA:" $(git diff --name-only "$RALPH_BASE_SHA")']`,
		Server: func(s *config.Server) {
			s.Repositories = map[string]config.Provision{
				"admin/*":    {Env: map[string]string{"REGION": "north"}},
				"admin/till": {Env: map[string]string{"OTHER": "east"}},
			}
		},
	})
	fork, second := w.Repo.Commit("main").SHA, w.Hold(2)
	run := w.Label(twoTasks)
	second.Await()
	run.Writer().Push("main", "Bump a version", ghsim.Files{"version": "2\n"})
	second.Release()
	run.Await(loop.Ready)
	Contains(t, gateOutput(w, run.Pull().Head), "in north since "+fork+": add-the-model.txt add-the-route.txt\n")
}

// gateOutput returns what Ralph's check on a commit quotes of the gate.
func gateOutput(w *World, commit string) string {
	for _, check := range w.Repo.Checks(commit) {
		if check.App == w.Sim.App().Bot {
			return check.Summary
		}
	}
	return ""
}
