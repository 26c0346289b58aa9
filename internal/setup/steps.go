package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"

	"ralph/internal/credentials"
	"ralph/internal/doctor"
	"ralph/internal/gh"
)

// home shows the step that is next. GitHub also sends the browser here after an
// installation, with parameters that anyone could write, so GitHub is asked.
func (p *Pages) home(w http.ResponseWriter, r *http.Request) {
	if p.github == nil {
		p.ask(w, r, http.StatusOK, p.chosen, "")
		return
	}
	installations, err := p.github.Installations(r.Context())
	if len(installations) == 0 {
		render(w, http.StatusOK, "install", installPage{URL: p.installURL, Err: err})
		return
	}
	p.done, p.session = true, ""
	p.options.Installed(r.Context())
	account := installations[0].Account
	render(w, http.StatusOK, "done", donePage{
		Account: account, Ignored: !p.options.Server.WorksFor(account), Label: p.options.Server.Label,
		Webhooks: p.webhooks(), Machine: p.machine(r.Context()), Dashboard: p.options.Dashboard,
	})
}

func (p *Pages) ask(w http.ResponseWriter, r *http.Request, status int, f form, fault string) {
	render(w, status, "form", formPage{
		form: f, Fault: fault, FixedURL: p.options.Env.GitHubURL,
		Webhooks: p.webhooks(), PublicURL: p.options.Env.PublicURL, Machine: p.machine(r.Context()),
	})
}

func (p *Pages) machine(ctx context.Context) doctor.Report {
	return doctor.Machine(ctx, p.options.Server, p.options.Getenv)
}

// propose shows what will be asked of GitHub, in a form that the browser posts there.
func (p *Pages) propose(w http.ResponseWriter, r *http.Request) {
	if p.github != nil {
		goHome(w)
		return
	}
	f := p.readForm(r)
	web, fault := f.check()
	if fault != "" {
		p.ask(w, r, http.StatusUnprocessableEntity, f, fault)
		return
	}
	manifest, state := p.manifest(f, web, p.base(r)), rand.Text()
	text, err := json.Marshal(manifest)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	p.chosen, p.proposed[state] = f, f.GitHubURL
	render(w, http.StatusOK, "review", reviewPage{form: f, Web: web, Target: f.target(web, state), Manifest: manifest, JSON: string(text)})
}

// created is where GitHub sends the browser with the code for the credentials.
// The state stays good until they are safe, so that a reload mends a mishap.
func (p *Pages) created(w http.ResponseWriter, r *http.Request) {
	githubURL, proposed := p.proposed[r.URL.Query().Get("state")]
	if !proposed {
		refuse(w, http.StatusForbidden, refusal{
			Title: "This answer is not to a request from here",
			Text:  "Its state is wrong, or has been used. Nothing was changed.", Back: true,
		})
		return
	}
	// The code works once, so a browser that gives up must not cut this short.
	if err := p.adopt(context.WithoutCancel(r.Context()), githubURL, r.URL.Query().Get("code")); err != nil {
		refuse(w, http.StatusBadGateway, refusal{
			Title: "The App's credentials are not stored yet",
			Text:  "Mend the cause and reload this page. If that does not help, delete the App in GitHub's settings and start again.",
			Err:   err, Back: true,
		})
		return
	}
	clear(p.proposed)
	goHome(w)
}

func (p *Pages) adopt(ctx context.Context, githubURL, code string) (err error) {
	if p.unsaved == nil || p.unsavedCode != code {
		given, err := gh.ConvertManifest(ctx, gh.Options{URL: githubURL}, code)
		if err != nil {
			return err
		}
		app := credentials.App{GitHubURL: githubURL, ID: given.AppID, PrivateKey: string(given.PrivateKey)}
		if p.webhooks() {
			app.WebhookSecret = given.WebhookSecret
		}
		if _, err := app.Connect(0); err != nil {
			return fmt.Errorf("the answer from %s holds no App's id and key", cmp.Or(githubURL, "github.com"))
		}
		p.unsaved, p.unsavedCode, p.installURL = &app, code, given.URL+"/installations/new"
	}
	if err := credentials.Save(p.options.Env.DataDir, *p.unsaved); err != nil {
		return fmt.Errorf("storing them in %s: %w", p.options.Env.DataDir, err)
	}
	p.unsaved = nil
	p.github, err = p.options.Created()
	return err
}
