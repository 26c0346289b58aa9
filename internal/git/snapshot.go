package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"ralph/internal/sandbox"
)

// maxFile is the size past which GitHub refuses a file.
const maxFile = 100 << 20

// Snapshot returns the tree of the files as they are now, less those that are
// ignored. It returns an [UnfitError] if they cannot be committed.
func (w *Workdir) Snapshot(ctx context.Context) (string, error) {
	found, err := w.scrub()
	if err != nil {
		return "", err
	}
	if len(found.oversized) > 0 {
		// Asking first spares git from compressing gigabytes that would be refused.
		args := append([]string{"ls-files", "-z", "--others", "--modified", "--exclude-standard", "--"}, found.oversized...)
		out, err := w.onFiles(w.Tree, args...).output(ctx)
		if err != nil {
			return "", err
		}
		if out != "" {
			return "", UnfitError(fmt.Sprintf("the file %s is larger than %d MB; remove it or ignore it", fields(out)[0], maxFile>>20))
		}
	}
	if err := w.onFiles(w.Tree, "add", "--all").run(ctx); err != nil {
		if f, ok := errors.AsType[*failure](err); ok && blamesFile(f.said) {
			return "", UnfitError(f.Error())
		}
		return "", err
	}
	tree, err := w.git("write-tree").line(ctx)
	if err != nil {
		return "", err
	}
	before := w.indexed
	w.indexed, w.state = tree, littered
	if !found.attributes {
		return tree, nil
	}
	return w.withoutPhantoms(ctx, before, tree)
}

// withoutPhantoms undoes what git changed in files that nobody touched, as it
// does when one was committed with line endings that its attributes forbid.
func (w *Workdir) withoutPhantoms(ctx context.Context, before, tree string) (string, error) {
	changed, err := w.Changed(ctx, before, tree)
	if err != nil {
		return "", err
	}
	var phantoms []string
	for _, f := range changed {
		if f.Deleted || f.Mode != f.oldMode || f.Mode != modeFile && f.Mode != modeExecutable {
			continue
		}
		committed, err := w.objects.read(f.oldBlob)
		if err != nil {
			return "", err
		}
		if content, err := os.ReadFile(filepath.Join(w.Tree, f.Path)); err == nil && bytes.Equal(content, committed) {
			phantoms = append(phantoms, f.Path)
		}
	}
	return w.Take(ctx, tree, before, phantoms)
}

func blamesFile(complaint string) bool {
	return strings.Contains(complaint, "invalid path") || strings.Contains(complaint, "BOM") ||
		strings.Contains(complaint, "failed to encode") || strings.Contains(complaint, "working-tree-encoding")
}

// A survey is what scrubbing saw on its way.
type survey struct {
	// oversized are the files that are too large to commit.
	oversized  []string
	attributes bool
}

// scrub makes the work tree safe for git to read: given a nested repository,
// git would run its fsmonitor and filters, and given a FIFO for .gitignore it
// would wait for ever.
func (w *Workdir) scrub() (found survey, err error) {
	if err := os.Chmod(w.Tree, 0o755); err != nil {
		return found, err
	}
	submodules := map[string]bool{}
	for _, m := range w.modules {
		submodules[m.path] = true
	}
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := os.ReadDir(filepath.Join(w.Tree, dir))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			full := filepath.Join(w.Tree, name)
			info, err := entry.Info()
			if err != nil {
				return err
			}
			switch mode := info.Mode(); {
			case submodules[name], strings.EqualFold(entry.Name(), ".git"), mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
				err = sandbox.Remove(full)
			case mode.IsDir():
				if err = allow(full, mode, 0o700); err == nil {
					err = walk(name)
				}
			case mode.IsRegular():
				if info.Size() > maxFile {
					found.oversized = append(found.oversized, name)
				}
				found.attributes = found.attributes || entry.Name() == ".gitattributes"
				err = allow(full, mode, 0o400)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := walk("."); err != nil {
		return found, fmt.Errorf("reading the work tree: %w", err)
	}
	return found, w.markModules()
}

// allow gives back permissions that the owner took away from itself.
func allow(path string, has, needs fs.FileMode) error {
	if has&needs == needs {
		return nil
	}
	return os.Chmod(path, has.Perm()|needs)
}
