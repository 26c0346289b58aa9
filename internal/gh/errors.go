package gh

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The kinds of [Refused] that asking again will not mend.
var (
	// ErrNotFound covers what was deleted or moved away, and what the App is not
	// allowed to see.
	ErrNotFound = errors.New("not found")
	// ErrForbidden is mostly a permission that the installation lacks.
	ErrForbidden = errors.New("forbidden")
	// ErrUninstalled is an installation that was removed or suspended.
	ErrUninstalled = errors.New("the App is not installed")
	// ErrBadCredentials is a wrong App id or key, or a clock that is off.
	ErrBadCredentials = errors.New("bad credentials")
)

// The kinds of [Refused] that single methods document.
var (
	// ErrHeadMoved says that a branch is no longer at the commit expected.
	ErrHeadMoved = errors.New("the branch has moved")
	// ErrNotYet says that GitHub is busy with the object, and will accept later.
	ErrNotYet = errors.New("not yet")
)

// Refused is GitHub's answer of no. Unlike after any other error, the request
// is known to have had no effect. [errors.Is] tells its kind, if it has one.
type Refused struct {
	// Status is the HTTP status, or the nearest one to a GraphQL error.
	Status int
	// Reason is in GitHub's words.
	Reason string

	kind error
}

func refuse(status int, reason string) *Refused {
	r := &Refused{Status: status, Reason: reason}
	switch status {
	case http.StatusUnauthorized:
		r.kind = ErrBadCredentials
	case http.StatusForbidden:
		r.kind = ErrForbidden
		if r.says("suspended") {
			r.kind = ErrUninstalled
		}
	case http.StatusNotFound, http.StatusGone, http.StatusUnavailableForLegalReasons,
		http.StatusMovedPermanently, http.StatusTemporaryRedirect:
		r.kind = ErrNotFound
		if r.says("integration not found") {
			r.kind = ErrBadCredentials
		}
	}
	return r
}

func (r *Refused) Error() string {
	text := fmt.Sprintf("GitHub refused (%d): %s", r.Status, r.Reason)
	switch {
	case errors.Is(r, ErrBadCredentials):
		return text + "; check the App's id and key, and this machine's clock"
	case errors.Is(r, ErrUninstalled):
		return text + "; install the App on the account, or unsuspend it"
	case r.says("not accessible by integration"):
		return text + "; grant the App the permissions in app.yml, and accept them in the installation's settings"
	}
	return text
}

func (r *Refused) Unwrap() error { return r.kind }

func (r *Refused) says(words string) bool {
	return strings.Contains(strings.ToLower(r.Reason), words)
}

// refusedWith reports whether err is a refusal with this status whose reason
// has the lower-case words in it. A refusal to sign in never matches, since its
// status is not the route's.
func refusedWith(err error, status int, words string) bool {
	r, ok := errors.AsType[*Refused](err)
	if !ok || errors.Is(r, ErrUninstalled) || errors.Is(r, ErrBadCredentials) {
		return false
	}
	return r.Status == status && r.says(words)
}

// recast gives a refusal the kind that its status means on one route.
func recast(err, kind error) error {
	if r, ok := errors.AsType[*Refused](err); ok {
		return &Refused{Status: r.Status, Reason: r.Reason, kind: kind}
	}
	return err
}

// RateLimited says that the request had no effect, and that others like it
// will fail until the time given.
type RateLimited struct {
	Until time.Time

	// primary is set for the hourly limits, of which each API has its own.
	primary bool
}

func (r *RateLimited) Error() string {
	return "GitHub's rate limit holds until " + r.Until.UTC().Format(time.RFC3339)
}

// explain says what was being done when err, which may be nil, came about.
func explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	// The URL says nothing that doing does not, and may hold a one-time code.
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	return fmt.Errorf("%s: %w", doing, err)
}
