package agent

import (
	"cmp"
	"strings"

	"ralph/internal/config"
	"ralph/internal/sandbox"
)

// adapter is all that differs between one CLI and another.
type adapter interface {
	traits() traits
	// launch says how to start the CLI so that it works unattended, reads
	// AGENTS.md, and runs none of the repository's hooks, plugins or MCP servers.
	launch(setting) launch
	// read takes one line of the CLI's standard output. It reports false for a
	// line that is not one of the CLI's events.
	read(line []byte, t *transcript) bool
}

var adapters = map[config.AgentKind]adapter{
	config.Claude:   claude{},
	config.Codex:    codex{},
	config.Gemini:   gemini{},
	config.Copilot:  copilot{},
	config.OpenCode: opencode{},
	config.Devin:    devin{},
	config.Command:  command{},
}

// traits are the fixed facts about a CLI.
type traits struct {
	program, install string
	// protocols are those that it can speak, its own first.
	protocols []config.Protocol
	// needsModel is set if it has no default model when it is given a key.
	needsModel bool
	// plain is set if it prints text and not events, and so has no final event.
	plain bool
	// noise lists the starts of warnings that it gives on every turn.
	noise []string
	login login
}

// setting is what an adapter is told about a turn. Its paths are the sandbox's.
type setting struct {
	model    string
	protocol config.Protocol
	// url and key lead to the proxy. They are empty when the agent bypasses it.
	url, key string
	// keyEnv is the variable that the real key came from, and oauth is set if that
	// is a subscription's token.
	keyEnv string
	oauth  bool

	dir, home string
	// exchange holds the folders of the job and result files.
	exchange []string
	// root is set if the agent will run as the superuser.
	root     bool
	agentsMD bool
}

func (s setting) metered() bool { return s.url != "" }

// withModel appends the flag that names the model, if one was chosen.
func (s setting) withModel(args ...string) []string {
	if s.model == "" {
		return args
	}
	return append(args, "--model", s.model)
}

// launch is how to start a CLI.
type launch struct {
	args []string
	env  map[string]string
	// files are written in the home folder.
	files map[string]string
	// promptFile, in the home folder, gets the prompt too.
	promptFile string
	// masks cover the project settings that no flag turns off.
	masks []sandbox.Mask
}

// providers gives each protocol's own address and the usual names of its key.
var providers = map[config.Protocol]struct {
	url  string
	keys []string
}{
	config.AnthropicAPI: {"https://api.anthropic.com", []string{"ANTHROPIC_API_KEY"}},
	config.ResponsesAPI: {"https://api.openai.com/v1", []string{"OPENAI_API_KEY", "CODEX_API_KEY"}},
	config.ChatAPI:      {"https://api.openai.com/v1", []string{"OPENAI_API_KEY"}},
	config.GeminiAPI:    {"https://generativelanguage.googleapis.com", []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}},
}

// protocolOf returns the protocol that an agent speaks to the proxy, or nothing
// if it bypasses the proxy.
func protocolOf(a config.Agent) config.Protocol {
	switch cli := adapters[a.Kind]; {
	case cli == nil || a.Login:
		return ""
	case a.Protocol != "" || cli.traits().plain:
		return a.Protocol
	default:
		return cli.traits().protocols[0]
	}
}

// metered reports whether an agent's model requests pass through the proxy, and
// so are held to the budget.
func metered(a config.Agent) bool { return protocolOf(a) != "" }

// KeyEnv returns the name of the variable that holds an agent's key: its
// key_env, or else the first of the usual ones that is set, or else the most
// usual. It is empty for an agent that takes no key.
func KeyEnv(a config.Agent, getenv func(string) string) string {
	usual := providers[protocolOf(a)].keys
	if a.KeyEnv != "" || len(usual) == 0 {
		return a.KeyEnv
	}
	if a.Kind == config.Claude {
		usual = []string{usual[0], claudeToken, claudeBearer}
	}
	for _, name := range usual {
		if getenv(name) != "" {
			return name
		}
	}
	return usual[0]
}

func keyOf(a config.Agent, getenv func(string) string) string {
	if name := KeyEnv(a, getenv); name != "" {
		return strings.TrimSpace(getenv(name))
	}
	return ""
}

func providerURL(a config.Agent) string { return cmp.Or(a.BaseURL, providers[protocolOf(a)].url) }

// Program returns the program that an agent runs, which its sandbox must show.
func Program(a config.Agent) string {
	if len(a.Command) > 0 {
		return a.Command[0]
	}
	if cli := adapters[a.Kind]; cli != nil {
		return cli.traits().program
	}
	return ""
}
