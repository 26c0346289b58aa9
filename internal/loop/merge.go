package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// MergeQuestion returns the question of the merge, and whether it may be
// approved yet: as soon as no task or finding is left.
func (s *Snapshot) MergeQuestion() (Question, bool) {
	q := Question{Topic: AboutMerge, Subject: s.Head, Reason: "Merge at " + short(s.Head) + "."}
	return q, s.Head != "" && s.Config.Merge.When != config.MergeNever && s.ended() == nil && s.Obstacle == nil && !s.WorkLeft()
}

// WorkLeft reports whether a task or a finding is still to be dealt with.
func (s *Snapshot) WorkLeft() bool {
	l := s.Ledger
	return l.Held != nil || l.Amendment != nil ||
		len(s.nextTasks())+len(s.carried())+len(l.findings(Open))+len(l.findings(Answered)) > 0
}

func (s *Snapshot) noCIQuestion() Question {
	checked := "only Ralph's own gate has checked it"
	if !slices.ContainsFunc(s.Ledger.Commits, func(c Commit) bool { return c.SHA == s.Head && c.Evidence.Grade != iteration.Unverified }) {
		checked = "nothing has checked it"
	}
	reason := fmt.Sprintf("Not merged: no CI ran on %s within %s, so %s.", short(s.Head), s.Timing.FirstCheck, checked)
	if len(s.Pull.Checks) > 0 {
		reason = fmt.Sprintf("Not merged: only part of CI ran on %s within %s.", short(s.Head), s.Timing.FirstCheck)
	}
	if skipped := s.Pull.Skipped; len(skipped) > 0 {
		reason += " Skipped for the draft, and not started since: " + strings.Join(skipped, ", ") +
			". Have the workflow run on ready_for_review too, or list a job that is not meant to run under checks.ignore."
	}
	return Question{Topic: AboutNoCI, Subject: s.Head, Reason: reason}
}

// mergeWanted reports whether the merge has the approval that its mode needs.
func (s *Snapshot) mergeWanted() bool {
	switch q, _ := s.MergeQuestion(); {
	case s.Config.Merge.When == config.MergeNever:
		return false
	case s.Pull.lacksCI():
		return s.Ledger.Approved(s.noCIQuestion())
	default:
		return s.Ledger.Approved(q) || s.Ledger.Approved(s.noCIQuestion()) ||
			s.Config.Merge.When == config.MergeClean && s.blemish() == ""
	}
}

// blemish says what keeps the run from merging unasked. It is empty if nothing does.
func (s *Snapshot) blemish() string {
	l := s.Ledger
	if l.Review.Head != s.Head || !l.Review.Clean {
		return "there is no clean review of the head"
	}
	for _, r := range l.Tasks {
		if g := r.Evidence.Grade; !r.Task.Human && g != iteration.Proved && g != iteration.Gated {
			return fmt.Sprintf("“%s” was not verified", r.Task.Title)
		}
	}
	for _, c := range l.Commits {
		if c.Evidence.Expectations != "" {
			return short(c.SHA) + " changed what an existing test expects"
		}
	}
	for _, c := range s.Backlog.Criteria {
		if l.Verdict(c).Verdict != iteration.Met {
			return fmt.Sprintf("the exit criterion “%s” was not verified", c.Text)
		}
	}
	return ""
}

// merge is the last rule: all work is done and no check stands in the way.
func (s *Snapshot) merge() *Step {
	p, t := s.Pull, s.Timing
	settled := p.Since.Add(t.Settle.Duration)
	// A run that is ready stays so through the waits that only a merge needs.
	due := s.Ledger.ReadyAt != s.Head || s.mergeWanted()
	switch {
	case !p.Queued.IsZero() && s.Now.Before(p.Queued.Add(t.CheckWait.Duration)):
		return restUntil(p.Queued.Add(t.CheckWait.Duration), Ready, "In the merge queue.")
	case !p.Queued.IsZero():
		return s.askAboutRules([]string{"it has been in the merge queue for " + t.CheckWait.String()})
	case len(p.Unmet) > 0 && s.mergeWanted():
		return s.askAboutRules(p.Unmet)
	case p.Mergeable == MergeUnknown && due && s.Now.Before(p.Unknown.Add(t.FirstCheck.Duration)):
		return restUntil(s.Now.Add(t.Retry.Duration), Working, "Waiting for GitHub to say whether the branch can merge.")
	case due && s.Now.Before(settled):
		return restUntil(settled, Working, "The checks are green. Giving any others a moment to show up.")
	case !s.mergeWanted():
		return s.ready()
	}
	return &Step{Action: Merge, State: Ready, Reason: "Merging."}
}

func (s *Snapshot) askAboutRules(unmet []string) *Step {
	reason := "Not merged yet: " + strings.Join(unmet, "; ") + "."
	return ask(Question{Topic: AboutRule, Subject: Fingerprint(s.Head, reason), Reason: reason})
}

func (s *Snapshot) ready() *Step {
	l := s.Ledger
	q, _ := s.MergeQuestion()
	q.Reason = "Every task is finished and the checks are green."
	if s.Pull.lacksCI() {
		q = s.noCIQuestion()
	}
	if i := slices.IndexFunc(l.Approvals, func(a Approval) bool { return a.Topic.merges() && a.Subject != s.Head }); i >= 0 {
		q.Reason += fmt.Sprintf(" The approval of %s no longer holds, as there is a new commit, %s.", short(l.Approvals[i].Subject), short(s.Head))
	}
	if s.Config.Review.By != config.ReviewByNone && (l.Review.Head != s.Head || l.Review.Note != "") {
		q.Reason += " It was not reviewed: " + cmp.Or(l.Review.Note, "the limit of iterations was reached") + "."
	}
	if s.Pull.Mergeable == MergeConflict {
		q.Reason += " It now conflicts with " + s.Base + ", which Ralph resolves when asked to merge or resume."
	}
	switch s.Config.Merge.When {
	case config.MergeNever:
		q.Topic = AboutHandover
	case config.MergeClean:
		if why := s.blemish(); why != "" {
			q.Reason += " Ralph does not merge it unasked, because " + why + "."
		}
	case config.MergeApproved:
	}
	step := ask(q)
	step.State = Ready
	return step
}
