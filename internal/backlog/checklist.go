package backlog

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"

	"ralph/internal/iteration"
)

var (
	specKitID   = regexp.MustCompile(`^(?:\*\*)?([A-Za-z]\d{3,}[A-Za-z]?)(?:[:.]?\*\*)?[:.]?(?:$|[\t\pZ]+(?:[-–—][\t\pZ]+)?)`)
	storyLabel  = regexp.MustCompile(`(?i)\[US-?\d+\]`)
	issueNumber = regexp.MustCompile(`^#([1-9]\d{0,8})$`)
	fileLine    = regexp.MustCompile("(?i)^(?:\\*\\*)?backlog(?:\\*\\*)?:(?:\\*\\*)?\\s*(?:`([^`]+)`|(\\S*[./]\\S*\\w))$")
)

// checklist is a Markdown backlog, with the item behind each task.
type checklist struct {
	Backlog
	*outline
	boxes []*item // parallel to Tasks
	// lastID is the highest spec-kit id in use, once one has been given out.
	lastID int
}

func parseChecklist(s *source) (checklist, error) {
	o, err := parseOutline(s)
	if err != nil {
		return checklist{}, err
	}
	c := checklist{outline: o, Backlog: Backlog{Format: o.format(), Title: o.title, File: o.file, Warnings: o.misses}}
	tasks, criteria := c.sortBoxes()
	if len(tasks) == 0 && c.File == "" {
		tasks, criteria = criteria, nil
	}
	if err := c.addTasks(tasks); err != nil {
		return checklist{}, err
	}
	for _, it := range criteria {
		c.addCriterion(oneLine(o.slice(it.words)))
	}
	c.Goal = o.prose(slices.Concat(tasks, criteria))
	if c.Format == SpecKit {
		// The rest describes the phases and the format, at great length.
		c.Goal, _, _ = strings.Cut(c.Goal, "\n\n## ")
	}
	if len(c.Tasks) == 0 && c.File == "" {
		c.Warnings = append(c.Warnings, Warning{Kind: NoTasks,
			Text: `there are no tasks; write each as a line such as "- [ ] Add the login page", outside code and quotes`})
	}
	return c, nil
}

// format takes a letter other than T as an id only if every box has one, so that
// "E501 must go" does not hide the rest of a checklist.
func (o *outline) format() Format {
	with, without := 0, 0
	for _, it := range o.items {
		if it.box == 0 {
			continue
		}
		switch id, _ := cutID(readTitle(o.slice(it.words)).text); {
		case id == "":
			without++
		case id[0] == 'T' || id[0] == 't':
			return SpecKit
		default:
			with++
		}
	}
	if with > 0 && without == 0 {
		return SpecKit
	}
	return Checklist
}

func cutID(title string) (id, rest string) {
	m := specKitID.FindStringSubmatch(title)
	if m == nil {
		return "", title
	}
	rest = title[len(m[0]):]
	if strings.HasPrefix(title, "**") && strings.Count(m[0], "**") == 1 && rest != "" {
		rest = "**" + rest // the bold goes on past the id
	}
	return m[1], rest
}

// sortBoxes tells tasks from exit criteria, and notes what is neither.
func (c *checklist) sortBoxes() (tasks, criteria []*item) {
	for _, it := range c.items {
		if it.box == 0 {
			continue
		}
		id, t := c.titleOf(it)
		leave := func(reason string) { c.LeftOut = append(c.LeftOut, LeftOut{t.text, reason}) }
		switch {
		case id == "" && (it.parent != nil || t.text == ""):
		case struck.MatchString(t.text):
			leave("struck through")
		case id != "":
			tasks = append(tasks, it)
		case it.leftOut():
			leave(fmt.Sprintf("under the heading %q", it.governor))
		case it.use == asCriteria:
			criteria = append(criteria, it)
		case c.Format == SpecKit:
			leave("no task id")
		default:
			tasks = append(tasks, it)
		}
	}
	return tasks, criteria
}

func (c *checklist) titleOf(it *item) (id string, t title) {
	t = readTitle(c.slice(it.words))
	if c.Format == SpecKit {
		id, t.text = cutID(t.text)
		t.cutCheckpoint()
	}
	if t.text == "" && t.human {
		t.text = "Checkpoint"
	}
	return id, t
}

func (c *checklist) addTasks(boxes []*item) error {
	c.boxes, c.Issues = boxes, map[string]int{}
	index, keys := map[*item]int{}, repeats{}
	for i, it := range boxes {
		id, t := c.titleOf(it)
		task := iteration.Task{
			ID: id, Key: idKey(id), Title: t.text, Detail: c.detail(it),
			Done: c.text[it.box] != ' ', Human: t.human, Model: t.model,
		}
		p := place{line: c.line(it.box), tick: edit{it.box, it.box + 1, "x"}}
		if id == "" {
			task.ID, task.Key = fmt.Sprintf("t%d", i+1), keys.key(it.heading, t.text)
		} else {
			p.group = it.phase + "\n" + strings.ToUpper(storyLabel.FindString(t.text))
		}
		if m := issueNumber.FindStringSubmatch(t.text); m != nil && !t.added {
			c.Issues[task.Key], _ = strconv.Atoi(m[1])
		}
		if err := c.add(c.source, task, p); err != nil {
			return err
		}
		index[it] = i
	}
	for _, it := range c.items {
		if _, isTask := index[it]; isTask {
			continue
		}
		for above := it.parent; above != nil; above = above.parent {
			if i, ok := index[above]; ok {
				c.Tasks[i].Criteria = append(c.Tasks[i].Criteria, oneLine(c.slice(it.words)))
				break
			}
		}
	}
	return nil
}

// detail returns what stands under a title, other than the lists that hold its
// criteria.
func (o *outline) detail(it *item) string {
	var parts []string
	var gather func(item ast.Node)
	gather = func(item ast.Node) {
		for n := item.FirstChild(); n != nil; n = n.NextSibling() {
			switch {
			case n.Kind() == ast.KindList, n.Kind() == ast.KindListItem:
				gather(n)
			case n.PreviousSibling() != nil || !isParagraph(n):
				if text := o.visible(n, o.slice(o.extent(n))); text != "" {
					parts = append(parts, dedent(text))
				}
			}
		}
	}
	gather(it.node)
	return strings.Join(parts, "\n\n")
}

// findFile notes the first "Backlog:" line.
func (o *outline) findFile(n ast.Node) (err error) {
	o.eachLine(n, func(_, at int, line string) {
		m := fileLine.FindStringSubmatch(line)
		if m == nil || o.file != "" || strings.Contains(line, "://") {
			return
		}
		o.file = path.Clean(strings.TrimPrefix(strings.ReplaceAll(m[1]+m[2], `\`, "/"), "/"))
		if !fs.ValidPath(o.file) || o.file == "." {
			err = o.errorf(o.line(at), "the backlog %q is not a file in the repository; give its path from the root", o.file)
		}
	})
	return err
}
