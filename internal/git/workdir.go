package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Workdir is one iteration's work tree and the host's git directory for it.
// Its methods must not be called while a sandbox can write to the tree.
type Workdir struct {
	// Tree is the path of the work tree.
	Tree string

	remote  Remote
	mirror  string
	gitDir  string
	objects *objectReader
	modules []module
	// compared holds git's answers to Changed, which is asked the same several times.
	compared map[[2]string]string
	// indexed is the tree that the index holds.
	indexed string
	state   treeState
}

// treeState is how far the files may be from the index.
type treeState int

const (
	exact    treeState = iota
	littered           // the tracked files match, and there may be others
	lent               // anything may have happened
)

// litter is what merely running a project leaves, and what many ignore only in
// settings of their own, which Ralph does not read.
const litter = "__pycache__/\n.DS_Store\n"

// Open makes an empty workdir in dir, which the caller removes after
// [Workdir.Close]. The mirror is created on first use. Both paths are absolute.
func Open(dir, mirror string, remote Remote) (*Workdir, error) {
	w := &Workdir{Tree: filepath.Join(dir, "tree"), gitDir: filepath.Join(dir, "git"), mirror: mirror, remote: remote}
	w.objects, w.compared = &objectReader{gitDir: w.gitDir}, map[[2]string]string{}
	err := initDir(w.gitDir, "none", map[string]string{
		"config":                  settings,
		"objects/info/alternates": filepath.Join(mirror, "objects") + "\n",
		// A change must not be able to hide from its own diff.
		"info/attributes": "* !diff\n",
		"info/exclude":    litter,
	})
	if err == nil {
		err = os.Mkdir(w.Tree, 0o755)
	}
	if err != nil {
		return nil, fmt.Errorf("creating a workdir: %w", err)
	}
	return w, nil
}

// Close ends the process that serves [Workdir.FS].
func (w *Workdir) Close() { w.objects.close() }

func (w *Workdir) git(args ...string) call { return in(w.gitDir, args...) }

// onFiles returns a call that sees dir as its work tree.
func (w *Workdir) onFiles(dir string, args ...string) call {
	c := w.git(args...).with("GIT_WORK_TREE=" + dir)
	c.dir = dir
	return c
}

// Checkout makes the work tree hold exactly the files of a tree and its
// submodules. It works in place, so that files which stay the same keep the
// times that build caches go by.
func (w *Workdir) Checkout(ctx context.Context, tree string) error {
	if w.state == exact && w.indexed == tree {
		return nil
	}
	if w.state == lent {
		if _, err := w.scrub(); err != nil {
			return err
		}
	}
	if w.state == lent || w.indexed != tree {
		if err := w.onFiles(w.Tree, "read-tree", "--reset", "-u", tree).run(ctx); err != nil {
			return err
		}
	}
	if w.state != exact {
		if err := w.onFiles(w.Tree, "clean", "-ffdxq").run(ctx); err != nil {
			return err
		}
	}
	w.indexed, w.state = tree, exact
	return w.checkoutModules(ctx)
}

// Extract writes the files of a tree or commit into an empty directory.
func (w *Workdir) Extract(ctx context.Context, tree, dir string) error {
	index, err := w.scratchIndex(ctx, "--empty")
	if err != nil {
		return err
	}
	return w.onFiles(dir, "read-tree", "--reset", "-u", tree).with(index).run(ctx)
}

// Borrowed returns the directories that the .git of [Workdir.Lend] must be
// able to read, at the same paths.
func (w *Workdir) Borrowed() []string {
	return []string{filepath.Join(w.gitDir, "objects"), filepath.Join(w.mirror, "objects")}
}

// Lend readies the work tree for untrusted programs, after a checkout or a
// snapshot. It gives them a disposable .git that is on branch at commit head,
// with origin/<name> for each entry of remotes.
func (w *Workdir) Lend(branch, head string, remotes map[string]string, user Person) error {
	index, err := os.ReadFile(filepath.Join(w.gitDir, "index"))
	if err != nil {
		return err
	}
	files := map[string]string{
		"config":                  fmt.Sprintf("[core]\n\tbare = false\n[gc]\n\tauto = 0\n[user]\n\tname = %q\n\temail = %q\n", user.Name, user.Email),
		"info/exclude":            litter,
		"index":                   string(index),
		"objects/info/alternates": strings.Join(w.Borrowed(), "\n") + "\n",
		"refs/heads/" + branch:    head + "\n",
	}
	for name, commit := range remotes {
		files["refs/remotes/origin/"+name] = commit + "\n"
	}
	w.state = lent
	dotGit := filepath.Join(w.Tree, ".git")
	if err := os.Mkdir(dotGit, 0o755); err != nil {
		return err
	}
	if err := initDir(dotGit, branch, files); err != nil {
		return err
	}
	return copyShallow(w.gitDir, dotGit)
}
