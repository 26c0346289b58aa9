package backlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The files that other tools keep beside a backlog.
const (
	promptFile      = "PROMPT.md"
	memoryFile      = "ralph-memory.md"
	progressFile    = "progress.md"
	prdProgressFile = "progress.txt"
)

// maxLinked is the most of a task's own file that becomes its detail, in bytes.
const maxLinked = 64 << 10

var fileLink = regexp.MustCompile(`(?i)\]\(<?([^():#<>]+\.(?:md|markdown|txt))(?:#[^)]*)?>?\)`)

// Load reads the backlog at a slash-separated path, with what stands beside it:
// the goal and exit criteria of a PROMPT.md, the files that tasks link to, and a
// spec-kit feature's documents and memory. It uses only fsys.Open.
func Load(fsys fs.FS, file string) (Backlog, error) {
	s, err := read(fsys, file)
	if err != nil {
		return Backlog{}, err
	}
	b, err := s.backlog()
	if err != nil {
		return Backlog{}, err
	}
	b.Feature = feature(file)
	switch b.Format {
	case Checklist:
		err = b.loadPrompt(fsys, file)
	case SpecKit:
		b.nameDocuments(fsys, file)
	case PRD:
	}
	if err == nil && keepsMemory(file, b.Format) {
		var m memory
		m, err = readMemory(fsys, file)
		b.Memory = m.Memory
	}
	if err != nil {
		return Backlog{}, err
	}
	b.loadLinks(fsys, file)
	return b, nil
}

// Owned returns the files that only the harness may edit during a run on this
// backlog, whether or not they exist.
func Owned(file string) []string {
	switch {
	case isJSON(file):
		return []string{file, beside(file, prdProgressFile)}
	case keepsMemory(file, SpecKit):
		return []string{file, beside(file, promptFile), beside(file, memoryFile), beside(file, progressFile)}
	}
	return slices.Compact([]string{file, beside(file, promptFile)})
}

func keepsMemory(file string, f Format) bool {
	return f == SpecKit && strings.EqualFold(path.Base(file), "tasks.md")
}

func beside(file, name string) string { return path.Join(path.Dir(file), name) }

func feature(file string) string {
	if dir := path.Dir(file); dir != "." {
		return path.Base(dir)
	}
	return strings.TrimSuffix(file, path.Ext(file))
}

func read(fsys fs.FS, file string) (*source, error) {
	f, err := fsys.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", file, err)
	}
	return decode(file, raw)
}

// loadPrompt takes plain bullets as exit criteria too, since a PROMPT.md is
// written for an agent and nobody ticks it.
func (b *Backlog) loadPrompt(fsys fs.FS, file string) error {
	prompt := beside(file, promptFile)
	s, err := read(fsys, prompt)
	if errors.Is(err, fs.ErrNotExist) || prompt == file {
		return nil
	} else if err != nil {
		return err
	}
	o, err := parseOutline(s)
	if err != nil {
		return err
	}
	var criteria []*item
	for _, it := range o.items {
		if text := oneLine(o.slice(it.words)); it.use == asCriteria && it.parent == nil && text != "" && !struck.MatchString(text) {
			criteria = append(criteria, it)
			b.addCriterion(text)
		}
	}
	b.Title = cmp.Or(b.Title, o.title)
	b.Goal = strings.TrimSpace(o.prose(criteria) + "\n\n" + b.Goal)
	return nil
}

func (b *Backlog) nameDocuments(fsys fs.FS, file string) {
	var found []string
	for _, name := range []string{"spec.md", "plan.md", "data-model.md", "research.md", "quickstart.md"} {
		if f, err := fsys.Open(beside(file, name)); err == nil {
			found = append(found, beside(file, name))
			_ = f.Close()
		}
	}
	if len(found) > 0 {
		b.Goal = strings.TrimSpace(b.Goal + "\n\nThe feature is described in " + strings.Join(found, ", ") + ". Read them first.")
	}
}

// loadLinks adds to each open task the file that it alone links to. A file that
// several share is a reference, which the agent can open.
func (b *Backlog) loadLinks(fsys fs.FS, file string) {
	targets, users := make([]string, len(b.Tasks)), map[string]int{}
	for i, t := range b.Tasks {
		if m := fileLink.FindStringSubmatch(t.Title); m != nil {
			name, err := url.PathUnescape(m[1])
			if err != nil {
				name = m[1]
			}
			if targets[i] = beside(file, name); path.IsAbs(name) {
				targets[i] = path.Clean(name)[1:]
			}
			users[targets[i]]++
		}
	}
	for i, target := range targets {
		t := &b.Tasks[i]
		if t.Done || users[target] != 1 {
			continue
		}
		s, err := read(fsys, target)
		if err != nil {
			b.Warnings = append(b.Warnings, Warning{Unread, b.places[t.Key].line, fmt.Sprintf("%s links to a file that cannot be read: %v", t.ID, err)})
			continue
		}
		text := s.text
		if len(text) > maxLinked {
			text = strings.ToValidUTF8(text[:maxLinked], "") + "\n\n(The rest is in " + target + ".)"
		}
		t.Detail = strings.TrimSpace(t.Detail + "\n\n" + text)
	}
}
