package loop

import (
	"strconv"

	"ralph/internal/iteration"
)

// maxGuidance bounds the pieces of guidance in a prompt. The newest are kept.
const maxGuidance = 10

// Stop ends all work until the run is resumed.
func (l *Ledger) Stop(reason string) { l.Stopped = reason }

// Resume lifts a stop, closes the breaker and renews whichever limit tripped.
// To a question that was not approved it means "no, try again".
func (s *Snapshot) Resume(guidance string) {
	l := s.Ledger
	l.Guide(guidance)
	if s.outOfIterations() {
		l.Renewed.Iterations = l.Iterations
	}
	if !s.budget().Covers(l.spent()) {
		l.Renewed.Spend = l.Spend
	}
	// Guidance is the way out from an approved change that cannot be pushed.
	if l.Stuck != "" && guidance != "" && l.Held != nil {
		l.Held.Released = false
	}
	l.Stuck, l.Breaker = "", Breaker{}
	l.forgetFixes()
	l.Review.Failures, l.Review.Requested = 0, ""
	l.Refresh = l.ReadyAt != "" && l.ReadyAt == s.Head || s.redOnBase()
	s.reconsiderChecks()

	// After a stop, a bare resume goes back to the question that stood before.
	wasStopped := l.Stopped != ""
	l.Stopped = ""
	if wasStopped && guidance == "" {
		return
	}
	if p := l.Proposal; p != nil && p.Kind == WritePlan {
		l.note("A writer turned this plan down:\n" + p.text())
	}
	l.Proposal = nil
	if l.Held != nil && !l.Held.Released {
		l.Held = nil
		l.note("A writer turned the held change down. Do the work without what the guard objected to.")
	}
	if len(s.nextTasks()) == 0 {
		l.FollowUps, l.Surplus = append(l.FollowUps, l.Surplus...), nil
	}
	if l.Preflight != nil && !l.Preflight.Passed && !l.Preflight.Accepted {
		l.Preflight = nil
	}
	for _, f := range l.findings(Answered) {
		f.State = Open
	}
}

// StartOver forgets the work on a branch that is gone, and keeps what the run has
// spent and learned.
func (l *Ledger) StartOver() {
	for _, f := range l.Findings {
		f.Close()
	}
	l.Tasks, l.Commits, l.Verdicts, l.Unfinished, l.TestFirst, l.Held = nil, nil, nil, nil, nil, nil
	l.Review, l.ReadyAt, l.Refresh, l.Curated, l.Partials = Review{}, "", false, false, 0
}

// Retargeted forgets what held only for the old base: the review of the
// difference from it, and any yes to merging into it.
func (l *Ledger) Retargeted() {
	for i, a := range l.Approvals {
		if a.Topic.merges() {
			l.Approvals[i].Used = true
		}
	}
	l.Review, l.ReadyAt, l.Updated = Review{}, "", Update{}
}

// Guide puts a writer's words into later prompts.
func (l *Ledger) Guide(guidance string) {
	if guidance != "" {
		l.Guidance = append(l.Guidance, guidance)
		l.Guidance = l.Guidance[max(0, len(l.Guidance)-maxGuidance):]
	}
}

// Request adds the finding that a writer asked for.
func (l *Ledger) Request(text, by string) *Finding {
	return l.addFinding(Sighting{
		Key:     strconv.Itoa(len(l.Findings)),
		Finding: iteration.Finding{Source: iteration.Request, Author: by, Body: text},
	})
}

// Skip drops a task, on the record. Its box stays empty.
func (l *Ledger) Skip(task iteration.Task, by string) {
	l.Tasks = append(l.Tasks, TaskRecord{Task: task.Brief(), SkippedBy: by})
	l.Breaker, l.Partials = Breaker{Rounds: l.Breaker.Rounds}, 0
}
