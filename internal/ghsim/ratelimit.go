package ghsim

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"time"

	"ralph/internal/ghsim/gql"
)

// Enterprise Server has no primary limit unless one is set, and a scenario
// crowds hours into seconds. This one only gives the headers something to say.
const defaultRateLimit = 1_000_000

// RateLimits are the limits that each installation meets. People meet none.
// The zero value is as good as no limit.
type RateLimits struct {
	// Requests is the primary limit: so many in each Window, for REST and for
	// GraphQL apart. A 304 is free. The default Window is an hour.
	Requests int
	Window   time.Duration
	// Writes is the secondary limit: so many in any WriteWindow, by default a minute.
	Writes      int
	WriteWindow time.Duration
	// Status is the refusal's, 403 by default. GitHub also uses 429.
	Status int
}

type limits struct {
	RateLimits
	buckets   map[bucketKey]*bucket
	throttled time.Time
}

type bucketKey struct {
	installation *installation
	resource     string
}

type bucket struct {
	used   int
	reset  time.Time
	writes []time.Time
}

// SetRateLimits replaces the limits, and forgets what was used.
func (s *Sim) SetRateLimits(l RateLimits) {
	s.update(func() { s.limits = limits{RateLimits: l, buckets: map[bucketKey]*bucket{}} })
}

// Throttle refuses every installation's API requests for a time, with the
// secondary limit's reply.
func (s *Sim) Throttle(d time.Duration) { s.update(func() { s.limits.throttled = s.clock().Add(d) }) }

func (l *limits) size() int { return cmp.Or(l.Requests, defaultRateLimit) }

func (c *call) bucket(resource string) *bucket {
	key := bucketKey{resource: resource}
	if c.token != nil {
		key.installation = c.token.installation
	}
	b := c.limits.buckets[key]
	if b == nil {
		b = &bucket{}
		c.limits.buckets[key] = b
	}
	if !c.clock().Before(b.reset) {
		b.used, b.reset = 0, c.now().Add(max(time.Second, cmp.Or(c.limits.Window, time.Hour))).Truncate(time.Second)
	}
	return b
}

// resource names the limit that the call counts against, or is "".
func (c *call) resource() string {
	switch c.route.surface {
	case surfaceREST:
		return "core"
	case surfaceGraphQL:
		return "graphql"
	case surfaceGit, surfaceWeb:
	}
	return ""
}

func (c *call) charge() error {
	if c.resource() == "" {
		return nil
	}
	defer c.reportLimit()
	if c.token == nil || c.route.name == routeRateLimit {
		return nil
	}
	b, status := c.bucket(c.resource()), cmp.Or(c.limits.Status, http.StatusForbidden)
	if b.used >= c.limits.size() {
		message := fmt.Sprintf("API rate limit exceeded for installation ID %d.", c.token.installation.id)
		if c.route.surface == surfaceGraphQL {
			return &gql.Error{Type: "RATE_LIMITED", Message: message}
		}
		return refuse(status, "%s", message)
	}
	if wait := c.secondaryWait(); wait > 0 {
		c.header.Set("Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))
		r := refuse(status, "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.")
		r.anchor = "/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits"
		return r
	}
	b.used++
	return nil
}

// secondaryWait counts a write that may go ahead, or says how long it must wait.
func (c *call) secondaryWait() time.Duration {
	now := c.clock()
	if wait := c.limits.throttled.Sub(now); wait > 0 || c.limits.Writes == 0 || !c.writes() {
		return wait
	}
	b, window := c.bucket("core"), cmp.Or(c.limits.WriteWindow, time.Minute)
	b.writes = filtered(b.writes, func(at time.Time) bool { return now.Sub(at) < window })
	if len(b.writes) >= c.limits.Writes {
		return b.writes[0].Add(window).Sub(now)
	}
	b.writes = append(b.writes, now)
	return 0
}

func (c *call) refund() {
	if b := c.bucket(c.resource()); b.used > 0 && c.route.name != routeRateLimit {
		b.used--
		c.reportLimit()
	}
}

func (c *call) limitJSON(resource string) object {
	b := c.bucket(resource)
	return object{"limit": c.limits.size(), "used": b.used, "remaining": c.limits.size() - b.used, "reset": b.reset.Unix()}
}

func (c *call) reportLimit() {
	c.header.Set("X-RateLimit-Resource", c.resource())
	for name, value := range c.limitJSON(c.resource()) {
		c.header.Set("X-RateLimit-"+name, fmt.Sprint(value))
	}
}

func (c *call) getRateLimit() (any, error) {
	core := c.limitJSON("core")
	return object{"rate": core, "resources": object{"core": core, "graphql": c.limitJSON("graphql"), "search": c.limitJSON("search")}}, nil
}
