package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// stateVersion is the form of the files under the git directory. It goes up when
// an older Ralph would misread them.
const stateVersion = 1

// Ralph's folder in the git directory holds runs/KEY for each branch and
// backlog, with the run and its attempts, and logs for all of them.
const (
	runsFolder     = "runs"
	runFile        = "run.json"
	attemptsFolder = "attempts"
	logsFolder     = "logs"
	loginsFile     = "logins.json"
)

// Status is where a run stands.
type Status struct {
	File    string     `json:"file"`
	Branch  string     `json:"branch"`
	State   loop.State `json:"state"`
	Reason  string     `json:"reason"`
	Done    int        `json:"done"`
	Total   int        `json:"total"`
	Updated time.Time  `json:"updated"`
	// Log is the path of the latest iteration's log.
	Log string `json:"log,omitempty"`
}

// run is all that is remembered of one.
type run struct {
	Version int `json:"version"`
	Status
	// Base is the commit that the run started from, and Head the last one seen.
	Base   string      `json:"base"`
	Head   string      `json:"head"`
	Ledger loop.Ledger `json:"ledger"`
	// Wording identifies the backlog's text at the latest step, whatever is ticked.
	Wording string `json:"wording,omitempty"`
	// Question is the one that was last put to the person.
	Question *loop.Question `json:"question,omitempty"`
	// Attempts is the id of the latest attempt, and Pending its order until the
	// ledger has recorded it.
	Attempts int              `json:"attempts"`
	Pending  *iteration.Order `json:"pending,omitempty"`
	// Paused says, by agent, when its provider's limit ends.
	Paused map[string]time.Time `json:"paused,omitempty"`

	dir string
}

// openRun returns the run of a backlog on a branch, which is new if there is none.
func openRun(c checkout, branch, file string) (*run, error) {
	dir := filepath.Join(c.state, runsFolder, loop.Fingerprint(branch, file))
	r, err := readRun(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return &run{Status: Status{File: file, Branch: branch}, dir: dir}, nil
	}
	return r, err
}

func readRun(dir string) (*run, error) {
	r := &run{dir: dir}
	switch err := readJSON(filepath.Join(dir, runFile), r); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, err
	case r.Version > stateVersion:
		return nil, refuse("the run in %s was saved by a newer Ralph; upgrade, or remove that folder to start afresh", dir)
	case err != nil || r.Version == 0:
		return nil, refuse("the run in %s is damaged; remove that folder to start afresh, which keeps all commits and ticks", dir)
	}
	return r, nil
}

func (r *run) save() error {
	r.Version, r.Updated = stateVersion, time.Now()
	return writeJSON(filepath.Join(r.dir, runFile), r)
}

// savedAttempt puts the bundle in the same file, so that both are saved or neither.
type savedAttempt struct {
	iteration.Attempt
	Bundle []byte `json:"bundle,omitempty"`
}

func (r *run) attemptFile(id int) string {
	return filepath.Join(r.dir, attemptsFolder, strconv.Itoa(id)+".json")
}

func (r *run) saveAttempt(id int, a iteration.Attempt) error {
	return writeJSON(r.attemptFile(id), savedAttempt{a, a.Change.Bundle})
}

// attempt returns the zero attempt for one that was never saved.
func (r *run) attempt(id int) (iteration.Attempt, error) {
	var saved savedAttempt
	if err := readJSON(r.attemptFile(id), &saved); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return iteration.Attempt{}, refuse("%v; remove that file to do its work again", err)
	}
	saved.Change.Bundle = saved.Bundle
	return saved.Attempt, nil
}

func readJSON[T any](path string, into *T) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// writeJSON leaves the old content or the new, even if the power fails.
func writeJSON[T any](path string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return os.Rename(draft.Name(), path)
}
