package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"ralph/internal/config"
)

// Detect returns the agents to use when none is configured: the known CLIs on
// PATH that have what they need. If none has, it returns all that it found,
// those with a stored login first, and [Check] says what each lacks.
func Detect(lookPath func(string) (string, error), getenv func(string) string) []config.Agent {
	var ready, loggedIn, others []config.Agent
	for _, kind := range []config.AgentKind{config.Claude, config.Codex, config.Gemini, config.Copilot, config.OpenCode, config.Devin} {
		a := config.Agent{Name: string(kind), Kind: kind}
		switch _, err := lookPath(Program(a)); {
		case err != nil:
		case usable(a, getenv) == nil:
			ready = append(ready, a)
		case HasLogin(kind, getenv):
			loggedIn = append(loggedIn, a)
		default:
			others = append(others, a)
		}
	}
	if len(ready) > 0 {
		return ready
	}
	return append(loggedIn, others...)
}

// Check returns what would keep an agent from starting, each problem with its
// remedy. It runs nothing and spends no token. A nil lookPath skips the search
// for the program, as when that lives in a container image.
func Check(a config.Agent, lookPath func(string) (string, error), getenv func(string) string) error {
	err := usable(a, getenv)
	if program := Program(a); lookPath != nil && program != "" && adapters[a.Kind] != nil {
		if _, missing := lookPath(program); missing != nil {
			err = errors.Join(fmt.Errorf("agent %s: cannot find the program %s: %s, or correct the agent's command", a.Name, program, adapters[a.Kind].traits().install), err)
		}
	}
	return err
}

// usable checks an agent's settings and its key or login.
func usable(a config.Agent, getenv func(string) string) error {
	cli := adapters[a.Kind]
	if cli == nil {
		return fmt.Errorf("agent %s: there is no kind %q", a.Name, a.Kind)
	}
	t, protocol := cli.traits(), protocolOf(a)
	var problem string
	switch {
	case Program(a) == "":
		problem = "give it a command"
	case a.Login:
		if (a.Kind != config.Command || a.KeyEnv != "") && keyOf(a, getenv) == "" && !HasLogin(a.Kind, getenv) {
			problem = "it has no login: " + t.login.how
		}
	case a.Kind == config.Devin:
		problem = "its key cannot be kept outside the sandbox: " + t.login.how + ", and give the agent `login: true`"
	case protocol == "":
		if a.KeyEnv != "" {
			problem = "give it a protocol, so that the proxy can add its key, or `login: true` to show it the key itself"
		}
	case !slices.Contains(t.protocols, protocol):
		problem = fmt.Sprintf("%s cannot speak the protocol %s: choose one of %v", a.Kind, protocol, t.protocols)
	case keyOf(a, getenv) == "" && (a.BaseURL == "" || a.KeyEnv != ""): // a model on one's own server may need no key
		problem = "it has no key: set " + KeyEnv(a, getenv) + " in Ralph's environment"
		if HasLogin(a.Kind, getenv) {
			problem += ", or give the agent `login: true` to use the login that " + t.program + " has"
		}
	case t.needsModel && a.Model == "":
		problem = "give it a model, since " + t.program + " has no default for a key of one's own"
	}
	if problem == "" {
		return nil
	}
	return fmt.Errorf("agent %s: %s", cmp.Or(a.Name, string(a.Kind)), problem)
}
