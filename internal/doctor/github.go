package doctor

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/gh"
)

// maxSkew is how far back a request's signature is dated. With a clock that is
// faster, GitHub sees signatures from the future.
const maxSkew = 30 * time.Second

func (r *Report) github(ctx context.Context, o Options, app credentials.App) {
	github, err := app.Connect(0)
	if err != nil {
		r.add("App", Failed, "%v", err)
		return
	}
	if info, err := os.Stat(app.KeyFile); err == nil && info.Mode().Perm()&0o004 != 0 {
		r.add("key", Warning, "anyone on this machine may read it; run `chmod 600 %s`", app.KeyFile)
	}
	theirs, err := github.ServerTime(ctx)
	if err != nil {
		r.add("GitHub", Failed, "%v; check RALPH_GITHUB_URL, and this machine's network and HTTPS_PROXY", err)
		return
	}
	if !r.clock(o.Now().Sub(theirs)) {
		return
	}

	registration, err := github.Registration(ctx)
	switch {
	case errors.Is(err, gh.ErrBadCredentials):
		r.add("App", Failed, "%s does not accept the key in %s for App %d; check RALPH_APP_ID, or generate a key on the App's settings page and set RALPH_PRIVATE_KEY_FILE to its path",
			github.WebURL(), app.KeyFile, app.ID)
		return
	case err != nil:
		r.add("App", Failed, "%v; check that RALPH_GITHUB_URL is GitHub's address, and try again", err)
		return
	}
	r.add("App", OK, "signed in as %s", registration.URL)

	wanted := gh.OwnManifest()
	r.permissions(wanted, registration)
	r.installations(ctx, github, o.Server, wanted, registration)
	switch {
	case app.Reachable:
		r.events(wanted, registration)
		r.deliveries(ctx, github, theirs)
	case o.Env.PublicURL != "":
		r.add("webhooks", Warning, "there is no secret, so Ralph polls; give the App the webhook %s/webhook with a secret, and set RALPH_WEBHOOK_SECRET", o.Env.PublicURL)
	default:
		r.add("webhooks", Skipped, "Ralph polls, every %s", min(o.Server.Timing.Poll.Duration, o.Server.Timing.Sweep.Duration))
	}
}

func (r *Report) clock(ahead time.Duration) (ok bool) {
	if ahead.Abs() <= maxSkew {
		r.add("clock", OK, "agrees with GitHub's")
		return true
	}
	side := "ahead of"
	if ahead < 0 {
		side = "behind"
	}
	r.add("clock", Failed, "it is %s %s GitHub's, which refuses what is signed at the wrong time; set it, as with `sudo timedatectl set-ntp true`", ahead.Abs().Round(time.Second), side)
	return false
}

func (r *Report) permissions(wanted gh.Manifest, have gh.Registration) {
	missing, extra := beyond(wanted.Permissions, have.Permissions), beyond(have.Permissions, wanted.Permissions)
	switch {
	case missing != "":
		r.add("permissions", Failed, "the App lacks %s; add that under Permissions & events in its settings, then accept it on each installation", missing)
	case extra != "":
		r.add("permissions", Warning, "the App has %s, which Ralph is safer without; remove that under Permissions & events in its settings", extra)
	default:
		r.add("permissions", OK, "as in app.yml")
	}
}

// beyond lists the permissions of a that b does not cover.
func beyond(a, b map[string]string) string {
	levels := []string{"read", "write", "admin"}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if slices.Index(levels, a[name]) > slices.Index(levels, b[name]) {
			list = append(list, name+": "+a[name])
		}
	}
	return strings.Join(list, ", ")
}

func (r *Report) events(wanted gh.Manifest, have gh.Registration) {
	missing := slices.DeleteFunc(wanted.Events, func(event string) bool { return slices.Contains(have.Events, event) })
	if len(missing) > 0 {
		r.add("events", Failed, "the App does not get %s; subscribe under Permissions & events in its settings", strings.Join(missing, ", "))
	} else {
		r.add("events", OK, "as in app.yml")
	}
}

func (r *Report) installations(ctx context.Context, github *gh.App, server config.Server, wanted gh.Manifest, have gh.Registration) {
	installations, err := github.Installations(ctx)
	if err != nil {
		r.add("installations", Failed, "%v; try again", err)
		return
	}
	// What the App itself lacks has been reported, and nobody can accept it yet.
	offered := maps.Clone(have.Permissions)
	maps.DeleteFunc(offered, func(name, _ string) bool { return wanted.Permissions[name] == "" })

	var served, ignored []string
	for _, in := range installations {
		switch pending := beyond(offered, in.Permissions); {
		case !server.WorksFor(in.Account):
			ignored = append(ignored, in.Account)
		case in.Suspended:
			r.add("installations", Failed, "%s has suspended the App; an owner can unsuspend it in that account's settings, under installed GitHub Apps", in.Account)
		case pending != "":
			r.add("installations", Failed, "%s has not accepted %s; an owner must review the request in that account's settings, under installed GitHub Apps", in.Account, pending)
		default:
			served = append(served, in.Account)
		}
	}
	switch {
	case len(installations) == 0:
		r.add("installations", Failed, "there is none; install the App at %s/installations/new", have.URL)
	case len(ignored) == len(installations):
		r.add("installations", Failed, "the App is installed only on %s; add that to accounts in the server's file", strings.Join(ignored, ", "))
	case len(ignored) > 0:
		r.add("installations", Skipped, "%s: not among accounts in the server's file", strings.Join(ignored, ", "))
	}
	if len(served) > 0 {
		r.add("installations", OK, "%s", strings.Join(served, ", "))
	}
}
