package apptest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// agentScript is a real agent of the kind "command". It hands its prompt and its
// job to the test through the folder $1, and runs the commands that come back.
const agentScript = `
call=$1/$$-$(date +%s); mkdir "$call"; mkfifo "$call/commands"
cat >"$call/prompt"; cp "$RALPH_JOB" "$call/job"
echo "$$ $2 $call" >"$1/calls"
commands=$(cat "$call/commands"); set -e; eval "$commands"`

// Agent is the scripted agent. Unless told otherwise it does as a good agent
// would: see [Call.Behave]. It needs the sandbox "none".
type Agent struct {
	t   testing.TB
	dir string
	// over is closed when the test ends.
	over chan struct{}

	mu    sync.Mutex
	part  func(*Call)
	holds map[int]*Hold
	calls []*Call
}

// Call is one start of the agent. Its methods say what the agent then does.
type Call struct {
	// N counts the calls from 1.
	N int
	// Name is the agent's in the server's settings, and PID its process's.
	Name   string
	PID    int
	Prompt string

	// These are from the job file.
	Role      iteration.Role      `json:"role"`
	Iteration int                 `json:"iteration"`
	Task      iteration.Task      `json:"task"`
	Findings  []iteration.Finding `json:"findings"`

	// Result is written when the commands are done, unless it has no status.
	Result   iteration.Result `json:"-"`
	commands strings.Builder
}

// Sh has the agent run a shell command in the work tree. If it fails, so does
// the agent.
func (c *Call) Sh(command string) { c.commands.WriteString(command + "\n") }

// Write has the agent write a file.
func (c *Call) Write(path, content string) {
	c.Sh(fmt.Sprintf("mkdir -p %s; printf %%s %s >%s", quote(filepath.Dir(path)), quote(content), quote(path)))
}

// Behave does the job well: a file named after the task or the fix, all findings
// fixed, a review that finds nothing, a plan of two tasks.
func (c *Call) Behave() {
	c.Result = iteration.Result{Status: iteration.Done, Summary: strings.ToLower(c.Task.Title)}
	switch c.Role { //nolint:exhaustive // the rest only have to say that they are done
	case iteration.Implement:
		c.Write(strings.ToLower(strings.ReplaceAll(c.Task.Title, " ", "-"))+".txt", fmt.Sprintf("%s, in iteration %d\n", c.Task.Title, c.Iteration))
	case iteration.Fix:
		c.Write(fmt.Sprintf("fix-%d.txt", c.Iteration), "fixed\n")
		c.Result.Summary = "deal with the findings"
		c.Respond(iteration.Fixed, "Done as asked")
	case iteration.Plan:
		c.Result.NewTasks = []string{"Add the model", "Add the route"}
	}
}

// Respond gives every finding the same outcome.
func (c *Call) Respond(outcome iteration.Outcome, reply string) {
	c.Result.Status, c.Result.Findings = iteration.Done, nil
	for _, f := range c.Findings {
		c.Result.Findings = append(c.Result.Findings, iteration.Response{ID: f.ID, Outcome: outcome, Reply: reply})
	}
}

// Alive reports whether any process of the call's group is left.
func (c *Call) Alive() bool { return syscall.Kill(c.PID, 0) == nil || syscall.Kill(-c.PID, 0) == nil }

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func newAgent(t testing.TB) *Agent {
	a := &Agent{t: t, dir: t.TempDir(), over: make(chan struct{}), part: (*Call).Behave, holds: map[int]*Hold{}}
	path := filepath.Join(a.dir, "calls")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	calls, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for lines := bufio.NewScanner(calls); lines.Scan() && lines.Text() != ""; {
			fields := strings.SplitN(lines.Text(), " ", 3)
			pid, _ := strconv.Atoi(fields[0])
			serving.Go(func() { a.serve(&Call{PID: pid, Name: fields[1]}, fields[2]) })
		}
	})
	t.Cleanup(func() {
		close(a.over)
		_, _ = calls.WriteString("\n")
		serving.Wait()
		_ = calls.Close()
	})
	return a
}

func (a *Agent) serve(c *Call, dir string) {
	prompt, promptErr := os.ReadFile(filepath.Join(dir, "prompt"))
	job, jobErr := os.ReadFile(filepath.Join(dir, "job"))
	if err := errors.Join(promptErr, jobErr, json.Unmarshal(job, c)); err != nil {
		a.t.Errorf("the scripted agent was started wrongly: %v", err)
	}
	c.Prompt = string(prompt)
	a.mu.Lock()
	a.calls = append(a.calls, c)
	c.N = len(a.calls)
	hold, part := a.holds[c.N], a.part
	a.mu.Unlock()
	if hold != nil {
		select {
		case <-hold.released:
		case <-a.over:
			return
		}
	}
	part(c)
	if c.Result.Status != "" {
		result, _ := json.Marshal(c.Result)
		c.Sh("printf %s " + quote(string(result)) + ` >"$RALPH_RESULT"`)
	}
	// Opening a pipe waits for its reader, and this one may have been killed.
	for c.Alive() {
		if pipe, err := os.OpenFile(filepath.Join(dir, "commands"), os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			_ = syscall.SetNonblock(int(pipe.Fd()), false)
			_, _ = pipe.WriteString(c.commands.String())
			_ = pipe.Close()
			return
		}
		select {
		case <-a.over:
			return
		case <-time.After(time.Millisecond):
		}
	}
}

// Config returns the agent as the server's settings would have it.
func (a *Agent) Config(name string) config.Agent {
	return config.Agent{Name: name, Kind: config.Command, Command: []string{"/bin/sh", "-c", agentScript, "agent", a.dir, name}}
}

// Does gives the agent its part for the calls from now on. The agent's process
// is running, and waits, while part does.
func (a *Agent) Does(part func(*Call)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.part = part
}

// Calls returns the calls so far.
func (a *Agent) Calls() []*Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls)
}

// Work returns what each call so far was for: its task's title, or else its role.
func (a *Agent) Work() []string {
	var work []string
	for _, c := range a.Calls() {
		if c.Role == iteration.Implement {
			work = append(work, c.Task.Title)
		} else {
			work = append(work, string(c.Role))
		}
	}
	return work
}

// Prompts returns all the prompts so far.
func (a *Agent) Prompts() string {
	var all strings.Builder
	for _, c := range a.Calls() {
		all.WriteString(c.Prompt)
	}
	return all.String()
}

// Hold keeps one call in mid-iteration.
type Hold struct {
	w        *World
	n        int
	released chan struct{}
}

// Hold makes the agent's nth call wait until it is released.
func (w *World) Hold(n int) *Hold {
	w.Agent.mu.Lock()
	defer w.Agent.mu.Unlock()
	w.Agent.holds[n] = &Hold{w, n, make(chan struct{})}
	return w.Agent.holds[n]
}

// Await waits for the call to begin, and the server to settle.
func (h *Hold) Await() *Call {
	h.w.T.Helper()
	call := h.Begun()
	h.w.Settle()
	return call
}

// Release lets the call go on, once the server has settled.
func (h *Hold) Release() {
	h.w.T.Helper()
	h.w.Settle()
	h.ReleaseNow()
}

// Begun is [Hold.Await] for a server that cannot settle.
func (h *Hold) Begun() *Call {
	h.w.T.Helper()
	h.w.Await(fmt.Sprintf("the agent's call number %d", h.n), func() bool { return len(h.w.Agent.Calls()) >= h.n })
	return h.w.Agent.Calls()[h.n-1]
}

// ReleaseNow is [Hold.Release] for a server that cannot settle.
func (h *Hold) ReleaseNow() { close(h.released) }
