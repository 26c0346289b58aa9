package agent

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

type gemini struct{}

func (gemini) traits() traits {
	return traits{
		program: "gemini", install: "npm install -g @google/gemini-cli",
		protocols: []config.Protocol{config.GeminiAPI},
		noise:     []string{"Warning: Basic terminal", "Warning: 256-color", "YOLO mode is enabled", "Ripgrep is not available"},
		login: login{
			file: ".gemini/oauth_creds.json", renews: true, how: "run `gemini` and sign in with Google",
			hosts: []string{"cloudcode-pa.googleapis.com", "oauth2.googleapis.com"},
		},
	}
}

const geminiSettings = `{
  "security": {"auth": {"selectedType": %q}},
  "context": {"fileName": ["AGENTS.md", "GEMINI.md"]},
  "hooksConfig": {"enabled": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`

func (gemini) launch(s setting) launch {
	auth, env := "oauth-personal", map[string]string{}
	if s.metered() {
		auth, env["GEMINI_API_KEY"], env["GOOGLE_GEMINI_BASE_URL"] = "gemini-api-key", s.key, s.url
	}
	// Unlike GEMINI_CLI_TRUST_WORKSPACE, --skip-trust leaves the project's settings unread.
	args := s.withModel("--output-format", "stream-json", "--approval-mode", "yolo", "--skip-trust", "--allowed-mcp-server-names", "none", "-e", "none")
	for _, dir := range s.exchange {
		args = append(args, "--include-directories", dir) // its file tools refuse any other
	}
	return launch{args: args, env: env, files: map[string]string{".gemini/settings.json": fmt.Sprintf(geminiSettings, auth)}}
}

func (gemini) read(line []byte, t *transcript) bool {
	var e struct {
		Type, Role, Content, Message, Status string

		Tool       string `json:"tool_name"`
		Parameters json.RawMessage
		Error      struct{ Type, Message string }
		Stats      struct {
			Input  int64 `json:"input_tokens"`
			Total  int64 `json:"total_tokens"`
			Cached int64
		}
	}
	if !decode(line, &e) {
		return false
	}
	if e.Type == "message" && e.Role == "assistant" {
		t.sayPart(e.Content)
		return true
	}
	t.flush()
	switch e.Type {
	case "tool_use":
		t.call(e.Tool, gist(e.Parameters))
	case "error":
		t.warn(e.Message)
	case "result":
		// Only the total includes thoughts.
		t.spend = iteration.Spend{Input: e.Stats.Input - e.Stats.Cached, CacheRead: e.Stats.Cached, Output: e.Stats.Total - e.Stats.Input}
		switch {
		case e.Status == "success":
			t.succeed()
		case strings.HasSuffix(e.Error.Type, "QuotaError"):
			t.fail(e.Error.Message, http.StatusTooManyRequests)
		default:
			t.fail(e.Error.Message, 0)
		}
	}
	return true
}
