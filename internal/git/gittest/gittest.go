// Package gittest makes real repositories for tests, and plays the people who
// push to them.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Files are contents by path.
type Files map[string]string

// Repo is a person's checkout, on main, with a bare repository as its origin.
type Repo struct {
	t testing.TB
	// Checkout and Origin are absolute paths.
	Checkout, Origin string
}

// New returns a repository whose main has one commit with the given files.
func New(t testing.TB, files Files) *Repo {
	t.Helper()
	dir := t.TempDir()
	r := &Repo{t: t, Checkout: filepath.Join(dir, "my checkout"), Origin: filepath.Join(dir, "origin.git")}
	r.run(dir, "init", "-q", "--template=", "-b", "main", "--bare", r.Origin)
	r.run(dir, "init", "-q", "--template=", "-b", "main", r.Checkout)
	r.Commit(files)
	r.Git("push", "-q", r.Origin, "main")
	return r
}

// Git runs git in the checkout and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.run(r.Checkout, args...)
}

// Remote runs git in the origin and returns its trimmed output.
func (r *Repo) Remote(args ...string) string {
	r.t.Helper()
	return r.run(r.Origin, args...)
}

func (r *Repo) run(dir string, args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "core.quotePath=false", "-c", "protocol.file.allow=always", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
		"GIT_AUTHOR_NAME=writer", "GIT_AUTHOR_EMAIL=writer@example.com",
		"GIT_COMMITTER_NAME=writer", "GIT_COMMITTER_EMAIL=writer@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes files in the checkout and commits all that has changed there.
func (r *Repo) Commit(files Files) {
	r.t.Helper()
	Write(r.t, r.Checkout, files)
	r.Git("add", "--all")
	r.Git("commit", "-q", "--allow-empty", "-m", "a person's change")
}

// Push adds a commit to a branch of the origin, which starts at main if it is
// new, and returns its hash.
func (r *Repo) Push(branch string, files Files) string {
	r.t.Helper()
	from := branch
	if r.Head(branch) == "" {
		from = "main"
	}
	r.Git("fetch", "-q", r.Origin, from)
	r.Git("checkout", "-q", "-B", branch, "FETCH_HEAD")
	r.Commit(files)
	r.Git("push", "-q", r.Origin, branch)
	return r.Head(branch)
}

// Head returns the commit of a branch of the origin, or "" if there is none.
func (r *Repo) Head(branch string) string {
	r.t.Helper()
	return r.Remote("for-each-ref", "--format=%(objectname)", "refs/heads/"+branch)
}

// Write puts files under dir. Those that start with #! are executable.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
}
