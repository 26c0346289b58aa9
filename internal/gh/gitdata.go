package gh

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/google/go-github/v66/github"
)

// The sizes of file that a commit can carry, in bytes.
const (
	maxBlob = 40 << 20
	// maxInline bounds the text that rides in the tree's own request. Every other
	// file is a write of its own, and waits its turn.
	maxInline = 2 << 20
)

const gitlinkMode = "160000"

// File is one path that a commit changes.
type File struct {
	Path string
	// Mode is git's: 100644, 100755, 120000 for a symlink, 160000 for a gitlink.
	Mode string
	// Content is a symlink's target.
	Content []byte
	Deleted bool
	// Object is git's id of it, which is all that there is of a gitlink.
	Object string
}

// CreatedCommit is a commit that GitHub made. It is on no branch yet.
type CreatedCommit struct {
	SHA, Tree string
	// Verified says that GitHub signed it, which an Enterprise host may not.
	Verified bool
}

// CreateCommit makes a commit of baseTree with the files changed. It names no
// author or committer, since GitHub signs for an App only then.
func (r *Repo) CreateCommit(ctx context.Context, parents []string, baseTree, message string, files []File) (CreatedCommit, error) {
	var commit *github.Commit
	err := r.do(ctx, "making a signed commit", func(n fullName) error {
		tree, err := r.createTree(ctx, n, baseTree, files)
		if err != nil {
			return err
		}
		commit, _, err = r.rest.Git.CreateCommit(ctx, n.owner, n.repo, &github.Commit{
			Message: &message,
			Tree:    &github.Tree{SHA: &tree},
			Parents: each(parents, func(sha string) *github.Commit { return &github.Commit{SHA: &sha} }),
		}, nil)
		return err
	})
	return CreatedCommit{SHA: commit.GetSHA(), Tree: commit.GetTree().GetSHA(), Verified: commit.GetVerification().GetVerified()}, err
}

func (r *Repo) createTree(ctx context.Context, n fullName, base string, files []File) (string, error) {
	if len(files) == 0 {
		return base, nil
	}
	for _, f := range files {
		if len(f.Content) > maxBlob || !utf8.ValidString(f.Path) {
			return "", refuse(http.StatusUnprocessableEntity, fmt.Sprintf("%q is over %d MB, or its name is not UTF-8", f.Path, maxBlob>>20))
		}
	}
	var entries []*github.TreeEntry
	room := maxInline
	for _, f := range files {
		entry := &github.TreeEntry{Path: &f.Path, Mode: &f.Mode, Type: new("blob")}
		switch {
		case f.Deleted:
			entry.Mode = new("100644") // required, and not compared
		case f.Mode == gitlinkMode:
			entry.Type, entry.SHA = new("commit"), &f.Object
		case len(f.Content) <= room && isText(f.Content):
			room -= len(f.Content)
			entry.Content = new(string(f.Content))
		default:
			blob, _, err := r.rest.Git.CreateBlob(ctx, n.owner, n.repo, &github.Blob{
				Content: new(base64.StdEncoding.EncodeToString(f.Content)), Encoding: new("base64"),
			})
			if err != nil {
				return "", err
			}
			entry.SHA = new(blob.GetSHA())
		}
		entries = append(entries, entry)
	}
	tree, _, err := r.rest.Git.CreateTree(ctx, n.owner, n.repo, base, entries)
	return tree.GetSHA(), err
}

// isText reports whether content survives being sent as a JSON string.
func isText(content []byte) bool {
	return len(content) > 0 && utf8.Valid(content) && !bytes.ContainsRune(content, 0)
}

// FastForward moves a branch to sha, creating it if need be. It never forces:
// a branch with commits that sha lacks is [ErrHeadMoved].
func (r *Repo) FastForward(ctx context.Context, branch, sha string) error {
	ref := &github.Reference{Ref: new("refs/heads/" + branch), Object: &github.GitObject{SHA: &sha}}
	return r.do(ctx, fmt.Sprintf("moving branch %s to %.7s", branch, sha), func(n fullName) error {
		_, _, err := r.rest.Git.UpdateRef(ctx, n.owner, n.repo, ref, false)
		if refusedWith(err, http.StatusUnprocessableEntity, "reference does not exist") || refusedWith(err, http.StatusNotFound, "") {
			_, _, err = r.rest.Git.CreateRef(ctx, n.owner, n.repo, ref)
		}
		for _, words := range []string{"fast forward", "fast-forward", "already exists"} {
			if refusedWith(err, http.StatusUnprocessableEntity, words) {
				return recast(err, ErrHeadMoved)
			}
		}
		return err
	})
}
