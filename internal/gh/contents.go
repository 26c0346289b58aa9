package gh

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/google/go-github/v66/github"
)

// MaxFile is the size of the largest file that can be read, in bytes.
const MaxFile = 5 << 20

// ErrUnreadable is a path that is too large to read, or is not a file.
var ErrUnreadable = fmt.Errorf("not a file of at most %d MB", MaxFile>>20)

// Branch returns the commit at the head of a branch, or "" if there is no such
// branch.
func (r *Repo) Branch(ctx context.Context, name string) (string, error) {
	var ref *github.Reference
	err := r.do(ctx, "reading branch "+name, func(n fullName) (err error) {
		ref, _, err = r.rest.Git.GetRef(ctx, n.owner, n.repo, "heads/"+name)
		return err
	})
	if errors.Is(err, ErrNotFound) || refusedWith(err, http.StatusConflict, "empty") {
		return "", nil
	}
	return ref.GetObject().GetSHA(), err
}

// File reads a file at a branch or commit, or at the default branch if ref is
// empty. It returns nil if there is no such file, and never for an empty one.
func (r *Repo) File(ctx context.Context, ref, path string) ([]byte, error) {
	var content []byte
	err := r.do(ctx, "reading "+path, func(n fullName) (err error) {
		content, err = r.read(ctx, n, ref, path)
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return content, err
}

// OwnerFile is [Repo.File] on the default branch of the owner's .github
// repository, which need not exist.
func (r *Repo) OwnerFile(ctx context.Context, path string) ([]byte, error) {
	shared := fullName{r.name().owner, ".github"}
	content, err := r.read(ctx, shared, "", path)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return content, explain(fmt.Sprintf("reading %s in %s", path, shared), err)
}

func (r *Repo) read(ctx context.Context, n fullName, ref, path string) ([]byte, error) {
	if !fs.ValidPath(path) {
		return nil, ErrUnreadable
	}
	// go-github's own method refuses any name with two dots in it.
	target := url.URL{Path: fmt.Sprintf("repos/%s/contents/%s", n, path)}
	if ref != "" {
		target.RawQuery = url.Values{"ref": {ref}}.Encode()
	}
	var file github.RepositoryContent
	_, err := get(ctx, r.rest, target.String(), &file)
	_, isListing := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err != nil && !isListing:
		return nil, err
	case file.GetType() != "file" || file.GetSize() > MaxFile:
		return nil, ErrUnreadable
	case file.GetEncoding() != "none":
		text, err := file.GetContent()
		return append([]byte{}, text...), err
	}
	// Past 1 MB the reply only names the blob.
	blob, _, err := r.rest.Git.GetBlob(ctx, n.owner, n.repo, file.GetSHA())
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(blob.GetContent())
}

// CommitsBehind counts the commits of base that head lacks. Each is a branch or
// a commit.
func (r *Repo) CommitsBehind(ctx context.Context, base, head string) (int, error) {
	c, err := r.compare(ctx, base, head)
	return c.BehindBy, err
}

// MergeBase returns the newest commit of base that head contains.
func (r *Repo) MergeBase(ctx context.Context, base, head string) (string, error) {
	c, err := r.compare(ctx, base, head)
	return c.MergeBase.SHA, err
}

type comparison struct {
	BehindBy  int                  `json:"behind_by"`
	MergeBase struct{ SHA string } `json:"merge_base_commit"`
}

func (r *Repo) compare(ctx context.Context, base, head string) (c comparison, err error) {
	err = r.do(ctx, "comparing "+head+" with "+base, func(n fullName) error {
		// Only the first page carries the patch of every file.
		path := fmt.Sprintf("repos/%s/compare/%s...%s?page=2&per_page=1", n, url.PathEscape(base), url.PathEscape(head))
		_, err := get(ctx, r.rest, path, &c)
		return err
	})
	return c, err
}
