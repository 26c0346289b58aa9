package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"time"
)

const (
	podman = "podman"
	docker = "docker"

	askTime = time.Minute
)

func engineRemedy() string {
	if inVM() {
		return "install podman and run `podman machine init --now`, or `podman machine start` if it has a machine; or start Docker"
	}
	return "install podman with uidmap and give Ralph's user a range in /etc/subuid and /etc/subgid, " +
		"or start Docker and let that user reach it"
}

// An engine is podman's command line, or Docker's.
type engine struct {
	name, program string
	// cgroups says that it can cap memory and processes.
	cgroups bool
	// rootless says that podman maps root in a container to an ordinary user.
	rootless bool
}

// engines are those on PATH. A command line is often installed where nothing
// runs behind it, so the one to use is the first that answers.
type engines struct {
	installed []engine

	mu       sync.Mutex
	answered *engine
}

func findEngines() (*engines, error) {
	var found engines
	for _, name := range []string{podman, docker} {
		if program, err := exec.LookPath(name); err == nil {
			found.installed = append(found.installed, engine{name: name, program: program})
		}
	}
	if len(found.installed) == 0 {
		return nil, fmt.Errorf("neither podman nor docker is on PATH: %s", engineRemedy())
	}
	return &found, nil
}

// running asks the engines until one has answered once.
func (s *engines) running() (*engine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answered != nil {
		return s.answered, nil
	}
	var errs []error
	for _, e := range s.installed {
		err := e.ask()
		if err == nil {
			s.answered = &e
			return s.answered, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

// ask fills in what the engine can do.
func (e *engine) ask() error {
	var out bytes.Buffer
	if err := e.call(context.Background(), askTime, &out, "info", "--format={{json .}}"); err != nil {
		return err
	}
	var info struct {
		// Docker's.
		MemoryLimit, PidsLimit bool
		ServerErrors           []string
		// Podman's.
		Host struct {
			CgroupVersion     string
			CgroupControllers []string
			Security          struct{ Rootless bool }
		}
	}
	if err := json.Unmarshal(out.Bytes(), &info); err != nil {
		return fmt.Errorf("reading %s info: %w", e.name, err)
	}
	if len(info.ServerErrors) > 0 {
		return fmt.Errorf("%s info: %s", e.name, info.ServerErrors[0])
	}
	host := info.Host
	e.rootless = host.Security.Rootless
	delegated := slices.Contains(host.CgroupControllers, "memory") && slices.Contains(host.CgroupControllers, "pids") &&
		(host.CgroupVersion == "v2" || !e.rootless)
	e.cgroups = delegated || info.MemoryLimit && info.PidsLimit
	return nil
}

// emptyTmpfs is the option that stops podman copying in what a tmpfs covers.
func (e *engine) emptyTmpfs() string {
	if e.name == podman {
		return "notmpcopyup,"
	}
	return ""
}

func (e *engine) remove(container string) {
	// It is an error only when the container is already gone.
	_ = e.call(context.Background(), askTime, io.Discard, "rm", "--force", container)
}

// call runs the engine. Its error ends as the engine's own messages did.
func (e *engine) call(ctx context.Context, limit time.Duration, stdout io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var said tail
	cmd := exec.CommandContext(ctx, e.program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &said, patience
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", e.name, args[0], err, said)
	}
	return nil
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-headSize):]
	return len(p), nil
}

func (t tail) String() string { return string(bytes.TrimSpace(t)) }
