package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// Ralph edits only what stands between these in a pull request's body.
const (
	partStart = "<!-- ralph:report -->"
	partEnd   = "<!-- /ralph:report -->"
)

// PullBody returns body with Ralph's report in its marked part, which is put
// first if there is none. What people wrote around it stays.
func (r Run) PullBody(body string) string {
	before, rest, marked := strings.Cut(body, partStart)
	_, after, closed := strings.Cut(rest, partEnd)
	if !marked || !closed {
		before, after = "", strings.TrimRight("\n\n"+body, "\n")
	}
	room := maxBody - len(before) - len(after) - len(partStart) - len(partEnd) - len("\n\n")
	report := r.final(room)
	if len(report) > room {
		report = fmt.Sprintf("Closes #%d.", r.Issue)
	}
	return before + partStart + "\n" + report + "\n" + partEnd + after
}

// final is the report of the run, in about room bytes. What a reviewer must not
// miss comes first, and what is only for the record is folded.
func (r Run) final(room int) string {
	l := r.Ledger
	share := func(percent int) int { return max(room-3000, 0) * percent / 100 }
	var p page
	p.add(fmt.Sprintf("Closes #%d.", r.Issue))
	if goal := opening(r.Backlog.Goal); goal != "" {
		p.add(Quote(goal, min(share(3), 1500)))
	}
	p.section("⚠️ Changes to what existing tests expect", list(r.expectations(), share(14)))
	p.section("Tasks", list(r.taskLines(), share(38)))
	p.add(r.tally())
	p.section("Left open", list(r.leftOpen(), share(6)))
	p.section("Exit criteria", list(r.verdicts(), share(8)))
	p.section("Review", r.review())
	p.fold(loop.Count(len(l.Findings), "finding"), list(lines(l.Findings, r.findingLine), share(12)))
	p.section("Approvals", list(lines(l.Approvals, r.approvalLine), share(4)))
	p.section("Follow-ups", list(lines(slices.Concat(l.FollowUps, l.Surplus), func(title string) string {
		return "- " + Inline(title, 200)
	}), share(4)))
	p.add("---", loop.Count(l.Iterations, "iteration")+" · "+Spend(l.Spend))
	others := r.otherCommits()
	p.fold(loop.Count(len(others), "other commit"), list(others, share(4)))
	p.fold("Log of iterations", list(r.log(), share(7)))
	return p.text()
}

var heading = regexp.MustCompile(`(?m)^#{1,6} .*$`)

// opening returns a goal's first section, without its heading.
func opening(goal string) string {
	for _, section := range heading.Split(goal, -1) {
		if section = strings.TrimSpace(section); section != "" {
			return section
		}
	}
	return ""
}

func lines[T any](items []T, line func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = line(item)
	}
	return all
}

func (r Run) expectations() []string {
	var changes []string
	for _, c := range r.Ledger.Commits {
		if c.Evidence.Expectations != "" {
			changes = append(changes, "In "+r.commit(c.SHA)+":\n\n"+Block(c.Evidence.Expectations, 3_000)+"\n")
		}
	}
	return changes
}

// leftOpen lists what the run will not finish by itself, each with its cause.
func (r Run) leftOpen() []string {
	var open []string
	if r.Step.State == loop.Waiting || r.Step.State == loop.Stopped {
		open = append(open, "- The run is "+string(r.Step.State)+". "+Inline(r.Step.Reason, 500))
	}
	for _, t := range r.Tasks() {
		if record := r.Ledger.TaskRecord(t.Key); record != nil && record.SkippedBy != "" {
			open = append(open, "- "+Inline(t.Title, 200)+": skipped by "+record.SkippedBy)
		} else if !t.Done && r.Step.State == loop.Merged {
			open = append(open, "- "+Inline(t.Title, 200)+": the pull request was merged first")
		}
	}
	for _, f := range r.Ledger.Findings {
		if f.State == loop.Waived && (f.Source == iteration.Check || f.Source == iteration.Unmet) {
			open = append(open, "- "+Inline(f.Headline(), 240)+": a writer let it stand")
		}
	}
	return append(open, r.leftOut()...)
}

func (r Run) verdicts() []string {
	return lines(r.Backlog.Criteria, func(c iteration.Criterion) string {
		v := r.Ledger.Verdict(c)
		switch {
		case v.Head != "":
		case c.Command == "" && (r.Step.State == loop.Ready || r.Step.State == loop.Merged):
			v.Reason = "no review by an agent judged it"
		default:
			return "- not judged: " + Inline(c.Text, 300)
		}
		line := fmt.Sprintf("- **%s**: %s", strings.ReplaceAll(string(v.Verdict), "_", " "), Inline(c.Text, 300))
		if v.Reason != "" {
			line += " (" + Inline(v.Reason, 300) + ")"
		}
		if v.Head != "" && v.Head != r.Head {
			line += ", as of " + r.commit(v.Head)
		}
		return line
	})
}

func (r Run) review() string {
	switch review := r.Ledger.Review; {
	case r.Config.Review.By == config.ReviewByNone:
		return ""
	case review.Head != r.Head && r.Step.State != loop.Ready && r.Step.State != loop.Merged:
		return ""
	case review.Head != r.Head:
		return "The last commit was not reviewed."
	case review.Clean:
		return fmt.Sprintf("The review of %.7s found nothing.", review.Head)
	default:
		return "Not clean: " + strings.TrimSuffix(Inline(cmp.Or(review.Note, "see the findings"), 300), ".") + "."
	}
}

func (r Run) approvalLine(a loop.Approval) string {
	said := " said yes to: "
	switch {
	case a.Void():
		said = " said yes too late, as its subject had changed, to: "
	case r.Lapsed(a):
		said = " gave a yes that no longer holds, as its subject has changed, to: "
	}
	return "- " + a.By + said + Inline(a.Reason, 300)
}

// otherCommits lists those that no task's line shows.
func (r Run) otherCommits() []string {
	shown := map[string]bool{}
	for _, t := range r.Tasks() {
		if record := r.Ledger.TaskRecord(t.Key); record != nil && t.Done {
			shown[record.Commit] = true
		}
	}
	var others []string
	for _, c := range r.Ledger.Commits {
		if !shown[c.SHA] {
			others = append(others, "- "+r.commit(c.SHA)+" "+Inline(c.Subject, 150))
		}
	}
	return others
}

func (r Run) log() []string {
	entries := make([]string, len(r.Ledger.Log))
	for i, e := range r.Ledger.Log {
		what := strings.Join(append([]string{string(e.Role)}, e.Work...), " ")
		who := strings.TrimSpace(e.Agent + " " + e.Model)
		entries[i] = fmt.Sprintf("%d. %s (%s): %s", i+1, Inline(what, 100), Inline(who, 100), Inline(e.Reason, 240))
	}
	return entries
}
