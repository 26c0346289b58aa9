package report

import (
	"cmp"
	"fmt"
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

// final is the report of the run, in about room bytes.
func (r Run) final(room int) string {
	l := r.Ledger
	share := func(percent int) int { return max(room-2000, 0) * percent / 100 }
	var p page
	p.add(fmt.Sprintf("Closes #%d.", r.Issue))
	if goal := strings.TrimSpace(r.Backlog.Goal); goal != "" {
		p.add(Quote(goal, min(share(4), 1500)))
	}
	p.section("Tasks", list(r.taskLines(), share(40)))

	var expectations, verdicts, findings, others, approvals, followUps []string
	for _, c := range l.Commits {
		if c.Evidence.Expectations != "" {
			expectations = append(expectations, r.commit(c.SHA)+"\n\n"+Block(c.Evidence.Expectations, 3_000))
		}
		if !slices.ContainsFunc(r.Tasks(), func(t iteration.Task) bool {
			record := l.TaskRecord(t.Key)
			return record != nil && record.Commit == c.SHA
		}) {
			others = append(others, "- "+r.commit(c.SHA)+" "+Inline(c.Subject, 150))
		}
	}
	for _, c := range r.Backlog.Criteria {
		v := l.Verdict(c)
		line := fmt.Sprintf("- **%s**: %s", strings.ReplaceAll(string(v.Verdict), "_", " "), Inline(c.Text, 300))
		if v.Head == "" && r.Step.State == loop.Working {
			line = "- not judged yet: " + Inline(c.Text, 300)
		} else if v.Reason != "" {
			line += " (" + Inline(v.Reason, 300) + ")"
		}
		verdicts = append(verdicts, line)
	}
	for _, f := range l.Findings {
		findings = append(findings, r.findingLine(f))
	}
	for _, a := range l.Approvals {
		approvals = append(approvals, "- "+a.By+" said yes to: "+Inline(a.Reason, 300))
	}
	for _, title := range slices.Concat(l.FollowUps, l.Surplus) {
		followUps = append(followUps, "- "+Inline(title, 200))
	}
	p.section("⚠️ Changes to what existing tests expect", list(expectations, share(14)))
	p.section("Exit criteria", list(verdicts, share(8)))
	p.section("Review", r.review())
	p.section("Left open", list(r.leftOpen(), share(6)))
	p.fold(loop.Count(len(findings), "finding"), list(findings, share(14)))
	p.fold(loop.Count(len(others), "other commit"), list(others, share(5)))
	p.section("Approvals", list(approvals, share(4)))
	p.section("Follow-ups", list(followUps, share(4)))
	p.add(loop.Count(l.Iterations, "iteration") + " · " + Spend(l.Spend))
	return p.text()
}

func (r Run) review() string {
	switch review := r.Ledger.Review; {
	case r.Config.Review.By == config.ReviewByNone || review.Head != r.Head:
		return ""
	case review.Clean:
		return fmt.Sprintf("The review of %.7s found nothing.", review.Head)
	default:
		return "Not clean: " + Inline(cmp.Or(review.Note, "see the findings"), 300) + "."
	}
}

// leftOpen lists what the run will not finish by itself, each with its cause.
func (r Run) leftOpen() []string {
	var lines []string
	if r.Step.State == loop.Waiting || r.Step.State == loop.Stopped {
		lines = append(lines, "- The run is "+string(r.Step.State)+". "+Inline(r.Step.Reason, 500))
	}
	for _, t := range r.Ledger.Tasks {
		if t.SkippedBy != "" {
			lines = append(lines, "- "+Inline(t.Task.Title, 200)+": skipped by "+t.SkippedBy)
		}
	}
	for _, item := range r.Backlog.LeftOut {
		lines = append(lines, "- "+Inline(item.Title, 200)+": "+Inline(item.Reason, 200))
	}
	return lines
}
