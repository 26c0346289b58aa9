package runner

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/git"
	"ralph/internal/git/gittest"
	"ralph/internal/iteration"
)

const branch = "ralph/1-names"

type files = gittest.Files

// A rig is a repository, and a server whose agent is a shell script.
type rig struct {
	*gittest.Repo
	t      *testing.T
	server config.Server
	opts   Options
	job    Job
	dir    string
	// out is a folder, $OUT to every command, for evidence of what ran.
	out   string
	log   strings.Builder
	saves []iteration.Attempt
}

func newRig(t *testing.T, content files) *rig {
	t.Parallel()
	g := &rig{Repo: gittest.New(t, content), t: t, server: config.Defaults(), dir: t.TempDir(), out: t.TempDir()}
	g.server.Sandbox = config.NoSandbox
	g.server.Repositories = map[string]config.Provision{"org/app": {Env: map[string]string{"OUT": g.out}}}
	g.opts.Getenv = func(string) string { return "" }
	g.job = Job{
		Repo: "1", Name: "org/app", Remote: git.Remote{URL: g.Origin}, Log: &g.log,
		Author: git.Person{Name: "ralph[bot]", Email: "ralph@example.com"},
		Order: iteration.Order{
			Role: iteration.Implement, Number: 4, Limit: 50, Config: g.server.Repo, Agent: "script",
			Base: "main", Branch: branch, Issue: 1, Title: "Names",
			Tasks: []iteration.Task{{ID: "t3", Key: "k3", Title: "Reject empty names"}},
		},
		Save: func(_ context.Context, a iteration.Attempt) error {
			g.saves = append(g.saves, stored(a))
			return nil
		},
	}
	g.job.Order.Config.Gate = []string{`test ! -e broken`}
	return g
}

// stored returns an attempt as a store would give it back.
func stored(a iteration.Attempt) (back iteration.Attempt) {
	if err := json.Unmarshal(must(json.Marshal(a)), &back); err != nil {
		panic(err)
	}
	back.Change.Bundle = a.Change.Bundle
	return back
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// says is the end of a script that gives a result.
func says(result string) string { return "\ncat >\"$RALPH_RESULT\" <<'EOF'\n" + result + "\nEOF\n" }

var done = says(`{"status": "done", "summary": "reject empty names"}`)

// noAgent is the script for an iteration that must not start one.
const noAgent = "exit 99"

func (g *rig) runner(script string) *Runner {
	if script != "" {
		g.server.Agents = []config.Agent{{Name: "script", Kind: config.Command, Command: []string{"sh", "-ec", script}}}
	}
	r := must(New(g.server, g.dir, g.opts))
	r.host = nil // the machine's own registries are no part of these tests
	return r
}

func (g *rig) try(ctx context.Context, script string) (iteration.Attempt, error) {
	g.t.Helper()
	a, err := g.runner(script).Run(ctx, g.job)
	if left, _ := os.ReadDir(filepath.Join(g.dir, workFolder)); len(left) > 0 {
		g.t.Errorf("a workdir was left: %v", left)
	}
	return stored(a), err
}

// run runs the job with an agent, and wants a verdict.
func (g *rig) run(script string, want iteration.Verdict) iteration.Attempt {
	g.t.Helper()
	before := g.Head(g.job.Order.Branch)
	a, err := g.try(g.t.Context(), script)
	if err != nil || a.Verdict != want {
		g.t.Fatalf("got %q (%s), %v; want %q. The log:\n%s", a.Verdict, a.Reason, err, want, &g.log)
	}
	if after := g.Head(g.job.Order.Branch); want != iteration.Landed && want != iteration.Conflicted && after != before {
		g.t.Errorf("an attempt that was %s moved the branch", want)
	}
	return a
}

// carry makes the next run start from an attempt.
func (g *rig) carry(a iteration.Attempt) { g.job.Order.Carry, g.job.Carried = 1, a }

func (g *rig) fix(findings ...iteration.Finding) {
	g.job.Order.Role, g.job.Order.Tasks, g.job.Order.Findings = iteration.Fix, nil, findings
}

// onSave calls do the first time that an attempt with the verdict is saved.
func (g *rig) onSave(verdict iteration.Verdict, do func() error) {
	save, fired := g.job.Save, false
	g.job.Save = func(ctx context.Context, a iteration.Attempt) error {
		if err := save(ctx, a); err != nil || fired || a.Verdict != verdict {
			return err
		}
		fired = true
		return do()
	}
}

func (g *rig) file(path string) string { return g.Remote("show", branch+":"+path) }
func (g *rig) paths() string {
	return strings.Join(strings.Fields(g.Remote("ls-tree", "-r", "--name-only", branch)), " ")
}
func (g *rig) commits() string { return g.Remote("rev-list", "--count", "main.."+branch) }

// left returns what the commands wrote to a file in $OUT.
func (g *rig) left(name string) string {
	content, _ := os.ReadFile(filepath.Join(g.out, name))
	return strings.TrimSpace(string(content))
}

// await returns once a command has written a file in $OUT.
func (g *rig) await(name string) {
	for g.left(name) == "" && g.t.Context().Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
}

func (g *rig) equal(what, got, want string) {
	g.t.Helper()
	if got != want {
		g.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (g *rig) contains(what, got string, parts ...string) {
	g.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			g.t.Errorf("%s lacks %q:\n%s", what, part, got)
		}
	}
}

func joined(items []string) string { return strings.Join(items, " ") }
