package ghsim

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"ralph/internal/ghsim/gql"
)

// The largest request bodies: a blob of 40 MiB in base64, and a push.
const (
	maxAPIRequest  = 56 << 20
	maxPushRequest = 512 << 20
)

// A call is one request on its way through a route. Handlers are its methods,
// and run under the lock.
type call struct {
	*Sim
	request *http.Request
	body    []byte
	route   *route
	params  map[string]string

	actor *account // nil for an anonymous caller.
	token *token   // Set for an installation.
	asApp bool     // Set for the App's JWT.
	repo  *repository

	afterwards []func() // What a GraphQL query sets off, too late for its own reply.

	status int
	header http.Header
	reply  []byte
}

// A document is a reply that is not JSON.
type document struct {
	contentType string
	content     []byte
}

func (s *Sim) newCall(r *http.Request) (*call, error) {
	c := &call{Sim: s, request: r, header: http.Header{}}
	c.route, c.params = findRoute(r.Method, r.URL.EscapedPath())
	body, most := r.Body, int64(maxAPIRequest)
	if c.route.surface == surfaceGit {
		most = maxPushRequest
	}
	var err error
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return c, refuse(400, "Problems decompressing the body: %v", err)
		}
	}
	c.body, err = io.ReadAll(http.MaxBytesReader(nil, body, most))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return c, refuse(413, "The request is larger than %d bytes", most)
	} else if err != nil {
		return c, refuse(400, "Problems reading the body: %v", err)
	}
	return c, nil
}

// run answers the call.
func (c *call) run() {
	var result any
	var err error
	c.update(func() {
		result, err = c.dispatch()
		if c.repo != nil {
			err = cmp.Or(c.repo.git.Err(), err)
		}
		// Results share memory with the state, so they are encoded under the lock.
		c.answer(result, err)
		if c.status == http.StatusNotModified {
			c.refund()
		}
	})
}

func (c *call) dispatch() (any, error) {
	if err := c.authenticate(); err != nil {
		return nil, err
	}
	if err := c.charge(); err != nil {
		return nil, err
	}
	moved, err := c.findRepo()
	if err != nil {
		return nil, err
	}
	if moved && c.route.surface == surfaceREST {
		return c.redirectToRepo()
	}
	if err := c.authorize(c.route.need); err != nil {
		return nil, err
	}
	return c.route.handle(c)
}

func (c *call) answer(result any, err error) {
	if failure, ok := errors.AsType[*gql.Error](err); ok {
		result = gql.Response{Errors: []gql.Error{*failure}}
	} else if err != nil {
		r, ok := errors.AsType[*refusal](err)
		if !ok {
			r = refuse(500, "%v", err)
		}
		c.status, result = r.status, c.explain(r)
	}
	c.header.Set("Date", c.now().Format(http.TimeFormat))
	switch result := result.(type) {
	case nil:
		c.status = cmp.Or(c.status, http.StatusNoContent)
	case document:
		c.header.Set("Content-Type", result.contentType)
		c.reply = result.content
	default:
		c.header.Set("Content-Type", "application/json; charset=utf-8")
		if c.reply, err = json.Marshal(result); err != nil {
			c.answer(nil, err)
		}
	}
	c.status = cmp.Or(c.status, http.StatusOK)
	if c.status == http.StatusOK && c.request.Method == http.MethodGet && c.route.surface == surfaceREST {
		c.revalidate()
	}
}

// explain puts a refusal in the form that the route's clients read.
func (c *call) explain(r *refusal) any {
	switch c.route.surface {
	case surfaceREST, surfaceGraphQL:
		return r.json()
	case surfaceGit:
		if r.status == http.StatusUnauthorized {
			c.header.Set("WWW-Authenticate", `Basic realm="GitHub"`)
		}
	case surfaceWeb:
	}
	return document{"text/plain; charset=utf-8", []byte(r.Error() + "\n")}
}

func (c *call) revalidate() {
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(c.reply))
	c.header.Set("ETag", "W/"+tag)
	c.header.Set("Cache-Control", "private, max-age=60, s-maxage=60")
	c.header.Set("Vary", "Accept, Authorization")
	if strings.Contains(c.request.Header.Get("If-None-Match"), tag) {
		c.status, c.reply = http.StatusNotModified, nil
	}
}

// unlocked runs slow work that touches no shared state.
func (c *call) unlocked(f func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	f()
}

func (c *call) created(result any) (any, error) {
	c.status = http.StatusCreated
	return result, nil
}

func (c *call) accepted(result any) (any, error) {
	c.status = http.StatusAccepted
	return result, nil
}

func (c *call) redirect(location string) (any, error) {
	c.status = http.StatusFound
	c.header.Set("Location", location)
	return nil, nil
}

// decode takes no body, or a literal null, as an empty one.
func (c *call) decode(into any) error {
	if len(bytes.TrimSpace(c.body)) == 0 {
		return nil
	}
	err := json.Unmarshal(c.body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return refuse(422, "Invalid request.\n\nFor 'properties/%s', a %s is not allowed.", strings.ToLower(wrong.Field), wrong.Value)
	} else if err != nil {
		return refuse(400, "Problems parsing JSON")
	}
	return nil
}

func (c *call) query(name string) string { return c.request.URL.Query().Get(name) }

// accepts reports whether the caller asked for one of GitHub's media types.
func (c *call) accepts(format string) bool {
	accept := c.request.Header.Get("Accept")
	return strings.Contains(accept, "vnd.github") && strings.Contains(accept, "."+format)
}

// id returns a number in the path, or 0, which names nothing.
func (c *call) id(name string) int64 {
	n, _ := strconv.ParseInt(c.params[name], 10, 64)
	return n
}

func (c *call) since() (time.Time, error) {
	if c.query("since") == "" {
		return time.Time{}, nil
	}
	since, err := time.Parse(time.RFC3339, c.query("since"))
	if err != nil {
		return since, refuse(422, "The since parameter needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ")
	}
	return since, nil
}
