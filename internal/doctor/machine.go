package doctor

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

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
	t := r.sandbox(ctx, server)
	switch {
	case len(server.Agents) > 0:
	case server.Sandbox == config.Podman:
		r.add("agents", Failed, "none is named, and Ralph does not search an image; add `agents: [{kind: claude}]` to the server's file")
	default:
		r.add("agents", Failed, "none is on PATH; install one, as with `npm install -g @anthropic-ai/claude-code`, or name yours under agents in the server's file")
	}
	for _, a := range server.Agents {
		r.agent(ctx, a, server.Sandbox, t, getenv)
	}
	return r
}

// sandbox returns nil if nothing can be tried in it.
func (r *Report) sandbox(ctx context.Context, server config.Server) *trial {
	options := sandbox.Options{Kind: server.Sandbox, Caps: server.Caps, Mounts: server.Mounts}
	for _, a := range server.Agents {
		options.Programs = append(options.Programs, agent.Program(a))
	}
	box, err := sandbox.New(options)
	if err == nil {
		err = box.Check(ctx)
	}
	if err != nil {
		r.add("sandbox", Failed, "%v", err)
		return nil
	}
	t := &trial{box: box, image: server.Image}
	if server.Sandbox == config.Podman { // Check has only asked the engine.
		_, err = t.run(ctx, []string{"/bin/sh", "-c", ":"}, nil)
	}
	switch {
	case errors.Is(err, errNoImage):
		r.add("sandbox", Skipped, "the engine answers, but %s is not here yet, so no container was started; check again once a run has pulled or built it", t.imageName())
	case err != nil:
		r.add("sandbox", Failed, "%v; mend that, or name another image in the server's file", err)
	case box.Isolated():
		r.add("sandbox", OK, "%s", box.Describe())
	default:
		r.add("sandbox", Warning, "there is none, so agents can reach all of this user's files and keys; write `sandbox: bwrap` or `sandbox: podman` in the server's file")
	}
	if err != nil {
		return nil
	}
	return t
}

func (r *Report) agent(ctx context.Context, a config.Agent, kind config.SandboxKind, t *trial, getenv func(string) string) {
	subject, lookPath := "agent "+a.Name, exec.LookPath
	if kind == config.Podman {
		lookPath = nil
	}
	if err := agent.Check(a, lookPath, getenv); err != nil {
		r.add(subject, Failed, "%s", strings.ReplaceAll(err.Error(), subject+": ", ""))
		return
	}
	if t == nil {
		r.add(subject, OK, "its settings are complete; its program was not tried")
		return
	}
	switch said, err := t.run(ctx, probe(a), a.Env); {
	case err == nil:
		r.add(subject, OK, "found %s", said)
	case kind == config.Podman: // Each repository may have an image of its own.
		r.add(subject, Warning, "%s does not start in %s: %v; give each repository that uses it an image that has it, as with `ralph init --containerfile`", agent.Program(a), t.imageName(), err)
	default:
		r.add(subject, Failed, "%s does not start in the sandbox: %v; install it again, or add the folders that it needs to mounts in the server's file", agent.Program(a), err)
	}
}

// probe asks a known CLI for its version. Any other program might take that as an
// order to work, so it is only looked for.
func probe(a config.Agent) []string {
	switch {
	case a.Kind == config.Command:
		return []string{"/bin/sh", "-c", `command -v "$0"`, agent.Program(a)}
	case len(a.Command) > 0:
		return append(slices.Clone(a.Command), "--version")
	}
	return []string{agent.Program(a), "--version"}
}
