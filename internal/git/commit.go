package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Person is the author of a commit.
type Person struct{ Name, Email string }

// Commit is what a commit is made of.
type Commit struct {
	Message string
	Parents []string
	Tree    string
	// Files are those that differ from ParentTree, the first parent's. Both are
	// set only by [Workdir.Export].
	Files      []File
	ParentTree string
}

// Commit stores c and returns its hash. No branch moves.
func (w *Workdir) Commit(ctx context.Context, c Commit, by Person) (string, error) {
	args := []string{"commit-tree", c.Tree}
	for _, parent := range c.Parents {
		args = append(args, "-p", parent)
	}
	name := cmp.Or(by.Name, "Ralph")
	return w.git(args...).reading(c.Message).with(
		"GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+by.Email,
		"GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL="+by.Email,
	).line(ctx)
}

// Read returns the commit with the given hash.
func (w *Workdir) Read(hash string) (Commit, error) {
	content, err := w.objects.read(hash + "^{commit}")
	if err != nil {
		return Commit{}, err
	}
	headers, message, _ := strings.Cut(string(content), "\n\n")
	c := Commit{Message: message}
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.Tree = value
		case "parent":
			c.Parents = append(c.Parents, value)
		}
	}
	return c, nil
}

// Export is like [Workdir.Read], and adds all that is needed to make the same
// commit elsewhere.
func (w *Workdir) Export(ctx context.Context, hash string) (Commit, error) {
	c, err := w.Read(hash)
	if err != nil {
		return Commit{}, err
	}
	parent, err := w.Read(c.Parents[0])
	if err != nil {
		return Commit{}, err
	}
	c.ParentTree = parent.Tree
	if c.Files, err = w.Changed(ctx, c.Parents[0], hash); err != nil {
		return Commit{}, err
	}
	for i, f := range c.Files {
		if !f.Deleted && f.Mode != modeGitlink {
			if c.Files[i].Content, err = w.objects.read(f.Blob); err != nil {
				return Commit{}, err
			}
		}
	}
	return c, nil
}

// Find returns the commit in head's history that has c's tree and parents, or
// "" if there is none. It need not have c's hash: GitHub may have signed it.
func (w *Workdir) Find(ctx context.Context, c Commit, head string) (string, error) {
	out, err := w.git("rev-list", "--no-commit-header", "--format=%H %T %P", head, "^"+c.Parents[0]).output(ctx)
	for line := range strings.Lines(out) {
		if hashes := strings.Fields(line); hashes[1] == c.Tree && slices.Equal(hashes[2:], c.Parents) {
			return hashes[0], nil
		}
	}
	return "", err
}

// MergeBase returns the best common ancestor of two commits, or "" if there is none.
func (w *Workdir) MergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := w.git("merge-base", a, b).line(ctx)
	if saidNo(err) {
		return "", nil
	}
	return base, err
}

// saidNo reports whether git exited with 1, which is an answer and no failure.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// Merged is git's own merge of two commits.
type Merged struct {
	// Tree has markers in the files that conflict.
	Tree      string
	Conflicts []string
}

// Merge merges two commits without touching the work tree.
func (w *Workdir) Merge(ctx context.Context, ours, theirs string) (Merged, error) {
	out, err := w.git("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories", ours, theirs).output(ctx)
	if err != nil && (!saidNo(err) || out == "") {
		return Merged{}, fmt.Errorf("merging %.7s into %.7s: %w", theirs, ours, err)
	}
	parts := fields(out)
	merged := Merged{Tree: parts[0], Conflicts: parts[1:]}
	if err != nil && len(merged.Conflicts) == 0 {
		merged.Conflicts = []string{"."} // such as a folder that was renamed two ways
	}
	return merged, nil
}

// Replay makes the change between the trees from and to on the tree onto, as
// a cherry-pick would.
func (w *Workdir) Replay(ctx context.Context, from, to, onto string) (Merged, error) {
	if from == onto {
		return Merged{Tree: to}, nil
	}
	// Before git 2.40, a merge's base can be given only as a parent.
	base, err := w.Commit(ctx, Commit{Tree: from}, Person{})
	if err != nil {
		return Merged{}, err
	}
	var sides [2]string
	for i, tree := range []string{onto, to} {
		if sides[i], err = w.Commit(ctx, Commit{Tree: tree, Parents: []string{base}}, Person{}); err != nil {
			return Merged{}, err
		}
	}
	return w.Merge(ctx, sides[0], sides[1])
}
