package credentials

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// File is the name of the stored credentials in the data folder.
const File = "credentials.json"

// format rises when an older Ralph would misread the file.
const format = 1

type stored struct {
	Format int `json:"format"`
	App
}

// Load reads a file that [Save] wrote.
func Load(path string) (App, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return App{}, err
	}
	var s stored
	// The decoder's error could quote a piece of the key.
	switch err := json.Unmarshal(data, &s); {
	case s.Format > format:
		return App{}, fmt.Errorf("a newer Ralph wrote it (format %d, and this one knows up to %d), so upgrade Ralph", s.Format, format)
	case err != nil || s.Format < 1 || s.ID <= 0 || s.PrivateKey == "":
		return App{}, errors.New("it does not hold an App's id and key")
	}
	s.KeyFile = path
	return s.App, nil
}

// Save stores an App in the data folder, readable by its owner only. The file
// appears whole or not at all, and never replaces another, since GitHub gives
// out each key just once.
func Save(dir string, app App) error {
	data, err := json.MarshalIndent(stored{format, app}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, "."+File)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(append(data, '\n'))
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Link(temp.Name(), filepath.Join(dir, File))
}
