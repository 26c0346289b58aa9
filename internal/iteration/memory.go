package iteration

import (
	"errors"
	"fmt"
	"strings"
)

// MaxMemoryPart bounds each part of a memory, in bytes, so that a full memory
// and the end of a log together are smaller than the rest of a prompt.
const MaxMemoryPart = 600

// Memory is what a run's iterations pass on to each other.
type Memory struct {
	Patterns    string `json:"patterns,omitempty"`
	Decisions   string `json:"decisions,omitempty"`
	Gotchas     string `json:"gotchas,omitempty"`
	Commands    string `json:"commands,omitempty"`
	DoNotRepeat string `json:"do_not_repeat,omitempty"`
	Handoff     string `json:"handoff,omitempty"`
}

type memoryPart struct {
	heading string
	text    *string
}

func (m *Memory) parts() []memoryPart {
	return []memoryPart{
		{"Codebase Patterns", &m.Patterns},
		{"Decisions", &m.Decisions},
		{"Gotchas", &m.Gotchas},
		{"Reusable Commands", &m.Commands},
		{"Do Not Repeat", &m.DoNotRepeat},
		{"Current Handoff", &m.Handoff},
	}
}

// Markdown returns all six parts under second-level headings.
func (m Memory) Markdown() string {
	var b strings.Builder
	for _, p := range m.parts() {
		fmt.Fprintf(&b, "## %s\n\n", p.heading)
		if *p.text != "" {
			b.WriteString(*p.text + "\n\n")
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// Update returns m with the parts that the Markdown names replaced. If the
// Markdown is malformed, it returns m as it was and an error for each problem.
func (m Memory) Update(markdown string) (Memory, error) {
	next := m
	unseen := map[string]*string{}
	for _, p := range next.parts() {
		unseen[strings.ToLower(p.heading)] = p.text
	}
	var (
		problems []error
		current  *string
		fenced   bool
	)
	for line := range strings.Lines(strings.ReplaceAll(markdown, "\r\n", "\n")) {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		heading, isHeading := strings.CutPrefix(strings.TrimSpace(line), "## ")
		switch {
		case isHeading && !fenced:
			name := strings.ToLower(strings.TrimSpace(heading))
			if current = unseen[name]; current == nil {
				problems = append(problems, fmt.Errorf("the heading %.60q is repeated or not one of the six", heading))
				current = new(string)
			}
			delete(unseen, name)
			*current = ""
		case current != nil:
			*current += line
		case strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "# "):
			problems = append(problems, errors.New(`text stands before the first "## " heading`))
			current = new(string)
		}
	}
	for _, p := range next.parts() {
		*p.text = strings.TrimSpace(*p.text)
		if _, kept := unseen[strings.ToLower(p.heading)]; !kept && len(*p.text) > MaxMemoryPart {
			problems = append(problems, fmt.Errorf("%q has %d bytes; shorten it to %d", p.heading, len(*p.text), MaxMemoryPart))
		}
	}
	if len(problems) > 0 {
		return m, errors.Join(problems...)
	}
	return next, nil
}

// Lessons returns what a new run can learn from earlier ones, given newest
// first: their patterns, gotchas and commands, line by line, as far as they fit.
func Lessons(earlier []Memory) Memory {
	var m Memory
	for _, e := range earlier {
		m.Patterns = addLines(m.Patterns, e.Patterns)
		m.Gotchas = addLines(m.Gotchas, e.Gotchas)
		m.Commands = addLines(m.Commands, e.Commands)
	}
	return m
}

func addLines(part, more string) string {
	for line := range strings.SplitSeq(more, "\n") {
		known := strings.Contains("\n"+part+"\n", "\n"+line+"\n")
		if line != "" && !known && len(part)+1+len(line) <= MaxMemoryPart {
			part = strings.TrimPrefix(part+"\n"+line, "\n")
		}
	}
	return part
}
