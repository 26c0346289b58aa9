package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/sandbox"
)

type opencode struct{}

func (opencode) traits() traits {
	return traits{
		program: "opencode", install: "npm install -g opencode-ai", needsModel: true,
		protocols: []config.Protocol{config.ChatAPI, config.AnthropicAPI},
		login:     login{file: ".local/share/opencode/auth.json", renews: true, how: "run `opencode auth login`"},
	}
}

func (opencode) launch(s setting) launch {
	settings := `"autoupdate":false,"share":"disabled"`
	env := map[string]string{"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_LSP_DOWNLOAD": "1"}
	if s.metered() {
		provider, library := "ralph", "@ai-sdk/openai-compatible"
		if s.protocol == config.AnthropicAPI {
			provider, library = "anthropic", "@ai-sdk/anthropic"
		}
		model, _ := json.Marshal(s.model)
		settings += fmt.Sprintf(`,"provider":{%q:{"npm":%q,"options":{"baseURL":%q,"apiKey":%q},"models":{%s:{}}}}`, provider, library, s.url+"/v1", s.key, model)
		env["OPENCODE_DISABLE_DEFAULT_PLUGINS"] = "1" // they only log in
		s.model = provider + "/" + s.model
	}
	// This keeps it from installing packages in .opencode, and also from finding AGENTS.md.
	env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
	if s.agentsMD {
		instructions, _ := json.Marshal([]string{path.Join(s.dir, "AGENTS.md")})
		settings += `,"instructions":` + string(instructions)
	}
	env["OPENCODE_CONFIG_CONTENT"] = "{" + settings + "}"
	return launch{
		// Without a title it asks another model for one.
		args: s.withModel("run", "--format", "json", "--auto", "--pure", "--title", "ralph"),
		env:  env,
		// Unless it seems to be there, each turn installs the library for writing plugins.
		files: map[string]string{
			".config/opencode/node_modules/.keep": "",
			".config/opencode/package-lock.json":  `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`,
		},
		// No switch keeps it from running the plugins that these name.
		masks: []sandbox.Mask{{Name: ".opencode", Folder: true}, {Name: "opencode.json", Content: "{}"}, {Name: "opencode.jsonc", Content: "{}"}},
	}
}

func (opencode) read(line []byte, t *transcript) bool {
	var e struct {
		Type string
		Part struct {
			Text, Tool, Reason string
			State              struct{ Input json.RawMessage }
			Cost               float64
			Tokens             struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
		}
		Error struct {
			Name string
			Data struct {
				Message    string
				StatusCode int
			}
		}
	}
	if !decode(line, &e) {
		return false
	}
	switch e.Type {
	case "step_start":
		t.resume()
	case "text":
		t.say(e.Part.Text)
	case "tool_use":
		t.call(e.Part.Tool, gist(e.Part.State.Input))
	case "step_finish":
		n := e.Part.Tokens
		t.spend = t.spend.Plus(iteration.Spend{
			Input: n.Input, Output: n.Output + n.Reasoning, CacheRead: n.Cache.Read, CacheWrite: n.Cache.Write, ClaimedUSD: e.Part.Cost,
		})
		if e.Part.Reason == "stop" {
			t.succeed()
		}
	case "error":
		t.fail(cmp.Or(e.Error.Data.Message, e.Error.Name), e.Error.Data.StatusCode)
	}
	return true
}
