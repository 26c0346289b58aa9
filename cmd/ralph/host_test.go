package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ralph/internal/ghsim"
	"ralph/internal/need"
)

const plainSettings = "sandbox: none\nagents: [{name: mine, kind: command, command: [/bin/sh]}]\n"

// host is a machine with git, an empty home folder and a GitHub of its own. It
// has no other program on its PATH, so that no real agent is ever found.
type host struct {
	t    *testing.T
	home string
	sim  *ghsim.Sim
	env  map[string]string
}

func newHost(t *testing.T, github ghsim.Options) *host {
	t.Helper()
	h := &host{t: t, home: t.TempDir()}
	var err error
	h.sim, err = ghsim.Start(github)
	h.check(err)
	t.Cleanup(func() { h.check(h.sim.Close()) })

	h.env = map[string]string{
		"HOME": h.home, "PATH": h.path("bin"), "GOCOVERDIR": os.Getenv("GOCOVERDIR"),
		"RALPH_DATA_DIR": h.path("data"), "RALPH_LISTEN": "127.0.0.1:0", "RALPH_ADMIN_LISTEN": "127.0.0.1:0",
	}
	variables, err := h.sim.Env(h.path("key.pem"))
	h.check(err)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		h.env[name] = value
	}
	h.write("bin/git", "#!/bin/sh\nexec "+need.Program(t, "git")+` "$@"`)
	h.write("server.yml", plainSettings)
	return h
}

func (h *host) path(name string) string { return filepath.Join(h.home, name) }

// write has a shell create the file. Were it open in this process while another
// test forks, running it would fail with "text file busy".
func (h *host) write(name, text string) {
	h.t.Helper()
	cmd := exec.Command("sh", "-c", `mkdir -p "${0%/*}" && cat >"$0" && chmod 755 "$0"`, h.path(name))
	cmd.Stdin = strings.NewReader(text)
	h.check(cmd.Run())
}

func (h *host) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), "ralph", args...)
	cmd.Dir = h.home
	for name, value := range h.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// ralph runs to its end, which must be with that code, and returns all that it printed.
func (h *host) ralph(code int, args ...string) string {
	h.t.Helper()
	cmd := h.command(args...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		h.check(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != code {
		h.t.Errorf("ralph %s exited with %d, want %d:\n%s", args[0], got, code, out)
	}
	return string(out)
}

func (h *host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}
