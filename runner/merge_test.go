package runner

import (
	"fmt"
	"testing"

	"ralph/internal/iteration"
	"ralph/internal/need"
)

var conflict = iteration.Finding{ID: "f1", Source: iteration.Conflict}

// diverge pushes to both branches, and returns the parents that their merge should have.
func (g *rig) diverge(ours, theirs files) string {
	g.fix(conflict)
	return g.Push(branch, ours) + " " + g.Push("main", theirs)
}

func (g *rig) parents() string { return g.Remote("log", "-1", "--format=%P", branch) }

func TestACleanMergeNeedsNoAgent(t *testing.T) {
	for _, role := range []iteration.Role{iteration.Update, iteration.Fix} {
		t.Run(string(role), func(t *testing.T) {
			g := newRig(t, files{"test_old.py": "def test_old():\n    assert 1\n"})
			g.fix(conflict)
			ours := g.Push(branch, files{"ours": "x"})
			g.Push("main", nil)
			g.Git("rm", "-q", "test_old.py")
			theirs := g.Push("main", files{".github/ci.yml": "what the guard would catch"})
			g.job.Order.Role = role
			g.run(noAgent, iteration.Landed)
			g.equal("the merge", g.parents()+" "+g.paths(), ours+" "+theirs+" .github/ci.yml ours")
			g.run(noAgent, iteration.Unchanged)
		})
	}
}

func TestAMergeThatBreaksTheGateNeedsAnAgent(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Config.Gate = []string{"test ! -e ours || test ! -e theirs || test -e glue"}
	parents := g.diverge(files{"ours": "x"}, files{"theirs": "x"})
	g.job.Order.Role = iteration.Update
	g.run(noAgent, iteration.GateFailed)
	g.job.Order.Role = iteration.Fix
	g.run(`grep -q 'on which the gate fails'; touch glue`+done, iteration.Landed)
	g.equal("the parents", g.parents(), parents)
}

func TestAConflictIsResolvedInAMergeCommit(t *testing.T) {
	g := newRig(t, files{"a": "1\n", "b": "1\n"})
	g.diverge(files{"a": "ours\n", "b": "ours\n"}, files{"a": "theirs\n", "b": "theirs\n", ".github/ci.yml": "x"})
	g.job.Order.Role = iteration.Update
	g.contains("the reason", g.run(noAgent, iteration.Conflicted).Reason, "a, b")

	g.job.Order.Role = iteration.Fix
	g.equal("the path", g.run("echo x >a; echo x >b; echo y >.github/ci.yml"+done, iteration.Objected).Objections[0].Path, ".github/ci.yml")
	half := g.run(`grep -q '^<<<<<<<' a; echo both >a`+done, iteration.Failed)
	g.contains("the reason", half.Reason, "markers remain in b.")

	g.carry(half)
	var theirs string
	g.onSave(iteration.Accepted, func() error { theirs = g.Push(branch, files{"c": "x"}); return nil })
	a := g.run("echo both >b"+done, iteration.Landed)
	g.equal("the merge", g.parents()+" "+g.file("a")+g.file("b")+g.file("c"), theirs+" "+g.Head("main")+" bothbothx")
	g.equal("the attempt", fmt.Sprint(a.Result.Findings[0].Outcome, " ", a.Change.Subject), "fixed Merge branch 'main' into "+branch)
}

func TestLockFilesAreRegenerated(t *testing.T) {
	need.Program(t, "go")
	const module = "module example.com/app\n\ngo 1.20\n"
	for name, c := range map[string]struct{ source, script string }{
		"with no agent":      {"ours\n", noAgent},
		"after a hand merge": {"theirs\n", `! grep -q '<<<' "it's/go.sum"; echo both >source; echo by hand >"it's/go.sum"` + done},
	} {
		t.Run(name, func(t *testing.T) {
			sum := func(name string) string {
				return "example.com/" + name + " v1.0.0/go.mod h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
			}
			g := newRig(t, files{"it's/go.mod": module, "it's/go.sum": sum("old"), "source": "1\n"})
			parents := g.diverge(files{"it's/go.sum": sum("ours"), "source": "ours\n"}, files{"it's/go.sum": sum("theirs"), "source": c.source})
			g.run(c.script, iteration.Landed)
			g.equal("the merge", g.parents()+g.file("it's/go.sum"), parents)
		})
	}
}

func TestTheHarnessMergesTheBacklogItself(t *testing.T) {
	g := newRig(t, files{"plan.md": "- [ ] One\n- [ ] Two\n"})
	g.useBacklog("plan.md")
	g.job.Order.Backlog[0].Done = true
	g.diverge(files{"plan.md": "- [x] One\n- [ ] Two\n"}, files{"plan.md": "- [ ] One\n- [ ] Two, reworded\n"})
	g.job.Order.Role = iteration.Update
	g.run(noAgent, iteration.Landed)
	g.equal("the backlog", g.file("plan.md"), "- [x] One\n- [ ] Two, reworded")
}
