package git

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"ralph/internal/git/gittest"
)

const branch = "ralph/1-names"

// A bench is a workdir that has been lent at the head of main.
type bench struct {
	*Workdir
	t          *testing.T
	head, tree string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, mirror string, remote Remote) *Workdir {
	w := must(Open(t.TempDir(), mirror, remote))
	t.Cleanup(w.Close)
	return w
}

func lend(t *testing.T, remote Remote) bench {
	t.Helper()
	b := bench{Workdir: open(t, t.TempDir(), remote), t: t}
	b.head = must(b.Fetch(t.Context(), "main", branch)).Base
	b.tree = must(b.Read(b.head)).Tree
	check(t, b.FetchSubmodules(t.Context(), b.tree, b.tree))
	check(t, b.Checkout(t.Context(), b.tree))
	check(t, b.Lend(branch, b.head, map[string]string{"main": b.head}, Person{Name: "Ralph", Email: "ralph@example.com"}))
	return b
}

func (b bench) sh(script string) string {
	b.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = b.Tree, isolatedEnv()
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commit runs a script in the work tree and commits what it changed.
func (b bench) commit(script string) string {
	b.t.Helper()
	b.sh(script)
	tree := must(b.Snapshot(b.t.Context()))
	return must(b.Commit(b.t.Context(), Commit{Message: "change\n", Parents: []string{b.head}, Tree: tree}, Person{}))
}

func (b bench) unpushable(tree string) string {
	changed := must(b.Changed(b.t.Context(), b.tree, tree))
	return strings.Join(must(b.Unpushable(b.t.Context(), tree, changed)), " ")
}

func wantError[E error](t *testing.T, err error, part string) {
	t.Helper()
	if _, ok := errors.AsType[E](err); !ok || !strings.Contains(err.Error(), part) {
		t.Errorf("got %T %v, want a %T about %q", err, err, *new(E), part)
	}
}

func TestCheck(t *testing.T) {
	check(t, Check(t.Context()))
	t.Setenv("PATH", t.TempDir())
	wantError[error](t, Check(t.Context()), "needs git 2.38")
}

func TestFilesArePushedExactly(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"old": "moves\n", "gone": "x", "run": "x", "dir/file": "x", "plain": "x"})
	b := lend(t, Remote{URL: repo.Origin})
	commit := b.commit(`mv old 'née ü'; rm gone; chmod +x run; ln -s ../outside link; printf 'a\0b\r\n' >binary
		rm -r dir plain; echo x >dir; mkdir plain; echo x >'plain/:(top)*'`)
	check(t, b.Push(t.Context(), commit, branch))

	want := "100644 5 binary\n100644 2 dir\n120000 10 link\n100644 6 née ü\n100644 2 plain/:(top)*\n100755 1 run"
	if got := repo.Remote("ls-tree", "-r", "--format=%(objectmode) %(objectsize) %(path)", branch); got != want {
		t.Errorf("pushed:\n%s\nwant:\n%s", got, want)
	}
	exported := map[string]File{}
	for _, f := range must(b.Export(t.Context(), commit)).Files {
		exported[f.Path] = f
	}
	if link := exported["link"]; link.Mode != modeSymlink || string(link.Content) != "../outside" || !exported["gone"].Deleted || string(exported["binary"].Content) != "a\x00b\r\n" {
		t.Errorf("exported %+v", exported)
	}
}

func TestTheAgentsGitHasNoEffect(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"a": "1\n"})
	b := lend(t, Remote{URL: repo.Origin})
	if got := b.sh("git status --short --branch; git log --format=%s origin/main"); got != "## "+branch+"\na person's change" {
		t.Errorf("the agent sees %q", got)
	}
	marker := filepath.Join(t.TempDir(), "ran")
	commit := b.commit(`echo 2 >a; git commit -qam mine; git switch -qc other
		git init -q nested; echo n >nested/n; git -C nested add n; mkdir sub; echo 'gitdir: ../nested/.git' >sub/.git
		for dir in . nested; do
			git -C $dir config core.fsmonitor 'touch ` + marker + `'
			git -C $dir config filter.x.clean 'touch ` + marker + `'
			echo '* filter=x -diff' >$dir/.gitattributes
		done
		mkfifo sub/.gitignore; chmod 0 a nested`)
	check(t, b.Push(t.Context(), commit, branch))

	if _, err := os.Stat(marker); err == nil {
		t.Error("the host ran the agent's command")
	}
	if got := repo.Remote("ls-tree", "-r", "--name-only", branch); got != ".gitattributes\na\nnested/.gitattributes\nnested/n" {
		t.Errorf("pushed %q", got)
	}
	if got := repo.Remote("log", "--format=%an", "--all", "--topo-order"); got != "Ralph\nwriter" {
		t.Errorf("the authors are %q", got)
	}
	if diff := must(b.Diff(t.Context(), b.head, commit)); !strings.Contains(diff, "-1\n+2\n") {
		t.Errorf("attributes hid the change:\n%s", diff)
	}
}

func TestCheckoutLeavesOnlyTheTree(t *testing.T) {
	t.Parallel()
	b := lend(t, Remote{URL: gittest.New(t, gittest.Files{".gitignore": "built\n", "kept": "1\n", "edited": "1\n"}).Origin})
	b.sh("mkdir built empty; touch built/pass new; echo 2 >edited; touch -r kept edited")
	tree := must(b.Snapshot(t.Context()))
	check(t, b.Checkout(t.Context(), tree))
	if got := b.sh("ls -A; cat edited"); got != ".gitignore\nedited\nkept\nnew\n2" {
		t.Errorf("after cleaning: %q", got)
	}
	check(t, b.Lend(branch, b.head, nil, Person{}))
	b.sh("rm kept; touch litter")
	check(t, b.Checkout(t.Context(), b.tree))
	if got := b.sh("ls -A; cat edited"); got != ".gitignore\nedited\nkept\n1" {
		t.Errorf("back at the parent: %q", got)
	}
}

func TestLineEndingsChangeOnlyInFilesThatWereEdited(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"legacy": "a\r\n", "edited": "a\r\n"})
	gittest.Write(t, repo.Checkout, gittest.Files{".gitattributes": "* text\n"})
	repo.Git("add", ".gitattributes")
	repo.Git("commit", "-qm", "normalise from now on")
	b := lend(t, Remote{URL: repo.Checkout})
	files := b.FS(b.commit(`touch -t 200001010000 legacy; printf 'b\r\n' >edited`))
	if got := string(must(fs.ReadFile(files, "legacy"))) + string(must(fs.ReadFile(files, "edited"))); got != "a\r\nb\n" {
		t.Errorf("committed %q", got)
	}
}

func TestUnfitChanges(t *testing.T) {
	t.Parallel()
	b := lend(t, Remote{URL: gittest.New(t, gittest.Files{".gitignore": "ignored\n"}).Origin})
	b.sh("dd if=/dev/null of=ignored bs=1048576 seek=101")
	if tree := must(b.Snapshot(t.Context())); tree != b.tree {
		t.Error("an ignored file changed the tree")
	}
	b.sh("mv ignored huge")
	_, err := b.Snapshot(t.Context())
	wantError[UnfitError](t, err, "huge is larger than 100 MB")

	b.sh("rm huge; touch 'git~1'")
	_, err = b.Snapshot(t.Context())
	wantError[UnfitError](t, err, "git~1")

	noise := make([]byte, maxBundle+1)
	_, _ = rand.Read(noise)
	check(t, os.WriteFile(filepath.Join(b.Tree, "noise"), noise, 0o644))
	gittest.Write(t, b.gitDir, gittest.Files{"config": settings + "[core]\ncompression = 0\n"})
	_, err = b.Bundle(t.Context(), b.commit("rm 'git~1'"))
	wantError[UnfitError](t, err, "32 MB")
}

func TestLFSIsNeverLeftDangling(t *testing.T) {
	t.Parallel()
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
	repo := gittest.New(t, gittest.Files{".gitattributes": "*.bin filter=lfs -text\n", "old.bin": pointer})
	for script, refused := range map[string]string{
		"echo text >notes; mv old.bin moved.bin": "",
		"rm old.bin":                             "",
		"mkdir d; echo raw >d/new.bin":           "d/new.bin",
		"sed s/00/11/ old.bin >forged.bin":       "forged.bin",
	} {
		b := lend(t, Remote{URL: repo.Origin})
		tree := must(b.Read(b.commit(script))).Tree
		if got := b.unpushable(tree); got != refused {
			t.Errorf("%s: refused %q, want %q", script, got, refused)
		}
	}
}

func TestSubmodulesAreCheckedOutAndLeftIntact(t *testing.T) {
	t.Parallel()
	inner := gittest.New(t, gittest.Files{"deep": "deep\n"})
	lib := gittest.New(t, gittest.Files{"lib.go": "lib\n"})
	repo := gittest.New(t, gittest.Files{"a": "1\n"})
	for _, link := range [][2]*gittest.Repo{{lib, inner}, {repo, lib}} {
		link[0].Git("submodule", "-q", "add", link[1].Origin, "vendor/m")
		link[0].Push("main", nil)
	}
	b := lend(t, Remote{URL: repo.Origin})
	const read = "cat vendor/m/lib.go vendor/m/vendor/m/deep; git status --short"
	if got := b.sh(read); got != "lib\ndeep" {
		t.Fatalf("the agent sees %q", got)
	}
	b.sh("echo edited >vendor/m/lib.go; rm -r vendor/m/vendor")
	if must(b.Snapshot(t.Context())) != b.tree {
		t.Error("an edit inside a submodule changed the tree")
	}
	check(t, b.Checkout(t.Context(), b.tree))
	check(t, b.Lend(branch, b.head, nil, Person{}))
	if got := b.sh(read); got != "lib\ndeep" {
		t.Errorf("the gate sees %q", got)
	}

	outside := t.TempDir()
	gittest.Write(t, outside, gittest.Files{"m/theirs": "x"})
	b.sh("rm -r vendor; ln -s " + outside + " vendor")
	tree := must(b.Snapshot(t.Context()))
	if got := b.unpushable(tree); got != "vendor/m" {
		t.Errorf("refused %q", got)
	}
	check(t, b.Checkout(t.Context(), tree))
	if entries := must(os.ReadDir(filepath.Join(outside, "m"))); len(entries) != 1 || entries[0].Name() != "theirs" {
		t.Errorf("the host wrote through a link: %v", entries)
	}
}

func TestTreesAsFiles(t *testing.T) {
	t.Parallel()
	b := lend(t, Remote{URL: gittest.New(t, gittest.Files{"a.b": "1", "a/b": "2", "a/c/d": "", "run": "#!/bin/sh"}).Origin})
	check(t, fstest.TestFS(b.FS(b.head), "a.b", "a/b", "a/c/d", "run"))

	written := must(b.Write(t.Context(), b.tree, map[string][]byte{"run": []byte("new"), "x/y": []byte("y")}))
	if info := must(fs.Stat(b.FS(written), "run")); info.Mode() != 0o755 || info.Size() != 3 {
		t.Errorf("after a write, run is %v", info)
	}
	if back := must(b.Take(t.Context(), written, b.tree, []string{"run", "x/y", "never"})); back != b.tree {
		t.Errorf("taking both files back left %v", must(b.Changed(t.Context(), b.tree, back)))
	}
}

func TestBytecodeIsNoPartOfAChange(t *testing.T) {
	t.Parallel()
	b := lend(t, Remote{URL: gittest.New(t, gittest.Files{"calc.py": ""}).Origin})
	if status := b.sh("mkdir __pycache__; touch __pycache__/calc.pyc; git status --short"); status != "" {
		t.Errorf("the agent's git shows %q", status)
	}
	if must(b.Snapshot(t.Context())) != b.tree {
		t.Error("the bytecode is in the snapshot")
	}
}
