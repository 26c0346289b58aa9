// Package backlog reads and edits lists of tasks: an issue's checklist, a
// spec-kit tasks.md, a fix_plan.md or a prd.json.
//
// A backlog belongs to the people who wrote it, so it is never printed back from
// a model of it. Its bytes are decoded once into plain UTF-8 that remembers where
// each character came from; the parsers note positions in that text; and an edit
// such as [Tick] is a splice at those positions, in the file's own encoding and
// line ending. Every other byte stays as it was.
//
// [Parse] and the edits work on one text. [Load] and [Record] also deal with the
// files that other tools keep beside a backlog. Nothing here writes to disk.
package backlog

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// Issue is the name under which an issue's body is parsed.
const Issue = "issue.md"

// maxSize is the most bytes that a backlog, or a file beside it, may have.
const maxSize = 5 << 20

// Format is a way of writing a backlog.
type Format string

// The formats.
const (
	Checklist Format = "checklist" // Markdown boxes
	SpecKit   Format = "spec-kit"  // Markdown boxes with ids such as T001
	PRD       Format = "prd"       // JSON stories
)

// CommitStyle is the form of commit subject that users of the format expect.
func (f Format) CommitStyle() config.CommitStyle {
	switch f {
	case SpecKit:
		return config.Feature
	case PRD:
		return config.Story
	case Checklist:
	}
	return config.Conventional
}

// Backlog is what a text asks for.
type Backlog struct {
	Format Format
	// Title is the text's own name for the work, if it has one.
	Title string
	// Goal is what the text says beside its tasks and exit criteria.
	Goal string
	// Tasks are in document order. A caller may change their Done fields.
	Tasks    []iteration.Task
	Criteria []iteration.Criterion
	LeftOut  []LeftOut
	Warnings []Warning

	// Issues gives, by key, the number of each task that is just "#123".
	Issues map[string]int
	// File is the path on a "Backlog:" line, cleaned and inside the repository.
	File string
	// BranchName is the branch that a prd.json asks for.
	BranchName string

	// Feature and Memory are set by [Load]. Feature is the scope of a commit in
	// the feature style: the name of the backlog's folder, or else of its file.
	Feature string
	Memory  iteration.Memory

	places map[string]place // by key
}

// place is what a parser knows about a task beyond [iteration.Task].
type place struct {
	line int
	tick edit
	// rank orders the tasks that are ready, lowest first.
	rank float64
	// needs holds the ids of the tasks that must be done first.
	needs []string
	// group is the same for tasks that may share an iteration, and empty for a
	// task that is always taken alone.
	group string
}

// LeftOut is a box or a story that is not a task.
type LeftOut struct {
	Title  string `json:"title"`
	Reason string `json:"reason"`
}

// Warning is something that the backlog's author should look at.
type Warning struct {
	Kind WarningKind
	// Line counts from 1. It is 0 for a warning about the whole text.
	Line int
	Text string
}

// WarningKind says what a warning is about.
type WarningKind string

// The kinds of warning.
const (
	NearMiss WarningKind = "near_miss" // a line that was probably meant as a task
	NoTasks  WarningKind = "no_tasks"  // which never means finished
	Unread   WarningKind = "unread"    // a linked file or a priority, which the run does without
)

func (w Warning) String() string {
	if w.Line == 0 {
		return w.Text
	}
	return fmt.Sprintf("line %d: %s", w.Line, w.Text)
}

// NearMisses returns the warnings that a run waits on.
func (b Backlog) NearMisses() []Warning {
	var misses []Warning
	for _, w := range b.Warnings {
		if w.Kind == NearMiss {
			misses = append(misses, w)
		}
	}
	return misses
}

// Parse reads a backlog. The name tells JSON from Markdown, and starts every
// error, each of which is the fault of the text. A text with no tasks is not an
// error, but has a [NoTasks] warning.
func Parse(name string, src []byte) (Backlog, error) {
	s, err := decode(name, src)
	if err != nil {
		return Backlog{}, err
	}
	return s.backlog()
}

func (s *source) backlog() (Backlog, error) {
	if isJSON(s.name) {
		p, err := parsePRD(s)
		return p.Backlog, err
	}
	c, err := parseChecklist(s)
	return c.Backlog, err
}

// isJSON also accepts names such as prd.json.example.
func isJSON(name string) bool {
	base := strings.ToLower(path.Base(name))
	return strings.Contains(base+".", ".json.") && path.Ext(base) != ".md"
}

// add appends a task, refusing a second one with the same key.
func (b *Backlog) add(s *source, t iteration.Task, p place) error {
	if first, repeated := b.places[t.Key]; repeated {
		return s.errorf(p.line, "the id %s is already used on line %d; give each task its own", t.ID, first.line)
	}
	if b.places == nil {
		b.places = map[string]place{}
	}
	b.places[t.Key] = p
	b.Tasks = append(b.Tasks, t)
	return nil
}

// idKey is the key of a task that has an id.
func idKey(id string) string { return strings.ToUpper(id) }

// repeats makes keys for tasks that have no id.
type repeats map[string]int

func (r repeats) key(heading, title string) string {
	name := heading + "\n" + title
	r[name]++
	return digest(fmt.Sprintf("%s\n%d", name, r[name]))[:16]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
