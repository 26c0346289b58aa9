package git

import (
	"bytes"
	"io"
	"io/fs"
	"time"
)

// FS returns the files of a tree or commit. It follows no link: a symbolic
// link reads as its target, and a submodule as an empty, irregular file.
func (w *Workdir) FS(tree string) fs.FS { return treeFS{w.objects, tree} }

type treeFS struct {
	objects *objectReader
	tree    string
}

func (t treeFS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	entry, err := t.objects.lookup(t.tree, name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &treeFile{node: node{t.objects, entry}}, nil
}

// A node describes an entry, and asks git for its size only when that is wanted.
type node struct {
	objects *objectReader
	treeEntry
}

func (n node) Name() string       { return n.name }
func (n node) IsDir() bool        { return n.mode == modeTree }
func (n node) ModTime() time.Time { return time.Time{} }
func (n node) Sys() any           { return nil }

func (n node) Size() int64 {
	if n.mode == modeTree || n.mode == modeGitlink {
		return 0
	}
	size, _, _ := n.objects.ask("info", n.hash) // reading the file reports the error
	return size
}

func (n node) Mode() fs.FileMode {
	switch n.mode {
	case modeTree:
		return fs.ModeDir | 0o755
	case modeExecutable:
		return 0o755
	case modeSymlink:
		return fs.ModeSymlink | 0o777
	case modeGitlink:
		return fs.ModeIrregular
	}
	return 0o644
}

type treeFile struct {
	node
	content *bytes.Reader
	listed  int
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.node, nil }
func (f *treeFile) Close() error               { return nil }

func (f *treeFile) Read(p []byte) (int, error) {
	switch {
	case f.IsDir():
		return 0, &fs.PathError{Op: "read", Path: f.name, Err: fs.ErrInvalid}
	case f.mode == modeGitlink:
		return 0, io.EOF
	case f.content == nil:
		content, err := f.objects.read(f.hash)
		if err != nil {
			return 0, err
		}
		f.content = bytes.NewReader(content)
	}
	return f.content.Read(p)
}

func (f *treeFile) ReadDir(n int) ([]fs.DirEntry, error) {
	if !f.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: f.name, Err: fs.ErrInvalid}
	}
	entries, err := f.objects.list(f.hash)
	if err != nil {
		return nil, err
	}
	if entries = entries[f.listed:]; n > 0 && len(entries) == 0 {
		return nil, io.EOF
	} else if n > 0 {
		entries = entries[:min(n, len(entries))]
	}
	f.listed += len(entries)
	list := make([]fs.DirEntry, len(entries))
	for i, entry := range entries {
		list[i] = fs.FileInfoToDirEntry(node{f.objects, entry})
	}
	return list, nil
}
