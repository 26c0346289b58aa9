// Package sandbox runs setup, the agent and the gate where they can reach
// nothing but what a [Command] names.
//
// There are three kinds. bwrap shows the host's toolchains read-only, podman
// runs an image, and none isolates nothing. All three start the same
// supervisor, which is Ralph's own binary run again. It starts the command,
// watches its memory and processes, and kills whatever is left at the end.
//
// The supervisor and Ralph share one link: a unix connection, or for a container
// a tunnel through the engine's standard streams. When it closes, because a cap
// was passed or because Ralph died, the supervisor kills everything. The link
// also brings callers out of the sandbox's network, so Ralph itself serves each
// [Forward] and no socket of the host is mounted.
//
// Time, silence and log size are measured outside, in [Sandbox.Run].
package sandbox

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"ralph/internal/config"
)

// Options are the server's settings for every command.
type Options struct {
	Kind config.SandboxKind
	// Caps gives Memory, Processes, Log, Tmp and Cache. A zero is no cap.
	Caps config.Caps
	// Mounts are more host paths to show, read-only.
	Mounts []string
	// Programs are names on PATH, or paths, to show beside the toolchains.
	// One that is not installed is left out.
	Programs []string
	// Hide lists Ralph's own files and folders, which stay out of sight even
	// when they lie inside a toolchain or a mount.
	Hide []string
}

// A Sandbox runs commands, any number at once, each apart from the others.
type Sandbox struct {
	kind     config.SandboxKind
	caps     config.Caps
	user     user
	launcher launcher
	services hostServices
}

// A launcher is what differs between the kinds of sandbox.
type launcher interface {
	// launch starts a supervisor for c on the given streams.
	launch(ctx context.Context, c *Command, std streams) (*process, error)
	// describe says, a sentence a line, what the kind enforces on this host.
	describe() []string
	// remedy says what to install or change when the kind does not work.
	remedy() string
}

// New finds the programs and toolchains that the sandbox needs. Only
// [Sandbox.Check] shows that it works.
func New(o Options) (*Sandbox, error) {
	s := &Sandbox{kind: o.Kind, caps: o.Caps, user: currentUser()}
	var err error
	switch o.Kind {
	case config.NoSandbox:
		s.launcher = bare{}
	case config.Bwrap:
		s.user = unprivilegedUser()
		s.launcher, err = newBwrap(o, s.user)
	case config.Podman:
		s.user = unprivilegedUser()
		s.launcher, err = newContainer(o, s.user)
	default:
		err = fmt.Errorf("unknown sandbox %q: choose bwrap, podman or none", o.Kind)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Check starts the sandbox for real; for podman, where each repository names
// its own image, it asks the engine. Its error says what to install.
func (s *Sandbox) Check(ctx context.Context) error {
	if err := s.try(ctx); err != nil {
		return fmt.Errorf("the %s sandbox does not work: %w; %s", s.kind, err, s.launcher.remedy())
	}
	return nil
}

func (s *Sandbox) try(ctx context.Context) error {
	if engine, ok := s.launcher.(interface{ check() error }); ok {
		return engine.check()
	}
	dir, err := os.MkdirTemp("", "ralph-check-")
	if err != nil {
		return err
	}
	defer discard(dir)
	exit, err := s.run(ctx, Command{Args: []string{"/bin/sh", "-c", ":"}, Dir: dir, Timeout: time.Minute})
	if err == nil && !exit.OK() {
		return fmt.Errorf("a trial command %s", exit)
	}
	return err
}

// Describe says which caps are in force and which toolchains the sandbox's
// user cannot read, a sentence a line.
func (s *Sandbox) Describe() string {
	return strings.Join(s.launcher.describe(), "\n")
}

// Isolated reports whether commands have files and a network of their own.
func (s *Sandbox) Isolated() bool {
	return s.kind != config.NoSandbox
}
