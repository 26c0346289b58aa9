package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// A repository's cache folder holds a lock and the data. Commands see only the
// data. Each holds the lock shared, and Trim takes it alone.
func cacheData(cache string) string { return filepath.Join(cache, "data") }

const cargoHome = ".cargo"

func cacheEnv(data string) []string {
	return []string{
		"GOMODCACHE=" + filepath.Join(data, "go-mod"),
		"GOCACHE=" + filepath.Join(data, "go-build"),
		"PIP_CACHE_DIR=" + filepath.Join(data, "pip"),
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"npm_config_cache=" + filepath.Join(data, "npm"),
		// Each of these would ask the registry again on every install.
		"npm_config_prefer_offline=true",
		"npm_config_audit=false",
		"npm_config_update_notifier=false",
	}
}

func (s *Sandbox) cacheInside(c *Command) string {
	if s.Isolated() {
		return innerCache
	}
	return cacheData(c.Cache)
}

// useCache readies c's cache, and keeps Trim off it until release is called.
func (s *Sandbox) useCache(c *Command) (release func(), err error) {
	if err := os.MkdirAll(cacheData(c.Cache), 0o700); err != nil {
		return nil, fmt.Errorf("making the package cache: %w", err)
	}
	release, err = lockCache(c.Cache, syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.prepareOnce(cacheData(c.Cache)), s.linkCargo(c)); err != nil {
		release()
		return nil, fmt.Errorf("preparing the package cache: %w", err)
	}
	return release, nil
}

// linkCargo shares cargo's downloads and their locks. Cargo has one variable
// for its cache and its settings, and the settings must not outlast Home.
func (s *Sandbox) linkCargo(c *Command) error {
	data, err := os.OpenRoot(cacheData(c.Cache))
	if err != nil {
		return err
	}
	defer data.Close()
	home, err := os.OpenRoot(c.Home)
	if err != nil {
		return err
	}
	defer home.Close()

	// An earlier command may have put anything at these names. That costs the
	// repository its cargo cache, and must not stop the next command.
	for _, dir := range []string{"cargo", "cargo/registry", "cargo/git"} {
		if data.Mkdir(dir, 0o755) == nil && s.user.borrowed {
			_ = data.Lchown(dir, s.user.uid, s.user.gid)
		}
	}
	_ = home.Mkdir(cargoHome, 0o755)
	for _, name := range []string{"registry", "git", ".package-cache", ".package-cache-mutate"} {
		_ = home.Symlink(filepath.Join(s.cacheInside(c), "cargo", name), filepath.Join(cargoHome, name))
	}
	return nil
}

func lockCache(cache string, how int) (release func(), err error) {
	file, err := os.OpenFile(filepath.Join(cache, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("locking the package cache: %w", err)
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		return nil, errors.Join(fmt.Errorf("locking the package cache %s: %w", cache, err), file.Close())
	}
	return func() {
		// A child between fork and exec shares the file, so closing is not enough.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}, nil
}

// Trim brings a repository's cache folder down to caps.cache. It drops whole
// caches, the largest first, since half a Go module or crate is a corrupt one.
// While a command uses the folder, Trim leaves it for the next call. It reads
// the size of every file, so call it where nothing waits for it.
func (s *Sandbox) Trim(cache string) error {
	doomed := oversize(cacheData(cache), int64(s.caps.Cache))
	if len(doomed) == 0 {
		return nil
	}
	release, err := lockCache(cache, syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil
	}
	if err != nil {
		return err
	}
	defer release()

	// Moved first, so that a crash leaves no cache half removed.
	trash := filepath.Join(cache, "trash")
	for _, path := range doomed {
		err = errors.Join(err, Remove(trash))
		if os.Rename(path, trash) != nil {
			err = errors.Join(err, Remove(path))
		}
	}
	if err := errors.Join(err, Remove(trash)); err != nil {
		return fmt.Errorf("trimming the package cache: %w", err)
	}
	return nil
}

// oversize returns the entries of data to drop for the rest to fit in limit.
func oversize(data string, limit int64) []string {
	if limit <= 0 {
		return nil
	}
	entries, _ := os.ReadDir(data) // A cache that was never used has no folder.
	var paths []string
	var total int64
	sizes := map[string]int64{}
	for _, entry := range entries {
		path := filepath.Join(data, entry.Name())
		paths, sizes[path] = append(paths, path), treeSize(path)
		total += sizes[path]
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	n := 0
	for ; total > limit; n++ {
		total -= sizes[paths[n]]
	}
	return paths[:n]
}

// treeSize skips what it cannot read, since commands change the tree meanwhile.
func treeSize(root string) (size int64) {
	_ = filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
