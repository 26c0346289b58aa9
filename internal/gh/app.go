// Package gh is Ralph's view of GitHub, in small structs of its own. An [App]
// acts as the GitHub App, and a [Repo] as its installation on one repository.
//
// Every list comes back whole, however many pages it takes. Reads that belong
// together share one GraphQL query, and REST reads are conditional, so asking
// again about something unchanged does not count against the rate limit.
//
// A request passes through four layers, each an [net/http.RoundTripper]:
//
//	throttle     fails fast under a known rate limit, and spaces writes
//	conditional  sends If-None-Match, and answers a 304 from memory
//	tokens       signs in, and replaces a token that GitHub no longer takes
//	wire         bounds time and size, repeats reads, and types each failure
//
// A write that failed may still have taken effect, so none is ever repeated
// here: the caller looks for its key first. Nothing waits out a rate limit
// either: the caller gets a [*RateLimited] and can free its worker.
package gh

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// Options say which GitHub to talk to, and as which App.
type Options struct {
	// URL is the web or REST address of an Enterprise host. The default is
	// github.com.
	URL   string
	AppID int64
	// PrivateKey is the App's key in PEM form.
	PrivateKey []byte
	// WriteGap is the least time between two writes of one installation. GitHub
	// asks for a second; the default is none.
	WriteGap time.Duration
}

// The bounds of what an App remembers to save calls, in bytes.
const (
	replyMemory   = 12 << 20
	historyMemory = 8 << 20
)

// App is the GitHub App. It is safe for concurrent use.
type App struct {
	id       int64
	host     host
	wire     *wire
	writeGap time.Duration
	// rest is signed with the App's key, and so reaches only /app.
	rest *github.Client

	replies   *lru[replyKey, reply]
	histories *lru[issueKey, []Edit]
	identity  atomic.Pointer[Identity]

	mu            sync.Mutex
	installations map[int64]*installation
	// names holds what GitHub last said each repository is called.
	names map[int64]fullName
}

// installation is what all the repositories of one account share.
type installation struct {
	rest     *github.Client
	graph    *githubv4.Client
	throttle *throttle
}

// New checks the options and returns the App. It makes no request.
func New(o Options) (*App, error) {
	host, err := parseHost(o.URL)
	if err != nil {
		return nil, err
	}
	if o.AppID <= 0 {
		return nil, fmt.Errorf("the App's id is %d; set RALPH_APP_ID to the number on the App's settings page", o.AppID)
	}
	a := &App{
		id:            o.AppID,
		host:          host,
		wire:          newWire(),
		writeGap:      o.WriteGap,
		replies:       newLRU[replyKey, reply](replyMemory),
		histories:     newLRU[issueKey, []Edit](historyMemory),
		installations: map[int64]*installation{},
		names:         map[int64]fullName{},
	}
	signed, err := ghinstallation.NewAppsTransport(a.wire, o.AppID, o.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("reading the App's key: %w; use the .pem file from the App's settings page", err)
	}
	a.rest = host.restClient(&throttle{next: &conditional{next: signed, replies: a.replies}})
	return a, nil
}

// ID returns the App's id, which is the [Check.AppID] of its own checks.
func (a *App) ID() int64 { return a.id }

// WebURL returns the address of GitHub's web pages, with no final slash.
func (a *App) WebURL() string { return a.host.web }

func (a *App) installation(id int64) *installation {
	a.mu.Lock()
	defer a.mu.Unlock()
	if in, ok := a.installations[id]; ok {
		return in
	}
	t := &throttle{gap: a.writeGap, next: &conditional{
		installation: id,
		replies:      a.replies,
		next:         newTokens(a, id),
	}}
	in := &installation{rest: a.host.restClient(t), graph: a.host.graphClient(t), throttle: t}
	a.installations[id] = in
	return in
}

// Quota is what was left of one hourly rate limit at the last reply.
type Quota struct {
	Installation int64
	// Resource is "core" or "graphql".
	Resource string
	Left     int
}

// Quotas returns the rate limits seen so far, in no order. It makes no request.
func (a *App) Quotas() []Quota {
	a.mu.Lock()
	defer a.mu.Unlock()
	var quotas []Quota
	for id, in := range a.installations {
		for resource, left := range in.throttle.quotas() {
			quotas = append(quotas, Quota{Installation: id, Resource: string(resource), Left: left})
		}
	}
	return quotas
}
