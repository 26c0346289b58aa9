package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"ralph/internal/git/gittest"
)

func TestFetchFollowsBranches(t *testing.T) {
	t.Parallel()
	repo, mirror := gittest.New(t, nil), t.TempDir()
	w := open(t, mirror, Remote{URL: repo.Origin})
	want := func(base, name, head string) {
		t.Helper()
		if got := must(w.Fetch(t.Context(), base, name)); got != (Heads{repo.Head("main"), head}) {
			t.Errorf("%s: got %+v, want it at %q", name, got, head)
		}
	}
	repo.Push("topic-2", nil)
	want("main", "topic", "")
	want("main", "topic", repo.Push("topic", gittest.Files{"a": "1"}))

	// This is what a git that was killed in mid-fetch leaves.
	ref, _, _ := tracking("topic")
	gittest.Write(t, mirror, gittest.Files{ref + ".lock": ""})
	want("main", "topic", repo.Push("topic", gittest.Files{"a": "2"}))

	repo.Remote("branch", "-D", "topic")
	repo.Git("push", "-q", repo.Origin, "main:refs/heads/topic/again")
	want("main", "topic/again", repo.Head("main"))
	want(repo.Head("main"), "topic", "")
	want("main", "main", repo.Head("main"))
	check(t, Compact(t.Context(), mirror))

	_, err := w.Fetch(t.Context(), "trunk", "topic")
	wantError[RefusedError](t, err, "trunk does not exist")
	for _, name := range []string{"", "../../x", "a:b", "-f", "a b"} {
		_, err = w.Fetch(t.Context(), "main", name)
		wantError[RefusedError](t, err, "does not allow")
	}
}

func TestWorkdirsShareAMirror(t *testing.T) {
	t.Parallel()
	repo, mirror := gittest.New(t, gittest.Files{"a": "1"}), filepath.Join(t.TempDir(), "new")
	var jobs errgroup.Group
	for i := range 6 {
		w := open(t, mirror, Remote{URL: repo.Origin})
		jobs.Go(func() error {
			heads, err := w.Fetch(t.Context(), "main", fmt.Sprint("ralph/", i))
			return errors.Join(err, w.Checkout(t.Context(), heads.Base))
		})
	}
	check(t, jobs.Wait())
}

func TestEachRequestGetsAFreshToken(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"a": "1"})
	var issued atomic.Int32
	backend := &cgi.Handler{Path: must(exec.LookPath("git")), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(repo.Origin), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=app"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != fmt.Sprint("made-up-", issued.Load()) {
			http.Error(w, "expired", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	defer server.Close()
	b := lend(t, Remote{URL: server.URL + "/origin.git", Token: func(context.Context) (string, error) {
		return fmt.Sprint("made-up-", issued.Add(1)), nil
	}})
	issued.Add(1)
	commit := b.commit("echo 2 >a")
	check(t, b.Push(t.Context(), commit, branch))
	if repo.Head(branch) != commit {
		t.Error("the commit is not on the branch")
	}
	if found := b.sh("grep -rliE 'made-up|authorization' .. " + b.mirror + " || true"); found != "" {
		t.Errorf("the token is on disk: %s", found)
	}
}

func TestOnlyTheSameHostGetsTheToken(t *testing.T) {
	t.Parallel()
	own := Remote{URL: "https://git.example/org/app.git", Token: func(context.Context) (string, error) { return "", nil }}
	for address, want := range map[string]string{
		"../lib.git":                          "https://git.example/org/lib.git with the token",
		"git@git.example:org/lib.git":         "https://git.example/org/lib.git with the token",
		"ssh://git@git.example:22/org/lib":    "https://git.example/org/lib with the token",
		"https://git.example@else.example/x":  "https://else.example/x",
		"https://git.example:8443/org/lib":    "https://git.example:8443/org/lib",
		"git@else.example:org/lib.git":        "https://else.example/org/lib.git",
		"http://git.example/org/lib.git":      "",
		"/srv/another/customers/repository":   "",
		"file:///srv/another/customers/files": "",
	} {
		remote, err := own.submodule("lib", address)
		got := remote.URL
		if remote.Token != nil {
			got += " with the token"
		}
		if got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", address, got, err, want)
		}
	}
}

func TestPushNeverForces(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"a": "1\n"})
	b := lend(t, Remote{URL: repo.Origin})
	commit := b.commit("echo 2 >a")
	theirs := repo.Push(branch, gittest.Files{"b": "1\n"})
	if err := b.Push(t.Context(), commit, branch); !errors.Is(err, ErrMoved) || repo.Head(branch) != theirs {
		t.Errorf("got %v, and the branch is at %s", err, repo.Head(branch))
	}
	gittest.Write(t, repo.Origin, gittest.Files{"hooks/pre-receive": "#!/bin/sh\necho Commits must have verified signatures.; exit 1"})
	wantError[RefusedError](t, b.Push(t.Context(), commit, "other"), "verified signatures")
}

func TestRefusalsAreToldFromPassingTrouble(t *testing.T) {
	t.Parallel()
	explain := func(reason string) error {
		return explainPush("b", "To x\n!\tabc:refs/heads/b\t[remote rejected] ("+reason+")\nDone\n", &failure{verb: "push", said: "error"})
	}
	wantError[RefusedError](t, explain("refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission"), "by hand")
	wantError[RefusedError](t, explain("push declined due to repository rule violations"), "change the rule for b")
	wantError[*failure](t, explain("Internal Server Error"), "Internal Server Error")
	if err := explain("cannot lock ref 'refs/heads/b': is at 1 but expected 2"); !errors.Is(err, ErrMoved) {
		t.Errorf("a lost race gave %v", err)
	}
}

func TestLandingInACheckoutLosesNothing(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"a": "1\n", "b": "1\n"})
	gittest.Write(t, repo.Checkout, gittest.Files{".git/hooks/post-merge": "#!/bin/sh\ntouch hooked", ".git/info/exclude": "private\n"})
	b := lend(t, Remote{URL: repo.Checkout})
	commit := b.commit("echo 2 >a; echo 2 >private")

	for _, name := range []string{"a", "private"} {
		gittest.Write(t, repo.Checkout, gittest.Files{name: "mine\n"})
		wantError[RefusedError](t, b.Push(t.Context(), commit, "main"), "stash them: "+name)
		if got := string(must(os.ReadFile(filepath.Join(repo.Checkout, name)))); got != "mine\n" {
			t.Errorf("%s became %q", name, got)
		}
		repo.Git("stash", "-q", "--all")
	}
	repo.Git("switch", "-qc", "elsewhere")
	wantError[RefusedError](t, b.Push(t.Context(), commit, "main"), "git switch main")
	repo.Git("switch", "-q", "main")

	gittest.Write(t, repo.Checkout, gittest.Files{"b": "mine\n"})
	check(t, b.Push(t.Context(), commit, "main"))
	if head, status := repo.Git("rev-parse", "HEAD"), repo.Git("status", "--short"); head != commit || status != "M b" {
		t.Errorf("the checkout is at %s with %q", head, status)
	}
	if err := b.Push(t.Context(), b.commit("echo 3 >a"), "main"); !errors.Is(err, ErrMoved) {
		t.Errorf("landing on an old head gave %v", err)
	}
}

func TestAShallowCheckoutWorks(t *testing.T) {
	t.Parallel()
	repo, shallow := gittest.New(t, nil), t.TempDir()
	repo.Push("main", gittest.Files{"a": "1\n"})
	repo.Git("clone", "-q", "--depth=1", "file://"+repo.Origin, shallow)
	b := lend(t, Remote{URL: shallow})
	commit := b.commit("git log; echo 2 >a")
	must(b.Bundle(t.Context(), commit))
	check(t, b.Push(t.Context(), commit, "main"))
}

func TestABundleOutlivesItsWorkdir(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"a": "1\n", "b": "1\n"})
	first := lend(t, Remote{URL: repo.Origin})
	commit := first.commit("echo 2 >a")
	bundle := must(first.Bundle(t.Context(), commit))
	gittest.Write(t, repo.Checkout, gittest.Files{".git/saved.bundle": string(bundle)})
	repo.Git("bundle", "verify", ".git/saved.bundle")

	repo.Push("main", gittest.Files{"b": "2\n"})
	second := lend(t, Remote{URL: repo.Origin})
	check(t, second.Unbundle(t.Context(), bundle))
	saved := must(second.Read(commit))
	replayed := must(second.Replay(t.Context(), first.tree, saved.Tree, second.tree))
	for _, name := range []string{"a", "b"} {
		if got := string(must(fs.ReadFile(second.FS(replayed.Tree), name))); got != "2\n" {
			t.Errorf("after the replay %s is %q", name, got)
		}
	}
	rival := must(second.Write(t.Context(), second.tree, map[string][]byte{"a": []byte("3\n")}))
	clash := must(second.Replay(t.Context(), first.tree, saved.Tree, rival))
	if marked := must(fs.ReadFile(second.FS(clash.Tree), "a")); !slices.Equal(clash.Conflicts, []string{"a"}) || !strings.HasPrefix(string(marked), "<<<<<<<") {
		t.Errorf("a clash gave %v and %q", clash.Conflicts, marked)
	}

	stranger := lend(t, Remote{URL: gittest.New(t, nil).Origin})
	if err := stranger.Unbundle(t.Context(), bundle); !errors.Is(err, ErrLost) {
		t.Errorf("without its parent, a bundle gave %v", err)
	}
}
