// Package modelsim is a scripted model provider, for tests. It speaks enough of
// the Anthropic, Responses, Chat Completions and Gemini protocols to make the
// real agent CLIs run shell commands, and can refuse as each provider does.
//
// The server keeps no conversation. It tells a [Script] how many tool results a
// request carries, so one server can serve any number of agents at once.
package modelsim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// Key is the only key that the server accepts.
const Key = "modelsim-made-up-key"

// Request is a model request as the provider saw it.
type Request struct {
	Protocol config.Protocol
	Model    string
	Header   http.Header
	// Body is the JSON as sent, with the prompt and the tools' output in it.
	Body string
	// Step counts the tool results in the conversation so far.
	Step int

	stream bool
}

// Reply is the answer to one request.
type Reply struct {
	// Shell is a command for the agent to run. Without one, the model says Text
	// and ends its turn.
	Shell, Text string
	// Cut drops the stream before its last events.
	Cut bool
	// Refusal is sent instead of all that.
	Refusal *Refusal
}

// Script chooses each reply. It may block, and is called concurrently.
type Script func(Request) Reply

// Run is the script that has every agent run the commands in turn, and say "Done."
func Run(commands ...string) Script {
	return func(r Request) Reply {
		if r.Step < len(commands) {
			return Reply{Shell: commands[r.Step]}
		}
		return Reply{Text: "Done."}
	}
}

// Server is a running provider.
type Server struct {
	// URL is an agent's base_url, for any protocol.
	URL string

	script   Script
	mu       sync.Mutex
	requests []Request
	served   iteration.Spend
}

// Start serves a script on loopback until the test ends.
func Start(t testing.TB, script Script) *Server {
	t.Helper()
	s := &Server{script: script}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Requests returns the model requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Served returns the tokens that whole replies have reported.
func (s *Server) Served() iteration.Spend {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served
}

var (
	geminiPath = regexp.MustCompile(`^/v1beta/models/(.+):(streamG|g)enerateContent$`)
	toolResult = regexp.MustCompile(`"type":\s*"(tool_result|function_call_output|custom_tool_call_output)"|"role":\s*"tool"|"functionResponse":`)
	paths      = map[string]config.Protocol{
		"/v1/messages":         config.AnthropicAPI,
		"/v1/responses":        config.ResponsesAPI,
		"/v1/chat/completions": config.ChatAPI,
	}
)

func (s *Server) serve(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	var fields struct {
		Model  string
		Stream bool
	}
	_ = json.Unmarshal(body, &fields)
	r := Request{
		Protocol: paths[req.URL.Path], Model: fields.Model, Header: req.Header, Body: string(body),
		Step: len(toolResult.FindAll(body, -1)), stream: fields.Stream,
	}
	if match := geminiPath.FindStringSubmatch(req.URL.Path); match != nil {
		r.Protocol, r.Model, r.stream = config.GeminiAPI, match[1], match[2] == "streamG"
	}
	if r.Protocol == "" {
		http.NotFound(w, req)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, r)
	n := int64(len(s.requests))
	s.mu.Unlock()

	reply := Reply{Refusal: BadKey(r.Protocol)}
	if slices.Contains([]string{req.Header.Get("X-Api-Key"), req.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")}, Key) {
		reply = s.script(r)
	}
	if reply.Refusal != nil {
		reply.Refusal.write(w)
		return
	}
	// Every figure differs, so that a meter that mixes two up is found out.
	used := iteration.Spend{Input: 1000 + n, Output: 50 + n, CacheRead: 300 + n}
	if r.Protocol == config.AnthropicAPI {
		used.CacheWrite = 20 + n
	}
	if !reply.Cut {
		s.mu.Lock()
		s.served = s.served.Plus(used)
		s.mu.Unlock()
	}
	answer{Request: r, Reply: reply, used: used, id: fmt.Sprint(n)}.write(w)
}
