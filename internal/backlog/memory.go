package backlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"ralph/internal/iteration"
)

// The form of ralph-memory.md is that of spec-kit's Ralph extension, which
// refuses to start on any other.
const (
	memoryTitle    = "# Ralph Memory"
	startedLayout  = "2006-01-02T15:04:05Z"
	closingHandoff = "- Feature complete; no handoff required."
)

var (
	memorySections = []string{"Codebase Patterns", "Decisions", "Gotchas", "Reusable Commands", "Do Not Repeat", "Current Handoff"}
	templateToken  = regexp.MustCompile(`\{\{[^}]+\}\}`)
	structuralLine = regexp.MustCompile(`^(?:##? |Feature:|Started:)`)
)

// memory is a ralph-memory.md. It is zero where there is none.
type memory struct {
	iteration.Memory
	source *source
	// header is the text before the first section.
	header string
}

// partsOf is parallel to memorySections.
func partsOf(m *iteration.Memory) []*string {
	return []*string{&m.Patterns, &m.Decisions, &m.Gotchas, &m.Commands, &m.DoNotRepeat, &m.Handoff}
}

func isFence(line string) bool {
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

// readMemory reads the memory beside a backlog. Its error has a line for each
// problem.
func readMemory(fsys fs.FS, file string) (memory, error) {
	s, err := read(fsys, beside(file, memoryFile))
	if errors.Is(err, fs.ErrNotExist) {
		return memory{}, nil
	} else if err != nil {
		return memory{}, err
	}
	m := memory{source: s}
	check := memoryCheck{source: s, file: file, seen: map[string]bool{}}
	part, fenced := &m.header, false
	for i, line := range strings.Split(s.text, "\n") {
		if token := templateToken.FindString(line); token != "" {
			check.problem(i+1, "%.40s was never filled in; replace it", token)
		}
		if fenced = fenced != isFence(line); !fenced && structuralLine.MatchString(line) {
			if n := check.line(i+1, strings.TrimSpace(line)); n >= 0 {
				part = partsOf(&m.Memory)[n]
				continue
			}
		}
		*part += line + "\n"
	}
	for _, part := range partsOf(&m.Memory) {
		*part = strings.TrimSpace(*part)
	}
	return m, check.end()
}

// memoryCheck collects what is wrong with the structure of a memory.
type memoryCheck struct {
	*source
	file     string
	seen     map[string]bool
	furthest int // the index of the latest section so far
	problems []error
}

func (c *memoryCheck) problem(line int, format string, args ...any) {
	c.problems = append(c.problems, c.errorf(line, format, args...))
}

// line checks a structural line, and returns the section that it opens, or -1.
func (c *memoryCheck) line(n int, line string) (section int) {
	name := line
	section = slices.Index(memorySections, strings.TrimPrefix(line, "## "))
	field, value, _ := strings.Cut(line, ":")
	switch value = strings.TrimSpace(value); {
	case field == "Feature":
		name = "Feature:"
		// At the root there is no folder to name the feature.
		if want := feature(c.file); value == "" || value != want && path.Dir(c.file) != "." {
			c.problem(n, "the feature is %q; write %q, the name of its folder", value, want)
		}
	case field == "Started":
		name = "Started:"
		if t, err := time.Parse(startedLayout, value); err != nil || t.Format(startedLayout) != value {
			c.problem(n, "%q is not a time in UTC; write it like %s", value, startedLayout)
		}
	case section >= 0:
		if section < c.furthest && !c.seen[name] {
			c.problem(n, "%q is out of order; move it above %q", line, "## "+memorySections[c.furthest])
		}
		c.furthest = max(c.furthest, section)
	case line != memoryTitle:
		c.problem(n, `the heading %.60q is not one of the memory's; remove it, or start it with "###"`, line)
		return -1
	}
	if c.seen[name] {
		c.problem(n, "%q is repeated; keep one", name)
	}
	c.seen[name] = true
	return section
}

func (c *memoryCheck) end() error {
	required := []string{memoryTitle, "Feature:", "Started:"}
	for _, section := range memorySections {
		required = append(required, "## "+section)
	}
	for _, name := range required {
		if !c.seen[name] {
			c.problem(0, "the line %q is missing; add it", name)
		}
	}
	return errors.Join(c.problems...)
}

// updated returns the file with the parts that the entry has replaced. next is
// the work that is left.
func (m memory) updated(file string, e Entry, next []iteration.Task) []byte {
	for i, part := range partsOf(&e.Memory) {
		if kept := partsOf(&m.Memory)[i]; *part != "" && *part != *kept {
			*kept = asMemoryPart(*part)
		}
	}
	switch {
	case len(next) == 0:
		m.Handoff = closingHandoff
	case m.Handoff == "" || m.Handoff == closingHandoff:
		m.Handoff = "- Go on with the first open task."
	}
	header := cmp.Or(m.header, fmt.Sprintf("%s\n\nFeature: %s\nStarted: %s\n\n", memoryTitle, feature(file), e.Time.UTC().Format(startedLayout)))
	text := header + m.Markdown()
	if m.source == nil {
		return []byte(text)
	}
	return m.source.apply(edit{0, len(m.source.text), text})
}

// asMemoryPart keeps an agent's text from being read as the file's structure.
func asMemoryPart(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(text)
	for templateToken.MatchString(text) {
		text = strings.ReplaceAll(text, "{{", "{ {")
	}
	lines, fenced := strings.Split(strings.TrimSpace(text), "\n"), false
	for i, line := range lines {
		if fenced = fenced != isFence(line); !fenced && structuralLine.MatchString(line) {
			lines[i] = "- " + strings.TrimLeft(line, "# ")
		}
	}
	if fenced {
		lines = append(lines, "```")
	}
	return strings.Join(lines, "\n")
}
