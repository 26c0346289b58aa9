package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/store"
)

// server is ralph serve in the background.
type server struct {
	*host
	cmd    *exec.Cmd
	stdout *bufio.Reader
	log    *json.Decoder
	url    string
}

// logLine is one line of the server's log.
type logLine struct {
	Level, Message, Address string
	Time                    time.Time
}

func (h *host) serve(args ...string) *server {
	h.t.Helper()
	s := &server{host: h, cmd: h.command(append([]string{"serve"}, args...)...)}
	stdout, err := s.cmd.StdoutPipe()
	h.check(err)
	stderr, err := s.cmd.StderrPipe()
	h.check(err)
	s.stdout, s.log = bufio.NewReader(stdout), json.NewDecoder(stderr)
	h.check(s.cmd.Start())
	h.t.Cleanup(func() { _ = s.cmd.Wait() })
	s.url = "http://" + s.logs("Ralph is listening").Address
	return s
}

// logs reads the log, all of which must be JSON, up to a message.
func (s *server) logs(message string) logLine {
	s.t.Helper()
	for {
		var line logLine
		if err := s.log.Decode(&line); err != nil || line.Level == "" || line.Time.IsZero() {
			rest, _ := io.ReadAll(s.log.Buffered())
			s.t.Fatalf("waiting for %q in the log: %v, after %+v\n%s", message, err, line, rest)
		}
		if strings.Contains(line.Message, message) {
			return line
		}
	}
}

func (s *server) status(method, path string) int {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, nil)
	s.check(err)
	reply, err := http.DefaultClient.Do(request)
	s.check(err)
	s.check(reply.Body.Close())
	return reply.StatusCode
}

func (s *server) end(signal syscall.Signal) (code int) {
	s.check(s.cmd.Process.Signal(signal))
	_ = s.cmd.Wait()
	return s.cmd.ProcessState.ExitCode()
}

// The file is the one that the package and Compose start with. Under systemd
// and in the image, the data folder is given and the home folder is no use.
func TestServeWithNothingSetUpPrintsALink(t *testing.T) {
	t.Parallel()
	h := newHost(t, ghsim.Options{NoApp: true})
	delete(h.env, "HOME")
	h.env["RALPH_PUBLIC_URL"] = h.sim.URL() + "/ralph"
	shipped, err := filepath.Abs("../../docs/configuration/server.yml")
	h.check(err)
	s := h.serve("--config", shipped)
	var links []string
	for len(links) < 2 {
		line, err := s.stdout.ReadString('\n')
		h.check(err)
		links = append(links, regexp.MustCompile(`http://\S+`).FindAllString(line, -1)...)
	}
	path := strings.TrimPrefix(links[1], s.url)
	apptest.Equal(t, "the public link", links[0], h.env["RALPH_PUBLIC_URL"]+path)
	apptest.Equal(t, "health", s.status("GET", "/healthz"), http.StatusOK)
	apptest.Equal(t, "a webhook", s.status("POST", "/webhook"), http.StatusServiceUnavailable)
	apptest.Equal(t, "the stylesheet", s.status("GET", "/theme/ralph.css"), http.StatusOK)
	_, err = os.Stat(h.path("data/" + store.File))
	h.check(err)
	apptest.Equal(t, "the exit code", s.end(syscall.SIGINT), 130)
}

// Like the chart's web pods, these have an agent and not its key.
func TestEveryRoleAnswersProbesAndEndsOnSIGTERM(t *testing.T) {
	t.Parallel()
	for role, webhook := range map[string]int{"all": http.StatusBadRequest, "web": http.StatusBadRequest, "worker": http.StatusNotFound} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, ghsim.Options{})
			h.write("server.yml", "agents: [{kind: claude, key_env: ANTHROPIC_API_KEY}]")
			s := h.serve("--config", "server.yml", "--role", role)
			apptest.Equal(t, "health", s.status("GET", "/healthz"), http.StatusOK)
			apptest.Equal(t, "readiness", s.status("GET", "/readyz"), http.StatusOK)
			apptest.Equal(t, "an unsigned webhook", s.status("POST", "/webhook"), webhook)
			apptest.Equal(t, "the setup", s.status("GET", "/setup/"), http.StatusNotFound)
			apptest.Equal(t, "the exit code", s.end(syscall.SIGTERM), 143)
		})
	}
}

func TestServeSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	unset := func(names ...string) func(*host) {
		return func(h *host) {
			for _, name := range names {
				delete(h.env, name)
			}
		}
	}
	const id, key, secret = "RALPH_APP_ID", "RALPH_PRIVATE_KEY_FILE", "RALPH_WEBHOOK_SECRET"
	for name, c := range map[string]struct {
		harm func(*host)
		role string
		code int
		says string
	}{
		"only an id":         {unset(key, secret), "all", exitUsage, key + ": it is not set"},
		"only a key":         {unset(id, secret), "all", exitUsage, id + ": it is not set"},
		"only a secret":      {unset(id, key), "all", exitUsage, id + ": it is not set"},
		"a role with no App": {unset(id, key, secret), "worker", exitUsage, "once without --role"},
		"an unknown role":    {unset(), "chef", exitUsage, "--role"},
		"not a key":          {func(h *host) { h.write("key.pem", "hello") }, "all", exitUsage, "holds no private key"},
		"a bad variable":     {func(h *host) { h.env["RALPH_LISTEN"] = "nowhere" }, "all", exitUsage, "RALPH_LISTEN"},
		"a bad file":         {func(h *host) { h.write("server.yml", "sandbx: none") }, "all", exitUsage, `did you mean "sandbox"`},
		"damaged credentials": {func(h *host) {
			unset(id, key, secret)(h)
			h.write("data/credentials.json", "{")
		}, "all", exitUsage, "put it back from a backup"},
		"a damaged database": {func(h *host) { h.write("data/ralph.db", "not a database") }, "all", exitFailed, "opening the database"},
		"a taken address": {func(h *host) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			h.check(err)
			h.t.Cleanup(func() { _ = listener.Close() })
			h.env["RALPH_LISTEN"] = listener.Addr().String()
		}, "all", exitFailed, "set RALPH_LISTEN to a free address"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, ghsim.Options{})
			c.harm(h)
			out := h.ralph(c.code, "serve", "--config", "server.yml", "--role", c.role)
			apptest.Contains(t, out, c.says)
			apptest.Lacks(t, out, "/setup/")
		})
	}
}

func TestBackupAndRestoreOfARunningServer(t *testing.T) {
	t.Parallel()
	h := newHost(t, ghsim.Options{})
	apptest.Contains(t, h.ralph(exitUsage, "backup", "ralph.zip"), "there is no database")
	h.serve("--config", "server.yml")
	apptest.Contains(t, h.ralph(0, "backup", "ralph.zip"), "Saved ralph.db from")
	apptest.Contains(t, h.ralph(exitUsage, "restore", "ralph.zip"), "nothing was changed")
	h.env["RALPH_DATA_DIR"] = h.path("new")
	apptest.Contains(t, h.ralph(0, "restore", "ralph.zip"), "Restored ralph.db to "+h.path("new"))
}

func TestVersion(t *testing.T) {
	t.Parallel()
	want := `^ralph \S+ ` + regexp.QuoteMeta("("+runtime.Version()+", "+runtime.GOOS+"/"+runtime.GOARCH+")") + "\n$"
	for _, word := range []string{"version", "--version"} {
		if out, err := exec.Command("ralph", word).Output(); err != nil || !regexp.MustCompile(want).Match(out) {
			t.Errorf("ralph %s: got %q, want %s: %v", word, out, want, err)
		}
	}
}

func TestHelpIsAlsoAWord(t *testing.T) {
	t.Parallel()
	h := newHost(t, ghsim.Options{NoApp: true})
	apptest.Contains(t, h.ralph(0, "help"), "Usage: ralph <command>")
	apptest.Contains(t, h.ralph(0, "help", "serve"), "Usage: ralph serve", "--poll")
}
