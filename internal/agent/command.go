package agent

import "ralph/internal/config"

// command is any program that takes a prompt on standard input.
type command struct{}

func (command) traits() traits {
	return traits{
		install: "install it", plain: true,
		protocols: []config.Protocol{config.AnthropicAPI, config.ResponsesAPI, config.ChatAPI, config.GeminiAPI},
		login:     login{how: "set the variable that its key_env names"},
	}
}

func (command) launch(s setting) launch {
	env := map[string]string{}
	if s.model != "" {
		env["RALPH_MODEL"] = s.model
	}
	if !s.metered() {
		return launch{env: env}
	}
	// The providers' own libraries find the proxy by these names.
	url, name := s.url+"/v1", "OPENAI_BASE_URL"
	switch s.protocol {
	case config.AnthropicAPI:
		url, name = s.url, "ANTHROPIC_BASE_URL"
	case config.GeminiAPI:
		url, name = s.url, "GOOGLE_GEMINI_BASE_URL"
	case config.ResponsesAPI, config.ChatAPI:
	}
	env[name], env["RALPH_MODEL_URL"] = url, url
	env[providers[s.protocol].keys[0]], env[s.keyEnv], env["RALPH_MODEL_KEY"] = s.key, s.key, s.key
	return launch{env: env}
}

func (command) read([]byte, *transcript) bool { return false }
