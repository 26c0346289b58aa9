package agent

import (
	"encoding/json"
	"net/http"
	"path"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

const (
	claudeToken  = "CLAUDE_CODE_OAUTH_TOKEN"
	claudeBearer = "ANTHROPIC_AUTH_TOKEN"
)

type claude struct{}

func (claude) traits() traits {
	return traits{
		program: "claude", install: "npm install -g @anthropic-ai/claude-code",
		protocols: []config.Protocol{config.AnthropicAPI},
		login: login{
			file: ".claude/.credentials.json", folderEnv: "CLAUDE_CONFIG_DIR", renews: true,
			how:   "run `claude setup-token` and set " + claudeToken,
			hosts: []string{"api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"},
		},
	}
}

func (claude) launch(s setting) launch {
	l := launch{
		// With the project's settings, its apiKeyHelper would run though hooks are
		// off. Without them CLAUDE.md is read only from an added directory.
		args: s.withModel("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence",
			"--settings", `{"disableAllHooks":true}`, "--strict-mcp-config", "--setting-sources", "user",
			"--disallowedTools", "WebSearch", "--add-dir", s.dir),
		env: map[string]string{
			"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC":     "1",
			"DISABLE_AUTOUPDATER":                          "1",
		},
	}
	if s.agentsMD {
		l.args = append(l.args, "--append-system-prompt-file", path.Join(s.dir, "AGENTS.md"))
	}
	if s.root {
		// It refuses to skip its permission checks as root, so the tools are granted by name.
		l.args = append(l.args, "--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Edit,Write,Glob,Grep,NotebookEdit")
		for _, dir := range s.exchange {
			l.args = append(l.args, "--add-dir", dir)
		}
	} else {
		l.args = append(l.args, "--permission-mode", "bypassPermissions")
	}
	if !s.metered() {
		return l
	}
	l.env["ANTHROPIC_BASE_URL"] = s.url
	switch {
	case s.oauth:
		l.env[claudeToken] = s.key
	case s.keyEnv == claudeBearer:
		l.env[claudeBearer] = s.key
	default:
		l.env["ANTHROPIC_API_KEY"] = s.key
	}
	if s.model != "" {
		// Subagents would otherwise ask for a model that the proxy refuses.
		l.env["CLAUDE_CODE_SUBAGENT_MODEL"] = s.model
	}
	return l
}

func (claude) read(line []byte, t *transcript) bool {
	var e struct {
		Type    string
		Message struct {
			Content []struct {
				Type, Text, Name string
				Input            json.RawMessage
			}
		}
		Result  string
		Subtype string
		IsError bool    `json:"is_error"`
		Status  int     `json:"api_error_status"`
		Cost    float64 `json:"total_cost_usd"`
		Usage   struct {
			Input      int64 `json:"input_tokens"`
			Output     int64 `json:"output_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
		}
		Limit struct {
			Status   string
			ResetsAt int64
		} `json:"rate_limit_info"`
	}
	if !decode(line, &e) {
		return false
	}
	switch e.Type {
	case "assistant":
		t.resume()
		for _, block := range e.Message.Content {
			switch block.Type {
			case "text":
				t.say(block.Text)
			case "tool_use":
				t.call(block.Name, gist(block.Input))
			}
		}
	case "rate_limit_event":
		if e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0 {
			t.reset = time.Unix(e.Limit.ResetsAt, 0)
		}
	case "result":
		u := e.Usage
		t.spend = iteration.Spend{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, ClaimedUSD: e.Cost}
		if e.Status == 0 && !t.reset.IsZero() {
			e.Status = http.StatusTooManyRequests
		}
		switch {
		case !e.IsError:
			t.succeed()
		case e.Result == "":
			t.fail(e.Subtype, e.Status)
		default:
			t.fail(e.Result, e.Status)
		}
	}
	return true
}
