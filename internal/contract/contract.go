// Package contract holds the traffic between Ralph and the simulator to
// GitHub's own descriptions of its APIs. Both ends are written here, so without
// it they could agree with each other and be wrong together.
//
// REST requests and replies are checked against @octokit/openapi, and GraphQL
// queries, variables and replies against @octokit/graphql-schema. Where GitHub
// is known to differ from its description, exceptions.go says how. Only tests
// import this package.
package contract

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// descriptions are loaded once for each test binary, which takes two seconds.
var descriptions = sync.OnceValues(func() (*apis, error) {
	dir := filepath.Join(os.Getenv(modulesVariable), "@octokit")
	rest, restErr := loadREST(filepath.Join(dir, "openapi", "generated", "api.github.com.json"))
	graph, graphErr := loadGraph(filepath.Join(dir, "graphql-schema", "schema.graphql"))
	return &apis{rest, graph}, errors.Join(restErr, graphErr)
})

const modulesVariable = "RALPH_TEST_NODE_MODULES"

type apis struct {
	rest  *restAPI
	graph *graphAPI
}

// exchange is one request and its reply.
type exchange struct {
	req            *http.Request
	status         int
	request, reply []byte
}

func (a *apis) check(x exchange) error {
	if x.req.URL.Path == "/api/graphql" {
		return a.graph.check(x)
	}
	return a.rest.check(x)
}

// Handler returns a handler that serves like next, and fails the test at its
// end for each exchange under /api/ that breaks the contract. If the
// descriptions are not installed, it logs so and returns next.
func Handler(t testing.TB, next http.Handler) http.Handler {
	t.Helper()
	if os.Getenv(modulesVariable) == "" {
		t.Logf("traffic is NOT checked against GitHub's descriptions: that needs %s, which .ci/run sets", modulesVariable)
		return next
	}
	apis, err := descriptions()
	if err != nil {
		t.Fatalf("loading GitHub's descriptions from %s; run npm install: %v", modulesVariable, err)
	}
	c := &checker{apis: apis, next: next, seen: map[string]bool{}}
	t.Cleanup(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, breach := range c.breaches {
			t.Errorf("breach of GitHub's contract: %s", breach)
		}
	})
	return c
}

type checker struct {
	apis *apis
	next http.Handler

	mu       sync.Mutex
	seen     map[string]bool
	breaches []string
}

func (c *checker) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if !strings.HasPrefix(req.URL.Path, "/api/") {
		c.next.ServeHTTP(w, req)
		return
	}
	request, err := io.ReadAll(req.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // the client died mid-request, as tests make it do
	}
	inner := req.Clone(req.Context())
	inner.Body = io.NopCloser(bytes.NewReader(request))
	copied := &copyingWriter{ResponseWriter: w}
	c.next.ServeHTTP(copied, inner)
	if copied.status == 0 {
		return // the connection was dropped on purpose
	}
	if err := c.apis.check(exchange{req, copied.status, request, copied.body.Bytes()}); err != nil {
		c.record(req, err)
	}
}

// record keeps the first of each breach, which a scenario may repeat often.
func (c *checker) record(req *http.Request, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.seen[err.Error()] {
		c.seen[err.Error()] = true
		c.breaches = append(c.breaches, fmt.Sprintf("%s %s: %v", req.Method, req.URL.RequestURI(), err))
	}
}

// copyingWriter keeps a copy of the reply.
type copyingWriter struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (w *copyingWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *copyingWriter) Write(p []byte) (int, error) {
	if w.status == 0 {
		w.status = http.StatusOK
	}
	w.body.Write(p)
	return w.ResponseWriter.Write(p)
}

// Unwrap lets [http.ResponseController] reach the connection.
func (w *copyingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
