package gh

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// judgeREST returns the error that a reply stands for, if any.
func judgeREST(resp *http.Response, body []byte) error {
	status := resp.StatusCode
	if status < 300 || status == http.StatusFound || status == http.StatusNotModified {
		return nil
	}
	reason := cmp.Or(reasonIn(body), http.StatusText(status))
	if status >= 500 {
		return fmt.Errorf("GitHub failed (%d): %s", status, reason)
	}
	refused := refuse(status, reason)
	limited := resp.Header.Get("Retry-After") != "" || exhausted(resp.Header) || refused.says("rate limit")
	if status == http.StatusTooManyRequests || (status == http.StatusForbidden && limited) {
		return rateLimit(resp.Header)
	}
	return refused
}

// reasonIn joins an error's message with its details, which GitHub gives as
// objects on some routes and as strings on others.
func reasonIn(body []byte) string {
	var e struct {
		Message string
		Errors  []json.RawMessage
	}
	_ = json.Unmarshal(body, &e) // a proxy's HTML has no reason to give
	parts := []string{e.Message}
	for _, raw := range e.Errors {
		var d struct{ Message, Field, Code string }
		if json.Unmarshal(raw, &d.Message) == nil || json.Unmarshal(raw, &d) == nil {
			parts = append(parts, cmp.Or(d.Message, strings.TrimSpace(d.Field+" "+d.Code)))
		}
	}
	return strings.Join(parts, ": ")
}

func exhausted(h http.Header) bool { return h.Get("X-RateLimit-Remaining") == "0" }

func rateLimit(h http.Header) *RateLimited {
	now := time.Now()
	if seconds, err := strconv.Atoi(h.Get("Retry-After")); err == nil {
		return &RateLimited{Until: now.Add(time.Duration(max(seconds, 1)) * time.Second)}
	}
	reset, err := strconv.ParseInt(h.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || !exhausted(h) {
		return &RateLimited{Until: now.Add(time.Minute)}
	}
	// The reset is by GitHub's clock, which need not agree with ours.
	theirs, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		theirs = now
	}
	return &RateLimited{Until: now.Add(max(time.Unix(reset, 0).Sub(theirs), time.Second)), primary: true}
}

// graphError is one entry of a GraphQL reply's errors.
type graphError struct {
	Type    string
	Message string
	// Path mixes field names with list indexes.
	Path []any
}

// judgeGraphQL returns the error that a 200 reply hides, or else the reply
// without the errors that do not matter.
func judgeGraphQL(h http.Header, body []byte) ([]byte, error) {
	var reply struct {
		Data   json.RawMessage
		Errors []graphError
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("reading GitHub's reply: %w", err)
	}
	for _, e := range reply.Errors {
		switch {
		case strings.HasPrefix(e.Type, "RATE_LIMIT"), strings.Contains(e.Message, "submitted too quickly"):
			return nil, rateLimit(h)
		case e.Type == "FORBIDDEN" && e.onOptionalField():
		case e.Type == "FORBIDDEN", e.Type == "INSUFFICIENT_SCOPES":
			return nil, refuse(http.StatusForbidden, e.Message)
		case e.Type == "NOT_FOUND":
			return nil, refuse(http.StatusNotFound, e.Message)
		case e.Type == "UNPROCESSABLE", e.Type == "STALE_DATA":
			return nil, refuse(http.StatusUnprocessableEntity, e.Message)
		default:
			return nil, fmt.Errorf("GitHub failed: %s", e.Message)
		}
	}
	if len(reply.Data) == 0 || string(reply.Data) == "null" {
		return nil, fmt.Errorf("GitHub's reply has no data: %.200q", body)
	}
	return fmt.Appendf(nil, `{"data":%s}`, reply.Data), nil
}

// onOptionalField reports whether the error is about something that an App
// with Ralph's permissions may be unable to see: a team, or a private App.
func (e graphError) onOptionalField() bool {
	for _, step := range e.Path {
		if step == "requestedReviewer" || step == "app" || step == "workflowRun" {
			return true
		}
	}
	return false
}
