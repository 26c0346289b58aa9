package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// maxDiff bounds the text of a diff, which is held in memory.
const maxDiff = 64 << 20

// File is one path that differs between two trees.
type File struct {
	Path string
	// Mode is 100644, 100755, 120000 for a symbolic link or 160000 for a
	// submodule. For a deleted file it is the mode that the file had.
	Mode    string
	Deleted bool
	// Blob is the hash of the content, or of a submodule's commit.
	Blob string
	// Content is set only by [Workdir.Export]. That of a link is its target.
	Content []byte

	oldMode, oldBlob string
}

// Changed lists the files that differ between two trees or commits. A rename is
// a deletion and an addition.
func (w *Workdir) Changed(ctx context.Context, from, to string) ([]File, error) {
	if from == to {
		return nil, nil
	}
	out, known := w.compared[[2]string{from, to}]
	if !known {
		var err error
		if out, err = w.git("diff-tree", "-r", "-z", "--no-renames", from, to).output(ctx); err != nil {
			return nil, err
		}
		w.compared[[2]string{from, to}] = out
	}
	var files []File
	for record := range slices.Chunk(fields(out), 2) {
		f := File{Path: record[1]}
		var status string
		if _, err := fmt.Sscanf(record[0], ":%s %s %s %s %s", &f.oldMode, &f.Mode, &f.oldBlob, &f.Blob, &status); err != nil {
			return nil, fmt.Errorf("reading git diff-tree's %q: %w", record[0], err)
		}
		if status == "D" {
			f.Deleted, f.Mode, f.Blob = true, f.oldMode, ""
		}
		files = append(files, f)
	}
	return files, nil
}

// Diff returns the unified diff between two trees or commits, with renames
// found. It returns an [UnfitError] past 64 MB.
func (w *Workdir) Diff(ctx context.Context, from, to string) (string, error) {
	c := w.git("diff-tree", "-r", "-p", "--find-renames", "--no-ext-diff", "--no-textconv", from, to)
	c.limit = maxDiff
	return c.output(ctx)
}

// Take returns tree with the given paths as they are in source, which may lack them.
func (w *Workdir) Take(ctx context.Context, tree, source string, paths []string) (string, error) {
	var updates strings.Builder
	for _, path := range paths {
		want, err := w.fileAt(source, path)
		if err != nil {
			return "", err
		}
		have, err := w.fileAt(tree, path)
		if err != nil {
			return "", err
		}
		if want != have {
			fmt.Fprintf(&updates, "%s %s\t%s\x00", want.mode, want.hash, path)
		}
	}
	return w.update(ctx, tree, updates.String())
}

// absent is how update-index spells a file that is not there.
var absent = treeEntry{mode: "0", hash: strings.Repeat("0", 40)}

func (w *Workdir) fileAt(tree, path string) (treeEntry, error) {
	entry, err := w.objects.lookup(tree, path)
	if errors.Is(err, fs.ErrNotExist) || entry.mode == modeTree {
		return absent, nil
	}
	return entry, err
}

// Write returns tree with the given contents, by path, as regular files.
func (w *Workdir) Write(ctx context.Context, tree string, contents map[string][]byte) (string, error) {
	var updates strings.Builder
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		blob, err := w.git("hash-object", "-w", "--no-filters", "--stdin").reading(string(contents[path])).line(ctx)
		if err != nil {
			return "", err
		}
		old, err := w.fileAt(tree, path)
		if err != nil {
			return "", err
		}
		if old.mode != modeExecutable {
			old.mode = modeFile
		}
		fmt.Fprintf(&updates, "%s %s\t%s\x00", old.mode, blob, path)
	}
	return w.update(ctx, tree, updates.String())
}

func (w *Workdir) update(ctx context.Context, tree, updates string) (string, error) {
	if updates == "" {
		return tree, nil
	}
	index, err := w.scratchIndex(ctx, tree)
	if err != nil {
		return "", err
	}
	if err := w.git("update-index", "-z", "--replace", "--index-info").with(index).reading(updates).run(ctx); err != nil {
		return "", err
	}
	return w.git("write-tree").with(index).line(ctx)
}

// scratchIndex reads a tree into an index apart from the work tree's, and
// returns the variable that selects it.
func (w *Workdir) scratchIndex(ctx context.Context, tree string) (string, error) {
	index := "GIT_INDEX_FILE=" + filepath.Join(w.gitDir, "scratch")
	return index, w.git("read-tree", tree).with(index).run(ctx)
}
