package loop

import "slices"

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

// askOnce asks q, or acts on its approval, which is then spent.
func (s *Snapshot) askOnce(q Question) *Step {
	if s.Ledger.Approved(q) {
		return &Step{Action: accept, State: Working, Question: q}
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
		l.Tasks = append(l.Tasks, TaskRecord{Task: task.Brief(), ApprovedBy: by})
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
