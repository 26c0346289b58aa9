package ghsim

import (
	"maps"
	"net/http"
	"slices"
)

const (
	keptRequests = 200_000
	keptBody     = 256 << 10
)

// A Request is a request that arrived over HTTP.
type Request struct {
	// Who sent it: the App's bot for its JWT and tokens, or "" for nobody.
	Who Login
	// Route is the method and the path's pattern, as GitHub's reference writes
	// them: "POST /repos/{owner}/{repo}/issues/{issue_number}/comments".
	// GraphQL and git have the constants below.
	Route string
	// Field is the first field of a GraphQL operation, such as "resolveReviewThread".
	Field string
	// Path is the path as sent, with its query.
	Path string
	// Body is empty for git, and cut short at 256 KiB.
	Body string
	// Write is set if it asks for a change. Asking for a token or a fetch does not.
	Write bool
	// Status is the reply's, and 0 until there is one or if there was none.
	Status int
}

// Routes that GitHub's REST reference does not name, or that tests often set aside.
const (
	RouteGraphQL = "POST /api/graphql"
	RouteRefs    = "GET /{owner}/{repo}/info/refs"
	RouteFetch   = "POST /{owner}/{repo}/git-upload-pack"
	RoutePush    = "POST /{owner}/{repo}/git-receive-pack"
	RouteToken   = "POST /app/installations/{installation_id}/access_tokens"
)

// IsGit reports whether git sent the request.
func (r Request) IsGit() bool {
	return r.Route == RouteRefs || r.Route == RouteFetch || r.Route == RoutePush
}

// Counted reports whether the request spent any of a primary rate limit.
func (r Request) Counted() bool {
	return !r.IsGit() && r.Route != RouteToken && r.Status != http.StatusNotModified
}

type traffic struct {
	log           []Request
	before, after hooks[func(Request)]
	faults        hooks[func(Request) Fault]
	chaos         dice
}

// hooks is a list of callbacks that can be taken out again.
type hooks[F any] []*F

func (h *hooks[F]) add(s *Sim, f F) (remove func()) {
	s.update(func() { *h = append(*h, &f) })
	return func() {
		s.update(func() { *h = without(*h, &f) })
	}
}

func (h *hooks[F]) list() []F { return mapped(*h, func(f *F) F { return *f }) }

// Before calls f for each request, before it has any effect. The request waits
// for f, and then goes on even if its sender has died.
func (s *Sim) Before(f func(Request)) (remove func()) { return s.traffic.before.add(s, f) }

// After calls f for each request, after its effect and before its sender hears.
func (s *Sim) After(f func(Request)) (remove func()) { return s.traffic.after.add(s, f) }

// Requests returns the latest answered requests, oldest first.
func (s *Sim) Requests() []Request {
	return view(s, func() []Request { return slices.Clone(s.traffic.log) })
}

func (s *Sim) serve(w http.ResponseWriter, r *http.Request) {
	c, err := s.newCall(r)
	request := c.describe()
	for _, f := range view(s, s.traffic.before.list) {
		f(request)
	}
	fault := s.faultFor(request)
	if err == nil && (fault == Fault{} || fault.After) {
		c.run()
	}
	if fault != (Fault{}) {
		c.header, err = http.Header{}, fault.refusal()
	}
	if err != nil {
		c.answer(nil, err)
	}
	if !fault.HangUp {
		request.Status = c.status
	}
	s.update(func() {
		s.traffic.log = append(s.traffic.log[max(0, len(s.traffic.log)+1-keptRequests):], request)
	})
	for _, f := range view(s, s.traffic.after.list) {
		f(request)
	}
	if fault.HangUp {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), c.header)
	w.WriteHeader(c.status)
	_, _ = w.Write(c.reply)
}

func (c *call) describe() Request {
	r := Request{Who: Login(credential(c.request)), Route: c.route.name, Path: c.request.URL.RequestURI(), Write: c.writes()}
	if isAppCredential(string(r.Who)) {
		r.Who = view(c.Sim, func() Login {
			if c.app == nil {
				return ""
			}
			return Login(c.app.bot.login)
		})
	}
	if c.route.surface != surfaceGit {
		r.Body = string(c.body[:min(len(c.body), keptBody)])
	}
	if op, _, err := c.operation(); err == nil {
		r.Field = op.FirstField()
	}
	return r
}

func (c *call) writes() bool {
	switch c.route.name {
	case RouteGraphQL:
		op, _, err := c.operation()
		return err == nil && op.IsMutation()
	case RoutePush:
		return string(c.body) != "0000" // Git probes with an empty request before a large push.
	case RouteFetch, RouteToken, routeRevoke:
		return false
	}
	return c.request.Method != http.MethodGet
}
