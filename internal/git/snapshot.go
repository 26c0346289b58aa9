package git

import (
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
	oversized, err := w.scrub()
	if err != nil {
		return "", err
	}
	if len(oversized) > 0 {
		// Asking first spares git from compressing gigabytes that would be refused.
		args := append([]string{"ls-files", "-z", "--others", "--modified", "--exclude-standard", "--"}, oversized...)
		out, err := w.onFiles(w.Tree, args...).output(ctx)
		if err != nil {
			return "", err
		}
		if out != "" {
			return "", UnfitError(fmt.Sprintf("%s is larger than %d MB; remove it or ignore it", fields(out)[0], maxFile>>20))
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
	w.indexed, w.state = tree, littered
	return tree, nil
}

func blamesFile(complaint string) bool {
	return strings.Contains(complaint, "invalid path") || strings.Contains(complaint, "BOM") ||
		strings.Contains(complaint, "failed to encode") || strings.Contains(complaint, "working-tree-encoding")
}

// scrub makes the work tree safe for git to read: given a nested repository,
// git would run its fsmonitor and filters, and given a FIFO for .gitignore it
// would wait for ever. It returns the files that are too large to commit.
func (w *Workdir) scrub() (oversized []string, err error) {
	if err := os.Chmod(w.Tree, 0o755); err != nil {
		return nil, err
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
					oversized = append(oversized, name)
				}
				err = allow(full, mode, 0o400)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := walk("."); err != nil {
		return nil, fmt.Errorf("reading the work tree: %w", err)
	}
	return oversized, w.markModules()
}

// allow gives back permissions that the owner took away from itself.
func allow(path string, has, needs fs.FileMode) error {
	if has&needs == needs {
		return nil
	}
	return os.Chmod(path, has.Perm()|needs)
}
