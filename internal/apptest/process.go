package apptest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"sync"
	"syscall"

	"go.yaml.in/yaml/v4"

	"ralph/app"
	"ralph/internal/config"
)

// binary is ralph, built once for all the tests that are using it.
var binary struct {
	sync.Mutex
	dir   string
	users int
}

// Machine is where `ralph serve` runs as a real process, which can be killed and
// started again. It suits a stage that is Idle.
type Machine struct {
	// DataDir is the stage's for SQLite, and on PostgreSQL the machine's own.
	DataDir string
	// Server is read each time that the process starts.
	Server config.Server

	w    *World
	name string
	role app.Role
	dir  string
	path string

	mu      sync.Mutex
	process *os.Process
	url     string
	exited  chan struct{}
	state   *os.ProcessState
}

// NewMachine returns a machine that is not running yet. The scripted agent goes
// by the machine's name there, in [Call.Name].
func (w *World) NewMachine(name string, role app.Role) *Machine {
	w.T.Helper()
	m := &Machine{DataDir: w.Env.DataDir, Server: w.Server, w: w, name: name, role: role, dir: w.T.TempDir(), path: os.Getenv("PATH")}
	if w.Env.DatabaseURL != "" {
		m.DataDir = filepath.Join(m.dir, "data")
	}
	if own := w.Agent.Config("scripted"); reflect.DeepEqual(w.Server.Agents, []config.Agent{own}) {
		own.Command = w.Agent.Config(name).Command
		m.Server.Agents = []config.Agent{own}
	}
	if w.Server.Sandbox == config.NoSandbox {
		// Each start would spend seconds asking these for the host's registries.
		for _, tool := range []string{"npm", "pip", "pip3", "cargo"} {
			w.check(os.Symlink("/usr/bin/false", filepath.Join(m.dir, tool)))
		}
		m.path = m.dir + ":" + m.path
	}
	w.build()
	w.T.Cleanup(m.Kill)
	return m
}

func (w *World) build() {
	w.T.Helper()
	binary.Lock()
	defer binary.Unlock()
	binary.users++
	w.T.Cleanup(func() {
		binary.Lock()
		defer binary.Unlock()
		if binary.users--; binary.users == 0 {
			w.check(os.RemoveAll(binary.dir))
		}
	})
	if binary.users > 1 {
		return
	}
	var err error
	binary.dir, err = os.MkdirTemp("", "ralph-binary-")
	w.check(err)
	// A sandbox runs it too, as another user.
	w.check(os.Chmod(binary.dir, 0o755))
	build := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binary.dir, "ralph/cmd/ralph")
	if out, err := build.CombinedOutput(); err != nil {
		w.T.Fatalf("building ralph: %v\n%s", err, out)
	}
}

// Start starts the process, and waits until it listens or has ended. Unless it
// is a worker, the webhooks then go to it.
func (m *Machine) Start() {
	w := m.w
	w.T.Helper()
	file := filepath.Join(m.dir, "server.yml")
	w.check(os.WriteFile(file, m.serverFile(), 0o600))
	cmd := exec.CommandContext(context.Background(), filepath.Join(binary.dir, "ralph"), "serve", "--config", file, "--role", string(m.role))
	cmd.Dir, cmd.Env = m.dir, []string{
		"PATH=" + m.path, "HOME=" + m.dir, "TMPDIR=" + os.TempDir(),
		fmt.Sprint("RALPH_APP_ID=", w.Env.AppID), "RALPH_PRIVATE_KEY_FILE=" + w.Env.PrivateKeyFile,
		"RALPH_WEBHOOK_SECRET=" + w.Env.WebhookSecret, "RALPH_GITHUB_URL=" + w.Env.GitHubURL,
		"RALPH_DATA_DIR=" + m.DataDir, "RALPH_DATABASE_URL=" + w.Env.DatabaseURL,
		"RALPH_LISTEN=127.0.0.1:0", "RALPH_ADMIN_LISTEN=127.0.0.1:0",
	}
	for name, value := range w.options.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stderr, err := cmd.StderrPipe()
	w.check(err)
	exited, listening := make(chan struct{}), make(chan string, 1)
	m.mu.Lock()
	if err = cmd.Start(); err == nil {
		m.process, m.exited = cmd.Process, exited
	}
	m.mu.Unlock()
	w.check(err)
	go func() {
		defer close(exited)
		lines := bufio.NewScanner(stderr)
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			fmt.Fprintf(&w.log, "%s: %s\n", m.name, lines.Bytes())
			var entry struct{ Message, Address string }
			if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Message == "Ralph is listening" {
				listening <- entry.Address
			}
		}
		_ = cmd.Wait()
		m.state = cmd.ProcessState
	}()
	select {
	case address := <-listening:
		if m.url = "http://" + address; m.role != app.Worker {
			w.Sim.SetWebhookURL(m.url + "/webhook")
		}
	case <-exited:
		if m.state.Exited() {
			w.T.Fatalf("ralph serve did not start: %v", m.state)
		}
	}
}

// serverFile writes the settings that differ from the defaults, as a person would.
func (m *Machine) serverFile() []byte {
	tree := func(s config.Server) (keys map[string]any) {
		text, err := yaml.Marshal(s)
		m.w.check(err)
		m.w.check(yaml.Unmarshal(text, &keys))
		return keys
	}
	text, err := yaml.Marshal(without(tree(m.Server), tree(config.Defaults())))
	m.w.check(err)
	return text
}

func without(value, defaults any) any {
	switch value := value.(type) {
	case map[string]any:
		known, _ := defaults.(map[string]any)
		maps.DeleteFunc(value, func(key string, v any) bool { return v == "" || reflect.DeepEqual(v, known[key]) })
		for key, v := range value {
			value[key] = without(v, known[key])
		}
	case []any:
		for i, v := range value {
			value[i] = without(v, nil)
		}
	}
	return value
}

// URL returns the address of the main listener.
func (m *Machine) URL() string { return m.url }

// PID returns the id of the latest process.
func (m *Machine) PID() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.process.Pid
}

// Signal sends the process a signal, if it is running.
func (m *Machine) Signal(sig syscall.Signal) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.process != nil {
		_ = m.process.Signal(sig)
	}
}

// Exited is closed when the latest process has ended.
func (m *Machine) Exited() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.exited
}

// Wait waits for the process to end, and says how it did.
func (m *Machine) Wait() *os.ProcessState {
	<-m.Exited()
	return m.state
}

// Kill sends SIGKILL, and waits for the process to end. Any goroutine may call it.
func (m *Machine) Kill() {
	if exited := m.Exited(); exited != nil {
		m.Signal(syscall.SIGKILL)
		<-exited
	}
}
