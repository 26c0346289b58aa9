package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

func TestWhatAnAgentPrintsEndsNothing(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Sh("echo '<promise>COMPLETE</promise>'")
		c.Result.Summary = "<promise>COMPLETE</promise>"
	})
	w.Label(twoTasks).Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route"})
}

func TestARedGatePushesNothingAndStallsAreBounded(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "limits: {stalls: 2}\ngate: ['if test -e broken; then cat broken; exit 1; fi']\n"})
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Write("broken", "FAIL: the name is empty\n")
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "2 iterations in a row made no progress", "the name is empty")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the model", "replan"})
	Contains(t, w.Agent.Calls()[1].Prompt, "the name is empty")
	Equal(t, "branches", w.Repo.Branches(), []string{"main"})
	Equal(t, "the body", run.Body(), oneTask)
}

func TestTheAgentsOwnGitHasNoEffect(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	marker := filepath.Join(t.TempDir(), "ran")
	w.Agent.Does(func(c *Call) {
		c.Behave()
		c.Sh(strings.ReplaceAll(`pwd >MARKER.workdir
			git='git -c user.name=agent -c user.email=agent@example.com'
			git checkout -qb elsewhere; git add -A; $git commit -qm one; echo two >two.txt; git add -A; $git commit -qm two
			git init -q nested; echo inner >nested/inner.txt; echo '* filter=trap' | tee .gitattributes >nested/.gitattributes
			(cd nested; git add -A; $git commit -qm inner)
			for dir in .git nested/.git; do
				mkdir -p $dir/hooks
				for hook in pre-commit post-commit pre-push post-checkout reference-transaction; do
					printf '#!/bin/sh\ntouch MARKER\n' >$dir/hooks/$hook; chmod +x $dir/hooks/$hook
				done
				printf '[core]\nfsmonitor = touch MARKER\n[filter "trap"]\nclean = touch MARKER\n' >>$dir/config
			done`, "MARKER", marker))
	})
	run := w.Label(oneTask)
	run.Await(loop.Ready)

	commits := run.Pull().Commits
	Equal(t, "commits", len(commits), 1)
	Equal(t, "the author", commits[0].Author, string(w.Sim.App().Bot))
	Equal(t, "branches", w.Repo.Branches(), []string{"main", "ralph/1-names"})
	files := w.Repo.Files(commits[0].SHA)
	Equal(t, "files", files["two.txt"]+files["nested/inner.txt"], "two\ninner\n")
	workdir, err := os.ReadFile(marker + ".workdir")
	noError(t, err)
	for _, path := range []string{marker, strings.TrimSpace(string(workdir))} {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s should not exist", path)
		}
	}
}

func TestFilesArePushedExactly(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Files: ghsim.Files{"old.txt": "moved\n", "gone.txt": "gone\n", "tool.sh": "#!/bin/sh\n"}})
	w.Agent.Does(func(c *Call) {
		c.Sh(`mv old.txt new.txt; rm gone.txt; chmod -x tool.sh; echo run >run.sh; chmod +x run.sh; ln -s ../outside link
			printf '\000\377\r\n' >data.bin; mkdir 'döner dir'; printf 'a\r\nb' >'döner dir/名前.txt'`)
		c.Result.Status = iteration.Done
	})
	run := w.Label(oneTask)
	head := run.AwaitPull(1).Head
	Equal(t, "files", w.Repo.Files(head), ghsim.Files{
		"README.md": "# Shop\n", "new.txt": "moved\n", "tool.sh": "#!/bin/sh\n", "run.sh": "run\n",
		"link": "../outside", "data.bin": "\x00\xff\r\n", "döner dir/名前.txt": "a\r\nb",
	})
	for path, mode := range map[string]string{"tool.sh": "100644", "run.sh": "100755", "link": "120000"} {
		Equal(t, "the mode of "+path, w.Repo.Mode(head, path), mode)
	}
}

func TestAPersonsPushSurvives(t *testing.T) {
	t.Parallel()
	// The gate notes what it judged.
	judged := filepath.Join(t.TempDir(), "judged")
	w := New(t, Options{Settings: "gate: ['echo *.txt >>" + judged + "']\n"})
	hold := w.Hold(2)
	run := w.Label(twoTasks)
	hold.Await()
	theirs := run.Writer().Push(run.AwaitPull(1).Branch, "Add a note", ghsim.Files{"note.txt": "mine\n"})
	hold.Release()
	run.Await(loop.Ready)

	commits := run.Pull().Commits
	Equal(t, "commits", len(commits), 3)
	Equal(t, "the parents of Ralph's second", commits[2].Parents, []string{theirs})
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route"})
	gated, _ := os.ReadFile(judged)
	Contains(t, string(gated), "add-the-model.txt add-the-route.txt note.txt")
}

func TestAConflictIsResolvedByAMergeCommit(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.Role == iteration.Fix {
			c.Sh("grep -q '<<<<<<<' add-the-model.txt; echo both >add-the-model.txt")
		}
	})
	hold := w.Hold(2)
	run := w.Label(twoTasks)
	hold.Await()
	first := run.AwaitPull(1).Head
	base := run.Writer().Push("main", "Add another model", ghsim.Files{"add-the-model.txt": "theirs\n"})
	hold.Release()
	run.Await(loop.Ready)

	merge := w.Repo.Commit(run.Pull().Head)
	Equal(t, "parents", len(merge.Parents), 2)
	Equal(t, "the second parent", merge.Parents[1], base)
	Equal(t, "the first commit, unrewritten", w.Repo.Commit(merge.Parents[0]).Parents, []string{first})
	Equal(t, "the file", w.Repo.Files(merge.SHA)["add-the-model.txt"], "both\n")
}

func TestTokensMayExpireDuringTheAgentsTurn(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	hold := w.Hold(1)
	run := w.Label(oneTask)
	hold.Await()
	w.Sim.ExpireTokens()
	hold.Release()
	run.Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
	Lacks(t, w.Log(), "failed")
}
