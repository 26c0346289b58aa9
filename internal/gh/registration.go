package gh

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/google/go-github/v66/github"
)

// Credentials are those of an App that GitHub has just created.
type Credentials struct {
	AppID         int64
	PrivateKey    []byte
	WebhookSecret string
	// URL is the App's page. Installing starts at URL + "/installations/new".
	URL string
}

// ConvertManifest ends the manifest flow: it trades the code that GitHub gave
// the browser, good once and for an hour, for the new App's credentials. The
// options need no id or key.
func ConvertManifest(ctx context.Context, o Options, code string) (Credentials, error) {
	host, err := parseHost(o.URL)
	if err != nil {
		return Credentials{}, err
	}
	app, _, err := host.restClient(newWire()).Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if err != nil {
		return Credentials{}, explain("collecting the new App's credentials", err)
	}
	return Credentials{
		AppID:         app.GetID(),
		PrivateKey:    []byte(app.GetPEM()),
		WebhookSecret: app.GetWebhookSecret(),
		URL:           app.GetHTMLURL(),
	}, nil
}

// Registration is the App as GitHub has it, to compare with app.yml.
type Registration struct {
	Slug string `json:"slug"`
	// URL is the App's page.
	URL string `json:"html_url"`
	// Permissions maps each to "read" or "write".
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
}

// Registration reads the App's settings, which also proves its id and key.
func (a *App) Registration(ctx context.Context) (Registration, error) {
	var r Registration
	_, err := get(ctx, a.rest, "app", &r)
	return r, explain("reading the App's settings", err)
}

// Installation is the App on one account.
type Installation struct {
	ID        int64
	Account   string
	Suspended bool
	// Permissions are those that the account has accepted, which may lag the App's.
	Permissions map[string]string
}

// Installations lists the accounts that have the App.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	type item struct {
		ID          int64
		Account     struct{ Login string }
		SuspendedAt *time.Time `json:"suspended_at"`
		Permissions map[string]string
	}
	items, err := getAll[item](ctx, a.rest, "app/installations")
	return each(items, func(i item) Installation {
		return Installation{ID: i.ID, Account: i.Account.Login, Suspended: i.SuspendedAt != nil, Permissions: i.Permissions}
	}), explain("listing the App's installations", err)
}

// Delivery is one attempt of GitHub's to send a webhook.
type Delivery struct {
	Event string
	// Status is Ralph's answer, or 0 if GitHub got none. Reason is GitHub's words.
	Status int
	Reason string
	At     time.Time
	// Outlived says that a later webhook got through.
	Outlived bool
}

// FailedDeliveries returns those of the last 100 webhooks that never got
// through, newest first, and how many were sent. GitHub's own filter misses a
// failure to connect.
func (a *App) FailedDeliveries(ctx context.Context) (failed []Delivery, sent int, err error) {
	attempts, _, err := a.rest.Apps.ListHookDeliveries(ctx, &github.ListCursorOptions{PerPage: perPage})
	if err != nil {
		return nil, 0, explain("listing the App's deliveries", err)
	}
	settled := map[string]bool{}
	for _, d := range attempts {
		if d.GetStatusCode()/100 == 2 {
			settled[d.GetGUID()] = true
		}
	}
	outlived := false
	for _, d := range attempts {
		outlived = outlived || d.GetStatusCode()/100 == 2
		if !settled[d.GetGUID()] {
			settled[d.GetGUID()] = true
			failed = append(failed, Delivery{
				Event: d.GetEvent(), Status: d.GetStatusCode(), Reason: d.GetStatus(), At: d.GetDeliveredAt().Time, Outlived: outlived,
			})
		}
	}
	return failed, len(settled), nil
}

// ServerTime reads GitHub's clock, to the second. It does not sign in, as that
// fails when the two clocks disagree.
func (a *App) ServerTime(ctx context.Context) (time.Time, error) {
	const doing = "reading GitHub's clock"
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.host.rest.JoinPath("app").String(), nil)
	if err != nil {
		return time.Time{}, explain(doing, err)
	}
	resp, err := a.wire.next.RoundTrip(req)
	if err != nil {
		return time.Time{}, explain(doing, err)
	}
	defer resp.Body.Close()
	at, err := http.ParseTime(resp.Header.Get("Date"))
	return at, explain(doing, err)
}
