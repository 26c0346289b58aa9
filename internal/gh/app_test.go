package gh_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"ralph/internal/gh"
	"ralph/internal/ghsim"
)

func TestIdentity(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	id := must(w.app.Identity(ctx))
	equal(t, id.Slug, "ralph")
	equal(t, id.Email, fmt.Sprintf("%d+ralph[bot]@users.noreply.127.0.0.1", id.User.ID))

	n := w.writer.OpenIssue("Names", "")
	must(w.repo.Comment(ctx, n, "Working"))
	ok(t, w.repo.EditIssueBody(ctx, n, "Ticked"))
	equal(t, must(w.repo.Comments(ctx, n, time.Time{}))[0].Author, id.User)
	equal(t, must(w.repo.Issue(ctx, n)).Edits[0].Editor, id.User) // GraphQL drops the suffix
	equal(t, w.cost(func() { must(w.app.Identity(ctx)) }), 0)
}

func TestInstallations(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.sim.NewRepo("acme/till", nil)
	repos := must(w.app.Repositories(ctx, w.hub.InstallationID()))
	equal(t, pluck(repos, func(i gh.Info) string { return i.Name }), []string{"shop", "till"})
	equal(t, repos[0], gh.Info{
		ID: w.hub.ID(), Owner: "acme", Name: "shop", DefaultBranch: "main",
		CloneURL: w.hub.CloneURL(), URL: w.app.WebURL() + "/acme/shop",
	})
	if quotas := w.app.Quotas(); len(quotas) != 1 || quotas[0].Left == 0 {
		t.Errorf("quotas are %v", quotas)
	}

	w.hub.Withhold("contents")
	is(t, failure(w.repo.Token(ctx)), gh.ErrForbidden)
	w.hub.Suspend()
	in := must(w.app.Installations(ctx))[0]
	equal(t, fmt.Sprint(in.Account, in.Suspended, in.Permissions["issues"], in.Permissions["contents"]), "acmetruewrite")
	is(t, failure(w.repo.Info(ctx)), gh.ErrUninstalled)
	is(t, failure(w.repo.Activity(ctx)), gh.ErrUninstalled)
	w.hub.Unsuspend()
	ok(t, failure(w.repo.Info(ctx)))
	w.hub.Uninstall()
	is(t, failure(w.repo.Info(ctx)), gh.ErrUninstalled)
	is(t, failure(w.repo.Token(ctx)), gh.ErrUninstalled)
}

func TestTokenIsFreshAndNarrow(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.sim.NewRepo("acme/till", ghsim.Files{"a": "a"})
	token := must(w.repo.Token(ctx))
	if token == must(w.repo.Token(ctx)) {
		t.Error("the token was used before")
	}
	allowed := func(path, body string) bool {
		req := must(http.NewRequestWithContext(ctx, http.MethodPost, w.sim.URL()+"/api/v3/repos/acme/"+path, strings.NewReader(body)))
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		ok(t, err)
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusCreated
	}
	const blob = `{"content":"a"}`
	equal(t, []bool{allowed("shop/git/blobs", blob), allowed("till/git/blobs", blob), allowed("shop/labels", `{"name":"a"}`)}, []bool{true, false, false})
}

func TestExpiryAndLimits(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	n := w.writer.OpenIssue("Names", "")
	must(w.repo.Issue(ctx, n))
	w.sim.ExpireTokens()
	must(w.repo.Comment(ctx, n, "once"))
	equal(t, len(w.hub.Comments(n)), 1)

	w.sim.SetRateLimits(ghsim.RateLimits{Requests: 1, Status: http.StatusTooManyRequests})
	must(w.repo.Issue(ctx, n))
	must(w.repo.Info(ctx))
	for _, err := range []error{failure(w.repo.Issue(ctx, n)), failure(w.repo.Comment(ctx, n, "twice"))} {
		if limit, ok := errors.AsType[*gh.RateLimited](err); !ok || time.Until(limit.Until) < 30*time.Minute {
			t.Errorf("got %v, want a limit for the rest of the hour", err)
		}
	}
}

func TestDoctorsQuestions(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	registered := must(w.app.Registration(ctx))
	equal(t, registered.Permissions["actions"], "write")
	equal(t, len(registered.Events), 10)
	stranger := must(gh.New(gh.Options{URL: w.sim.URL(), AppID: 999, PrivateKey: w.sim.App().PrivateKey}))
	is(t, failure(stranger.Registration(ctx)), gh.ErrBadCredentials)
	is(t, failure(stranger.Repo(w.hub.InstallationID(), w.hub.ID(), "acme", "shop").Rules(ctx, "main")), gh.ErrBadCredentials)

	var mended atomic.Bool
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !mended.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer hook.Close()
	ok(t, w.sim.Settle(ctx))
	w.sim.SetWebhookURL(hook.URL)
	w.writer.Comment(w.writer.OpenIssue("Names", ""), "Hello")
	ok(t, w.sim.Settle(ctx))
	mended.Store(true)
	for _, d := range w.sim.Deliveries() {
		if d.Event != "issue_comment" {
			w.sim.Redeliver(d)
		}
	}
	ok(t, w.sim.Settle(ctx))
	failed, _, err := w.app.FailedDeliveries(ctx)
	ok(t, err)
	equal(t, pluck(failed, func(d gh.Delivery) string { return fmt.Sprint(d.Event, d.Status) }), []string{"issue_comment503"})
}

func TestServerTimeNeedsNoAgreedClock(t *testing.T) {
	t.Parallel()
	theirs := time.Date(2020, 2, 2, 0, 0, 0, 0, time.UTC)
	sim := startSim(t, ghsim.Options{Now: func() time.Time { return theirs }})
	app := must(gh.New(gh.Options{URL: sim.URL(), AppID: sim.App().ID, PrivateKey: sim.App().PrivateKey}))
	is(t, failure(app.Registration(t.Context())), gh.ErrBadCredentials)
	equal(t, must(app.ServerTime(t.Context())), theirs)
}

func TestConvertManifest(t *testing.T) {
	t.Parallel()
	sim, ctx := startSim(t, ghsim.Options{NoApp: true}), t.Context()
	o := gh.Options{URL: sim.URL()}
	submit := func(path, field, value string) (page []byte, at *url.URL) {
		req := must(http.NewRequestWithContext(ctx, http.MethodPost, must(gh.WebURL(o.URL))+path, strings.NewReader(url.Values{field: {value}}.Encode())))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		resp, err := http.DefaultClient.Do(req)
		ok(t, err)
		defer resp.Body.Close()
		return must(io.ReadAll(resp.Body)), resp.Request.URL
	}
	page, _ := submit("/settings/apps/new", "manifest", `{"name":"Mine","url":"https://example.com"}`)
	_, at := submit("/settings/apps/manifest", "ticket", string(regexp.MustCompile(`[A-Z2-7]{26}`).Find(page)))
	code := at.Query().Get("code")

	made := must(gh.ConvertManifest(ctx, o, code))
	equal(t, made.WebhookSecret, sim.App().WebhookSecret)
	o.AppID, o.PrivateKey = made.AppID, made.PrivateKey
	equal(t, must(must(gh.New(o)).Identity(ctx)).User.Login, "mine[bot]") // with no installation yet

	err := failure(gh.ConvertManifest(ctx, o, code))
	if !errors.Is(err, gh.ErrNotFound) || strings.Contains(err.Error(), code) {
		t.Errorf("a used code gives %v", err)
	}
}
