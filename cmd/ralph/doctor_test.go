package main

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ralph"
	"ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/need"
	"ralph/internal/storetest"
)

// patient is a host in good health, whose App is installed on one repository.
type patient struct {
	*host
	repo *ghsim.Repo
	// answer is the status that webhooks get, and skew is added to GitHub's clock.
	answer, skew atomic.Int64
	hook         *httptest.Server
}

func newPatient(t *testing.T, manifest []byte) *patient {
	p := &patient{}
	p.answer.Store(http.StatusOK)
	p.hook = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(p.answer.Load())) }))
	t.Cleanup(p.hook.Close)
	p.host = newHost(t, ghsim.Options{
		Manifest: manifest, WebhookURL: p.hook.URL,
		Now: func() time.Time { return time.Now().Add(time.Duration(p.skew.Load())) },
	})
	p.repo = p.sim.NewRepo("shop", nil)
	p.check(p.sim.Settle(t.Context()))
	return p
}

func (p *patient) deliver(answer int64) {
	p.answer.Store(answer)
	p.repo.As(ghsim.Writer).OpenIssue("Names", "")
	p.check(p.sim.Settle(p.t.Context()))
}

func (p *patient) doctor(code int) string {
	p.t.Helper()
	return p.ralph(code, "doctor", "--config", "server.yml")
}

func editedManifest(old, replacement string) []byte {
	return bytes.Replace(ralph.Manifest, []byte(old), []byte(replacement), 1)
}

// deadAddress is that of a server that hangs up on everyone. A closed port could
// be given to another test.
func (p *patient) deadAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.check(err)
	p.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestDoctorGivesEachFaultItsRemedy(t *testing.T) {
	t.Parallel()
	const claude = "sandbox: none\nagents: [{kind: claude}]\n"
	for name, c := range map[string]struct {
		manifest        []byte
		harm            func(*patient)
		subject, remedy string
	}{
		"no git":  {nil, func(p *patient) { p.check(os.Remove(p.path("bin/git"))) }, "git", "install it"},
		"old git": {nil, func(p *patient) { p.write("bin/git", "#!/bin/sh\necho git version 2.37.7") }, "git", "needs git 2.38"},

		"no sandbox program": {nil, func(p *patient) {
			p.write("server.yml", strings.Replace(plainSettings, "none", "bwrap", 1))
		}, "sandbox", "bubblewrap"},
		"no agent": {nil, func(p *patient) { p.write("server.yml", "sandbox: none") }, "agents", "npm install -g"},
		"no agent program": {nil, func(p *patient) {
			p.write("server.yml", claude)
			p.env["ANTHROPIC_API_KEY"] = "made-up"
		}, "agent claude", "npm install -g @anthropic-ai/claude-code"},
		"no model key": {nil, func(p *patient) {
			p.write("server.yml", "sandbox: none")
			p.write("bin/claude", "#!/bin/sh")
		}, "agent claude", "set ANTHROPIC_API_KEY"},
		"an agent that does not start": {nil, func(p *patient) {
			p.write("server.yml", "sandbox: none\nagents: [{kind: claude, command: ["+p.path("bin/broken")+"]}]")
			p.write("bin/broken", "#!/bin/sh\necho no node >&2; exit 1")
			p.env["ANTHROPIC_API_KEY"] = "made-up"
		}, "agent claude", `"no node"; install it again`},

		"an open dashboard": {nil, func(p *patient) { p.env["RALPH_ADMIN_LISTEN"] = ":0" }, "dashboard", "set it to a long random text"},

		"a data folder that is a file": {nil, func(p *patient) { p.write("data", "") }, "data folder", "set RALPH_DATA_DIR"},
		"a damaged database":           {nil, func(p *patient) { p.write("data/ralph.db", "not a database") }, "database", "ralph restore"},
		"PostgreSQL is down": {nil, func(p *patient) {
			p.env["RALPH_DATABASE_URL"] = "postgres://ralph:made-up@" + p.deadAddress() + "/ralph"
		}, "database", "check that it is running"},

		"half the variables": {nil, func(p *patient) { delete(p.env, "RALPH_APP_ID") }, "App", "RALPH_APP_ID: it is not set"},
		"no key file":        {nil, func(p *patient) { p.check(os.Remove(p.path("key.pem"))) }, "App", "the App's .pem file"},
		"not a key":          {nil, func(p *patient) { p.write("key.pem", "hello") }, "App", "holds no private key; generate one"},
		"another App's id":   {nil, func(p *patient) { p.env["RALPH_APP_ID"] = "7" }, "App", "check RALPH_APP_ID"},
		"another App's key": {nil, func(p *patient) {
			key, err := rsa.GenerateKey(rand.Reader, 1024)
			p.check(err)
			p.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
		}, "App", "generate a key"},
		"GitHub is out of reach": {nil, func(p *patient) { p.env["RALPH_GITHUB_URL"] = "http://" + p.deadAddress() }, "GitHub", "check RALPH_GITHUB_URL"},
		"a slow clock":           {nil, func(p *patient) { p.skew.Store(int64(time.Hour)) }, "clock", "behind GitHub's"},
		"a fast clock":           {nil, func(p *patient) { p.skew.Store(int64(-time.Hour)) }, "clock", "timedatectl"},

		"a missing permission": {editedManifest("contents: write", "contents: read"), nil, "permissions", "lacks contents: write; add that"},
		"a missing event":      {editedManifest("  - status\n", ""), nil, "events", "does not get status; subscribe"},
		"a permission that was not accepted": {nil, func(p *patient) {
			p.repo.Withhold("checks")
		}, "installations", "admin has not accepted checks: write; an owner must"},
		"no installation": {nil, func(p *patient) { p.repo.Uninstall() }, "installations", "/github-apps/ralph/installations/new"},
		"a suspension":    {nil, func(p *patient) { p.repo.Suspend() }, "installations", "unsuspend"},
		"no account to work for": {nil, func(p *patient) {
			p.write("server.yml", plainSettings+"accounts: [acme]")
		}, "installations", "only on admin; add that to accounts"},

		"a wrong webhook secret": {nil, func(p *patient) { p.deliver(400) }, "deliveries", "RALPH_WEBHOOK_SECRET"},
		"a wrong webhook path":   {nil, func(p *patient) { p.deliver(404) }, "deliveries", "end in /webhook"},
		"a delivery not stored":  {nil, func(p *patient) { p.deliver(503); p.deliver(200) }, "deliveries", "Ralph's log"},
		"a webhook long out of reach": {nil, func(p *patient) {
			p.sim.SetWebhookURL("http://" + p.deadAddress())
			p.skew.Store(int64(-5 * time.Hour))
			p.deliver(0)
			p.skew.Store(0)
		}, "deliveries", "make sure that GitHub can reach"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPatient(t, c.manifest)
			if c.harm != nil {
				c.harm(p)
			}
			out := p.doctor(exitFailed)
			apptest.Contains(t, out, "1 check failed")
			apptest.Lacks(t, out, "made-up")
			if !regexp.MustCompile(`(?m)^failed +` + c.subject + `  .*` + regexp.QuoteMeta(c.remedy)).MatchString(out) {
				t.Errorf("want %s to fail with %q:\n%s", c.subject, c.remedy, out)
			}
		})
	}
}

func TestDoctorPassesAHealthyServerAndChangesNothing(t *testing.T) {
	t.Parallel()
	p := newPatient(t, nil)
	var models atomic.Int64
	provider := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { models.Add(1) }))
	defer provider.Close()
	p.write("bin/cli", "#!/bin/sh\necho \"started with $* and the key '$ANTHROPIC_API_KEY'\"")
	p.write("server.yml", "sandbox: none\nagents: [{kind: claude, command: ["+p.path("bin/cli")+"], base_url: '"+provider.URL+"'}]")
	p.env["ANTHROPIC_API_KEY"] = "made-up"

	var passed []string
	out := p.doctor(0)
	for _, line := range regexp.MustCompile(`(?m)^ok +(.*?)  `).FindAllStringSubmatch(out, -1) {
		passed = append(passed, line[1])
	}
	apptest.Equal(t, "what passed", passed, []string{"git", "agent claude", "database", "clock", "App", "permissions", "installations", "events", "deliveries"})
	apptest.Contains(t, out, "started with --version and the key ''")
	apptest.Equal(t, "model requests", models.Load(), 0)
	for _, r := range p.sim.Requests() {
		apptest.Equal(t, r.Route+" writes", r.Write, false)
	}
	if _, err := os.Stat(p.path("data")); err == nil {
		t.Error("the doctor made the data folder")
	}
}

func TestDoctorWarnsWithoutFailing(t *testing.T) {
	t.Parallel()
	p := newPatient(t, editedManifest("  checks: write", "  workflows: write\n  checks: write"))
	p.check(os.Chmod(p.path("key.pem"), 0o644))
	p.skew.Store(int64(-5 * time.Hour))
	p.deliver(400)
	p.skew.Store(0)
	p.deliver(200)
	apptest.Contains(t, p.doctor(0), "chmod 600", "workflows: write, which Ralph is safer without", "warning  deliveries", "write `sandbox: bwrap`")

	delete(p.env, "RALPH_WEBHOOK_SECRET")
	apptest.Contains(t, p.doctor(0), "Ralph polls, every")
	p.env["RALPH_PUBLIC_URL"] = p.hook.URL
	apptest.Contains(t, p.doctor(0), "set RALPH_WEBHOOK_SECRET")

	unheard := newHost(t, ghsim.Options{WebhookURL: p.hook.URL})
	apptest.Contains(t, unheard.ralph(1, "doctor", "--config", "server.yml"), "warning  deliveries", "the webhook is active")
}

func TestDoctorWithNoAppExaminesWhatRunWouldUse(t *testing.T) {
	t.Parallel()
	h := newHost(t, ghsim.Options{NoApp: true})
	h.write(".config/ralph/config.yml", strings.Replace(plainSettings, "none", "bwrap", 1))
	apptest.Contains(t, h.ralph(exitFailed, "doctor"), "failed   sandbox")
	h.env["RALPH_SANDBOX"] = "none"
	apptest.Contains(t, h.ralph(0, "doctor"), "agent mine", "ralph run needs none")
	h.write(".github/ralph.yml", "gaet: [make]")
	apptest.Contains(t, h.ralph(exitUsage, "doctor"), `did you mean "gate"`)
	apptest.Equal(t, "requests to GitHub", len(h.sim.Requests()), 0)
}

func TestDoctorRunsTheSandbox(t *testing.T) {
	t.Parallel()
	bwrap := need.Program(t, "bwrap")
	h := newHost(t, ghsim.Options{NoApp: true})
	// As root, the sandbox is started by another user, who must reach the program.
	h.check(os.Chmod(h.path(".."), 0o755))
	h.write("server.yml", strings.Replace(plainSettings, "none", "bwrap", 1))
	h.write("bin/bwrap", "#!/bin/sh\necho No permissions to create new namespace >&2; exit 1")
	apptest.Contains(t, h.ralph(exitFailed, "doctor", "--config", "server.yml"), "failed   sandbox", "No permissions", "user namespaces")

	h.check(os.Remove(h.path("bin/bwrap")))
	h.check(os.Symlink(bwrap, h.path("bin/bwrap")))
	apptest.Contains(t, h.ralph(0, "doctor", "--config", "server.yml"), "ok       sandbox", "ok       agent mine  found /bin/sh")
}

func TestDoctorStartsAContainerButFetchesNoImage(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the test program has no twin for Linux")
	}
	h := newHost(t, ghsim.Options{NoApp: true})
	h.write("bin/docker", `#!/bin/sh
echo "$1" >>"$HOME/asked"
case $1 in
info) echo '{}' ;;
image) test "$3" = here ;;
run) echo 'exec format error' >&2; exit 1 ;;
esac`)
	doctor := func(code int, image string) string {
		h.write("server.yml", strings.Replace(plainSettings, "none", "podman", 1)+"image: "+image)
		return h.ralph(code, "doctor", "--config", "server.yml")
	}
	apptest.Contains(t, doctor(0, ""), "skipped  sandbox", "Ralph's base image is not here yet", "its program was not tried")
	apptest.Contains(t, doctor(0, "elsewhere"), "the image elsewhere is not here yet")
	apptest.Contains(t, doctor(exitFailed, "here"), "failed   sandbox", "exec format error", "CGO_ENABLED=0", "1 check failed")

	asked, err := os.ReadFile(h.path("asked"))
	h.check(err)
	apptest.Lacks(t, string(asked), "pull", "build")
}

func TestDoctorOpensPostgreSQL(t *testing.T) {
	t.Parallel()
	database, p := storetest.Postgres(t), newPatient(t, nil)
	p.env["RALPH_DATABASE_URL"] = database
	apptest.Contains(t, p.doctor(0), "PostgreSQL answers")
}
