package agent

import (
	"fmt"
	"net/http"
	"regexp"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

type codex struct{}

func (codex) traits() traits {
	return traits{
		program: "codex", install: "npm install -g @openai/codex",
		protocols: []config.Protocol{config.ResponsesAPI},
		noise:     []string{"warning: Untrusted project-local configuration"},
		login: login{
			file: ".codex/auth.json", folderEnv: "CODEX_HOME", renews: true, how: "run `codex login`",
			hosts: []string{"chatgpt.com", "auth.openai.com", "api.openai.com"},
		},
	}
}

const codexSettings = `check_for_update_on_startup = false
allow_login_shell = false # /etc/profile would drop the toolchains from PATH
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = { hooks = false, plugins = false, apps = false }
`

func (codex) launch(s setting) launch {
	settings, env := codexSettings, map[string]string{}
	if s.metered() {
		settings += fmt.Sprintf(`model_provider = "ralph"
model_providers.ralph = { name = "ralph", base_url = %q, env_key = "RALPH_MODEL_KEY", wire_api = "responses" }
`, s.url+"/v1")
		env["RALPH_MODEL_KEY"] = s.key
	}
	// It reads a project's own settings only if told to trust it.
	args := s.withModel("exec", "--json", "--ephemeral", "--ignore-rules", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox")
	return launch{args: append(args, "-"), env: env, files: map[string]string{".codex/config.toml": settings}}
}

// codexLimit finds a limit in a failed turn's error, which has no status.
var codexLimit = regexp.MustCompile(`(?i)^you.ve hit your usage limit|status:? 429`)

func (codex) read(line []byte, t *transcript) bool {
	var e struct {
		Type, Message string
		Error         struct{ Message string }
		Item          struct {
			Type, Text, Command, Message string
			Changes                      []struct{ Path string }
		}
		Usage struct {
			Input  int64 `json:"input_tokens"`
			Cached int64 `json:"cached_input_tokens"`
			Output int64 `json:"output_tokens"`
		}
	}
	if !decode(line, &e) {
		return false
	}
	switch e.Type + " " + e.Item.Type {
	case "item.started command_execution":
		t.call("shell", e.Item.Command)
	case "item.completed file_change":
		for _, change := range e.Item.Changes {
			t.call("edit", change.Path)
		}
	case "item.completed agent_message":
		t.say(e.Item.Text)
	case "item.completed error", "error ":
		t.warn(e.Item.Message + e.Message)
	case "turn.completed ":
		t.spend = iteration.Spend{Input: e.Usage.Input - e.Usage.Cached, CacheRead: e.Usage.Cached, Output: e.Usage.Output}
		t.succeed()
	case "turn.failed ":
		status := 0
		if codexLimit.MatchString(e.Error.Message) {
			status = http.StatusTooManyRequests
		}
		t.fail(e.Error.Message, status)
	}
	return true
}
