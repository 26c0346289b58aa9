package gh

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/go-github/v66/github"
)

// tokenMargin is how long before its end a token is replaced.
const tokenMargin = 5 * time.Minute

// tokens signs requests as one installation. ghinstallation's own transport
// would go on using a revoked token for the rest of its hour.
type tokens struct {
	app          *App
	installation int64
	// current holds one token. Taking it out is the lock, which unlike a mutex
	// a caller can give up waiting for.
	current chan *github.InstallationToken
}

func newTokens(a *App, installation int64) *tokens {
	t := &tokens{app: a, installation: installation, current: make(chan *github.InstallationToken, 1)}
	t.current <- nil
	return t
}

func (t *tokens) RoundTrip(req *http.Request) (*http.Response, error) {
	var rejected string
	for {
		token, err := t.get(req.Context(), rejected)
		if err != nil {
			return nil, err
		}
		signed := req.Clone(req.Context())
		signed.Header.Set("Authorization", "Bearer "+token)
		resp, err := t.app.wire.RoundTrip(signed)
		// A request that was not let in had no effect, so a write may go again too.
		if rejected != "" || !errors.Is(err, ErrBadCredentials) {
			return resp, err
		}
		rejected = token
	}
}

// get returns a token other than the rejected one.
func (t *tokens) get(ctx context.Context, rejected string) (string, error) {
	var token *github.InstallationToken
	select {
	case token = <-t.current:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	var err error
	if token.GetToken() == rejected || time.Until(token.GetExpiresAt().Time) < tokenMargin {
		token, err = t.app.mint(ctx, t.installation, &github.InstallationTokenOptions{})
	}
	t.current <- token
	return token.GetToken(), explain(fmt.Sprintf("signing in as installation %d", t.installation), err)
}

func (a *App) mint(ctx context.Context, installation int64, scope *github.InstallationTokenOptions) (*github.InstallationToken, error) {
	// A spare token does no harm, so this POST is repeated like a read.
	token, _, err := a.rest.Apps.CreateInstallationToken(withEffect(ctx, reads), installation, scope)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, recast(err, ErrUninstalled)
	case err == nil && token.GetToken() == "":
		return nil, errors.New("GitHub's reply has no token")
	}
	return token, err
}

// Token returns a new token, good for an hour, that can fetch from and push to
// this repository and do nothing else. Git takes it as the password of the user
// x-access-token.
func (r *Repo) Token(ctx context.Context) (string, error) {
	token, err := r.app.mint(ctx, r.installation, &github.InstallationTokenOptions{
		RepositoryIDs: []int64{r.id},
		Permissions:   &github.InstallationPermissions{Contents: new("write")},
	})
	switch {
	case refusedWith(err, http.StatusUnprocessableEntity, "permissions"):
		err = recast(err, ErrForbidden)
	case refusedWith(err, http.StatusUnprocessableEntity, ""):
		err = recast(err, ErrNotFound)
	}
	return token.GetToken(), explain(fmt.Sprintf("getting a token for %s", r.name()), err)
}
