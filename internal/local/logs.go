package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"ralph/internal/iteration"
)

// maxLogs is how many logs a checkout keeps, however young they are.
const maxLogs = 200

var logName = regexp.MustCompile(`^\d{8}-\d{6}-\d+-[a-z]+\.log$`)

// newLog creates an attempt's log, under a name that sorts by time.
func (c checkout) newLog(id int, role iteration.Role) (*os.File, error) {
	dir := filepath.Join(c.state, logsFolder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s-%03d-%s.log", time.Now().UTC().Format("20060102-150405"), id, role)
	return os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// trimLogs removes old logs, and only files that newLog could have made.
func (c checkout) trimLogs(keep time.Duration) error {
	dir := filepath.Join(c.state, logsFolder)
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has nothing to trim
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		return !e.Type().IsRegular() || !logName.MatchString(e.Name())
	})
	var problems error
	for i, e := range entries {
		info, err := e.Info()
		if err == nil && (len(entries)-i > maxLogs || time.Since(info.ModTime()) > keep) {
			problems = errors.Join(problems, os.Remove(filepath.Join(dir, e.Name())))
		}
	}
	return problems
}
