package proxy

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/modelsim"
)

var protocols = []config.Protocol{config.AnthropicAPI, config.ResponsesAPI, config.ChatAPI, config.GeminiAPI}

func open(t *testing.T, budget Budget, protocol config.Protocol, url string) *Route {
	t.Helper()
	return must(start(t, Options{Budget: budget}).Open(Provider{Protocol: protocol, URL: url, Key: modelsim.Key, Models: []string{"small"}}))
}

// ask makes a request as the protocol's clients do.
func ask(r *Route, model string, stream bool) (int, string) {
	path, header := "/v1/chat/completions", []string{"Authorization", "Bearer " + r.Placeholder}
	switch r.provider.Protocol {
	case config.AnthropicAPI:
		path, header = "/v1/messages?beta=true", []string{"X-Api-Key", r.Placeholder}
	case config.ResponsesAPI:
		path = "/v1/responses"
	case config.GeminiAPI:
		path, header = "/v1beta/models/"+model+":generateContent", []string{"X-Goog-Api-Key", r.Placeholder}
		if stream {
			path = "/v1beta/models/" + model + ":streamGenerateContent?alt=sse"
		}
	case config.ChatAPI:
	}
	return do(http.DefaultClient, "POST", r.URL+path, fmt.Sprintf(`{"model":%q,"stream":%t,"input":%q}`, model, stream, strings.Repeat("word ", 400)), header...)
}

func ended(r *Route) bool { return r.ctx.Err() != nil }

func always(reply modelsim.Reply) modelsim.Script {
	return func(modelsim.Request) modelsim.Reply { return reply }
}

func TestTokensCountedEqualThoseServed(t *testing.T) {
	for _, protocol := range protocols {
		t.Run(string(protocol), func(t *testing.T) {
			// What a model says about limits is only text.
			sim := modelsim.Start(t, always(modelsim.Reply{Text: modelsim.NoCredit(protocol).Body}))
			var told iteration.Spend
			r := open(t, Budget{
				Prices: map[string]config.Price{"sm*": {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 4}},
				Spent:  func(s iteration.Spend) { told = told.Plus(s) },
			}, protocol, sim.URL)
			for _, stream := range []bool{true, false, true} {
				if status, body := ask(r, "small", stream); status != http.StatusOK {
					t.Fatalf("status %d: %s", status, body)
				}
			}
			got, fault := r.Close()
			want := sim.Served()
			usd := (3*float64(want.Input) + 15*float64(want.Output) + 0.3*float64(want.CacheRead) + 4*float64(want.CacheWrite)) / 1e6
			if want.USD = got.USD; got != want || told != want || math.Abs(got.USD-usd) > 1e-9 || fault != nil {
				t.Errorf("counted %+v and told %+v with fault %v, want %+v at $%f", got, told, fault, want, usd)
			}
		})
	}
}

func TestACutReplyFailsAndIsEstimated(t *testing.T) {
	for _, protocol := range protocols {
		for _, stream := range []bool{true, false} {
			r := open(t, Budget{}, protocol, modelsim.Start(t, always(modelsim.Reply{Text: strings.Repeat("long ", 200), Cut: true})).URL)
			if status, _ := ask(r, "small", stream); status != 0 || !ended(r) {
				t.Errorf("%s: status %d, want a broken reply and an ended route", protocol, status)
			}
			spend, fault := r.Close()
			if fault == nil || fault.Kind != Broken || spend.Input < 500 || spend.Output < 100 || spend.Unpriced != spend.Tokens() {
				t.Errorf("%s: spend %+v, fault %+v", protocol, spend, fault)
			}
		}
	}
}

func TestOnlyTheProtocolsCallsGetTheKey(t *testing.T) {
	sim := modelsim.Start(t, modelsim.Run())
	r := open(t, Budget{}, config.AnthropicAPI, sim.URL)
	for _, c := range []struct{ method, path, key, body string }{
		{"POST", "/v1/messages", "guess", `{"model":"small"}`},
		{"GET", "/v1/messages", r.Placeholder, `{"model":"small"}`},
		{"POST", "/v1/messages/batches", r.Placeholder, `{"model":"small"}`},
		{"POST", "/v1/messages/../files", r.Placeholder, `{"model":"small"}`},
		{"POST", "/v1/responses", r.Placeholder, `{"model":"small"}`},
		{"POST", "/v1/messages", r.Placeholder, `{"model":"large"}`},
		{"POST", "/v1/messages", r.Placeholder, `{"model":"large","model":"small"}`},
		{"POST", "/v1/messages", r.Placeholder, `{"model":"small","Model":"large"}`},
		{"POST", "/v1/messages", r.Placeholder, `{}`},
		{"POST", "/v1/messages", r.Placeholder, `[`},
	} {
		if status, _ := do(http.DefaultClient, c.method, r.URL+c.path, c.body, "X-Api-Key", c.key); status/100 != 4 {
			t.Errorf("%+v: status %d", c, status)
		}
	}
	wantRefusal(t, r.proxy, `the model "large" is not allowed`, "/v1/messages/batches")
	r.Close()
	if status, _ := ask(r, "small", true); status != http.StatusForbidden {
		t.Errorf("after the turn: status %d", status)
	}
	if got := sim.Requests(); len(got) > 0 {
		t.Errorf("the provider got %+v", got)
	}
}

func TestABearerTokenIsSwappedAndNeverEchoed(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error":{"message":"no such key: %s"}}`, req.Header.Get("Authorization"))
	}))
	defer provider.Close()
	r := open(t, Budget{}, config.AnthropicAPI, provider.URL)
	_, body := do(http.DefaultClient, "POST", r.URL+"/v1/messages", `{"model":"small"}`, "Authorization", "Bearer "+r.Placeholder)
	_, fault := r.Close()
	if !strings.Contains(body, "Bearer ***") || fault.Kind != BadKey || !strings.Contains(fault.Reason, "Bearer ***") {
		t.Errorf("body %s, fault %+v", body, fault)
	}
}

func TestTheBudgetAndTheCapStopTheNextRequest(t *testing.T) {
	var spent iteration.Spend
	for want, budget := range map[FaultKind]Budget{
		Broken: {Requests: 2},
		OverBudget: {
			Spent: func(s iteration.Spend) { spent = spent.Plus(s) },
			Allow: func() error {
				if spent.Tokens() > 2000 {
					return errors.New("spent")
				}
				return nil
			},
		},
	} {
		sim := modelsim.Start(t, modelsim.Run())
		r := open(t, budget, config.ChatAPI, sim.URL)
		for i := range 4 {
			if ask(r, "small", true); ended(r) != (i >= 2) {
				t.Errorf("after request %d, ended is %t", i+1, ended(r))
			}
		}
		if _, fault := r.Close(); len(sim.Requests()) != 2 || fault.Kind != want {
			t.Errorf("%d requests passed, fault %+v", len(sim.Requests()), fault)
		}
	}
}

func TestRefusalsEndTheRouteAtOnce(t *testing.T) {
	for _, protocol := range protocols {
		soon := time.Now().Add(time.Hour)
		for refusal, want := range map[*modelsim.Refusal]FaultKind{
			modelsim.RateLimit(protocol, time.Hour): Limited,
			modelsim.PlanLimit(protocol, soon):      Limited,
			modelsim.NoCredit(protocol):             NoCredit,
			modelsim.BadKey(protocol):               BadKey,
		} {
			r := open(t, Budget{}, protocol, modelsim.Start(t, always(modelsim.Reply{Refusal: refusal})).URL)
			if ask(r, "small", true); !ended(r) {
				t.Errorf("%s left the route open", refusal.Body)
			}
			spend, fault := r.Close()
			if fault.Kind != want || spend.Tokens() != 0 || want == Limited && fault.Reset.Sub(soon).Abs() > 5*time.Minute {
				t.Errorf("%s: fault %+v, spend %+v", refusal.Body, fault, spend)
			}
		}
	}
}

func TestShortWaitsAreLeftToTheCLIAFewTimes(t *testing.T) {
	sim := modelsim.Start(t, func(r modelsim.Request) modelsim.Reply {
		if strings.Contains(r.Body, `"stream":false`) {
			return modelsim.Reply{Text: "fine"}
		}
		return modelsim.Reply{Refusal: modelsim.RateLimit(r.Protocol, time.Second)}
	})
	r := open(t, Budget{}, config.AnthropicAPI, sim.URL)
	for _, limited := range []bool{true, true, true, false, true, true, true} {
		if ask(r, "small", limited); ended(r) {
			t.Fatal("the route ended early")
		}
	}
	ask(r, "small", true)
	if _, fault := r.Close(); fault.Kind != Limited || fault.Passing {
		t.Errorf("fault %+v", fault)
	}
}

func TestAnErrorInsideACompressedStream(t *testing.T) {
	for protocol, event := range map[config.Protocol]string{
		config.AnthropicAPI: `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`,
		config.ResponsesAPI: `{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Slow"}}}`,
		config.ChatAPI:      `{"error":{"code":"server_is_overloaded"}}`,
		config.GeminiAPI:    `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED"}}`,
	} {
		provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zip := gzip.NewWriter(w)
			fmt.Fprintf(zip, "data: %s\r\n\r\n", event)
			_ = zip.Close()
		}))
		t.Cleanup(provider.Close)
		r := open(t, Budget{}, protocol, provider.URL)
		ask(r, "small", true)
		if spend, fault := r.Close(); fault == nil || fault.Kind != Limited || spend.Tokens() != 0 {
			t.Errorf("%s: fault %+v, spend %+v", protocol, fault, spend)
		}
	}
}

func TestCloseEndsAndChargesARequestUnderWay(t *testing.T) {
	arrived := make(chan struct{})
	provider := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		close(arrived)
		<-req.Context().Done()
	}))
	defer provider.Close()
	r := open(t, Budget{}, config.ChatAPI, provider.URL)
	go ask(r, "small", true)
	if <-arrived; !r.Busy() {
		t.Error("the route is not busy")
	}
	if spend, fault := r.Close(); spend.Input < 500 || fault != nil {
		t.Errorf("spend %+v, fault %+v", spend, fault)
	}
}

func TestStandsFor(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"sonnet", "claude-sonnet-4-5"}:                     true,
		{"sonnet[1m]", "claude-sonnet-4-5"}:                 true,
		{"claude-sonnet-4-5", "claude-sonnet-4-5-20250929"}: true,
		{"gpt-5*", "gpt-5.4"}:                               true,
		{"sonnet", "claude-opus-4-5"}:                       false,
		{"gpt-5", "gpt-5-pro"}:                              false,
		{"o3", "o3-pro"}:                                    false,
		{"gpt-5", ""}:                                       false,
	} {
		if standsFor(pair[0], pair[1]) != want {
			t.Errorf("%q: want %t", pair, want)
		}
	}
}

func TestBaseURLs(t *testing.T) {
	chat := call{protocol: config.ChatAPI, version: "/v1", path: "/chat/completions"}
	messages := call{protocol: config.AnthropicAPI, version: "/v1", path: "/messages"}
	for _, c := range []struct {
		call       call
		base, want string
	}{
		{chat, "", "/v1/chat/completions"},
		{chat, "/v1/", "/v1/chat/completions"},
		{chat, "/openai?api-version=1", "/openai/chat/completions?api-version=1"},
		{messages, "/v1", "/v1/messages"},
		{messages, "/anthropic", "/anthropic/v1/messages"},
	} {
		if got := c.call.url(must(url.Parse("https://a.test" + c.base))); got != "https://a.test"+c.want {
			t.Errorf("%q gave %s", c.base, got)
		}
	}
}
