package ghsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/ghsim/gitdb"
)

const (
	sideOld = "LEFT"
	sideNew = "RIGHT"
)

// A draftComment places itself by line, or by the older position in the patch.
type draftComment struct {
	Path, Body, Side string
	Line, Position   int
	StartLine        int    `json:"start_line"`
	SubjectType      string `json:"subject_type"`
}

func (c *call) reviewedCommit(p *pull, sha string) (string, error) {
	if sha = cmp.Or(sha, p.head); !c.repo.hasCommit(sha) {
		return "", unprocessable("commit_id is not part of the pull request")
	}
	return sha, nil
}

// anchor returns the thread that a comment would start.
func (c *call) anchor(p *pull, commit string, d draftComment) (*thread, error) {
	const resource = "PullRequestReviewComment"
	if err := required(resource, "body", d.Body, maxBody); err != nil {
		return nil, err
	}
	file, err := found(c.repo.filesAt(p, commit), func(f gitdb.FileDiff) bool { return f.Path == d.Path })
	if err != nil {
		return nil, invalid(resource, "path", "Path could not be resolved: the pull request does not change %q", d.Path)
	}
	t := &thread{pull: p, commit: commit, path: d.Path, side: sideNew, line: d.Line, startLine: d.StartLine}
	if d.Side == sideOld {
		t.side = sideOld
	}
	if strings.EqualFold(d.SubjectType, "file") {
		t.line, t.startLine = 0, 0
		return t, nil
	}
	lines := file.Lines()
	if d.Line == 0 && d.Position > 0 && d.Position < len(lines) {
		at := lines[d.Position]
		if t.line = cmp.Or(at.New, at.Old); at.New == 0 {
			t.side = sideOld
		}
	}
	t.position = slices.IndexFunc(lines, func(l gitdb.PatchLine) bool {
		return t.side == sideNew && l.New == t.line || t.side == sideOld && l.Old == t.line
	})
	if t.position > 0 {
		t.hunk = hunkEndingAt(lines, t.position)
	} else if t.side == sideNew {
		t.position, t.hunk = 1, c.repo.contextHunk(file.SHA, t.line)
	}
	if t.hunk == "" || t.startLine < 0 || t.startLine > t.line {
		return nil, invalid(resource, "line", "Line could not be resolved: %s has no line %d", d.Path, t.line)
	}
	return t, nil
}

func hunkEndingAt(lines []gitdb.PatchLine, end int) string {
	start := end
	for !strings.HasPrefix(lines[start].Text, "@@") {
		start--
	}
	return strings.Join(mapped(lines[start:end+1], func(l gitdb.PatchLine) string { return l.Text }), "\n")
}

// contextHunk shows an unchanged line of a changed file, or is "" if there is no such line.
func (r *repository) contextHunk(blob string, line int) string {
	const context = 4
	content, _ := r.git.Read(gitdb.KindBlob, blob)
	lines := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
	if line < 1 || line > len(lines) {
		return ""
	}
	start := max(0, line-context)
	return fmt.Sprintf("@@ -%d,%d +%[1]d,%[2]d @@\n %s", start+1, line-start, strings.Join(lines[start:line], "\n "))
}

// locate follows a thread's lines to the head. It is outdated if they changed.
func (r *repository) locate(t *thread) (start, line int, outdated bool) {
	then, _ := r.git.Lookup(r.git.TreeOf(t.commit), t.path)
	now, exists := r.git.Lookup(r.git.TreeOf(t.pull.head), t.path)
	switch {
	case then.SHA == now.SHA || exists && (t.line == 0 || t.side == sideOld):
		return t.startLine, t.line, false
	case !exists:
		return 0, 0, true
	}
	file, _ := found(r.git.Diff(t.commit, t.pull.head), func(f gitdb.FileDiff) bool { return f.Path == t.path })
	if line = file.Follow(t.line); t.startLine != 0 && line != 0 {
		start = file.Follow(t.startLine)
	}
	return start, line, line == 0
}
