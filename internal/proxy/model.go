package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"ralph/internal/iteration"
)

const (
	// maxBody bounds a model request, and one event of a reply.
	maxBody      = 32 << 20
	maxErrorBody = 64 << 10
)

var keyHeaders = []string{"X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Authorization"}

func (p *Proxy) serveModel(w http.ResponseWriter, req *http.Request) {
	p.mu.Lock()
	r := p.route
	if r != nil {
		r.serving.Add(1)
		defer r.serving.Done()
	}
	p.mu.Unlock()
	if r == nil {
		reject(w, http.StatusForbidden, "the model can be reached only during the agent's turn")
		return
	}
	r.serve(w, req)
}

func (r *Route) serve(w http.ResponseWriter, req *http.Request) {
	ctx, cancel := context.WithCancel(req.Context())
	defer cancel()
	// A client that stops reading or writing must not hold up Close.
	defer context.AfterFunc(r.ctx, func() {
		cancel()
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now())
		_ = control.SetWriteDeadline(time.Now().Add(time.Second))
	})()

	header, ok := r.swapKey(req.Header)
	if !ok {
		reject(w, http.StatusUnauthorized, "that is not this iteration's key")
		return
	}
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		reject(w, http.StatusBadRequest, "the turn is over")
		return
	}
	c, err := readCall(r.provider.Protocol, w, req)
	if err == nil && !r.allows(c.model) {
		err = fmt.Errorf("the model %.80q is not allowed; to allow it, add it to the agent's models in the server's file", c.model)
	}
	if err != nil {
		r.proxy.record("refused a model request: " + err.Error())
		reject(w, http.StatusBadRequest, err.Error())
		return
	}
	if !r.admit() {
		reject(w, http.StatusBadRequest, "the turn is over")
		return
	}
	r.touch()
	r.forward(ctx, w, c, header)
}

// swapKey returns the headers to send on, with the real key wherever the
// placeholder stood, and reports whether it stood anywhere.
func (r *Route) swapKey(in http.Header) (out http.Header, ok bool) {
	out = endToEnd(in)
	out.Del("Accept-Encoding") // the transport then decodes the reply for the meter
	for _, name := range keyHeaders {
		given, bearer := strings.CutPrefix(out.Get(name), "Bearer ")
		out.Del(name)
		if subtle.ConstantTimeCompare([]byte(given), []byte(r.Placeholder)) == 0 {
			continue
		}
		switch ok = true; {
		case r.provider.Key == "":
		case bearer:
			out.Set(name, "Bearer "+r.provider.Key)
		default:
			out.Set(name, r.provider.Key)
		}
	}
	return out, ok
}

func (r *Route) allows(model string) bool {
	return len(r.provider.Models) == 0 ||
		slices.ContainsFunc(r.provider.Models, func(name string) bool { return standsFor(name, model) })
}

func (r *Route) forward(ctx context.Context, w http.ResponseWriter, c call, header http.Header) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url(r.base), bytes.NewReader(c.body))
	if err != nil {
		reject(w, http.StatusBadRequest, err.Error())
		return
	}
	req.Header = header
	m := &meter{protocol: r.provider.Protocol, sent: len(c.body)}
	resp, err := r.proxy.inner.RoundTrip(req)
	switch {
	case err != nil && ctx.Err() != nil:
		// The provider bills a request that its client gave up on.
		r.settle(c.model, m.spend(), nil)
		reject(w, http.StatusBadRequest, "the turn is over")
		return
	case err != nil:
		r.settle(c.model, iteration.Spend{}, &Fault{Kind: Broken, Passing: true, Reason: fmt.Sprintf("reaching the provider at %s: %v", r.base.Host, err)})
		reject(w, http.StatusBadGateway, "the provider cannot be reached")
		return
	}
	defer resp.Body.Close()
	maps.Copy(w.Header(), endToEnd(resp.Header))
	w.Header().Del("Content-Length")

	if resp.StatusCode/100 != 2 {
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
		if !c.free {
			r.settle(c.model, iteration.Spend{}, classify(resp.StatusCode, resp.Header, body, time.Now()))
		}
		w.WriteHeader(resp.StatusCode)
		_, _ = io.WriteString(w, r.mask(string(body)))
		return
	}
	w.WriteHeader(resp.StatusCode)
	if c.free {
		_, _ = io.Copy(w, resp.Body)
		return
	}
	r.relay(ctx, w, resp, c.model, m)
}

// relay passes a reply on as it comes. It settles the request before the client
// sees the reply's end, so that the next request meets the budget as it then is.
func (r *Route) relay(ctx context.Context, w http.ResponseWriter, resp *http.Response, model string, m *meter) {
	settled := false
	for piece := range m.read(resp) {
		r.touch()
		if m.over && !settled {
			settled = true
			r.settle(model, m.spend(), m.fault)
		}
		if _, err := w.Write(piece); err != nil {
			break
		}
		_ = http.NewResponseController(w).Flush()
	}
	switch {
	case settled:
	case m.whole || ctx.Err() != nil:
		r.settle(model, m.spend(), m.fault)
	default:
		r.settle(model, m.spend(), cmp.Or(m.fault, &Fault{Kind: Broken, Reason: "the provider's reply was cut short"}))
		panic(http.ErrAbortHandler) // or the client would take it for a whole reply
	}
}

// mask hides the key, which some providers quote when they refuse it.
func (r *Route) mask(text string) string {
	if r.provider.Key == "" {
		return text
	}
	return strings.ReplaceAll(text, r.provider.Key, "***")
}

// reject answers in a shape that the clients of all four protocols can show.
func reject(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	message, _ := json.Marshal("ralph: " + reason)
	fmt.Fprintf(w, `{"type":"error","error":{"type":"invalid_request_error","message":%s}}`, message)
}
