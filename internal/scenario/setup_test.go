package scenario

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/gh"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/need"
)

func TestFirstStartGoesLiveWithWebhooks(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true, Public: true})
	link, visitor := w.SetupLink(), w.Browser()
	Equal(t, "health", visitor.Open(w.URL+"/healthz").Status, http.StatusOK)
	Equal(t, "readiness", visitor.Open(w.URL+"/readyz").Status, http.StatusServiceUnavailable)

	review := visitor.Open(link).Submit(map[string]string{"name": "Shop Helper"})
	Contains(t, review.Text(), "pull_requests", "every secret that a writer's branch gets", "environment")
	want := gh.OwnManifest()
	want.Name, want.URL, want.RedirectURL, want.SetupURL = "Shop Helper", w.URL, w.URL+"/setup/created", w.URL+"/setup/"
	want.Hook = gh.Hook{URL: w.URL + "/webhook", Active: true}
	Equal(t, "the manifest", manifestOn(t, review), want)

	install := review.Submit(nil).Submit(nil)
	Equal(t, "readiness", visitor.Open(w.URL+"/readyz").Status, http.StatusOK)
	Contains(t, visitor.Open(w.URL+"/setup/?installation_id=1").Text(), "Install it on GitHub")
	Contains(t, install.Click("install").Submit(nil).Text(), "Ralph is installed on admin", "Pushed code runs in your CI")
	for _, address := range []string{link, w.URL + "/setup/"} {
		Equal(t, "the status of "+address, visitor.Open(address).Status, http.StatusNotFound)
	}

	info, err := os.Stat(filepath.Join(w.Env.DataDir, credentials.File))
	noError(t, err)
	Equal(t, "the credentials' mode", info.Mode().Perm(), 0o600)

	w.Await("Ralph to create its label", func() bool { return slices.Contains(w.Repo.Labels(), "ralph") })
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	Equal(t, "the author", run.Pull().Author, "shop-helper[bot]")
	Lacks(t, w.Log(), "polling", strings.TrimPrefix(link, w.URL), w.Sim.App().WebhookSecret)
}

func TestWithNoPublicAddressEveryStartPolls(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true})
	link := w.SetupLink()
	Contains(t, w.SetUp().Text(), "Ralph polls")
	w.Await("Ralph to create its label", func() bool { return slices.Contains(w.Repo.Labels(), "ralph") })
	Equal(t, "deliveries", len(w.Sim.Deliveries()), 0)

	w.Stop()
	w.Env.GitHubURL = "" // it was stored with the rest
	if stored, err := credentials.Find(w.Env); err != nil || stored.GitHubURL != w.Sim.URL() {
		t.Fatalf("the stored address is %q: %v", stored.GitHubURL, err)
	}
	w.Start()
	Equal(t, "the last link", w.SetupLink(), link)
	Equal(t, "the setup", w.Browser().Open(w.URL+"/setup/").Status, http.StatusNotFound)
	w.Label(oneTask).AwaitPull(1)
	Equal(t, "starts that poll", strings.Count(w.Log(), "polling GitHub"), 2)
}

func TestStoredCredentialsAreMaskedInWhatAnAgentSays(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true, Public: true})
	w.SetUp()
	app := w.Sim.App()
	w.Agent.Does(func(c *Call) {
		c.Result.Status, c.Result.Summary = "blocked", "Is it "+app.WebhookSecret+" or "+string(app.PrivateKey)+"?"
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting)
	said := strings.Join(run.Comments(), "\n") + w.Log()
	Contains(t, said, "Is it ")
	Lacks(t, said, app.WebhookSecret, strings.Split(string(app.PrivateKey), "\n")[3])
}

func TestStoredCredentialsAreHiddenEvenInsideAMount(t *testing.T) {
	t.Parallel()
	need.Program(t, "bwrap")
	w := New(t, Options{NoApp: true, Idle: true})
	mount := filepath.Dir(w.Env.DataDir)
	const look = `printf '{"status": "blocked", "summary": "I see %s."}' "$(cd "$0"; echo *.txt data/*.json)" >"$RALPH_RESULT"`
	w.Server.Sandbox, w.Server.Mounts = config.Bwrap, []string{mount}
	w.Server.Agents = []config.Agent{{Name: "curious", Kind: config.Command, Command: []string{"/bin/sh", "-c", look, mount}}}
	// With these modes, only the sandbox keeps the agent from the folder.
	noError(t, errors.Join(
		os.Mkdir(w.Env.DataDir, 0o755), os.Chmod(mount, 0o755), os.Chmod(filepath.Dir(mount), 0o755),
		os.WriteFile(filepath.Join(mount, "shown.txt"), nil, 0o644),
	))
	w.Start()
	w.SetUp()
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "I see shown.txt data/")
	Lacks(t, run.Status(), "credentials")
}

func TestAnOrganisationCreatesTheAppOnEnterprise(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true, Idle: true, Server: func(s *config.Server) { s.Accounts = []string{"other"} }})
	w.NewRepo("acme/site", ghsim.Files{"README.md": "# Site\n"})
	w.Env.GitHubURL = "" // typed into the form instead
	w.Start()

	review := w.Browser().Open(w.SetupLink()).Submit(map[string]string{"organisation": "acme", "github": w.Sim.URL()})
	if action, _ := review.Form(); !strings.HasPrefix(action.String(), w.Sim.URL()+"/organizations/acme/settings/apps/new?state=") {
		t.Fatalf("the manifest would go to %s", action)
	}
	Equal(t, "the homepage", manifestOn(t, review).URL, w.Sim.URL()+"/acme")
	done := review.Submit(nil).Submit(nil).Click("install").Submit(nil)
	Contains(t, done.Text(), "Ralph is installed on acme", "will not work for acme until you add it")
}

func TestAWrongOrUsedSetupLinkIsRefused(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true})
	link, owner, other := w.SetupLink(), w.Browser(), w.Browser()
	refused := func(what string, page Page) {
		t.Helper()
		Equal(t, what, page.Status, http.StatusForbidden)
		Lacks(t, page.HTML, "<form")
	}
	refused("a wrong link", other.Open(link+"X"))
	refused("no token", other.Open(w.URL+"/setup/start?token="))
	refused("no link", other.Open(w.URL+"/setup/"))
	other.Send(http.MethodHead, link, "", nil)

	form := owner.Open(link)
	Equal(t, "the link", form.Status, http.StatusOK)
	Lacks(t, form.URL.String(), "token")
	refused("the link again", owner.Open(link))
	refused("the link in another browser", other.Open(link))
	refused("an empty token once it is used", other.Open(w.URL+"/setup/start?token="))
	name := url.Values{"name": {"Mine"}}
	refused("a form from another browser", other.Send(http.MethodPost, w.URL+"/setup/app", w.URL, name))
	refused("a form from another site", owner.Send(http.MethodPost, w.URL+"/setup/app", w.Sim.URL(), name))

	path := strings.TrimPrefix(link, w.URL)
	w.Stop()
	w.Start()
	refused("the link of an earlier start", owner.Open(w.URL+path))
	Equal(t, "the new link", other.Open(w.SetupLink()).Status, http.StatusOK)
}

func TestAWrongOrUsedStateIsRefused(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true})
	owner := w.Browser()
	review := owner.Open(w.SetupLink()).Submit(nil)
	// Another browser confirms on GitHub, and so comes back without the cookie.
	action, fields := review.Form()
	astray := w.Browser().Send(http.MethodPost, action.String(), "", fields).Submit(nil)
	Equal(t, "the answer in another browser", astray.Status, http.StatusForbidden)

	answer, code := astray.URL.String(), astray.URL.Query().Get("code")
	for _, state := range []string{"", "WRONG"} {
		Equal(t, "the state "+state, owner.Open(w.URL+"/setup/created?code="+code+"&state="+state).Status, http.StatusForbidden)
	}
	Equal(t, "readiness", owner.Open(w.URL+"/readyz").Status, http.StatusServiceUnavailable)
	Contains(t, owner.Open(answer).Text(), "The App exists")
	Equal(t, "the answer again", owner.Open(answer).Status, http.StatusForbidden)
}

func TestAMishapInTheSetupLosesNoCredentials(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true})
	owner := w.Browser()
	confirm := owner.Open(w.SetupLink()).Submit(nil).Submit(nil)
	mend := w.Sim.FailRequests(func(r ghsim.Request) ghsim.Fault {
		if strings.Contains(r.Route, "conversions") {
			return ghsim.Fault{Status: http.StatusBadGateway}
		}
		return ghsim.Fault{}
	})
	failed := confirm.Submit(nil)
	Contains(t, failed.Text(), "not stored yet", "reload this page")
	mend()

	obstacle := filepath.Join(w.Env.DataDir, credentials.File)
	noError(t, os.MkdirAll(obstacle, 0o700))
	Contains(t, owner.Open(failed.URL.String()).Text(), "storing them in "+w.Env.DataDir)
	noError(t, os.Remove(obstacle))
	Contains(t, owner.Open(failed.URL.String()).Text(), "The App exists")
}

func TestTheSetupSaysWhatIsWrongOrMissing(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true, Server: func(s *config.Server) {
		s.Agents = []config.Agent{{Name: "claude", Kind: config.Claude, Command: []string{"no-such-cli"}}}
	}})
	form := w.Browser().Open(w.SetupLink())
	Contains(t, form.Text(), "npm install -g @anthropic-ai/claude-code", "set ANTHROPIC_API_KEY", "<code>sandbox: bwrap</code>", "Ralph will poll")
	for fault, typed := range map[string]map[string]string{
		"needs a letter":      {"name": "!!!"},
		"34 characters":       {"name": strings.Repeat("n", 35)},
		"organisation's name": {"name": `"><b>Mine`, "organisation": "acme/site"},
	} {
		page := form.Submit(typed)
		Equal(t, "the status", page.Status, http.StatusUnprocessableEntity)
		Contains(t, page.Text(), fault, typed["name"])
		Lacks(t, page.HTML, "<b>")
	}
}

func TestAccountsLimitWhoRalphWorksFor(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Server: func(s *config.Server) { s.Accounts = []string{"ADMIN"} }})
	other := w.NewRepo("acme/site", ghsim.Files{"README.md": "# Site\n"})
	other.Install()
	ignored := w.Run(other, other.As(ghsim.Writer).OpenIssue("Names", oneTask, "ralph"))
	w.Settle()
	// The sweep that makes this label has also been past the other account.
	later := w.NewRepo("later", ghsim.Files{"README.md": "# Later\n"})
	w.Await("Ralph to create its label", func() bool {
		return w.Store().SweepSoon(t.Context()) == nil && slices.Contains(later.Labels(), "ralph")
	})
	w.Label(oneTask).Await(loop.Ready)

	Equal(t, "comments on the other account's issue", ignored.Comments(), nil)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
	for _, r := range w.Sim.Requests() {
		Lacks(t, r.Path+r.Body, "acme")
	}
}

func manifestOn(t *testing.T, review Page) (m gh.Manifest) {
	t.Helper()
	_, fields := review.Form()
	noError(t, json.Unmarshal([]byte(fields.Get("manifest")), &m))
	return m
}
