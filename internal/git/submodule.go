package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxNesting bounds submodules within submodules, which may form a cycle.
const maxNesting = 5

// A module is a submodule, whose files are there to be read and built with.
// Its objects are kept in the same mirror as its parent's.
type module struct {
	path string
	// commit is empty if it could not be fetched.
	commit string
}

// FetchSubmodules readies the submodules that tree pins, for every later
// checkout. Their addresses come from trusted, so that a change cannot send the
// host to a server of its choosing. One that cannot be had stays empty and is
// named in the error.
func (w *Workdir) FetchSubmodules(ctx context.Context, trusted, tree string) error {
	w.modules = nil
	return w.fetchModules(ctx, w.remote, "", trusted, tree, maxNesting)
}

func (w *Workdir) fetchModules(ctx context.Context, parent Remote, prefix, trusted, tree string, depth int) error {
	addresses, err := w.moduleAddresses(ctx, trusted)
	if err != nil || depth == 0 {
		return err
	}
	var missing []error
	for _, name := range slices.Sorted(maps.Keys(addresses)) {
		pin, err := w.objects.lookup(tree, name)
		if err != nil || pin.mode != modeGitlink {
			continue
		}
		m := module{path: path.Join(prefix, name)}
		remote, err := parent.submodule(name, addresses[name])
		if err == nil {
			err = w.fetchCommit(ctx, remote, pin.hash)
		}
		if err != nil {
			w.modules = append(w.modules, m)
			missing = append(missing, fmt.Errorf("the submodule %s stays empty: %w", m.path, err))
			continue
		}
		m.commit = pin.hash
		w.modules = append(w.modules, m)
		missing = append(missing, w.fetchModules(ctx, remote, m.path, m.commit, m.commit, depth-1))
	}
	return errors.Join(missing...)
}

// moduleAddresses returns the URLs in a tree's .gitmodules, by path.
func (w *Workdir) moduleAddresses(ctx context.Context, tree string) (map[string]string, error) {
	file, err := w.objects.lookup(tree, ".gitmodules")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	out, err := w.git("config", "--list", "-z", "--no-includes", "--blob", file.hash).output(ctx)
	values := map[string]string{}
	for _, setting := range fields(out) {
		key, value, _ := strings.Cut(setting, "\n")
		values[key] = value
	}
	addresses := map[string]string{}
	for key, value := range values {
		if section, ok := strings.CutSuffix(key, ".path"); ok {
			addresses[value] = values[section+".url"]
		}
	}
	return addresses, err
}

func (w *Workdir) fetchCommit(ctx context.Context, from Remote, commit string) error {
	ref, refspec, err := tracking(commit)
	if err != nil {
		return err
	}
	return w.withMirror(ctx, func(lock *os.File) error {
		if in(w.mirror, "show-ref", "--verify", "--quiet", ref).run(ctx) == nil {
			return nil
		}
		return w.fetch(ctx, lock, from, refspec)
	})
}

// checkoutModules fills the submodules' folders, parents first.
func (w *Workdir) checkoutModules(ctx context.Context) error {
	for _, m := range w.modules {
		if m.commit == "" || !w.isRealDir(m.path) {
			continue
		}
		if err := w.Extract(ctx, m.commit, filepath.Join(w.Tree, m.path)); err != nil {
			return fmt.Errorf("checking out the submodule %s: %w", m.path, err)
		}
	}
	return nil
}

// markModules leaves an empty folder for each submodule, which git takes to
// mean that it is unchanged.
func (w *Workdir) markModules() error {
	var outer string
	for _, m := range w.modules {
		if outer != "" && strings.HasPrefix(m.path, outer+"/") {
			continue
		}
		if outer = m.path; w.isRealDir(path.Dir(m.path)) {
			if err := os.Mkdir(filepath.Join(w.Tree, m.path), 0o755); err != nil {
				return err
			}
		}
	}
	return nil
}

// isRealDir reports whether name is a folder of the work tree with no link on
// the way to it.
func (w *Workdir) isRealDir(name string) bool {
	if name == "." {
		return true
	}
	info, err := os.Lstat(filepath.Join(w.Tree, name))
	return err == nil && info.IsDir() && w.isRealDir(path.Dir(name))
}
