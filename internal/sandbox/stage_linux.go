package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// stageDir is covered on the stage. It exists on every host.
const stageDir = "/sys"

// A stage lets bwrap, which runs as the borrowed user, mount what only root can
// reach, such as a work tree in Ralph's private data folder. One thread of
// Ralph takes a mount namespace of its own, mounts those paths where anyone can
// reach them, and starts bwrap. Nothing changes for the rest of the host.
type stage struct{ paths []string }

// source returns the name by which u will reach a path.
func (s *stage) source(path string, u user) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !u.borrowed || reachable(path, u) && reachable(resolved, u) {
		return path
	}
	s.paths = append(s.paths, path)
	return staged(len(s.paths) - 1)
}

func staged(i int) string { return filepath.Join(stageDir, strconv.Itoa(i)) }

func reachable(path string, u user) bool {
	dir := filepath.Dir(path)
	return dir == path || u.may(mayEnter, dir) && reachable(dir, u)
}

// start starts p from a thread that lasts as long as p does, since bwrap's
// --die-with-parent follows the thread and not the process.
func (s *stage) start(p *process) error {
	started := make(chan error)
	goOnOwnThread(func() {
		err := s.mount()
		if err == nil {
			err = p.start()
		}
		if started <- err; err == nil {
			<-p.exited
		}
	})
	return <-started
}

// goOnOwnThread runs f on a thread that ends with it.
func goOnOwnThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			f()
			return
		}
		// The main thread cannot end. While it is held here, f gets another.
		defer runtime.UnlockOSThread()
		moved := make(chan struct{})
		goOnOwnThread(func() {
			close(moved)
			f()
		})
		<-moved
	}()
}

func (s *stage) mount() error {
	if len(s.paths) == 0 {
		return nil
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("uid %d cannot reach %s, and root may not mount it here (%w): run Ralph as another user, or chmod o+x the folders above it",
			borrowedID, s.paths[0], err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("keeping the sandbox's mounts from the host: %w", err)
	}
	if err := unix.Mount("stage", stageDir, "tmpfs", 0, "mode=755,size=64k"); err != nil {
		return fmt.Errorf("mounting a tmpfs for the sandbox: %w", err)
	}
	for i, path := range s.paths {
		info, err := os.Stat(path)
		if err == nil && info.IsDir() {
			err = os.Mkdir(staged(i), 0o755)
		} else {
			err = errors.Join(err, os.WriteFile(staged(i), nil, 0o644))
		}
		if err == nil {
			err = unix.Mount(path, staged(i), "", unix.MS_BIND|unix.MS_REC, "")
		}
		if err != nil {
			return fmt.Errorf("mounting %s for the sandbox: %w", path, err)
		}
	}
	return nil
}
