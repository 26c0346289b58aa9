package runner

import (
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
)

// An inventory knows the files that a folder held at one moment, by hashes of
// their names, sizes and times. It tells what setup left, such as a lock file
// that the project does not keep, from what the agent wrote.
type inventory map[uint64]bool

var inventorySeed = maphash.MakeSeed()

func fingerprint(path string, info fs.FileInfo) uint64 {
	return maphash.Comparable(inventorySeed, struct {
		path       string
		size, time int64
		mode       fs.FileMode
	}{path, info.Size(), info.ModTime().UnixNano(), info.Mode()})
}

func takeInventory(dir string) inventory {
	files := inventory{}
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			files[fingerprint(path, info)] = true
		}
		return nil // what cannot be read counts as the agent's
	})
	return files
}

func (files inventory) untouched(dir, name string) bool {
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	return err == nil && files[fingerprint(path, info)]
}
