package local

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/runner"
)

// settings are the last that could be read.
type settings struct {
	config.Server
	// fault is the last error that was warned of.
	fault string
	// logins holds the person's answer, by kind of agent, to the offer of using
	// that CLI's stored login.
	logins map[config.AgentKind]bool
}

func (d *driver) serverFile() string { return cmp.Or(d.Config, config.UserFile(d.Getenv)) }

// serverPaths returns the server's file from the checkout's root, if it lies
// there: under the name that it was given, and under the one that that leads to.
func (d *driver) serverPaths() (paths []string) {
	file := d.serverFile()
	if file == "" {
		return nil
	}
	folder, _ := realPath(filepath.Dir(file)) // reading the file reports the error
	target, _ := realPath(file)
	for _, path := range []string{filepath.Join(folder, filepath.Base(file)), target} {
		if path = within(d.checkout.root, path); path != "" {
			paths = append(paths, path)
		}
	}
	return slices.Compact(paths)
}

var wildcard = regexp.MustCompile(`[*?[\]{}\\]`)

func (d *driver) loadSettings() error {
	server, err := config.LoadServer(d.serverFile())
	if err != nil {
		return refusal{err}
	}
	if len(server.Agents) == 0 {
		server.Agents = d.detectAgents()
	}
	if server, err = server.Local(d.checkout.root, d.Getenv, d.Flags); err != nil {
		return refusal{err}
	}
	// Or a commit could end the run, or choose the next agent's sandbox and keys.
	server.Protect = slices.Concat(server.Protect, stopFiles)
	for _, path := range d.serverPaths() {
		server.Protect = append(server.Protect, wildcard.ReplaceAllString(path, `\$0`))
	}

	d.settings.logins = map[config.AgentKind]bool{}
	_ = readJSON(filepath.Join(d.checkout.state, loginsFile), &d.settings.logins) // with no answers, the offer is made
	for i, a := range server.Agents {
		server.Agents[i].Login = a.Login || d.settings.logins[a.Kind] && d.needsLogin(a)
	}
	d.settings.Server, d.settings.fault = server, ""
	return nil
}

// reloadSettings carries on as before if a file no longer parses.
func (d *driver) reloadSettings() {
	if err := d.loadSettings(); err != nil && err.Error() != d.settings.fault {
		d.settings.fault = err.Error()
		d.screen.warn("The settings no longer parse, so the earlier ones still hold: %v", err)
	}
}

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

// readyRunner makes a runner for the settings, and tries its sandbox.
func (d *driver) readyRunner(ctx context.Context) error {
	server := d.settings.Server
	server.Repo = config.Repo{} // each order brings its own
	if d.runner != nil && reflect.DeepEqual(server, d.runnerFor) {
		return nil
	}
	r, err := runner.New(server, d.workFolder(), runner.Options{Getenv: d.Getenv, Hide: []string{d.checkout.state, d.serverFile()}})
	if err != nil {
		return err
	}
	description, err := r.Check(ctx)
	if err != nil {
		return refuse("%w\nTo let the agent run unconfined, with all your files and keys in its reach:\n  %s --sandbox none", err, d.Again)
	}
	go r.Warm()
	for line := range strings.Lines(description) {
		d.screen.aside("%s", strings.TrimSpace(line))
	}
	if err := r.Tidy(time.Now()); err != nil {
		d.screen.warn("Tidying %s: %v", d.workFolder(), err)
	}
	d.runner, d.runnerFor = r, server
	return nil
}
