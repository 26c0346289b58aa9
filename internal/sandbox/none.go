package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
)

// bare is the sandbox named none: a supervisor and a clean environment.
type bare struct{}

func (bare) launch(_ context.Context, _ *Command, std streams) (*process, error) {
	self, err := selfPath()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()

	cmd := exec.Command(self, supervisorArg)
	cmd.Env = []string{}
	cmd.ExtraFiles = []*os.File{theirs}
	p := newProcess(cmd, std)
	p.link = socketLink{ours}
	p.env = append(toolchainEnv(), "PATH="+os.Getenv("PATH"), "TMPDIR="+os.TempDir())
	if err := p.start(); err != nil {
		_ = ours.Close()
		return nil, err
	}
	return p, nil
}

func (bare) describe() []string {
	return []string{
		"No sandbox: commands run as Ralph's own user, with its files and its network.",
		"Time, silence and log size are capped; memory and processes are not.",
	}
}

func (bare) remedy() string { return "Ralph must be able to run its own binary" }

// selfPath names Ralph's binary. On Linux the name outlasts an upgrade.
func selfPath() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// hostServices holds the ports of the host's loopback on which services appear
// under none. Commands that run at once share them.
type hostServices struct {
	mu     sync.Mutex
	relays map[Forward]*sharedRelay
}

type sharedRelay struct {
	users int
	stop  func()
}

func (h *hostServices) open(forwards []Forward) (release func(), err error) {
	var held []Forward
	release = func() {
		for _, f := range held {
			h.drop(f)
		}
	}
	for _, f := range forwards {
		if f.Address == "" || f.Address == f.inner() || f.Address == "localhost:"+strconv.Itoa(f.Port) {
			continue
		}
		if err := h.hold(f); err != nil {
			release()
			return nil, err
		}
		held = append(held, f)
	}
	return release, nil
}

func (h *hostServices) hold(f Forward) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.relays[f] == nil {
		l, err := net.Listen("tcp4", f.inner())
		if err != nil {
			return fmt.Errorf("the service at %s needs a free port on this host: %w", f.Address, err)
		}
		if h.relays == nil {
			h.relays = map[Forward]*sharedRelay{}
		}
		h.relays[f] = &sharedRelay{stop: relay(l, f)}
	}
	h.relays[f].users++
	return nil
}

func (h *hostServices) drop(f Forward) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.relays[f]
	if r.users--; r.users == 0 {
		r.stop()
		delete(h.relays, f)
	}
}
