package guard

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"ralph/internal/guard/suite"
)

// maxRead bounds what is read of one file. GitHub refuses larger ones.
const maxRead = 100 << 20

// file is one changed path.
type file struct {
	path          string
	kind          suite.Kind
	before, after version
}

// version is what is known of a file on one side of a change. Its content is
// not kept, since a change may be of any size.
type version struct {
	exists bool
	size   int64
	// isText is set if it is fit to be parsed, or compared by line.
	isText bool
	source suite.File
	leaks  []leak
	// rest identifies its content apart from any tests, and is zero if there is
	// none. Elsewhere is set if the other side has the same, under any path.
	rest      [sha256.Size]byte
	elsewhere bool
}

func readVersion(tree fs.FS, path string) (version, error) {
	info, err := fs.Lstat(tree, path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), err == nil && info.IsDir():
		return version{}, nil
	case err != nil:
		return version{}, err
	}
	text, err := content(tree, path)
	v := version{exists: true, size: info.Size(), leaks: findLeaks(text)}
	if v.isText = v.size <= maxFile && !strings.Contains(text[:min(len(text), 8000)], "\x00"); v.isText {
		v.source = suite.Parse(path, text)
		if suite.KindOf(path) == suite.Tests {
			if text = v.source.Support; text == "" {
				return v, err
			}
		}
	}
	v.rest = sha256.Sum256([]byte(text))
	return v, err
}

// content follows no link: that of one is its target, as in git.
func content(tree fs.FS, path string) (string, error) {
	if target, err := fs.ReadLink(tree, path); err == nil {
		return target, nil
	}
	f, err := tree.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	var text strings.Builder
	_, err = io.Copy(&text, io.LimitReader(f, maxRead))
	return text.String(), err
}

// texts reads both sides of a file again. A side that is absent is empty.
func (c *Change) texts(f file) (before, after string) {
	before, _ = content(c.parent, f.path)
	after, _ = content(c.tree, f.path)
	return before, after
}

// markMoves finds the content that stayed or only moved.
func markMoves(files []file) {
	left, arrived := map[[sha256.Size]byte]bool{}, map[[sha256.Size]byte]bool{}
	for _, f := range files {
		left[f.before.rest], arrived[f.after.rest] = true, true
	}
	for i := range files {
		f := &files[i]
		f.before.elsewhere, f.after.elsewhere = arrived[f.before.rest], left[f.after.rest]
	}
}

// unique reports whether the version has content, other than tests, that is
// nowhere on the other side.
func (v version) unique() bool { return v.rest != [sha256.Size]byte{} && !v.elsewhere }

// servesTests reports whether the file is one of tests or a fixture.
func (f file) servesTests() bool { return f.kind == suite.Tests || f.kind == suite.Fixture }

// bringsSupport reports whether a fixture or a test's helper is new or changed.
func (f file) bringsSupport() bool { return f.servesTests() && f.after.unique() }

// altersSupport reports whether what the parent's tests relied on is changed.
func (f file) altersSupport() bool {
	return f.servesTests() && f.before.exists && (f.before.unique() || f.after.unique())
}
