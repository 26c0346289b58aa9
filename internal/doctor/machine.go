package doctor

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/git"
	"ralph/internal/sandbox"
)

// Machine checks what an iteration needs: git, the sandbox and the agents. If
// the settings name no agent, it looks for those on PATH, as Ralph does.
func Machine(ctx context.Context, server config.Server, getenv func(string) string) Report {
	if len(server.Agents) == 0 {
		server.Agents = agent.Detect(exec.LookPath, getenv)
	}
	var r Report
	if err := git.Check(ctx); err != nil {
		r.add("git", Failed, "%v; install it, as with `sudo apt-get install git` or `brew install git`", err)
	} else {
		r.add("git", OK, "installed, and new enough")
	}
	box := r.sandbox(ctx, server)
	switch {
	case len(server.Agents) > 0:
	case server.Sandbox == config.Podman:
		r.add("agents", Failed, "none is named, and Ralph does not search an image; add `agents: [{kind: claude}]` to the server's file")
	default:
		r.add("agents", Failed, "none is on PATH; install one, as with `npm install -g @anthropic-ai/claude-code`, or name yours under agents in the server's file")
	}
	for _, a := range server.Agents {
		r.agent(ctx, a, server.Sandbox, box, getenv)
	}
	return r
}

// sandbox returns nil if it does not work.
func (r *Report) sandbox(ctx context.Context, server config.Server) *sandbox.Sandbox {
	options := sandbox.Options{Kind: server.Sandbox, Caps: server.Caps, Mounts: server.Mounts}
	for _, a := range server.Agents {
		options.Programs = append(options.Programs, agent.Program(a))
	}
	box, err := sandbox.New(options)
	if err == nil {
		err = box.Check(ctx)
	}
	switch {
	case err != nil:
		r.add("sandbox", Failed, "%v", err)
		return nil
	case box.Isolated():
		r.add("sandbox", OK, "%s", box.Describe())
	default:
		r.add("sandbox", Warning, "there is none, so agents can reach all of this user's files and keys; write `sandbox: bwrap` or `sandbox: podman` in the server's file")
	}
	return box
}

func (r *Report) agent(ctx context.Context, a config.Agent, kind config.SandboxKind, box *sandbox.Sandbox, getenv func(string) string) {
	subject, lookPath := "agent "+a.Name, exec.LookPath
	if kind == config.Podman {
		lookPath = nil
	}
	if err := agent.Check(a, lookPath, getenv); err != nil {
		r.add(subject, Failed, "%s", strings.ReplaceAll(err.Error(), subject+": ", ""))
		return
	}
	if kind == config.Podman || box == nil {
		r.add(subject, OK, "its settings are complete; its program was not tried")
		return
	}
	if said, err := try(ctx, box, a); err != nil {
		r.add(subject, Failed, "%s does not start in the sandbox: %v; install it again, or add the folders that it needs to mounts in the server's file", agent.Program(a), err)
	} else {
		r.add(subject, OK, "found %s", said)
	}
}

// try asks a known CLI for its version. Any other program might take that as an
// order to work, so it is only looked for.
func try(ctx context.Context, box *sandbox.Sandbox, a config.Agent) (said string, err error) {
	args := []string{agent.Program(a), "--version"}
	switch {
	case a.Kind == config.Command:
		args = []string{"/bin/sh", "-c", `command -v "$0"`, agent.Program(a)}
	case len(a.Command) > 0:
		args = append(slices.Clone(a.Command), "--version")
	}
	dir, err := os.MkdirTemp("", "ralph-doctor-")
	if err != nil {
		return "", err
	}
	defer func() { _ = sandbox.Remove(dir) }()
	var stdout, stderr bytes.Buffer
	command := sandbox.Command{Args: args, Dir: dir, Stdout: &stdout, Stderr: &stderr, Timeout: time.Minute}
	for name, value := range a.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	exit, err := box.Run(ctx, command)
	if err == nil && !exit.OK() {
		err = fmt.Errorf("it %s %.200q", exit, strings.TrimSpace(stderr.String()))
	}
	said, _, _ = strings.Cut(strings.TrimSpace(stdout.String()), "\n")
	return said, err
}
