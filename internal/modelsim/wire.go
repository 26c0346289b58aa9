package modelsim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// thinking is how many of each reply's output tokens are reported as reasoning.
const thinking = 7

type (
	object = map[string]any
	array  = []any
)

// answer is a reply on its way to the wire.
type answer struct {
	Request
	Reply
	used iteration.Spend
	id   string
}

// wire is an answer in one protocol: as a stream, whose tail a cut leaves out,
// and as a single document.
type wire struct {
	head, tail []object
	document   object
}

func (a answer) write(w http.ResponseWriter) {
	var out wire
	switch a.Protocol {
	case config.AnthropicAPI:
		out = a.anthropic()
	case config.ResponsesAPI:
		out = a.responses()
	case config.ChatAPI:
		out = a.chat()
	case config.GeminiAPI:
		out = a.gemini()
	}
	if !a.stream {
		w.Header().Set("Content-Type", "application/json")
		text := encode(out.document)
		if a.Cut {
			text = text[:len(text)/2]
		}
		fmt.Fprint(w, text)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if !a.Cut {
		out.head = append(out.head, out.tail...)
	}
	for _, event := range out.head {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
		_ = http.NewResponseController(w).Flush()
	}
	if a.Protocol == config.ChatAPI && !a.Cut {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

func encode(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// shellCall returns the name and the arguments of the shell tool that the request offers.
func (a answer) shellCall() (string, object) {
	switch {
	case a.Protocol == config.GeminiAPI:
		return "run_shell_command", object{"command": a.Shell}
	case strings.Contains(a.Body, `"name":"Bash"`):
		return "Bash", object{"command": a.Shell}
	case strings.Contains(a.Body, `"name":"bash"`):
		return "bash", object{"command": a.Shell, "description": "Run the script's command"}
	}
	return "exec_command", object{"cmd": a.Shell, "yield_time_ms": 30000}
}

func (a answer) anthropic() wire {
	start, whole := object{"type": "text", "text": ""}, object{"type": "text", "text": a.Text}
	delta, stop := object{"type": "text_delta", "text": a.Text}, "end_turn"
	if a.Shell != "" {
		name, args := a.shellCall()
		start = object{"type": "tool_use", "id": "toolu_" + a.id, "name": name, "input": object{}}
		whole = object{"type": "tool_use", "id": "toolu_" + a.id, "name": name, "input": args}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(args)}, "tool_use"
	}
	message := func(content array, stop any, output int64) object {
		return object{
			"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.Model, "content": content, "stop_reason": stop,
			"usage": object{
				"input_tokens": a.used.Input, "output_tokens": output,
				"cache_read_input_tokens": a.used.CacheRead, "cache_creation_input_tokens": a.used.CacheWrite,
			},
		}
	}
	return wire{
		head: []object{
			{"type": "message_start", "message": message(array{}, nil, 1)},
			{"type": "content_block_start", "index": 0, "content_block": start},
			{"type": "content_block_delta", "index": 0, "delta": delta},
		},
		tail: []object{
			{"type": "content_block_stop", "index": 0},
			{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": a.used.Output}},
			{"type": "message_stop"},
		},
		document: message(array{whole}, stop, a.used.Output),
	}
}

func (a answer) responses() wire {
	item := object{"type": "message", "id": "msg_" + a.id, "role": "assistant", "content": array{object{"type": "output_text", "text": a.Text, "annotations": array{}}}}
	if name, args := a.shellCall(); a.Shell != "" {
		item = object{"type": "function_call", "id": "fc_" + a.id, "call_id": "call_" + a.id, "name": name, "arguments": encode(args), "status": "completed"}
		// For its newer models codex offers one tool, which takes JavaScript.
		if strings.Contains(a.Body, `"type":"additional_tools"`) {
			item = object{"type": "custom_tool_call", "call_id": "call_" + a.id, "name": "exec", "input": "text(await tools.exec_command(" + encode(args) + "))"}
		}
	}
	response := object{
		"id": "resp_" + a.id, "object": "response", "status": "completed", "model": a.Model, "output": array{item},
		"usage": object{
			"input_tokens": a.used.Input + a.used.CacheRead, "input_tokens_details": object{"cached_tokens": a.used.CacheRead},
			"output_tokens": a.used.Output, "output_tokens_details": object{"reasoning_tokens": thinking},
			"total_tokens": a.used.Tokens(),
		},
	}
	return wire{
		head: []object{
			{"type": "response.created", "response": object{"id": "resp_" + a.id, "created_at": 1, "model": a.Model}},
			{"type": "response.output_item.done", "output_index": 0, "item": item},
		},
		tail:     []object{{"type": "response.completed", "response": response}},
		document: response,
	}
}

func (a answer) chat() wire {
	message, finish := object{"role": "assistant", "content": a.Text}, "stop"
	if name, args := a.shellCall(); a.Shell != "" {
		call := object{"index": 0, "id": "call_" + a.id, "type": "function", "function": object{"name": name, "arguments": encode(args)}}
		message, finish = object{"role": "assistant", "tool_calls": array{call}}, "tool_calls"
	}
	usage := object{
		"prompt_tokens": a.used.Input + a.used.CacheRead, "prompt_tokens_details": object{"cached_tokens": a.used.CacheRead},
		"completion_tokens": a.used.Output, "completion_tokens_details": object{"reasoning_tokens": thinking},
		"total_tokens": a.used.Tokens(),
	}
	chunk := func(kind string, choices array, usage object) object {
		return object{"id": "chatcmpl-" + a.id, "object": kind, "created": 1, "model": a.Model, "choices": choices, "usage": usage}
	}
	const part = "chat.completion.chunk"
	out := wire{
		head:     []object{chunk(part, array{object{"index": 0, "delta": message}}, nil)},
		tail:     []object{chunk(part, array{object{"index": 0, "delta": object{}, "finish_reason": finish}}, nil)},
		document: chunk("chat.completion", array{object{"index": 0, "message": message, "finish_reason": finish}}, usage),
	}
	if strings.Contains(a.Body, `"include_usage":true`) {
		out.tail = append(out.tail, chunk(part, array{}, usage))
	}
	return out
}

func (a answer) gemini() wire {
	part := object{"text": a.Text}
	if name, args := a.shellCall(); a.Shell != "" {
		part = object{"functionCall": object{"name": name, "args": args}}
	}
	content := object{"role": "model", "parts": array{part}}
	if a.Cut {
		unfinished := object{"candidates": array{object{"content": content}}}
		return wire{head: []object{unfinished}, document: unfinished}
	}
	whole := object{
		"candidates": array{object{"content": content, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": a.used.Input + a.used.CacheRead, "cachedContentTokenCount": a.used.CacheRead,
			"candidatesTokenCount": a.used.Output - thinking, "thoughtsTokenCount": thinking, "totalTokenCount": a.used.Tokens(),
		},
	}
	return wire{tail: []object{whole}, document: whole}
}
