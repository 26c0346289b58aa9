package agent

import (
	"cmp"
	"encoding/json"
	"fmt"

	"ralph/internal/config"
)

type copilot struct{}

func (copilot) traits() traits {
	return traits{
		program: "copilot", install: "npm install -g @github/copilot", needsModel: true,
		protocols: []config.Protocol{config.ChatAPI, config.AnthropicAPI, config.ResponsesAPI},
		login: login{
			variable: "COPILOT_GITHUB_TOKEN", how: `set COPILOT_GITHUB_TOKEN to a fine-grained token that has only "Copilot Requests"`,
			hosts: []string{"api.github.com", "*.githubcopilot.com"},
		},
	}
}

func (copilot) launch(s setting) launch {
	// Unlike COPILOT_ALLOW_ALL, --allow-all leaves the folder untrusted.
	l := launch{args: s.withModel("--output-format", "json", "--allow-all", "--no-ask-user", "--no-auto-update", "--disable-builtin-mcps")}
	if !s.metered() {
		return l
	}
	l.env = map[string]string{"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": s.url + "/v1", "COPILOT_PROVIDER_API_KEY": s.key}
	switch s.protocol {
	case config.AnthropicAPI:
		l.env["COPILOT_PROVIDER_TYPE"], l.env["COPILOT_PROVIDER_BASE_URL"] = "anthropic", s.url
	case config.ResponsesAPI:
		l.env["COPILOT_PROVIDER_WIRE_API"] = "responses"
	case config.ChatAPI, config.GeminiAPI:
	}
	return l
}

func (copilot) read(line []byte, t *transcript) bool {
	var e struct {
		Type     string
		ExitCode int
		Data     struct {
			Content, Message, ToolName string
			Arguments                  json.RawMessage
			StatusCode                 int
		}
	}
	if !decode(line, &e) {
		return false
	}
	switch e.Type {
	case "assistant.message":
		t.resume()
		t.say(e.Data.Content)
	case "tool.execution_start":
		t.call(e.Data.ToolName, gist(e.Data.Arguments))
	case "session.error":
		t.warn(e.Data.Message)
		t.failure, t.status = t.notice, e.Data.StatusCode
	case "result":
		if e.ExitCode == 0 && t.failure == "" {
			t.succeed()
		} else {
			t.fail(cmp.Or(t.failure, fmt.Sprint("exit code ", e.ExitCode)), t.status)
		}
	}
	return true
}
