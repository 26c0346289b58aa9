// Package prompts writes what an agent is told, from one template for each role.
//
// A prompt runs from what never changes (the rules, the role, the goal) to what
// changes every time (the memory, the last outcome, the work), because
// providers cache a request by its beginning. All that accumulates over a run
// is bounded, so the fiftieth prompt costs about as much as the second. Text
// that Ralph did not write stands in a fence that it cannot close.
package prompts

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"ralph/internal/iteration"
)

// Scene is what the runner knows of the work tree, beside the order.
type Scene struct {
	// Gate lists the commands that will judge the change.
	Gate []string
	// Base is the commit of the base branch.
	Base string
	// Owned are the backlog's files, which only the harness edits.
	Owned []string
	// Carried is set when the tree already holds an earlier attempt's change.
	Carried bool
	// Conflicts are the files that a merge left markers in, and LockFiles those
	// that it left to be regenerated.
	Conflicts, LockFiles []string
	// Diff is the branch's change, for a review.
	Diff string
	// Skills are those that Ralph created, for a curator.
	Skills []string
	// Notes are the harness's remarks on the tree, such as a setup that failed.
	Notes []string
}

//go:embed *.md
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"fence": fence, "head": head, "tail": tail, "lines": lines, "list": list,
}).ParseFS(files, "*.md"))

// Render returns the prompt for an order whose role needs an agent.
func Render(order iteration.Order, scene Scene) (string, error) {
	var b strings.Builder
	if err := templates.ExecuteTemplate(&b, string(order.Role)+".md", page{order, scene}); err != nil {
		return "", fmt.Errorf("writing the prompt for %s: %w", order.Role, err)
	}
	return b.String(), nil
}

// A page is what a template sees.
type page struct {
	iteration.Order
	Scene Scene
}

// Instructions returns the repository's own for the role.
func (p page) Instructions() string { return p.Config.Roles.For(string(p.Role)).Instructions }

// MemoryLimit is in bytes, for each part.
func (page) MemoryLimit() int { return iteration.MaxMemoryPart }

// TailLimit is in bytes. The log of an iteration that landed has less to teach.
func (p page) TailLimit() int {
	if p.Last.Verdict == iteration.Landed {
		return 400
	}
	return 1000
}

// Progress counts the tasks that are done.
func (p page) Progress() string {
	done := 0
	for _, task := range p.Backlog {
		if task.Done {
			done++
		}
	}
	return fmt.Sprintf("%d of %d", done, len(p.Backlog))
}

// Ahead returns the next few tasks that are other iterations' work.
func (p page) Ahead() []string {
	const most = 5
	taken := map[string]bool{}
	for _, task := range slices.Concat(p.Tasks, p.Carried) {
		taken[task.Key] = true
	}
	var titles []string
	for _, task := range p.Backlog {
		if !task.Done && !task.Human && !taken[task.Key] && len(titles) < most {
			titles = append(titles, task.ID+": "+head(200, task.Title))
		}
	}
	return titles
}

// Checklist returns the whole backlog, for the roles that judge it.
func (p page) Checklist() string {
	const maxDetail = 40 << 10 // shared among the tasks
	var b strings.Builder
	for _, task := range p.Backlog {
		box, title := " ", task.Title
		if task.Done {
			box = "x"
		}
		if task.Human {
			title = "[human] " + title
		}
		fmt.Fprintf(&b, "- [%s] %s: %s\n", box, task.ID, title)
		if task.Detail != "" {
			fmt.Fprintf(&b, "  %s\n", strings.ReplaceAll(head(maxDetail/len(p.Backlog), task.Detail), "\n", "\n  "))
		}
		for _, criterion := range task.Criteria {
			fmt.Fprintf(&b, "  - %s\n", criterion)
		}
	}
	return b.String()
}

// Describe returns all that the backlog says of one task.
func (page) Describe(task iteration.Task) string {
	text := task.Title
	if task.Detail != "" {
		text += "\n\n" + task.Detail
	}
	if len(task.Criteria) > 0 {
		text += "\n\nIt is done when:\n- " + strings.Join(task.Criteria, "\n- ")
	}
	return text
}

// Quote returns a finding with the place that it points to.
func (page) Quote(f iteration.Finding) string {
	var parts []string
	if f.Path != "" && f.Line > 0 {
		parts = append(parts, fmt.Sprintf("At %s:%d", f.Path, f.Line))
	} else if f.Path != "" {
		parts = append(parts, "In "+f.Path)
	}
	if f.Hunk != "" {
		parts = append(parts, f.Hunk)
	}
	if f.Author != "" {
		return strings.Join(append(parts, f.Author+" says:\n"+f.Body), "\n\n")
	}
	return strings.Join(append(parts, f.Body), "\n\n")
}
