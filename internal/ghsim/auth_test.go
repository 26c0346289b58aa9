package ghsim_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v66/github"

	"ralph"
	"ralph/internal/ghsim"
)

func TestThePinnedLibrariesSignIn(t *testing.T) {
	w := newWorld(t, func(o *ghsim.Options) { o.Now, o.Middleware = nil, nil })
	app := w.sim.App()
	transport := must(ghinstallation.New(http.DefaultTransport, app.ID, w.repo.InstallationID(), app.PrivateKey))
	transport.BaseURL = w.sim.URL() + "/api/v3"
	client := must(github.NewClient(&http.Client{Transport: transport}).WithEnterpriseURLs(w.sim.URL(), w.sim.URL()))
	issue, _, err := client.Issues.Create(t.Context(), "admin", "shop", &github.IssueRequest{Title: new("Hello")})
	if err != nil {
		t.Fatal(err)
	}
	w.equal(issue.GetUser().GetLogin(), "ralph[bot]")
	if issue.GetUser().GetID() == app.ID {
		t.Error("the bot has the App's id")
	}
	w.wantEvents("issues.opened")
}

func TestJWT(t *testing.T) {
	w := newWorld(t)
	w.equal(w.want(200, w.jwt(), "GET /app", nil).at("permissions.contents"), "write")
	w.refused(401, "too far in the future", w.jwtFor(0, time.Hour), "GET /app", nil)
	w.refused(401, "'exp'", w.jwtFor(-time.Hour, -time.Second), "GET /app", nil)
	w.refused(401, "'iat'", w.jwtFor(time.Minute, 2*time.Minute), "GET /app", nil)
	w.refused(401, "could not be decoded", w.jwt()+"AA", "GET /app", nil)
	w.refused(401, "could not be decoded", w.app, "GET /app", nil)
	w.refused(401, "Bad credentials", w.jwt(), "GET "+shop, nil)
	w.refused(403, "not accessible", w.app, "GET /user", nil)
	w.refused(401, "Bad credentials", "nobody", "GET /user", nil)
	w.equal(w.want(200, "writer", "GET /user", nil).at("login"), "writer")
	w.equal(w.want(200, w.app, "GET /users/ralph%5Bbot%5D", nil).at("type"), "Bot")
}

func TestTokensAreNarrowedAndEnd(t *testing.T) {
	w := newWorld(t)
	w.sim.NewRepo("other", ghsim.Files{"a": "a"})
	narrow := w.mint(fields{"repositories": []string{"shop"}, "permissions": fields{"contents": "read"}})
	w.want(200, narrow, "GET "+shop+"/contents/README.md", nil)
	w.want(404, narrow, "GET /repos/admin/other/contents/a", nil)
	w.want(403, narrow, "POST "+shop+"/issues", fields{"title": "No"})
	w.equal(w.want(200, narrow, "GET /installation/repositories", nil).at("total_count"), "1")
	w.want(422, w.jwt(), w.tokenRoute(), fields{"permissions": fields{"workflows": "write"}})
	w.want(422, w.jwt(), w.tokenRoute(), fields{"repository_ids": []int{1}})

	w.want(204, narrow, "DELETE /installation/token", nil)
	w.want(401, narrow, "GET "+shop, nil)
	w.advance(time.Hour)
	w.want(401, w.app, "GET "+shop, nil)
	fresh := w.mint(nil)
	w.want(200, fresh, "GET "+shop, nil)
	w.sim.ExpireTokens()
	w.want(401, fresh, "GET "+shop, nil)
}

func TestTheManifestLimitsPermissionsAndEvents(t *testing.T) {
	w := newWorld(t, func(o *ghsim.Options) {
		o.Manifest = []byte("name: Small\nurl: https://example.com\ndefault_permissions: {issues: write}\ndefault_events: [issue_comment]\n")
	})
	w.repo.As(ghsim.Writer).OpenIssue("One", "")
	w.want(201, w.app, "POST "+shop+"/issues/1/comments", fields{"body": "Mine"})
	w.wantEvents("issue_comment.created")
	w.want(403, w.app, "GET "+shop+"/contents/README.md", nil)
	w.equal(w.graph(w.app, `{repository(owner: "admin", name: "shop") {pullRequest(number: 1) {id}}}`).at("errors.0.type"), "FORBIDDEN")
	w.repo.Withhold("issues")
	w.want(403, w.app, "GET "+shop+"/issues/1", nil)
}

func TestRoles(t *testing.T) {
	w := newWorld(t)
	w.repo.SetRole("keeper", ghsim.RoleMaintain)
	for login, want := range map[string]string{
		"admin": "admin admin", "keeper": "write maintain", "writer": "write write",
		"triager": "read triage", "stranger": "read read", "preview%5Bbot%5D": "none ",
	} {
		r := w.get("/collaborators/" + login + "/permission")
		w.equal(r.at("permission")+" "+r.at("role_name"), want)
	}
	w.repo.As(ghsim.Writer).OpenIssue("One", "")
	w.want(403, "stranger", "POST "+shop+"/issues/1/labels", []string{"ralph"})
	w.want(200, "triager", "POST "+shop+"/issues/1/labels", []string{"ralph"})
	w.want(403, "triager", "PATCH "+shop+"/issues/1", fields{"body": "Mine"})
	w.want(401, "", "POST "+shop+"/issues", fields{"title": "Anonymous"})
	w.want(200, "admin", "PATCH "+shop, fields{"private": true, "archived": true})
	w.want(404, "stranger", "GET "+shop, nil)
	w.refused(403, "archived", w.app, "POST "+shop+"/issues", fields{"title": "Late"})
}

func TestInstallationsComeAndGo(t *testing.T) {
	w := newWorld(t)
	w.repo.Suspend()
	w.repo.As(ghsim.Writer).OpenIssue("Unheard", "")
	w.refused(403, "suspended", w.app, "GET "+shop, nil)
	w.refused(403, "suspended", w.jwt(), w.tokenRoute(), nil)
	w.repo.Unsuspend()
	w.wantEvents("installation.suspend", "installation.unsuspend")

	w.repo.Rename("store")
	moved := w.want(301, w.app, "GET "+shop+"/issues/1", nil).header.Get("Location")
	w.equal(w.want(200, w.app, "GET "+moved, nil).at("title"), "Unheard")
	w.want(307, w.app, "POST "+shop+"/issues", fields{"title": "Two"})

	w.want(202, "admin", "POST /repos/admin/store/transfer", fields{"new_owner": "acme"})
	w.want(404, w.app, "GET /repos/acme/store", nil)
	w.repo.Install()
	w.equal(w.want(200, w.jwt(), "GET /app/installations", nil).at("1.account.type"), "Organization")
	token, route := w.mint(nil), w.tokenRoute()
	w.want(200, token, "GET /repos/acme/store", nil)
	w.repo.Uninstall()
	w.want(401, token, "GET /repos/acme/store", nil)
	w.want(404, w.jwt(), route, fields{})
	w.wantEvents("installation_repositories.removed", "installation.created", "installation.deleted")
}

func TestManifestFlow(t *testing.T) {
	w := newWorld(t, func(o *ghsim.Options) { o.NoApp = true })
	post := func(status int, path string, form url.Values) reply {
		return w.want(status, "", "POST "+w.sim.URL()+path, form.Encode(), "Content-Type: application/x-www-form-urlencoded")
	}
	w.contains(post(422, "/settings/apps/new", url.Values{"manifest": {string(ralph.Manifest)}}).body, "not JSON")
	w.contains(post(422, "/settings/apps/new", url.Values{"manifest": {`{"url": "x", "default_events": ["installation"]}`}}).body, "cannot be subscribed")

	manifest := `{"name": "<My> Ralph", "url": "https://example.com", "default_permissions": {"issues": "write"},
		"redirect_url": "http://127.0.0.1:1/back?a=b", "setup_url": "http://127.0.0.1:1/done"}`
	page := post(200, "/organizations/acme/settings/apps/new?state=s3", url.Values{"manifest": {manifest}}).body
	w.contains(page, "&lt;My&gt; Ralph")
	ticket := url.Values{"ticket": {regexp.MustCompile(`name="ticket" value="(\w+)"`).FindStringSubmatch(page)[1]}}
	back := must(url.Parse(post(302, "/settings/apps/manifest", ticket).header.Get("Location"))).Query()
	w.equal(back.Get("a")+back.Get("state"), "bs3")
	post(404, "/settings/apps/manifest", ticket)

	convert := "POST /app-manifests/" + back.Get("code") + "/conversions"
	app := w.want(201, "", convert, nil)
	w.want(404, "", convert, nil)
	w.equal(app.at("pem")+app.at("owner.login"), string(w.sim.App().PrivateKey)+"acme")

	w.contains(w.want(200, "", "GET "+app.at("html_url")+"/installations/new", nil).body, `value="admin"`)
	done := post(302, strings.TrimPrefix(app.at("html_url"), w.sim.URL())+"/installations", url.Values{"account": {"admin"}})
	w.contains(done.header.Get("Location"), fmt.Sprint("installation_id=", w.repo.InstallationID()))
	w.equal(w.want(201, w.mint(nil), "POST "+shop+"/issues", fields{"title": "Hello"}).at("user.login"), "my-ralph[bot]")
}
