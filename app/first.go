package app

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"

	"ralph/internal/credentials"
	"ralph/internal/gh"
	"ralph/internal/setup"
	"ralph/internal/web/theme"
)

// firstStart mounts the pages that create the App, and prints the link to them.
// The link is a credential, so it is kept out of the log.
func (a *app) firstStart(routes *http.ServeMux) {
	pages, link := setup.New(setup.Options{
		Server: a.Server, Env: a.Env, Poll: a.Poll, Getenv: a.Getenv, Dashboard: a.dashboardURL(),
		Created: func() (*gh.App, error) {
			found, err := credentials.Find(a.Env)
			if err == nil {
				err = a.connect(found)
			}
			if err == nil {
				a.Log.Info().Int64("app", found.ID).Str("credentials", found.KeyFile).Msg("the App was created")
			}
			return a.github, err
		},
		Installed: func(ctx context.Context) {
			if err := a.store.SweepSoon(ctx); err != nil {
				a.Log.Warn().Err(err).Msg("the labels will have to wait for the next sweep")
			}
		},
	})
	routes.Handle(setup.Path, pages)
	routes.Handle("GET /{$}", a.onceLive(http.NotFound))
	theme.Mount(routes)

	local := localURL(a.Listener.Addr())
	base := cmp.Or(a.Env.PublicURL, local)
	fmt.Fprintf(a.Stdout, "Ralph has no GitHub App yet. To create one, open this link. It works once.\n\n  %s\n\n", base+link)
	if base != local {
		fmt.Fprintf(a.Stdout, "If only /webhook is public, open it on this machine or through a tunnel:\n\n  %s\n\n", local+link)
	}
}

// remindToInstall covers a restart between the two steps of a first start, after
// which no page leads to the second. Failures are left for the sweep to report.
func (a *app) remindToInstall(ctx context.Context) {
	if installations, err := a.github.Installations(ctx); err != nil || len(installations) > 0 {
		return
	}
	if registration, err := a.github.Registration(ctx); err == nil {
		a.Log.Warn().Str("url", registration.URL+"/installations/new").Msg("the App is not installed anywhere; install it")
	}
}

// localURL is where a browser on this machine finds a listener.
func localURL(addr net.Addr) string {
	if tcp, ok := addr.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", tcp.Port)
	}
	return "http://" + addr.String()
}
