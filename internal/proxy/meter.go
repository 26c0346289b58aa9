package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// bytesPerToken estimates what a reply did not report.
const bytesPerToken = 4

// meter follows one successful reply and works out what it used.
type meter struct {
	protocol config.Protocol
	sent     int // bytes of the request
	written  int // bytes that the model has produced

	used  iteration.Spend
	final bool   // used is the provider's last word
	whole bool   // the model finished
	over  bool   // and nothing more will come
	fault *Fault // an error inside the reply
}

// event holds what the meter reads from an event, or a whole reply, of any protocol.
type event struct {
	Type  string          `json:"type"`
	Error json.RawMessage `json:"error"`
	Usage *usage          `json:"usage"`
	Delta json.RawMessage `json:"delta"`
	Item  json.RawMessage `json:"item"`

	Message  *event `json:"message"`
	Response *event `json:"response"`
	Choices  []struct {
		Delta  json.RawMessage `json:"delta"`
		Finish string          `json:"finish_reason"`
	} `json:"choices"`
	Candidates []struct {
		Content json.RawMessage `json:"content"`
		Finish  string          `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		Block string `json:"blockReason"`
	} `json:"promptFeedback"`
	Metadata *struct {
		Prompt     int64 `json:"promptTokenCount"`
		ToolPrompt int64 `json:"toolUsePromptTokenCount"`
		Cached     int64 `json:"cachedContentTokenCount"`
		Candidates int64 `json:"candidatesTokenCount"`
		Thoughts   int64 `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
}

type usage struct {
	Input         int64        `json:"input_tokens"`
	Output        int64        `json:"output_tokens"`
	CacheRead     int64        `json:"cache_read_input_tokens"`
	CacheWrite    int64        `json:"cache_creation_input_tokens"`
	InputDetails  cacheDetails `json:"input_tokens_details"`
	Prompt        int64        `json:"prompt_tokens"`
	Completion    int64        `json:"completion_tokens"`
	PromptDetails cacheDetails `json:"prompt_tokens_details"`
}

type cacheDetails struct {
	Read  int64 `json:"cached_tokens"`
	Write int64 `json:"cache_write_tokens"`
}

// read yields the reply in pieces, each after the meter has seen it.
func (m *meter) read(resp *http.Response) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if strings.Contains(resp.Header.Get("Content-Type"), "json") {
			body, _ := io.ReadAll(io.LimitReader(resp.Body, maxBody))
			m.document(body)
			yield(body)
			return
		}
		lines := bufio.NewScanner(resp.Body)
		lines.Buffer(nil, maxBody)
		for lines.Scan() {
			if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
				m.event(bytes.TrimSpace(data))
			}
			if !yield(append(bytes.Clone(lines.Bytes()), '\n')) {
				return
			}
		}
	}
}

// document reads a reply that was not streamed. Gemini's may be an array of events.
func (m *meter) document(body []byte) {
	var events []json.RawMessage
	if json.Unmarshal(body, &events) != nil {
		events = []json.RawMessage{body}
	}
	for _, e := range events {
		m.event(e)
	}
	m.written = len(body)
	m.whole = json.Valid(body)
	m.over, m.final = m.whole, m.used.Tokens() > 0
}

func (m *meter) event(data []byte) {
	if string(data) == "[DONE]" {
		m.whole, m.over = true, true
		return
	}
	// A field of an unexpected type is skipped, and the rest are still read.
	var e event
	_ = json.Unmarshal(data, &e)
	inner := cmp.Or(e.Message, e.Response, &e)
	m.written += len(e.Delta) + len(e.Item)
	if e.Type == "error" || len(inner.Error) > 0 && string(inner.Error) != "null" {
		if len(inner.Error) == 0 {
			inner.Error = data
		}
		m.fault = classify(http.StatusOK, nil, []byte(`{"error":`+string(inner.Error)+`}`), time.Now())
		m.over = true
	}

	switch u := inner.Usage; m.protocol {
	case config.AnthropicAPI:
		// Each figure is a running total, and a later event may leave it out.
		if u != nil {
			m.used = iteration.Spend{
				Input:      max(m.used.Input, u.Input),
				Output:     max(m.used.Output, u.Output),
				CacheRead:  max(m.used.CacheRead, u.CacheRead),
				CacheWrite: max(m.used.CacheWrite, u.CacheWrite),
			}
			m.final = e.Type == "message_delta"
		}
		if e.Type == "message_stop" {
			m.whole, m.over = true, true
		}
	case config.ResponsesAPI:
		if u != nil {
			m.used, m.final = uncached(u.Input, u.Output, u.InputDetails), true
		}
		if e.Type == "response.completed" || e.Type == "response.incomplete" {
			m.whole, m.over = true, true
		}
	case config.ChatAPI:
		for _, c := range e.Choices {
			m.written += len(c.Delta)
			m.whole = m.whole || c.Finish != ""
		}
		if u != nil {
			m.used, m.final = uncached(u.Prompt, u.Completion, u.PromptDetails), m.whole || len(e.Choices) == 0
		}
	case config.GeminiAPI:
		m.whole = m.whole || e.Feedback.Block != ""
		for _, c := range e.Candidates {
			m.written += len(c.Content)
			m.whole = m.whole || c.Finish != ""
		}
		if g := e.Metadata; g != nil {
			m.used = uncached(g.Prompt+g.ToolPrompt, g.Candidates+g.Thoughts, cacheDetails{Read: g.Cached})
			m.final = m.whole
		}
	}
}

// uncached splits an input count that includes cached tokens.
func uncached(input, output int64, cache cacheDetails) iteration.Spend {
	return iteration.Spend{Input: max(0, input-cache.Read-cache.Write), Output: output, CacheRead: cache.Read, CacheWrite: cache.Write}
}

// spend returns the tokens that the reply reported, with an estimate for those
// that it did not get to report.
func (m *meter) spend() iteration.Spend {
	s := m.used
	if m.final || m.fault != nil && m.written == 0 {
		return s
	}
	if s.Input+s.CacheRead+s.CacheWrite == 0 {
		s.Input = int64(m.sent / bytesPerToken)
	}
	s.Output = max(s.Output, int64(m.written/bytesPerToken))
	return s
}
