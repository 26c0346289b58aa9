package backlog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"

	"ralph/internal/iteration"
)

var (
	itemStart = regexp.MustCompile(`^([ \t]*)(?:(\d+)([.)])|([-*+]))`)
	usedID    = regexp.MustCompile(`\b[Tt](\d{3,6})`)
)

// Append adds an agent's discovered tasks after the last task of a Markdown
// backlog, marked as Ralph's. It passes over titles that the backlog already
// has, so doing it twice is harmless.
func Append(src []byte, titles []string) ([]byte, error) {
	c, err := openChecklist(src)
	if err != nil {
		return nil, err
	}
	fresh := c.discovered(titles)
	switch {
	case len(fresh) == 0:
		return src, nil
	case len(c.boxes) == 0:
		return c.appendSections(fresh, nil)
	}
	return c.amend(len(c.Tasks)+len(fresh), c.after(c.boxes[len(c.boxes)-1], c.number(fresh)))
}

// WritePlan adds an approved plan to a Markdown text that has no tasks.
func WritePlan(src []byte, tasks, criteria []string) ([]byte, error) {
	c, err := openChecklist(src)
	if err != nil {
		return nil, err
	}
	titles := sanitiseAll(tasks)
	switch {
	case len(titles) == 0:
		return nil, errors.New("the plan has no tasks")
	case len(c.Tasks) > 0:
		return nil, errors.New("the text has gained tasks of its own since the plan was made")
	}
	return c.appendSections(titles, sanitiseAll(criteria))
}

// Replan strikes through the open tasks of a Markdown backlog, and adds titles
// in their place, marked as Ralph's. Checkpoints stay as and where they are. If
// titles names one, those before it go ahead of it. The rest follow the last task
// that was struck, so that no work slips ahead of a checkpoint unannounced.
func Replan(src []byte, titles []string) ([]byte, error) {
	c, err := openChecklist(src)
	if err != nil {
		return nil, err
	}
	fresh := sanitiseAll(titles)
	switch {
	case len(fresh) == 0:
		return nil, errors.New("the new plan has no tasks")
	case len(c.Tasks) == 0:
		return c.appendSections(fresh, nil)
	}
	for i := range fresh {
		fresh[i].added = true
	}
	var edits []edit
	last, count := c.boxes[len(c.boxes)-1], len(c.Tasks)
	for i, t := range c.Tasks {
		switch box := c.boxes[i]; {
		case t.Done:
		case !t.Human:
			edits = append(edits, insert(box.words.from, "~~"), insert(box.words.to, "~~"))
			last, count = box, count-1
		default:
			if n := slices.IndexFunc(fresh, func(f title) bool { return f.names(t) }); n >= 0 {
				first := outermost(box.node)
				edits = append(edits, insert(c.start(first), c.lines(first, c.number(fresh[:n]))))
				fresh, last, count = fresh[n+1:], box, count+n
			}
		}
	}
	return c.amend(count+len(fresh), append(edits, c.after(last, c.number(fresh)))...)
}

func openChecklist(src []byte) (*checklist, error) {
	s, err := decode("the backlog", src)
	if err != nil {
		return nil, err
	}
	c, err := parseChecklist(s)
	return &c, err
}

// discovered returns the titles that are new to the backlog, marked as Ralph's.
// One that a writer struck through is not new.
func (b Backlog) discovered(titles []string) []title {
	known := slices.Clone(b.Tasks)
	for _, l := range b.LeftOut {
		known = append(known, iteration.Task{Title: sanitise(l.Title).text})
	}
	var fresh []title
	for _, t := range sanitiseAll(titles) {
		if !slices.ContainsFunc(known, t.names) {
			t.added = true
			fresh, known = append(fresh, t), append(known, iteration.Task{Title: t.text})
		}
	}
	return fresh
}

func (t title) names(task iteration.Task) bool { return folded(t.text) == folded(task.Title) }

// number returns the titles as lines' contents, with the next free ids if the
// format has ids.
func (c *checklist) number(titles []title) []string {
	if c.Format == SpecKit && c.lastID == 0 {
		for _, m := range usedID.FindAllStringSubmatch(c.text, -1) {
			n, _ := strconv.Atoi(m[1])
			c.lastID = max(c.lastID, n)
		}
	}
	words := make([]string, len(titles))
	for i, t := range titles {
		if words[i] = t.String(); c.Format == SpecKit {
			c.lastID++
			words[i] = fmt.Sprintf("T%03d %s", c.lastID, t)
		}
	}
	return words
}

// lines returns open boxes that are written like a neighbouring item.
func (c *checklist) lines(neighbour ast.Node, words []string) string {
	indent, bullet, number := "", "-", 0
	if neighbour != nil {
		if m := itemStart.FindStringSubmatch(c.text[c.start(neighbour):]); m != nil {
			indent, bullet = m[1], m[3]+m[4]
			number, _ = strconv.Atoi(m[2])
		}
	}
	var b strings.Builder
	for i, w := range words {
		b.WriteString(indent)
		if bullet == "." || bullet == ")" {
			b.WriteString(strconv.Itoa(number + i + 1))
		}
		b.WriteString(bullet + " [ ] " + w + "\n")
	}
	return b.String()
}

// after puts boxes behind the top-level item that holds box. There they are
// under the same headings, and end any code block that the item left open.
func (c *checklist) after(box *item, words []string) edit {
	top := outermost(box.node)
	at, lines := c.extent(top).to, c.lines(top, words)
	switch {
	case lines == "":
	case c.text[at-1] != '\n':
		lines = "\n" + lines
	case top.NextSibling() == nil && at < len(c.text) && c.text[at] != '\n':
		lines += "\n" // or the next line would continue the last title
	}
	return insert(at, lines)
}

// appendSections adds sections at the end, or else ahead of the last block,
// which may be a fence or a comment that was never closed. They get first-level
// headings where one of that level would otherwise govern them.
func (c *checklist) appendSections(tasks, criteria []title) (out []byte, err error) {
	positions := []int{len(c.text)}
	if last := c.root.LastChild(); last != nil {
		positions = append(positions, c.start(last))
	}
	taskLines := c.lines(nil, c.number(tasks))
	var criteriaWords []string
	for _, t := range criteria {
		criteriaWords = append(criteriaWords, t.text)
	}
	for _, at := range positions {
		for _, level := range []string{"##", "#"} {
			text := gapAfter(c.text[:at]) + level + " Tasks\n\n" + taskLines
			if len(criteria) > 0 {
				text += "\n" + level + " Exit criteria\n\n" + c.lines(nil, criteriaWords)
			}
			if at < len(c.text) {
				text += "\n"
			}
			if out, err = c.amend(len(tasks), insert(at, text)); err == nil {
				return out, nil
			}
		}
	}
	return nil, err
}

// gapAfter returns what must follow text for it to end in an empty line.
func gapAfter(text string) string {
	switch {
	case text == "" || strings.HasSuffix(text, "\n\n"):
		return ""
	case strings.HasSuffix(text, "\n"):
		return "\n"
	}
	return "\n\n"
}

// amend makes the edits, and reads the result back to be sure of its tasks.
func (c *checklist) amend(want int, edits ...edit) ([]byte, error) {
	out := c.apply(edits...)
	after, err := openChecklist(out)
	if err != nil {
		return nil, err
	}
	if len(after.Tasks) != want {
		return nil, errors.New("the new tasks would not be read as tasks in this text; add them by hand")
	}
	return out, nil
}
