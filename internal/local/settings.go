package local

import (
	"cmp"
	"context"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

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
		return refuse("%w\nTo let the agent run unconfined, with all your files and keys in its reach:\n  %s", err, d.Unconfined)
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
