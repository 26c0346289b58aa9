package bench

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"ralph/app"
	"ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/need"
)

// The agent's script is some work, and then done.
const (
	instant = `read -r job <"$RALPH_JOB"; echo "$job" >work.txt`
	done    = `; echo '{"status": "done", "summary": "work"}' >"$RALPH_RESULT"`
)

// A stage has bwrap, the gate `true`, no proof and no gap between writes.
type stage struct {
	*apptest.World
	b *testing.B

	mu sync.Mutex
	// pushes are the times of Ralph's, and calls its requests before each.
	pushes []time.Time
	calls  [][]ghsim.Request
}

func newStage(b *testing.B, script string, files ghsim.Files) *stage {
	need.Program(b, "bwrap")
	// Checking traffic against GitHub's descriptions would be counted as Ralph's time.
	b.Setenv("RALPH_TEST_NODE_MODULES", "")
	s := &stage{b: b, calls: [][]ghsim.Request{nil}}
	s.World = apptest.New(b, apptest.Options{Idle: true, Files: files, Server: func(server *config.Server) {
		server.Sandbox, server.Gate, server.Proof = config.Bwrap, []string{"true"}, config.ProofOff
		server.Agents = []config.Agent{{Name: "scripted", Kind: config.Command, Command: []string{"sh", "-c", script + done}}}
		server.Limits.Iterations = 10_000
		server.Timing = config.Defaults().Timing
		server.Timing.WriteGap.Duration = 0
	}})
	bot := s.Sim.App().Bot
	s.Sim.After(func(r ghsim.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case r.Who != bot:
		case r.Route == ghsim.RoutePush:
			s.pushes, s.calls = append(s.pushes, time.Now()), append(s.calls, nil)
		case !r.IsGit() && r.Route != ghsim.RouteToken:
			s.calls[len(s.pushes)] = append(s.calls[len(s.pushes)], r)
		}
	})
	b.ReportMetric(0, "ns/op")
	return s
}

func (s *stage) serve() *apptest.Machine {
	m := s.NewMachine("server", app.All)
	m.Start()
	return m
}

func tasks(n int) string {
	var body strings.Builder
	for i := range n {
		fmt.Fprintf(&body, "- [ ] Write part %d of the work\n", i+1)
	}
	return body.String()
}

// until waits for a condition. It asks seldom, to take little from the server.
func (s *stage) until(what string, condition func() bool) {
	s.b.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.b.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s *stage) pushed() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pushes)
}

// iterate takes a run through n tasks, and returns the times from each push to
// the next, but for the first, in which the pull request is opened.
func (s *stage) iterate(n int) []time.Duration {
	first := len(s.pushed())
	run := s.Label(tasks(n))
	s.until("the pushes", func() bool { return len(s.pushed()) >= first+n })
	s.until("the end of the run", func() bool { return !run.Pull().Draft })
	s.Settle()
	var times []time.Duration
	for pushes := s.pushed()[first+1:]; len(pushes) > 1; pushes = pushes[1:] {
		times = append(times, pushes[1].Sub(pushes[0]))
	}
	return times
}

// sh runs a script on the host, with none of its git settings, and times it.
func (s *stage) sh(dir, script string) time.Duration {
	s.b.Helper()
	cmd := exec.CommandContext(s.b.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0")
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		s.b.Fatalf("%s: %v\n%s", script, err, out)
	}
	return time.Since(start)
}

func (s *stage) check(err error) {
	s.b.Helper()
	if err != nil {
		s.b.Fatal(err)
	}
}

// report gives a figure, and says so if it is above its target.
func (s *stage) report(unit string, value, most float64) {
	s.b.ReportMetric(value, unit)
	if value > most {
		s.missed(fmt.Sprintf("%s is %.3g, and should be at most %g", unit, value, most))
	}
}

func (s *stage) missed(what string) {
	load, _ := os.ReadFile("/proc/loadavg")
	load, _, _ = bytes.Cut(load, []byte(" "))
	s.b.Logf("MISSED: %s (load average %s)", what, load)
}

// percentile returns the sample at that rank, in milliseconds.
func percentile(samples []time.Duration, p float64) float64 {
	rank := int(math.Ceil(p / 100 * float64(len(samples))))
	return slices.Sorted(slices.Values(samples))[rank-1].Seconds() * 1000
}

func median(samples []time.Duration) float64 { return percentile(samples, 50) }
