package proxy

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

const (
	modelPrefix = "/model"
	// parallelRequests bounds both the memory held by request bodies and how far
	// requests already under way can take a run past its budget.
	parallelRequests = 4
	// patience is how many passing faults in a row are left to the CLI to retry.
	patience = 3
)

// Provider is where an agent's model requests go, and on what terms.
type Provider struct {
	Protocol config.Protocol
	URL      string
	Key      string
	// Models are those that may be asked for. Empty allows any.
	Models []string
}

// Budget bounds an iteration's model requests. Its functions may be nil, and
// are never called concurrently.
type Budget struct {
	Prices map[string]config.Price
	// Requests is the most requests to pass on. 0 is no cap.
	Requests int
	// Allow is asked before each request. Its error ends the turn as
	// [OverBudget], and is the reason that people read.
	Allow func() error
	// Spent is told the cost of each request, before the agent can make the next.
	Spent func(iteration.Spend)
}

// Route is the way to a model provider, open for one agent's turn.
type Route struct {
	// URL and Placeholder are what the agent uses for the provider's address and key.
	URL, Placeholder string

	proxy    *Proxy
	provider Provider
	base     *url.URL
	slots    chan struct{}
	ctx      context.Context // ends with the turn
	cancel   context.CancelFunc
	serving  sync.WaitGroup
	active   atomic.Int64 // Unix nanoseconds

	mu       sync.Mutex
	spend    iteration.Spend
	requests int
	faults   int    // passing faults in a row
	fault    *Fault // final once ctx has ended
}

// Open lets the holder of the route's placeholder reach the provider, until the
// route is closed.
func (p *Proxy) Open(provider Provider) (*Route, error) {
	base, err := parseURL(provider.URL)
	if err != nil {
		return nil, fmt.Errorf("reading the agent's base_url: %w", err)
	}
	r := &Route{
		URL:         p.url + modelPrefix,
		Placeholder: "ralph-placeholder-" + rand.Text(),
		proxy:       p,
		provider:    provider,
		base:        base,
		slots:       make(chan struct{}, parallelRequests),
	}
	r.ctx, r.cancel = context.WithCancel(p.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.route = r
	return r, nil
}

// Done is closed when the route will pass on no further request. The agent
// should then be ended, because most would retry for minutes.
func (r *Route) Done() <-chan struct{} { return r.ctx.Done() }

// LastActive is when a request or a piece of a reply last passed.
func (r *Route) LastActive() time.Time { return time.Unix(0, r.active.Load()) }

// Busy reports whether a request is waiting for its reply.
func (r *Route) Busy() bool { return len(r.slots) > 0 }

func (r *Route) touch() { r.active.Store(time.Now().UnixNano()) }

// Close ends the requests under way and returns what all of them cost. The
// fault is the one that ended the route, or else that of the last reply, or nil.
func (r *Route) Close() (iteration.Spend, *Fault) {
	r.proxy.mu.Lock()
	r.proxy.route = nil
	r.proxy.mu.Unlock()
	r.cancel()
	r.serving.Wait()

	r.mu.Lock()
	defer r.mu.Unlock()
	return r.spend, r.fault
}

// admit reports whether one more request may go to the provider.
func (r *Route) admit() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	budget := r.proxy.budget
	if budget.Allow != nil && r.ctx.Err() == nil {
		if err := budget.Allow(); err != nil {
			r.note(&Fault{Kind: OverBudget, Reason: err.Error()})
		}
	}
	if r.requests++; budget.Requests > 0 && r.requests > budget.Requests {
		r.note(&Fault{Kind: Broken, Reason: fmt.Sprintf("the agent passed the cap of %d model requests (caps.requests)", budget.Requests)})
	}
	return r.ctx.Err() == nil
}

// settle records the end of a request. The fault is nil if it went well.
func (r *Route) settle(model string, used iteration.Spend, fault *Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if used.Tokens() > 0 {
		budget := r.proxy.budget
		used = priced(used, model, budget.Prices)
		r.spend = r.spend.Plus(used)
		if budget.Spent != nil {
			budget.Spent(used)
		}
	}
	r.note(fault)
}

// note must be called with r.mu held.
func (r *Route) note(fault *Fault) {
	if r.ctx.Err() != nil {
		return
	}
	if r.fault = fault; fault == nil {
		r.faults = 0
		return
	}
	fault.Reason = r.mask(fault.Reason)
	if r.faults++; !fault.Passing || r.faults > patience {
		fault.Passing = false
		r.cancel()
	}
}
