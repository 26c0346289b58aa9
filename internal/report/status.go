package report

import (
	"fmt"
	"strings"

	"ralph/internal/backlog"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// Run is what the reports are made from.
type Run struct {
	*loop.Snapshot
	Step loop.Step
	// RepoURL is the repository's page, and PullNumber is 0 until there is one.
	RepoURL    string
	PullNumber int
	// Warning is a fault that does not stop the run.
	Warning string
}

// Status is the one comment that Ralph keeps editing.
func (r Run) Status() string {
	var p page
	p.add(r.headline(), r.advice(), r.progress())
	for _, warning := range []string{r.Warning, r.partials(), r.pace()} {
		if warning != "" {
			p.add("⚠️ " + Inline(warning, 1000))
		}
	}
	p.fold("Tasks", list(r.taskLines(), 20_000))
	var findings []string
	for _, f := range r.Ledger.Findings {
		if f.State == loop.Open || f.State == loop.Answered {
			findings = append(findings, r.findingLine(f))
		}
	}
	p.fold(loop.Count(len(findings), "open finding"), list(findings, 10_000))
	leftOut := r.leftOut()
	p.fold(fmt.Sprintf("Left out (%d)", len(leftOut)), list(leftOut, 5_000))
	if last := r.Ledger.Last; last != nil && r.cameToNothing(last) {
		detail := strings.Join(append([]string{last.Headline(), last.Digest}, last.Notes...), "\n")
		p.fold("Why the last attempt was not pushed", Block(detail, 4_000))
	}
	return p.text()
}

// cameToNothing reports whether the last attempt left neither a commit nor a tick.
func (r Run) cameToNothing(last *iteration.Recap) bool {
	if last.Verdict == iteration.Unchanged {
		return r.Ledger.Breaker.Stalls > 0 && last.Role != iteration.Review
	}
	return last.Verdict != iteration.Landed
}

// partials warns of commits that finish nothing, which can go on until a limit
// trips, and says why if that is known.
func (r Run) partials() string {
	l := r.Ledger
	if l.Partials == 0 || l.Merged || !r.WorkLeft() {
		return ""
	}
	warning := "Ralph has pushed " + loop.Count(l.Partials, "commit") + " without finishing a task or a finding."
	switch last := l.Last; {
	case last.Verdict != iteration.Landed:
	case len(last.Notes) > 0:
		warning += " " + strings.Join(last.Notes, " ")
	case last.Summary != "":
		warning += " The agent says: " + last.Summary
	}
	return warning
}

// headline gives the state and its reason.
func (r Run) headline() string {
	if r.Step.State == loop.Merged {
		return "**Ralph has finished.** " + Inline(r.Step.Reason, 3000)
	}
	return fmt.Sprintf("**Ralph is %s.** %s", r.Step.State, Inline(r.Step.Reason, 3000))
}

func (r Run) progress() string {
	var parts []string
	if tasks := r.Tasks(); len(tasks) > 0 {
		var done, skipped int
		for _, t := range tasks {
			if record := r.Ledger.TaskRecord(t.Key); record != nil && record.SkippedBy != "" {
				skipped++
			} else if t.Done {
				done++
			}
		}
		parts = append(parts, fmt.Sprintf("%d of %s done", done, loop.Count(len(tasks), "task")))
		if skipped > 0 {
			parts[0] += fmt.Sprintf(", %d skipped", skipped)
		}
	}
	if r.PullNumber != 0 {
		parts = append(parts, fmt.Sprintf("pull request #%d", r.PullNumber))
	}
	return strings.Join(append(parts, loop.Count(r.Ledger.Iterations, "iteration"), Spend(r.Ledger.Spend)), " · ")
}

func (r Run) pace() string {
	if r.Step.State != loop.Working && r.Step.State != loop.Paused {
		return ""
	}
	return r.Pace()
}

// Spend says what a run has cost, and how far that can be known.
func Spend(s iteration.Spend) string {
	text := fmt.Sprintf("%s tokens, $%.2f", thousands(s.Tokens()), s.USD)
	if s.Unpriced > 0 {
		text = thousands(s.Tokens()) + " tokens"
		if s.USD > 0 {
			text += fmt.Sprintf(", $%.2f for some", s.USD)
		}
		text += " (no price is set for the model, so a token cap holds)"
	}
	if s.Unmetered && s.Tokens() == 0 {
		text = "spend unknown"
	}
	if s.ClaimedUSD > 0 {
		text += fmt.Sprintf("; the agent's own figure is $%.2f", s.ClaimedUSD)
	}
	if s.Unmetered {
		text += " (the agent bypasses the proxy, so only time and iterations bound it)"
	}
	return text
}

func thousands(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// taskLines has no boxes of its own, which people could tick to no effect.
func (r Run) taskLines() []string {
	var lines []string
	for _, t := range r.Tasks() {
		mark, outcome := "⬜", ""
		switch record := r.Ledger.TaskRecord(t.Key); {
		case !t.Done && t.Human:
			outcome = ": a checkpoint"
		case !t.Done:
		case record == nil:
			mark, outcome = "✅", ": ticked by a person"
		case record.SkippedBy != "":
			mark, outcome = "⏭️", ": skipped by "+record.SkippedBy
		case record.ApprovedBy != "":
			mark, outcome = "✅", ": approved by "+record.ApprovedBy
		default:
			mark, outcome = "✅", ": "+r.evidence(record)
		}
		lines = append(lines, fmt.Sprintf("- %s %s %s%s", mark, Inline(t.ID, 40), Inline(t.Title, 200), outcome))
	}
	return lines
}

// tally says in a line how far the ticks can be trusted, and what the grades mean.
func (r Run) tally() string {
	counts := map[iteration.Grade]int{}
	for _, t := range r.Tasks() {
		if record := r.Ledger.TaskRecord(t.Key); record != nil && t.Done {
			counts[record.Evidence.Grade]++
		}
	}
	var parts []string
	for _, g := range []struct {
		grade   iteration.Grade
		meaning string
	}{
		{iteration.Proved, "tests fail without the change"},
		{iteration.Gated, "the gate is green"},
		{iteration.WasAlreadyDone, "the agent's word"},
		{iteration.WasOnlyReported, "an answer, with no change"},
		{iteration.Unverified, "there is no gate"},
	} {
		if n := counts[g.grade]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s (%s)", n, g.grade, g.meaning))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "Evidence: " + strings.Join(parts, ", ") + "."
}

func (r Run) leftOut() []string {
	return lines(r.Backlog.LeftOut, func(item backlog.LeftOut) string {
		return "- " + Inline(item.Title, 200) + ": " + Inline(item.Reason, 200)
	})
}

func (r Run) evidence(t *loop.TaskRecord) string {
	text := "**" + string(t.Evidence.Grade) + "**"
	if t.Commit != "" {
		text += " in " + r.commit(t.Commit)
	}
	note := t.Evidence.Note
	if g := t.Evidence.Grade; g == iteration.WasAlreadyDone || g == iteration.WasOnlyReported {
		if note = "The agent says: " + t.Summary; t.Summary == "" {
			note = "The agent changed nothing, and gave no reason."
		}
	}
	if note != "" {
		text += ". " + Inline(note, 1000)
	}
	if t.Evidence.Expectations != "" {
		text += " ⚠️ It changes what an existing test expects."
	}
	return text
}

func (r Run) findingLine(f *loop.Finding) string {
	outcome := "open"
	switch {
	case f.State == loop.Open:
	case f.Outcome == iteration.Fixed && f.Commit != "":
		outcome = "**fixed** in " + r.commit(f.Commit)
	case f.Outcome == iteration.Answered && f.State == loop.Answered:
		outcome = "**answered**, and not yet accepted: " + Inline(f.Reply, 200)
	case f.Outcome == iteration.Answered:
		outcome = "**answered**: " + Inline(f.Reply, 200)
	default:
		outcome = "closed at its source"
	}
	return fmt.Sprintf("- %s (%s) %s → %s", f.ID, f.Source, Inline(f.Headline(), 240), outcome)
}

func (r Run) commit(sha string) string {
	return fmt.Sprintf("[%.7s](%s/commit/%s)", sha, r.RepoURL, sha)
}
