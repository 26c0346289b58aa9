package gh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// effect is what a request does, which decides whether it may be repeated and
// whether it waits its turn.
type effect int

const (
	reads effect = iota
	writes
	// acknowledges is a write that a person is watching for.
	acknowledges
)

type effectKey struct{}

// withEffect marks a request whose method does not tell its effect.
func withEffect(ctx context.Context, e effect) context.Context {
	return context.WithValue(ctx, effectKey{}, e)
}

func effectOf(req *http.Request) effect {
	if e, ok := req.Context().Value(effectKey{}).(effect); ok {
		return e
	}
	if req.Method == http.MethodGet {
		return reads
	}
	return writes
}

func isGraphQL(req *http.Request) bool {
	return req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/graphql")
}

const (
	// timeout is well past the 10 seconds after which GitHub gives up on a request.
	timeout = 30 * time.Second
	// maxReply leaves room for a page of 100 bodies of the greatest length.
	maxReply = 32 << 20
	// A read is tried three times in half a second. Longer waits are the queue's.
	readTries  = 3
	firstPause = 100 * time.Millisecond
)

var errReplyTooLarge = fmt.Errorf("GitHub's reply is over %d MB", maxReply>>20)

// wire makes requests and turns every failure into an error. The libraries
// above it would lose too much: go-github misses a 429, and githubv4 drops an
// error's type.
type wire struct {
	next http.RoundTripper
}

func newWire() *wire { return &wire{next: http.DefaultTransport} }

func (w *wire) RoundTrip(req *http.Request) (*http.Response, error) {
	pause := firstPause
	for try := 1; ; try++ {
		resp, err := w.exchange(req)
		if err == nil || try == readTries || effectOf(req) != reads || !mayPass(err) {
			return resp, err
		}
		if err := wait(req.Context(), pause); err != nil {
			return nil, err
		}
		pause *= 4
	}
}

// mayPass reports whether the same request could fare better in a moment.
func mayPass(err error) bool {
	_, refused := errors.AsType[*Refused](err)
	_, limited := errors.AsType[*RateLimited](err)
	return !refused && !limited && !errors.Is(err, errReplyTooLarge) && !errors.Is(err, context.DeadlineExceeded)
}

// exchange sends a copy of req, and reads the whole reply within the timeout.
func (w *wire) exchange(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), timeout)
	defer cancel()
	req = req.Clone(ctx)
	req.Header.Set("User-Agent", "ralph")
	req.Header.Set("Accept", "application/vnd.github+json")
	if req.GetBody != nil {
		body, err := req.GetBody()
		if err != nil {
			return nil, err
		}
		req.Body = body
	}
	resp, err := w.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading GitHub's reply: %w", err)
	case len(body) > maxReply:
		return nil, errReplyTooLarge
	case resp.StatusCode == http.StatusOK && isGraphQL(req):
		body, err = judgeGraphQL(resp.Header, body)
	default:
		err = judgeREST(resp, body)
	}
	if err != nil {
		return nil, err
	}
	whole := *resp
	whole.Body, whole.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return &whole, nil
}

func wait(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
