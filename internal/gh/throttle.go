package gh

import (
	"errors"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// bucket is a set of requests that one rate limit can hold up.
type bucket string

const (
	restCalls  bucket = "core"
	graphCalls bucket = "graphql"
	allWrites  bucket = "writes"
	everything bucket = "everything"
)

// throttle keeps one installation within GitHub's limits.
type throttle struct {
	next http.RoundTripper
	gap  time.Duration

	mu        sync.Mutex
	held      map[bucket]time.Time
	left      map[bucket]int
	nextWrite time.Time
}

func (t *throttle) RoundTrip(req *http.Request) (*http.Response, error) {
	api, effect := restCalls, effectOf(req)
	if isGraphQL(req) {
		api = graphCalls
	}
	if effect == writes && t.check(api, effect) == nil {
		if err := wait(req.Context(), t.takeTurn()); err != nil {
			return nil, err
		}
	}
	if err := t.check(api, effect); err != nil {
		return nil, err
	}
	resp, err := t.next.RoundTrip(req)
	if limit, ok := errors.AsType[*RateLimited](err); ok {
		t.hold(api, effect, limit)
	}
	if err != nil {
		return nil, err
	}
	if left, err := strconv.Atoi(resp.Header.Get("X-RateLimit-Remaining")); err == nil {
		t.note(api, left)
	}
	// Given this header, go-github would start refusing calls in its own way.
	resp.Header.Del("X-RateLimit-Reset")
	return resp, nil
}

// check returns a [*RateLimited] if a known limit holds up such a request.
func (t *throttle) check(api bucket, e effect) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	until := later(t.held[everything], t.held[api])
	if e != reads {
		until = later(until, t.held[allWrites])
	}
	if time.Now().Before(until) {
		return &RateLimited{Until: until}
	}
	return nil
}

// hold remembers a limit. One that a write tripped leaves reads alone, so that
// a stop can be authorised while replies are held up.
func (t *throttle) hold(api bucket, e effect, limit *RateLimited) {
	b := everything
	if limit.primary {
		b = api
		t.note(api, 0)
	} else if e != reads {
		b = allWrites
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held == nil {
		t.held = map[bucket]time.Time{}
	}
	t.held[b] = later(t.held[b], limit.Until)
}

// takeTurn books the next free moment for a write, and says how far off it is.
func (t *throttle) takeTurn() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	turn := later(now, t.nextWrite)
	t.nextWrite = turn.Add(t.gap)
	return turn.Sub(now)
}

func (t *throttle) note(api bucket, left int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.left == nil {
		t.left = map[bucket]int{}
	}
	t.left[api] = left
}

func (t *throttle) quotas() map[bucket]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.left)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
