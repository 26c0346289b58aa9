package local

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"slices"

	"ralph/internal/agent"
	"ralph/internal/config"
)

// detectAgents includes the one asked for even if it is not ready, so that the
// person learns what it lacks.
func (d *driver) detectAgents() []config.Agent {
	agents := agent.Detect(exec.LookPath, d.Getenv)
	name := cmp.Or(d.Flags.Agent, d.Getenv("RALPH_AGENT"))
	kind := config.AgentKind(name)
	if kind != config.Command && slices.Contains(kind.Choices(), name) &&
		!slices.ContainsFunc(agents, func(a config.Agent) bool { return a.Kind == kind }) {
		agents = append(agents, config.Agent{Name: name, Kind: kind})
	}
	return agents
}

// needsLogin reports whether the stored login is all that an agent lacks.
func (d *driver) needsLogin(a config.Agent) bool {
	with := a
	with.Login = true
	return agent.HasLogin(a.Kind, d.Getenv) && agent.Check(a, nil, d.Getenv) != nil && agent.Check(with, nil, d.Getenv) == nil
}

// readyAgent makes sure that an agent can start: the named one, or the first in use.
func (d *driver) readyAgent(ctx context.Context, name string) error {
	s := &d.settings
	if name == "" && len(s.Use) > 0 {
		name = s.Use[0]
	}
	i := slices.IndexFunc(s.Agents, func(a config.Agent) bool { return a.Name == name || name == "" })
	if i < 0 {
		return nil // the loop or the runner says so
	}
	a := s.Agents[i]
	if _, offered := s.logins[a.Kind]; !offered && d.screen.interactive && d.needsLogin(a) {
		d.screen.line("%s has no key here, but it is logged in. With that login the agent can read your\n"+
			"credential, and its spend is bounded only by time and iterations.", a.Name)
		answer, err := d.screen.ask(ctx, "Use the login in this checkout? [y/N]")
		if err != nil {
			return err
		}
		s.logins[a.Kind], a.Login = isYes(answer), isYes(answer)
		if err := writeJSON(filepath.Join(d.checkout.state, loginsFile), s.logins); err != nil {
			return err
		}
		s.Agents = slices.Clone(s.Agents)
		s.Agents[i] = a
	}
	lookPath := exec.LookPath
	if s.Sandbox == config.Podman {
		lookPath = nil
	}
	if err := agent.Check(a, lookPath, d.Getenv); err != nil {
		return refusal{err}
	}
	return nil
}
