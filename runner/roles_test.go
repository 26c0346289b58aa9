package runner

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"ralph/internal/backlog"
	"ralph/internal/iteration"
)

// useBacklog makes the order the first task of a file in the repository.
func (g *rig) useBacklog(file string) {
	b := must(backlog.Load(os.DirFS(g.Checkout), file))
	g.job.Order.File, g.job.Order.Backlog, g.job.Order.Tasks = file, b.Tasks, b.Next(1)
}

func TestOnlyTheHarnessEditsABacklogFile(t *testing.T) {
	g := newRig(t, files{"plan.md": "- [ ] One\n- [ ] Two [human]\n"})
	g.useBacklog("plan.md")
	g.job.Order.Discover = 1
	const tamper = `printf -- '- [x] One\n- [x] Two\n' >plan.md`
	g.run(tamper+says(`{"status":"partial"}`), iteration.Unchanged)

	g.onSave(iteration.Accepted, func() error {
		g.Push(branch, files{"plan.md": "- [ ] Zero\n- [ ] One\n- [ ] Two [human]\n"})
		return nil
	})
	g.run(tamper+"; touch new"+says(`{"status":"done","new_tasks":["One","Three","Four"]}`), iteration.Landed)
	plan := g.file("plan.md")
	g.contains("the backlog", plan, "- [ ] Zero\n- [x] One\n- [ ] Two [human]\n- [ ] Three")
	g.equal("the commit", fmt.Sprint(g.Remote("show", "--format=", "--name-only", branch), strings.Count(plan, "- [")), "new\nplan.md4")
}

func TestEachFormatHasItsSubjectAndFiles(t *testing.T) {
	for file, c := range map[string]struct{ content, subject, paths string }{
		"prd.json":                 {`{"userStories":[{"id":"US-001","title":"Log in","passes":false}]}`, "feat: US-001 - Log in", "prd.json progress.txt"},
		"specs/001-login/tasks.md": {"- [ ] T001 Log in\n", "feat(001-login): Log in", "specs/001-login/progress.md specs/001-login/ralph-memory.md specs/001-login/tasks.md"},
		"fix_plan.md":              {"- [ ] Log in\n", "feat(ralph): it was there", "fix_plan.md"},
	} {
		t.Run(c.subject, func(t *testing.T) {
			g := newRig(t, files{file: c.content})
			g.useBacklog(file)
			a := g.run(says(`{"status":"already_done","summary":"it was there","memory":"## Gotchas\nMind the gap"}`), iteration.Landed)
			g.equal("the commit", fmt.Sprintln(a.Change.Subject, g.paths(), a.Evidence.Grade), fmt.Sprintln(c.subject, c.paths, "already done"))
			if b := must(backlog.Parse(file, []byte(g.file(file)))); !b.Tasks[0].Done {
				t.Error("the task is not ticked")
			}
			if strings.Contains(c.paths, "memory") {
				g.contains("the memory", g.file("specs/001-login/ralph-memory.md"), "Mind the gap")
			}
		})
	}
}

func TestATickIsACommitOfItsOwn(t *testing.T) {
	g := newRig(t, files{"plan.md": "- [ ] Sign off [human]\n", "broken": ""})
	g.useBacklog("plan.md")
	g.job.Order.Role = iteration.Tick
	g.onSave(iteration.Accepted, func() error { g.Push(branch, files{"theirs": "x"}); return nil })
	a := g.run(noAgent, iteration.Landed)
	g.equal("the commit", a.Change.Subject+"; "+g.file("plan.md"), "chore(ralph): tick Sign off; - [x] Sign off [human]")
	g.run(noAgent, iteration.Unchanged)
}

func TestAdvisersChangeNothing(t *testing.T) {
	for _, role := range []iteration.Role{iteration.Plan, iteration.Review, iteration.Replan} {
		t.Run(string(role), func(t *testing.T) {
			g := newRig(t, nil)
			g.Push(branch, files{"name.go": "the branch's line\n"})
			g.Push("main", files{"other.go": "the base's line\n"})
			g.job.Order.Role = role
			a := g.run(`cat >"$OUT/prompt"; touch new`+says(`{"status":"done","new_tasks":["A\ntask"],"findings":[{"path":"name.go","body":"wrong"}]}`), iteration.Unchanged)
			g.equal("the attempt", fmt.Sprint(a.Result.NewTasks, a.Result.Findings[0].Body, a.Change.Commit, a.Finished), "[A task]wrong[]")
			if prompt := g.left("prompt"); strings.Contains(prompt, "+the branch's line") != (role == iteration.Review) || strings.Contains(prompt, "the base's line") {
				t.Errorf("the wrong diff is in the prompt:\n%s", prompt)
			}
			g.run("true", iteration.Failed)
			g.run(says(`{"status":"done","findings":"none"}`), iteration.Failed)
		})
	}
}

func TestACuratorTouchesOnlyWhatIsRalphs(t *testing.T) {
	g := newRig(t, files{".claude/skills/theirs/SKILL.md": "a person's\n", "code": "1\n"})
	g.job.Order.Role, g.job.Order.Tasks = iteration.Curate, nil
	a := g.run(`echo lesson >AGENTS.md; echo 2 >code; rm -r .claude; mkdir -p .claude/skills/own; echo steps >.claude/skills/own/SKILL.md`+says(`{"status":"done"}`), iteration.Landed)
	g.equal("the commit", a.Change.Subject+"\n"+g.Remote("show", "--format=", "--name-only", branch), "docs(ralph): record what the run learned\n.claude/skills/own/SKILL.md\nAGENTS.md")
	g.run(`grep -q skills/own; rm -r .claude`+done, iteration.Landed)
	g.equal("the files", g.paths(), ".claude/skills/theirs/SKILL.md AGENTS.md code")
}

func TestPreflightTriesTheBaseOnce(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Role = iteration.Preflight
	g.job.Order.Config.Gate = []string{`echo ran >>"$OUT/gate"; ! cat broken`}
	g.run(noAgent, iteration.Unchanged)
	g.run(noAgent, iteration.Unchanged)
	g.equal("the gate", g.left("gate"), "ran")
	g.Push("main", files{"broken": "why it is red"})
	g.contains("the output", g.run(noAgent, iteration.GateFailed).Gate.Output, "why it is red")
	g.job.Order.Config.Gate = nil
	g.run(noAgent, iteration.Unchanged)
}

func TestVerifyRunsTheCriteriaThatAreCommands(t *testing.T) {
	g := newRig(t, nil)
	g.Push(branch, files{"work": "x"})
	g.job.Order.Role, g.job.Order.Config.Setup = iteration.Verify, []string{"touch installed"}
	g.job.Order.Criteria = []iteration.Criterion{{ID: "c1", Command: "cat work installed"}, {ID: "c2", Text: "It reads well"}, {ID: "c3", Command: "cat missing"}}
	verdicts := g.run(noAgent, iteration.Unchanged).Criteria
	g.contains("the verdicts", fmt.Sprint(len(verdicts), verdicts), "2 [{c1 met ", "{c3 unmet ", "missing")
}
