package loop

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Topic is the kind of thing that a question is about.
type Topic string

// The topics.
const (
	AboutSettings   Topic = "settings" // a file or a directive that must be mended
	AboutEdit       Topic = "edit"     // by someone who is no writer
	AboutNearMiss   Topic = "near_miss"
	AboutRedBase    Topic = "red_base"
	AboutPlan       Topic = "plan"
	AboutCheckpoint Topic = "checkpoint"
	AboutHeld       Topic = "held"
	AboutAnswer     Topic = "answer"
	AboutDiscovered Topic = "discovered"
	AboutBlocked    Topic = "blocked"
	AboutBreaker    Topic = "breaker"
	AboutReplan     Topic = "replan" // a breaker, with a backlog proposed
	AboutLimit      Topic = "limit"
	AboutDaily      Topic = "daily"
	AboutStuck      Topic = "stuck"
	AboutReview     Topic = "review" // one that failed or never came
	AboutDraft      Topic = "draft"  // that a person made of the pull request
	AboutChecks     Topic = "checks"
	AboutNoCI       Topic = "no_ci"
	AboutRule       Topic = "rule"
	AboutMerge      Topic = "merge"
	AboutHandover   Topic = "handover" // ready, where Ralph never merges
)

// Approvable reports whether yes is an answer.
func (t Topic) Approvable() bool {
	switch t {
	case AboutEdit, AboutNearMiss, AboutRedBase, AboutPlan, AboutCheckpoint, AboutHeld,
		AboutAnswer, AboutDiscovered, AboutReplan, AboutReview, AboutNoCI, AboutMerge:
		return true
	case AboutSettings, AboutBlocked, AboutBreaker, AboutLimit, AboutDaily, AboutStuck,
		AboutDraft, AboutChecks, AboutRule, AboutHandover:
	}
	return false
}

// TakesWords reports whether a writer's plain words answer it, as guidance.
func (t Topic) TakesWords() bool {
	return slices.Contains([]Topic{
		AboutRedBase, AboutPlan, AboutHeld, AboutAnswer, AboutDiscovered, AboutBlocked,
		AboutBreaker, AboutReplan, AboutLimit, AboutStuck, AboutReview,
	}, t)
}

// DelaysMerge reports whether it is only word of why the merge has to wait, which
// does not withdraw the question of the merge.
func (t Topic) DelaysMerge() bool { return t == AboutChecks || t == AboutDraft || t == AboutRule }

// merges reports whether a yes to it is a yes to the merge.
func (t Topic) merges() bool { return t == AboutMerge || t == AboutNoCI }

// stands reports whether a yes to it holds for as long as its subject does. A yes
// to any other acts at once, and is then spent.
func (t Topic) stands() bool { return t == AboutNearMiss || t.merges() }

// Question is something that a run needs a person for.
type Question struct {
	Topic Topic `json:"topic"`
	// Subject is what an approval binds to.
	Subject string `json:"subject"`
	// Reason is a sentence or two. Detail is plain text to show beside it: a
	// diff, a plan, a gate's output.
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"`
}

// Is reports whether two questions ask the same, however they are worded.
func (q Question) Is(o Question) bool { return q.Topic == o.Topic && q.Subject == o.Subject }

// Approval is a writer's yes.
type Approval struct {
	Question
	By   string `json:"by"`
	Used bool   `json:"used,omitempty"`
}

// Void reports whether an approval that acts at once never did, because its
// subject had changed by the time that it was given.
func (a Approval) Void() bool { return !a.Used && !a.Topic.stands() }

// Lapsed reports whether an approval that stands has been overtaken: by another
// text, another head or another base.
func (s *Snapshot) Lapsed(a Approval) bool {
	subject := s.Head
	if a.Topic == AboutNearMiss {
		subject = s.Wording
	}
	return a.Topic.stands() && (a.Used || a.Subject != subject)
}

// Approve records a writer's yes to a question that was put to them.
func (l *Ledger) Approve(q Question, by string) {
	if q.Topic.Approvable() && !l.Approved(q) {
		q.Detail = ""
		l.Approvals = append(l.Approvals, Approval{Question: q, By: by})
	}
}

// Approved reports whether an unused approval answers q.
func (l *Ledger) Approved(q Question) bool { return l.approval(q) != nil }

// Use spends the approval of q, and reports whether there was one.
func (l *Ledger) Use(q Question) bool {
	a := l.approval(q)
	if a != nil {
		a.Used = true
	}
	return a != nil
}

func (l *Ledger) approval(q Question) *Approval {
	for i := range l.Approvals {
		if a := &l.Approvals[i]; !a.Used && a.Is(q) {
			return a
		}
	}
	return nil
}

// rebind carries approvals over a change that Ralph made and that alters
// nothing of what was approved.
func (l *Ledger) rebind(from, to string, topics ...Topic) {
	for i := range l.Approvals {
		if a := &l.Approvals[i]; a.Subject == from && slices.Contains(topics, a.Topic) {
			a.Subject = to
		}
	}
}

// Fingerprint returns a short subject that changes when any part does.
func Fingerprint(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:10])
}

func ask(q Question) *Step {
	return &Step{Action: Ask, State: Waiting, Reason: q.Reason, Question: q}
}

// askOnce asks q, or acts on its approval, which is then spent.
func (s *Snapshot) askOnce(q Question) *Step {
	if s.Ledger.Approved(q) {
		return &Step{Action: accept, State: Working, Question: q}
	}
	return ask(q)
}

// askUntilApproved asks q unless it is approved. The approval stands for as
// long as its subject does.
func (s *Snapshot) askUntilApproved(q Question) *Step {
	if s.Ledger.Approved(q) {
		return nil
	}
	return ask(q)
}

// accept does what a writer approved.
func (s *Snapshot) accept(q Question) {
	l := s.Ledger
	by := l.approval(q).By
	l.Use(q)
	switch q.Topic { //nolint:exhaustive // only these are asked through askOnce
	case AboutCheckpoint:
		task := s.nextTasks()[0]
		l.Tasks = append(l.Tasks, TaskRecord{Task: brief(task), ApprovedBy: by})
	case AboutPlan:
		l.Amendment, l.Proposal = l.Proposal, nil
	case AboutReplan:
		l.Amendment, l.Proposal, l.Breaker = l.Proposal, nil, Breaker{}
		l.forgetFixes()
	case AboutDiscovered:
		l.Amendment, l.Surplus = &Amendment{Kind: Append, Tasks: l.Surplus}, nil
	case AboutRedBase:
		l.Preflight.Accepted = true
	case AboutHeld:
		l.Held.Released = true
	case AboutAnswer:
		for _, f := range l.findings(Answered) {
			f.State = Waived
		}
	case AboutReview:
		l.Review = Review{Head: s.Head, Criteria: judged(s.Backlog.Criteria), Note: "it failed or never came, and " + by + " approved going on"}
	}
}

func bullets(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "- " + strings.Join(lines, "\n- ")
}

func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}

func short(commit string) string { return commit[:min(7, len(commit))] }
