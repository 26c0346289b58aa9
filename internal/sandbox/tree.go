package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Prepare gives a file, or a folder and all in it, to the sandbox's user. It
// does nothing unless Ralph is root. Run does this for Home and writable binds
// every time, but for a work tree only once, so call it after writing to a work
// tree that a command has used. No command may be running there.
//
// A change of owner makes git read each file again to refresh an index.
func (s *Sandbox) Prepare(path string) error {
	if !s.user.borrowed {
		return nil
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		err = walk(path, func(dir *os.Root, name string, info fs.FileInfo) error {
			if s.user.owns(info) || hardLinked(info) {
				return nil
			}
			return dir.Lchown(name, s.user.uid, s.user.gid)
		})
	}
	if err == nil {
		err = os.Chown(path, s.user.uid, s.user.gid)
	}
	if err != nil {
		return fmt.Errorf("giving %s to the sandbox's user: %w", path, err)
	}
	return nil
}

// hardLinked files may have another name, in a mirror, that must stay Ralph's.
func hardLinked(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && !info.IsDir() && stat.Nlink > 1
}

// prepareOnce relies on Prepare handing over the folder itself last.
func (s *Sandbox) prepareOnce(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || s.user.owns(info) {
		return err
	}
	return s.Prepare(dir)
}

// handOver makes sure that c's program can use the paths that it is given.
func (s *Sandbox) handOver(c *Command) error {
	err := errors.Join(s.prepareOnce(c.Dir), s.Prepare(c.Home))
	for _, b := range c.Binds {
		if _, statErr := os.Stat(b.Path); statErr != nil {
			err = errors.Join(err, statErr)
		} else if b.Writable {
			err = errors.Join(err, s.Prepare(b.Path))
		}
	}
	return err
}

// unlock gives Ralph back the permissions that a command took away in a folder,
// as with chmod 000, so that all of it can be read, changed and removed. It
// follows no link, and leaves the executable bits of files alone.
func unlock(dir string) error {
	unlocked := func(info fs.FileInfo) fs.FileMode {
		if info.IsDir() {
			return info.Mode() | 0o700
		}
		return info.Mode() | 0o600
	}
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return err
	}
	if err := os.Chmod(dir, unlocked(info)); err != nil {
		return err
	}
	return walk(dir, func(dir *os.Root, name string, info fs.FileInfo) error {
		if info.Mode() == unlocked(info) || info.Mode()&fs.ModeSymlink != 0 {
			return nil
		}
		return dir.Chmod(name, unlocked(info))
	})
}

// Remove deletes a path that commands have used, whatever modes they left in
// it. A path that does not exist is no error.
func Remove(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		removeBelow(path, 3)
	}
	if os.RemoveAll(path) == nil {
		return nil
	}
	unlockErr := unlock(path)
	if err := os.RemoveAll(path); err != nil {
		return fmt.Errorf("removing %s: %w", path, errors.Join(err, unlockErr))
	}
	return nil
}

// removeBelow removes the folders at a depth side by side, which is where the
// time goes in a large tree. What it fails to remove is left for Remove.
func removeBelow(root string, depth int) {
	dirs := []string{root}
	for range depth {
		var next []string
		for _, dir := range dirs {
			entries, _ := os.ReadDir(dir)
			for _, entry := range entries {
				if entry.IsDir() {
					next = append(next, filepath.Join(dir, entry.Name()))
				}
			}
		}
		dirs = next
	}
	group := newGroup()
	for _, dir := range dirs {
		group.Go(func() error { return os.RemoveAll(dir) })
	}
	_ = group.Wait()
}

// discard removes a temporary folder, whose staying would harm no result.
func discard(dir string) { _ = Remove(dir) }

func newGroup() *errgroup.Group {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	return &group
}

// walk visits everything under a folder, several folders at once, and a folder
// before what is in it. It goes by descriptors, so it follows no link out and
// no path is too long.
func walk(path string, visit func(dir *os.Root, name string, info fs.FileInfo) error) error {
	group := newGroup()
	var enter func(dir *os.Root) error
	enter = func(dir *os.Root) error {
		defer dir.Close()
		names, err := listNames(dir)
		if err != nil {
			return err
		}
		for _, name := range names {
			info, err := dir.Lstat(name)
			if err != nil {
				return err
			}
			if err := visit(dir, name, info); err != nil {
				return err
			}
			if !info.IsDir() {
				continue
			}
			sub, err := dir.OpenRoot(name)
			if err == nil && !group.TryGo(func() error { return enter(sub) }) {
				err = enter(sub)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	group.Go(func() error { return enter(root) })
	return group.Wait()
}

func listNames(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(-1)
}
