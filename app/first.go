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
)

// firstStart returns the pages that create the App, and prints the link to them.
// The link is a credential, so it is kept out of the log.
func (a *app) firstStart() http.Handler {
	pages, link := setup.New(setup.Options{
		Server: a.Server, Env: a.Env, Poll: a.Poll, Getenv: a.Getenv,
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
	}, cmp.Or(a.Env.PublicURL, localURL(a.Listener.Addr())))
	fmt.Fprintf(a.Stdout, "Ralph has no GitHub App yet. To create one, open this link. It works once.\n\n  %s\n\n", link)
	return pages
}

// localURL is where a browser on this machine finds a listener.
func localURL(addr net.Addr) string {
	if tcp, ok := addr.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", tcp.Port)
	}
	return "http://" + addr.String()
}
