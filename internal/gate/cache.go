package gate

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// cacheLife bounds how long a change of toolchain can go unnoticed.
	cacheLife    = 24 * time.Hour
	cacheEntries = 200
)

// Cache remembers which trees were green, and what ran on them. It forgets red
// at once, since that may be a flaky test or a service that was down, and the
// same tree deserves another try.
//
// Processes may share one.
type Cache struct {
	// Dir belongs to one repository, and is out of the sandbox's reach.
	Dir string
}

// Get returns the result of a plan on a tree, if it is known. The tree is its
// id, joined with anything else that the result depends on.
func (c Cache) Get(tree string, p Plan) (Result, bool) {
	path := c.path(tree, p)
	if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()) > cacheLife {
		return Result{}, false
	}
	var r Result
	if content, err := os.ReadFile(path); err != nil || json.Unmarshal(content, &r) != nil {
		return Result{}, false
	}
	return r, r.Passed
}

// Put records a result. An error costs only a later run of the gate.
func (c Cache) Put(tree string, p Plan, r Result) error {
	if !r.Passed {
		return nil
	}
	if err := c.write(c.path(tree, p), r); err != nil {
		return fmt.Errorf("caching the gate's result in %s: %w", c.Dir, err)
	}
	c.trim()
	return nil
}

func (c Cache) path(tree string, p Plan) string {
	key := fmt.Appendf(nil, "%q %q %q %v", tree, p.Setup, p.Gate, p.Coverage)
	return filepath.Join(c.Dir, fmt.Sprintf("%x.json", sha256.Sum256(key)))
}

func (c Cache) write(path string, r Result) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(c.Dir, "new-*.json")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(r), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), path)
}

// trim drops the oldest entries. Another process may be doing the same, so a
// file that is gone already is no error.
func (c Cache) trim() {
	entries, _ := os.ReadDir(c.Dir)
	var files []os.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && filepath.Ext(e.Name()) == ".json" {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range files[min(len(files), cacheEntries):] {
		_ = os.Remove(filepath.Join(c.Dir, info.Name()))
	}
}
