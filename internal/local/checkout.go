package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ralph/internal/backlog"
	"ralph/internal/git"
	"ralph/internal/loop"
)

// checkout is a person's work tree. Git runs there with their own settings.
type checkout struct {
	root string
	// state is Ralph's folder in the git directory. A linked worktree has its own.
	state string
}

func openCheckout(ctx context.Context, dir string) (checkout, error) {
	out, err := checkout{root: dir}.git(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir")
	root, gitDir, _ := strings.Cut(out, "\n")
	return checkout{root, filepath.Join(gitDir, "ralph")}, err
}

// locate returns the checkout that holds a file, and the file's path in it.
func locate(ctx context.Context, file string) (checkout, string, error) {
	path, err := realPath(file)
	if errors.Is(err, fs.ErrNotExist) {
		return checkout{}, "", refuse(`there is no file %s; write the tasks there, as lines such as "- [ ] Add the login page", and commit it`, file)
	} else if err != nil {
		return checkout{}, "", refusal{err}
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return checkout{}, "", refuse("%s is not a file; name the backlog itself, such as tasks.md or prd.json", file)
	}
	c, err := openCheckout(ctx, filepath.Dir(path))
	if errors.Is(err, exec.ErrNotFound) {
		return checkout{}, "", refuse("%v; install git", err)
	} else if err != nil {
		return checkout{}, "", refuse("%s is not in a git checkout; run git init and commit the project first (%v)", file, err)
	}
	return c, within(c.root, path), nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// within returns a path from dir, or "" if it is outside.
func within(dir, path string) string {
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return ""
}

// backlog reads one from the work tree, and follows no link out of it.
func (c checkout) backlog(file string) (backlog.Backlog, error) {
	root, err := os.OpenRoot(c.root)
	if err != nil {
		return backlog.Backlog{}, err
	}
	defer root.Close()
	b, err := backlog.Load(root.FS(), file)
	if err != nil {
		return b, refusal{err}
	}
	return b, nil
}

// git runs no hook, since a tool such as husky takes those from files that an
// agent can edit. It is out of reach of Ctrl-C, so that it never stops halfway.
func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "git",
		append([]string{"--no-optional-locks", "--literal-pathspecs", "-c", "core.hooksPath=/dev/null"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = c.root, &syscall.SysProcAttr{Setpgid: true}
	// Such as GIT_DIR, when Ralph is itself started by git.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_")
	})
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(string(exit.Stderr)), exit.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

func (c checkout) succeeds(ctx context.Context, args ...string) bool {
	_, err := c.git(ctx, args...)
	return err == nil
}

// position returns the current branch and its commit.
func (c checkout) position(ctx context.Context) (branch, head string, err error) {
	out, err := c.git(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	if err != nil {
		return "", "", refuse("the checkout has no commit yet; commit the project and its backlog first")
	}
	head, ref, _ := strings.Cut(out, "\n")
	branch, ok := strings.CutPrefix(ref, "refs/heads/")
	if !ok {
		return "", "", refuse("the checkout is not on a branch; run git switch -c NAME, or finish the rebase")
	}
	return branch, head, nil
}

// uncommitted returns the paths that differ from the head, among those given or
// else all. Of those given, an ignored file counts too.
func (c checkout) uncommitted(ctx context.Context, among ...string) ([]string, error) {
	args := []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"}
	if len(among) > 0 {
		args = append(append(args, "--ignored", "--"), among...)
	}
	out, err := c.git(ctx, args...)
	var paths []string
	for entry := range strings.SplitSeq(out, "\x00") {
		if len(entry) > len("XY ") {
			paths = append(paths, entry[len("XY "):])
		}
	}
	return paths, err
}

// newestBefore returns the newest commit from base to head that has none of a
// run's commits behind it, so that what a pull brought in is not reviewed as the
// run's work. Those are known by their subjects, which outlive a rebase. If the
// first is gone, it may have been squashed into any other, and base stays.
func (c checkout) newestBefore(ctx context.Context, commits []loop.Commit, base, head string) string {
	if len(commits) == 0 {
		return base
	}
	log, _ := c.git(ctx, "log", "--no-show-signature", "--topo-order", "--reverse", "--format=%H %P%x09%s", base+".."+head, "--")
	newest, found := base, false
	afterBase, afterRun := map[string]bool{base: true}, map[string]bool{}
	for line := range strings.SplitSeq(log, "\n") {
		hashes, subject, _ := strings.Cut(line, "\t")
		commit, parents, _ := strings.Cut(hashes, " ")
		found = found || subject == commits[0].Subject
		afterRun[commit] = slices.ContainsFunc(commits, func(c loop.Commit) bool { return c.Subject == subject })
		for parent := range strings.FieldsSeq(parents) {
			afterRun[commit] = afterRun[commit] || afterRun[parent]
			afterBase[commit] = afterBase[commit] || afterBase[parent]
		}
		if afterBase[commit] && !afterRun[commit] {
			newest = commit
		}
	}
	if !found {
		return base
	}
	return newest
}

// switchTo goes to the branch that a backlog names, creating it if need be.
func (c checkout) switchTo(ctx context.Context, branch, file string) error {
	if strings.HasPrefix(branch, "-") || !c.succeeds(ctx, "check-ref-format", "refs/heads/"+branch) {
		return refuse("%s: git does not allow a branch called %q; change branchName", file, branch)
	}
	args := []string{"switch", "--quiet", "--create", branch}
	for _, ref := range []string{"refs/heads/" + branch, "refs/remotes/origin/" + branch} {
		if !c.succeeds(ctx, "show-ref", "--verify", ref) {
			continue
		}
		if !c.succeeds(ctx, "cat-file", "-e", ref+":"+file) {
			return refuse("the branch %s exists and has no %s; merge the file into it, or change branchName", branch, file)
		}
		differs := func(commits string) bool { return !c.succeeds(ctx, "diff", "--quiet", commits, "--", file) }
		if differs(ref+"...HEAD") && differs(ref+"..HEAD") {
			return refuse("the branch %s exists and lacks this branch's changes to %s; "+
				"merge them into it, change branchName, or run git switch %[1]s to go on without them", branch, file)
		}
		args = []string{"switch", "--quiet", "--guess", "--no-overwrite-ignore", branch}
		break
	}
	if _, err := c.git(ctx, args...); err != nil {
		return refuse("switching to %s, the branchName of %s: %v", branch, file, err)
	}
	return nil
}

// requireCopyable refuses a repository from which the runner could not fetch.
func (c checkout) requireCopyable(ctx context.Context) error {
	if format, _ := c.git(ctx, "rev-parse", "--show-object-format"); format == "sha256" {
		return refuse("this repository uses SHA-256, and Ralph works only with SHA-1, as GitHub does; use a copy made with git init --object-format=sha1")
	}
	// Only a partial clone is worth the walk through all history.
	if !c.succeeds(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`) {
		return nil
	}
	missing, err := c.git(ctx, "rev-list", "--quiet", "--objects", "--missing=print", "HEAD")
	if err == nil && missing != "" {
		err = refuse("this is a partial clone, and an agent's copy needs all of the branch's history; run git fetch --refetch --no-filter")
	}
	return err
}

// author is the person, if git knows who they are.
func (c checkout) author(ctx context.Context, getenv func(string) string) git.Person {
	name, _ := c.git(ctx, "config", "user.name")
	email, _ := c.git(ctx, "config", "user.email")
	return git.Person{
		Name:  cmp.Or(getenv("GIT_AUTHOR_NAME"), name, "Ralph"),
		Email: cmp.Or(getenv("GIT_AUTHOR_EMAIL"), email, "ralph@localhost"),
	}
}
