package backlog

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"ralph/internal/iteration"
)

// Entry is what one iteration adds to a backlog's files.
type Entry struct {
	Iteration int
	Time      time.Time
	// Tasks are those that were worked on, and Finished the keys to tick.
	Tasks    []iteration.Task
	Finished []string
	// NewTasks are the discovered tasks to add.
	NewTasks []string
	Summary  string
	// Files are the paths that the work changed.
	Files []string
	// Memory is the run's, after this iteration. An empty part changes nothing.
	Memory iteration.Memory
}

// Record returns, by path, the new contents of the files that an entry changes:
// the backlog, and the progress log and memory that its format keeps. fsys must
// hold them as they were before the agent ran.
func Record(fsys fs.FS, file string, e Entry) (map[string][]byte, error) {
	s, err := read(fsys, file)
	if err != nil {
		return nil, err
	}
	src, err := Tick(file, s.raw, e.Finished...)
	if err != nil {
		return nil, err
	}
	if isJSON(file) {
		src, err = appendStories(file, src, e.NewTasks)
	} else {
		src, err = Append(src, e.NewTasks)
	}
	if err != nil {
		return nil, fmt.Errorf("adding tasks to %s: %w", file, err)
	}
	b, err := Parse(file, src)
	if err != nil {
		return nil, err
	}

	files := map[string][]byte{}
	if !slices.Equal(src, s.raw) {
		files[file] = src
	}
	switch {
	case b.Format == PRD:
		log := beside(file, prdProgressFile)
		files[log], err = appendLog(fsys, log, "Started: "+e.Time.Format(time.DateTime)+"\n---\n", e.storyLog(b))
	case keepsMemory(file, b.Format):
		var m memory
		if m, err = readMemory(fsys, file); err != nil {
			return nil, err
		}
		files[beside(file, memoryFile)] = m.updated(file, e, b.Next(1))
		log := beside(file, progressFile)
		header := fmt.Sprintf("\nFeature: %s\nStarted: %s\n\n", feature(file), e.Time.Format(time.DateTime))
		files[log], err = appendLog(fsys, log, header, e.specKitLog(b))
	}
	if err != nil {
		return nil, err
	}
	return files, nil
}

// appendLog keeps every byte of a log that exists.
func appendLog(fsys fs.FS, file, header, entry string) ([]byte, error) {
	s, err := read(fsys, file)
	if errors.Is(err, fs.ErrNotExist) {
		return []byte("# Ralph Progress Log\n" + header + entry), nil
	} else if err != nil {
		return nil, err
	}
	return s.apply(insert(len(s.text), gapAfter(s.text)+entry)), nil
}

const minuteLayout = "2006-01-02 15:04"

func (e Entry) storyLog(b Backlog) string {
	var log strings.Builder
	fmt.Fprintf(&log, "## %s - %s\n", e.Time.Format(minuteLayout), e.unit(b))
	for _, t := range e.finished(b) {
		fmt.Fprintf(&log, "- Done: %s\n", t.Title)
	}
	log.WriteString(bullets(e.Summary))
	if len(e.Files) > 0 {
		log.WriteString(bullets("Files changed: " + strings.Join(e.Files, ", ")))
	}
	return log.String() + "---\n"
}

func (e Entry) specKitLog(b Backlog) string {
	var log strings.Builder
	fmt.Fprintf(&log, "---\n## Iteration %d - %s\n", e.Iteration, e.Time.Format(minuteLayout))
	fmt.Fprintf(&log, "**Work Unit**: %s\n**Tasks Completed**:\n", e.unit(b))
	for _, t := range e.finished(b) {
		fmt.Fprintf(&log, "- [x] %s: %s\n", t.ID, t.Title)
	}
	remaining := slices.DeleteFunc(slices.Clone(e.Tasks), func(t iteration.Task) bool { return slices.Contains(e.Finished, t.Key) })
	fmt.Fprintf(&log, "**Tasks Remaining in Work Unit**: %d\n**Commit**: This work-unit commit\n", len(remaining))
	fmt.Fprintf(&log, "**Files Changed**:\n%s**Learnings**:\n%s---\n", bullets(e.Files...), bullets(e.Summary))
	return log.String()
}

func (e Entry) finished(b Backlog) []iteration.Task {
	return slices.DeleteFunc(slices.Clone(b.Tasks), func(t iteration.Task) bool { return !slices.Contains(e.Finished, t.Key) })
}

// unit names what was worked on.
func (e Entry) unit(b Backlog) string {
	var ids []string
	for _, t := range slices.Concat(e.Tasks, e.finished(b)) {
		if !slices.Contains(ids, t.ID) {
			ids = append(ids, t.ID)
		}
	}
	if len(ids) == 0 {
		return "findings"
	}
	return strings.Join(ids, ", ")
}

func bullets(texts ...string) string {
	var b strings.Builder
	for _, text := range texts {
		if text = strings.Join(strings.Fields(strings.ReplaceAll(text, "\x00", "")), " "); text != "" {
			b.WriteString("- " + text + "\n")
		}
	}
	return b.String()
}
