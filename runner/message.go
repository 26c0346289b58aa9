package runner

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"ralph/internal/backlog"
	"ralph/internal/config"
	"ralph/internal/git"
	"ralph/internal/iteration"
)

const (
	maxSubject = 72
	bodyWidth  = 72
)

// message returns the commit's message.
func (a *attempt) message() string {
	m := message{order: a.order, result: a.Result, style: a.order.Config.Commit.Style, merge: a.ground.isMerge()}
	for _, t := range a.order.Tasks {
		if slices.Contains(a.Finished, t.Key) {
			m.tasks = append(m.tasks, t)
		}
	}
	if len(m.tasks) == 0 {
		m.tasks = a.order.Tasks
	}
	if a.order.File != "" {
		// Recording reports a backlog that cannot be read.
		if b, err := backlog.Load(a.git.FS(a.ground.tree), a.order.File); err == nil {
			m.style, m.feature = cmp.Or(m.style, b.Format.CommitStyle()), b.Feature
		}
	}
	return m.String()
}

type message struct {
	order  iteration.Order
	result iteration.Result
	// tasks are those that the commit finishes, or else works on.
	tasks   []iteration.Task
	style   config.CommitStyle
	feature string
	merge   bool
}

func (m message) String() string {
	subject := m.subject()
	var b strings.Builder
	b.WriteString(subject)
	if m.order.Config.Commit.Issue && m.order.Issue > 0 {
		fmt.Fprintf(&b, " (#%d)", m.order.Issue)
	}
	b.WriteString("\n\n")
	if body := defuse(m.result.Summary); !strings.Contains(subject, strings.TrimSuffix(body, ".")) {
		b.WriteString(wrap(body) + "\n\n")
	}
	fmt.Fprintf(&b, "Ralph-Iteration: %d\n", m.order.Number)
	for _, t := range slices.Concat(m.order.Carried, m.tasks) {
		b.WriteString(taskTrailer(t))
	}
	for _, f := range m.order.Findings {
		i := slices.IndexFunc(m.result.Findings, func(r iteration.Response) bool { return r.Outcome == iteration.Fixed && r.ID == f.ID })
		if i >= 0 || isConflict(f) || len(m.result.Findings) == 0 {
			fmt.Fprintf(&b, "Ralph-Finding: %s\n", f.ID)
		}
	}
	return b.String()
}

func taskTrailer(t iteration.Task) string { return "Ralph-Task: " + defuse(t.ID) + "\n" }

// heldBy returns the tasks whose work is in a commit of Ralph's. An order may
// still list tests that an attempt along the way had to drop.
func heldBy(c git.Commit, tasks []iteration.Task) []iteration.Task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t iteration.Task) bool { return !strings.Contains(c.Message, taskTrailer(t)) })
}

var (
	commitType   = regexp.MustCompile(`^[a-z]{1,12}$`)
	commitScope  = regexp.MustCompile(`^[\w./-]{1,30}$`)
	typedSummary = regexp.MustCompile(`^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\(([^)]*)\))?!?: +`)
)

func (m message) subject() string {
	if m.merge {
		return defuse(fmt.Sprintf("Merge branch '%s' into %s", m.order.Base, m.order.Branch))
	}
	kind, summary := m.defaults()
	scope := m.order.Config.Commit.Scope
	said := firstLine(m.result.Summary)
	proposedKind, proposedScope := strings.ToLower(m.result.Type), m.result.Scope
	if prefix := typedSummary.FindStringSubmatch(said); prefix != nil {
		said, proposedKind, proposedScope = said[len(prefix[0]):], cmp.Or(proposedKind, prefix[1]), cmp.Or(proposedScope, prefix[2])
	}
	if commitType.MatchString(proposedKind) {
		kind = proposedKind
	}
	if commitScope.MatchString(proposedScope) {
		scope = proposedScope
	}

	titled := len(m.tasks) > 0 && m.order.Role != iteration.Tick
	if !titled || m.style != config.Feature && m.style != config.Story {
		summary = cmp.Or(strings.TrimSuffix(said, "."), summary)
	}
	switch m.style {
	case config.Feature:
		scope = cmp.Or(m.feature, scope)
	case config.Story:
		if scope = ""; titled {
			summary = m.tasks[0].ID + " - " + summary
		}
	case config.Conventional:
	}
	if scope != "" {
		kind += "(" + scope + ")"
	}
	return shorten(defuse(kind+": "+summary), max(maxSubject, len(kind)+40))
}

// defaults returns the type and the summary of a commit whose agent proposed none.
func (m message) defaults() (kind, summary string) {
	switch {
	case m.order.Role == iteration.Tick && len(m.tasks) > 0:
		return "chore", "tick " + m.tasks[0].Title
	case m.order.Role == iteration.Curate:
		return "docs", "record what the run learned"
	case len(m.tasks) > 0:
		return "feat", m.tasks[0].Title
	}
	return "fix", "address findings"
}

// directives are the forms of text that git or GitHub would act on, each with
// a harmless spelling.
var directives = []struct {
	form     *regexp.Regexp
	harmless string
}{
	{regexp.MustCompile(`(^|\W)@+\b`), "$1"},
	{regexp.MustCompile(`(?i)\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[: ]*)((?:[\w.-]+/[\w.-]+)?#\d|gh-\d|https?://\S+/(?:issues|pull)/\d)`), "${1}issue $2"},
	{regexp.MustCompile(`(?i)\[ ?((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip) ?\]`), "($1)"},
	{regexp.MustCompile(`(?i)\b(ralph-\w+|\w+-by|on-behalf-of|skip-checks|release-as|breaking[ -]change) ?:+`), "$1,"},
	{regexp.MustCompile(`-{3,}`), "--"},
	{regexp.MustCompile(`<!-+`), "<!"},
}

// defuse returns text as one line that mentions nobody, closes no issue, skips
// no CI and forges no trailer or marker.
func defuse(text string) string {
	text = strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || unicode.IsSpace(r) {
			return r
		}
		return -1
	}, text)), " ")
	// Taking one form apart can put another together.
	for before := ""; before != text; {
		before = text
		for _, d := range directives {
			text = d.form.ReplaceAllString(text, d.harmless)
		}
	}
	return text
}

// shorten cuts a line at a word.
func shorten(line string, width int) string {
	runes := []rune(line)
	if len(runes) <= width {
		return line
	}
	line = string(runes[:width-1])
	if i := strings.LastIndexByte(line, ' '); i > len(line)/2 {
		line = line[:i]
	}
	return line + "…"
}

func wrap(text string) string {
	var lines []string
	for _, word := range strings.Fields(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < bodyWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
