package scenario

import (
	"net/http"
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// awaitNothingQueued fails by timing out if Ralph keeps trying something.
func awaitNothingQueued(w *World) {
	w.T.Helper()
	w.Settle()
	w.Await("Ralph to stop trying", func() bool {
		queue, err := w.Store().Queue(w.T.Context())
		return err == nil && queue == (store.Queue{})
	})
}

func TestARunFollowsItsRepositoryToANewNameAndOwner(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Sim.NewRepo("acme/site", ghsim.Files{"README.md": "# Acme\n"})
	first := w.Hold(1)
	run := w.Label(oneTask + "- [ ] [human] Move it\n- [ ] Add the route\n")
	first.Await()
	w.Repo.Rename("store")
	first.Release()
	run.Await(loop.Waiting, "Move it", "/admin/store/")
	w.Repo.Transfer("acme")
	run.Say("/ralph approve")
	run.Await(loop.Ready, "/acme/store/")
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route"})
}

func TestARunRestsWhileTheAppIsShutOut(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ shut, open func(*ghsim.Repo) }{
		"suspended":                     {(*ghsim.Repo).Suspend, (*ghsim.Repo).Unsuspend},
		"removed":                       {(*ghsim.Repo).Uninstall, (*ghsim.Repo).Install},
		"transferred to where it isn't": {func(r *ghsim.Repo) { r.Transfer("stranger") }, (*ghsim.Repo).Install},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			second := w.Hold(2)
			run := w.Label(twoTasks)
			second.Await()
			c.shut(w.Repo)
			second.Release()
			const remedy = "Install it there again"
			awaitLogged(w, remedy)
			awaitNothingQueued(w)
			Equal(t, "lines with the remedy", strings.Count(w.Log(), remedy), 1)

			c.open(w.Repo)
			run.Await(loop.Ready)
			Equal(t, "commits", len(run.Pull().Commits), 2)
		})
	}
}

func TestADeletedBranchStopsTheRunWithOneComment(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	second := w.Hold(2)
	run := w.Label(twoTasks)
	second.Await()
	run.Writer().DeleteBranch(run.AwaitPull(1).Branch)
	run.Await(loop.Stopped, "branch was deleted")
	awaitNothingQueued(w)
	Equal(t, "the branches", w.Repo.Branches(), []string{"main"})
	Equal(t, "comments", len(run.Notices()), 1)
	Contains(t, run.LastNotice(), "restore it", "untick")

	run.Writer().ReplaceInIssue(run.Number, "[x]", "[ ]")
	run.Say("/ralph resume")
	run.Await(loop.Ready)
	Equal(t, "commits in the new pull request", len(run.Pull().Commits), 2)
}

func TestWithoutDraftsThePullRequestIsAnOrdinaryOne(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Repo.DisableDrafts()
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Equal(t, "pull requests", len(w.Repo.Pulls()), 1)
}

func TestARefusedWorkflowFileEndsInOneCommentWithTheRemedy(t *testing.T) {
	t.Parallel()
	const workflow = ".github/workflows/docs.yml"
	for name, c := range map[string]struct {
		rules ghsim.Rules
		goOn  func(Run)
	}{
		"a person pushes it": {goOn: func(run Run) {
			run.Writer().Push("ralph/1-names", "Add the workflow", ghsim.Files{workflow: "on: push\n"})
			run.Say("/ralph resume")
		}},
		"signed, and done without": {ghsim.Rules{Signatures: true}, func(run Run) { run.Say("/ralph resume leave the workflow out") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			w.Repo.Require(c.rules)
			w.Agent.Does(func(c *Call) {
				if c.Behave(); strings.Contains(c.Prompt, "leave the workflow out") {
					c.Sh("rm -f " + workflow)
				} else {
					c.Write(workflow, "on: push\n")
				}
			})
			run := w.Label(oneTask)
			run.Await(loop.Waiting, "A change is held")
			before, agents := len(run.Notices()), len(w.Agent.Calls())
			run.Say("/ralph approve")
			run.Await(loop.Waiting, "workflow", "to ralph/1-names by hand")
			awaitNothingQueued(w)
			Equal(t, "new comments", len(run.Notices())-before, 1)
			Equal(t, "agents", len(w.Agent.Calls()), agents)
			Equal(t, "the branches", w.Repo.Branches(), []string{"main"})

			c.goOn(run)
			run.Await(loop.Ready)
		})
	}
}

func TestSubmodulesAreCheckedOutAndLFSFilesNeverDangle(t *testing.T) {
	t.Parallel()
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
	w := New(t, Options{Settings: "gate: [grep -q shared lib/code.txt]\n", Files: ghsim.Files{
		".gitmodules":    "[submodule \"lib\"]\n\tpath = lib\n\turl = ../lib.git\n",
		".gitattributes": "*.bin filter=lfs -text\n", "old.bin": pointer,
	}})
	pin := w.Sim.NewRepo("lib", ghsim.Files{"code.txt": "shared\n"}).Commit("main").SHA
	type object = map[string]any
	send := func(method, path string, body object) string {
		var made struct{ SHA string }
		noError(t, w.Repo.As(ghsim.Admin).Do(method, path, body, &made))
		return made.SHA
	}
	main := w.Repo.Commit("main")
	tree := send(http.MethodPost, "/git/trees", object{"base_tree": main.Tree, "tree": []object{{"path": "lib", "mode": "160000", "type": "commit", "sha": pin}}})
	commit := send(http.MethodPost, "/git/commits", object{"message": "Add lib", "tree": tree, "parents": []string{main.SHA}})
	send(http.MethodPatch, "/git/refs/heads/main", object{"sha": commit})

	w.Agent.Does(func(c *Call) {
		if c.Result.Status = iteration.Done; c.N == 1 {
			c.Sh("cp lib/code.txt copy.txt; echo weights >model.bin; echo mine >lib/code.txt")
		}
	})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	Contains(t, w.Agent.Calls()[1].Prompt, "Git LFS", "model.bin")
	want := w.Repo.Files("main")
	want["copy.txt"] = "shared\n"
	Equal(t, "the files", w.Repo.Files(run.Pull().Head), want)
	var entry struct{ SHA string }
	noError(t, run.Writer().Do(http.MethodGet, "/contents/lib?ref="+run.Pull().Head, nil, &entry))
	Equal(t, "the submodule", entry.SHA, pin)
}
