package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A Mask stands in for a file or folder at the top of the work tree, if there
// is one of that name. What the command writes there is dropped.
type Mask struct {
	// Name is the file's name, such as "opencode.json".
	Name string
	// Content is what the stand-in file holds.
	Content string
	// Folder makes the stand-in an empty folder.
	Folder bool
}

// mask moves the masked files to a folder beside the work tree until unmask is
// called. A mount would not do: it follows a link, and none has no mounts.
func (s *Sandbox) mask(dir string, masks []Mask) (unmask func() error, err error) {
	var aside string
	var moved []string
	unmask = func() error {
		if aside == "" {
			return nil
		}
		err := os.Chmod(dir, 0o755)
		for _, name := range moved {
			path := filepath.Join(dir, name)
			err = errors.Join(err, Remove(path), os.Rename(filepath.Join(aside, name), path))
		}
		if err != nil {
			return fmt.Errorf("putting back the masked files from %s: %w", aside, err)
		}
		return os.Remove(aside)
	}
	replace := func(m Mask) (err error) {
		if m.Name != filepath.Base(m.Name) || m.Name == "." || !filepath.IsLocal(m.Name) {
			return errors.New("it is not a name at the top of the work tree")
		}
		path := filepath.Join(dir, m.Name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if aside == "" {
			if aside, err = os.MkdirTemp(filepath.Dir(filepath.Clean(dir)), ".masked-"); err != nil {
				return err
			}
		}
		if err := os.Rename(path, filepath.Join(aside, m.Name)); err != nil {
			return err
		}
		moved = append(moved, m.Name)
		if m.Folder {
			err = os.Mkdir(path, 0o755)
		} else {
			err = os.WriteFile(path, []byte(m.Content), 0o644)
		}
		return errors.Join(err, s.Prepare(path))
	}
	for _, m := range masks {
		if err := replace(m); err != nil {
			return nil, errors.Join(fmt.Errorf("masking %s: %w", m.Name, err), unmask())
		}
	}
	return unmask, nil
}
