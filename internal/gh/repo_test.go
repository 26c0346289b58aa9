package gh_test

import (
	"fmt"
	"strings"
	"testing"

	"ralph/internal/gh"
	"ralph/internal/ghsim"
)

func TestRenames(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	n := w.writer.OpenIssue("Names", "")
	for i, call := range []func(){
		func() { must(w.repo.Comment(ctx, n, "once")) },
		func() { equal(t, must(w.repo.Branch(ctx, "main")), w.hub.Commit("main").SHA) },
		func() { equal(t, must(w.repo.Issue(ctx, n)).Title, "Names") },
	} {
		w.hub.Rename(fmt.Sprint("store", i))
		call()
	}
	equal(t, len(w.hub.Comments(n)), 1)

	w.sim.NewRepo("acme/shop", nil).As(ghsim.Writer).OpenIssue("Another's", "")
	equal(t, must(w.repo.Info(ctx)).Name, "store2")
	stale := w.app.Repo(w.hub.InstallationID(), w.hub.ID(), "acme", "shop")
	equal(t, must(stale.Issue(ctx, n)).Title, "Names")

	w.hub.Transfer("other")
	is(t, failure(w.repo.Token(ctx)), gh.ErrNotFound)
	w.hub.Install()
	moved := w.app.Repo(w.hub.InstallationID(), w.hub.ID(), "acme", "shop")
	must(moved.Comment(ctx, n, "twice"))
	equal(t, len(w.hub.Comments(n)), 2)
}

func TestIsWriter(t *testing.T) {
	w := newWorld(t)
	w.hub.SetRole("keeper", ghsim.RoleMaintain)
	for login, want := range map[string]bool{
		"admin": true, "keeper": true, "writer": true,
		"triager": false, "stranger": false, "nobody": false, "ralph[bot]": false, "": false,
	} {
		if got := must(w.repo.IsWriter(t.Context(), login)); got != want {
			t.Errorf("IsWriter(%q) = %v", login, got)
		}
	}
	w.hub.SetRole(ghsim.Writer, ghsim.RoleNone)
	equal(t, must(w.repo.IsWriter(t.Context(), "writer")), false)
}

func TestBranches(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	const odd = "ralph/1-año#2"
	equal(t, must(w.repo.Branch(ctx, odd)), "")
	head := w.writer.Push(odd, "Add b", ghsim.Files{"b.txt": "b"})
	equal(t, must(w.repo.Branch(ctx, odd)), head)
	equal(t, must(w.repo.Branch(ctx, "ralph/1")), "")
	equal(t, must(w.open(w.sim.NewRepo("acme/empty", nil)).Branch(ctx, "main")), "")

	equal(t, must(w.repo.CommitsBehind(ctx, "main", odd)), 0)
	w.writer.Push("main", "Add c", ghsim.Files{"c.txt": "c"})
	equal(t, must(w.repo.CommitsBehind(ctx, "main", odd)), 1)
}

func TestFiles(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	large := strings.Repeat("x", 1<<20+1)
	old := w.hub.Commit("main").SHA
	w.writer.Push("main", "Add files", ghsim.Files{
		"a.txt": "two\n", "d/é #?.md": "odd", "d/v1..2": "dots", "empty": "", "large": large, "huge": strings.Repeat("x", gh.MaxFile+1),
	})
	for path, want := range map[string][]byte{
		"a.txt": []byte("two\n"), "d/é #?.md": []byte("odd"), "d/v1..2": []byte("dots"), "empty": {}, "absent": nil,
	} {
		equal(t, must(w.repo.File(ctx, "", path)), want)
	}
	equal(t, string(must(w.repo.File(ctx, old, "a.txt"))), "one\n")
	equal(t, string(must(w.repo.File(ctx, "main", "large"))) == large, true)
	for _, path := range []string{"huge", "d", "../../other/contents/a.txt", "/a.txt", ""} {
		is(t, failure(w.repo.File(ctx, "main", path)), gh.ErrUnreadable)
	}

	equal(t, must(w.repo.OwnerFile(ctx, "ralph.yml")), nil)
	w.sim.NewRepo("acme/.github", ghsim.Files{"ralph.yml": "label: go"})
	equal(t, string(must(w.repo.OwnerFile(ctx, "ralph.yml"))), "label: go")
}

func TestRules(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.writer.Push("release/1", "Add b", ghsim.Files{"b": "b"})
	equal(t, must(w.repo.Rules(ctx, "main")), gh.Rules{})

	w.hub.Protect("release/1", ghsim.Rules{Checks: []string{"lint"}, Approvals: 1, ResolveThreads: true, Signatures: true})
	equal(t, must(w.repo.Rules(ctx, "release/1")), gh.Rules{
		Checks: []gh.RequiredCheck{{Name: "lint"}}, Approvals: 1, ResolvedThreads: true, Signatures: true,
	})

	w.hub.Protect("main", ghsim.Rules{Checks: []string{"lint", "test"}, Approvals: 1})
	w.hub.Require(ghsim.Rules{Checks: []string{"test"}, Approvals: 2, UpToDate: true, ResolveThreads: true, Signatures: true, MergeQueue: true})
	equal(t, must(w.repo.Rules(ctx, "main")), gh.Rules{
		Checks:    []gh.RequiredCheck{{Name: "test"}, {Name: "lint"}},
		Approvals: 2, UpToDate: true, ResolvedThreads: true, Signatures: true, MergeQueue: true,
	})
	equal(t, must(w.repo.Rules(ctx, "ralph/not-yet")), gh.Rules{Signatures: true})
}

func TestSignedCommit(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.hub.Require(ghsim.Rules{Signatures: true})
	base := w.hub.Commit("main")
	files := []gh.File{
		{Path: "a.txt", Deleted: true},
		{Path: "bin/run", Mode: "100755", Content: []byte("#!/bin/sh\r\n")},
		{Path: "link", Mode: "120000", Content: []byte("bin/run")},
		{Path: "é.png", Mode: "100644", Content: []byte("\x89\x00\xff")},
		{Path: "empty", Mode: "100644"},
	}
	first := must(w.repo.CreateCommit(ctx, []string{base.SHA}, base.Tree, "Change files", files))
	ok(t, w.repo.FastForward(ctx, branch, first.SHA))
	made := w.hub.Commit(branch)
	equal(t, first, gh.CreatedCommit{SHA: made.SHA, Tree: made.Tree, Verified: true})
	want := ghsim.Files{}
	for _, f := range files[1:] {
		want[f.Path] = string(f.Content)
		equal(t, w.hub.Mode(branch, f.Path), f.Mode)
	}
	equal(t, w.hub.Files(branch), want)

	second := must(w.repo.CreateCommit(ctx, []string{first.SHA}, first.Tree, "Add a submodule", []gh.File{{Path: "sub", Mode: "160000", Object: base.SHA}}))
	ok(t, w.repo.FastForward(ctx, branch, second.SHA))
	ok(t, w.repo.FastForward(ctx, branch, second.SHA))
	equal(t, w.hub.Mode(branch, "sub"), "160000")

	theirs := w.writer.Push(branch, "Add theirs", ghsim.Files{"theirs": "x"})
	merge := must(w.repo.CreateCommit(ctx, []string{second.SHA, base.SHA}, second.Tree, "Merge", nil))
	equal(t, w.hub.Commit(merge.SHA).Parents, []string{second.SHA, base.SHA})
	is(t, w.repo.FastForward(ctx, branch, merge.SHA), gh.ErrHeadMoved)
	equal(t, w.hub.Commit(branch).SHA, theirs)

	workflow := []gh.File{{Path: ".github/workflows/ci.yml", Mode: "100644", Content: []byte("on: push")}}
	is(t, failure(w.repo.CreateCommit(ctx, []string{base.SHA}, base.Tree, "Add CI", workflow)), gh.ErrForbidden)
}
