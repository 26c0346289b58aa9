package ghsim

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

const (
	apiRoot  = "/api/v3"
	repoRoot = "/repos/{owner}/{repo}"
)

// A surface is one of the ways in which GitHub is reached.
type surface int

const (
	surfaceREST surface = iota
	surfaceGraphQL
	surfaceGit
	surfaceWeb
)

type handler func(*call) (any, error)

// An entry is a line of the route tables. In its pattern, {name} is one
// segment of the path and {name...} may span several.
type entry struct {
	pattern string
	need    need
	handle  handler
}

type route struct {
	entry
	name    string // As Request.Route has it.
	surface surface
	matcher *regexp.Regexp
}

var (
	parameter = regexp.MustCompile(`\{(\w+)\}`)
	spanning  = regexp.MustCompile(`\{(\w+)\.\.\.\}`)
)

func compile(e entry, on surface, prefix string) *route {
	method, path, _ := strings.Cut(e.pattern, " ")
	path = prefix + path
	expr := path
	if on == surfaceREST {
		// A repository can be named by its id too, which is where a former name leads.
		expr = apiRoot + strings.Replace(path, repoRoot, "(?:"+repoRoot+"|/repositories/{repository_id})", 1)
	}
	expr = parameter.ReplaceAllString(spanning.ReplaceAllString(expr, `(?P<$1>.*)`), `(?P<$1>[^/]+)`)
	return &route{e, method + " " + strings.ReplaceAll(path, "...", ""), on, regexp.MustCompile("^" + method + " " + expr + "$")}
}

var routes = sync.OnceValue(func() (all []*route) {
	add := func(on surface, prefix string, entries ...entry) {
		all = append(all, mapped(entries, func(e entry) *route { return compile(e, on, prefix) })...)
	}
	// GraphQL, like a write, is not for anonymous callers.
	add(surfaceGraphQL, "", entry{RouteGraphQL, need{level: levelWrite}, (*call).graphQL})
	add(surfaceREST, "", accountRoutes()...)
	add(surfaceREST, repoRoot, issueRoutes()...)
	add(surfaceREST, repoRoot, pullRoutes()...)
	add(surfaceREST, repoRoot, checkRoutes()...)
	add(surfaceREST, repoRoot, repoRoutes()...)
	add(surfaceWeb, "", webRoutes()...)
	add(surfaceGit, "", gitRoutes()...)
	return all
})

// findRoute returns the first route that matches, or one that answers 404.
func findRoute(method, path string) (*route, map[string]string) {
	line, params := method+" "+path, map[string]string{}
	for _, r := range routes() {
		if !strings.HasPrefix(r.name, method) || !r.matcher.MatchString(line) {
			continue
		}
		for i, value := range r.matcher.FindStringSubmatch(line) {
			if i > 0 && value != "" {
				params[r.matcher.SubexpNames()[i]], _ = url.PathUnescape(value)
			}
		}
		return r, params
	}
	return &route{name: line, entry: entry{need: need{caller: anyone}, handle: func(*call) (any, error) { return nil, errNotFound }}}, params
}
