package proxy

import (
	"os"
	"path/filepath"
)

// WriteHome writes files, by their relative paths, in a sandbox's home folder.
// Setup may have left links there, so none is followed out of it.
func WriteHome(home string, files map[string]string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		if err := root.WriteFile(name, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
