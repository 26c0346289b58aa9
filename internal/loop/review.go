package loop

import (
	"cmp"
	"fmt"
	"slices"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// maxReviewFailures is how often a review is tried before a person is asked.
const maxReviewFailures = 2

func (s *Snapshot) reviewBetweenTasks() *Step {
	if s.Config.Review.When != config.ReviewEach || len(s.Ledger.Commits) == 0 || len(s.nextTasks()) == 0 {
		return nil
	}
	return s.review()
}

// finalReview gives way to a spent limit of iterations: the tasks are finished,
// so the run is ready, and says that it was not reviewed.
func (s *Snapshot) finalReview() *Step {
	if s.Config.Review.By == config.ReviewByAgent && s.outOfIterations() {
		return nil
	}
	return s.review()
}

func (s *Snapshot) review() *Step {
	r, by := s.Ledger.Review, s.Config.Review.By
	unreviewed := func(reason string) *Step {
		return s.askOnce(Question{Topic: AboutReview, Subject: s.Head, Reason: reason})
	}
	switch deadline := r.RequestedAt.Add(s.Timing.ReviewWait.Duration); {
	case by == config.ReviewByNone || s.Head == "" || r.Head == s.Head && !s.unjudgedCriteria():
		return nil
	case by == config.ReviewByAgent && r.Failures >= maxReviewFailures:
		return unreviewed("The review failed twice. " + r.Note)
	case by == config.ReviewByAgent:
		order := iteration.Order{Role: iteration.Review}
		for _, f := range s.Ledger.findings(Fixed) {
			if f.Source == iteration.Reviewer {
				order.Findings = append(order.Findings, f.Finding)
			}
		}
		return s.iterate(order)
	case s.Pull == nil:
		return nil
	case !s.Pull.Open:
		return s.awaitPull()
	case r.Requested != s.Head:
		return &Step{Action: RequestReview, State: Working, Reason: "Asking " + by + " for a review."}
	case s.Now.Before(deadline):
		return restUntil(deadline, Working, "Waiting for %s to review.", by)
	}
	return unreviewed(fmt.Sprintf("%s has not reviewed within %s (timing.review_wait).", by, s.Timing.ReviewWait))
}

// unjudgedCriteria reports whether Ralph's reviewer owes verdicts on a head that
// it has seen: it saw that between tasks, or the criteria have changed since.
func (s *Snapshot) unjudgedCriteria() bool {
	criteria := judged(s.Backlog.Criteria)
	return s.Config.Review.By == config.ReviewByAgent && criteria != "" && criteria != s.Ledger.Review.Criteria &&
		!anyOpen(s.Tasks())
}

// judged identifies the criteria that are no commands. It is empty if all are.
func judged(criteria []iteration.Criterion) string {
	var texts []string
	for _, c := range criteria {
		if c.Command == "" {
			texts = append(texts, c.Text)
		}
	}
	if len(texts) == 0 {
		return ""
	}
	return Fingerprint(texts...)
}

func anyOpen(tasks []iteration.Task) bool {
	return slices.ContainsFunc(tasks, func(t iteration.Task) bool { return !t.Done })
}

// noteGitHubReview records the review of a reviewer on GitHub, whose findings
// arrive as any others do.
func (s *Snapshot) noteGitHubReview() {
	l := s.Ledger
	if s.Pull == nil || !s.Pull.Reviewed || l.Review.Head == s.Head {
		return
	}
	l.Review = Review{Head: s.Head, Clean: len(l.findings(Open)) == 0}
	if l.Review.Clean {
		l.Breaker.Rounds = 0
	}
}

// exitCriteria runs the criteria that are commands. The reviewer judges the rest.
func (s *Snapshot) exitCriteria() *Step {
	at := cmp.Or(s.Head, s.BaseHead)
	if slices.ContainsFunc(s.Backlog.Criteria, func(c iteration.Criterion) bool {
		return c.Command != "" && s.Ledger.Verdict(c).Head != at
	}) {
		return s.iterate(iteration.Order{Role: iteration.Verify})
	}
	return nil
}

func (l *Ledger) recordReview(order iteration.Order, a iteration.Attempt) {
	if a.Verdict != iteration.Unchanged {
		l.failReview(a.Reason)
		return
	}
	if a.Result.Status != iteration.Done {
		l.failReview(fmt.Sprintf("Its status was %q, and not \"done\".", a.Result.Status))
		return
	}
	var sightings []Sighting
	for _, r := range a.Result.Findings {
		if r.Outcome == iteration.Fixed || r == (iteration.Response{}) {
			continue
		}
		r.Body = cmp.Or(r.Body, r.Reply)
		s := Sighting{
			Finding: iteration.Finding{Path: r.Path, Line: r.Line, Body: r.Body},
			Key:     Fingerprint(r.Path, r.Body), Version: order.Head, Machine: true,
		}
		if old := l.findingByID(r.ID); old != nil && old.Source == iteration.Reviewer {
			s.Key, s.Path, s.Line, s.Body = old.Key, cmp.Or(r.Path, old.Path), cmp.Or(r.Line, old.Line), cmp.Or(r.Body, old.Body)
		}
		if s.Body == "" {
			l.failReview("It gave a finding with no body.")
			return
		}
		if f := l.Finding(iteration.Reviewer, s.Key); f != nil && f.State == Waived {
			s.Version = f.Version
		}
		if !slices.ContainsFunc(sightings, func(o Sighting) bool { return o.Key == s.Key }) {
			sightings = append(sightings, s)
		}
	}
	l.Sight(iteration.Reviewer, sightings)
	l.Review = Review{Head: order.Head, Clean: len(sightings) == 0}
	if l.Review.Clean {
		l.Breaker.Rounds = 0
	}
	// Between tasks, the exit criteria cannot be expected to hold.
	if !anyOpen(order.Backlog) {
		l.Review.Criteria = judged(order.Criteria)
		l.recordVerdicts(order, a.Result.Criteria)
	}
}

func (l *Ledger) failReview(why string) {
	l.Review.Failures++
	l.Review.Note = why
	l.note("The review did not count. " + why)
}

// recordVerdicts takes the harness's word on criteria that are commands and the
// reviewer's on the rest, never the other way round.
func (l *Ledger) recordVerdicts(order iteration.Order, assessments []iteration.Assessment) {
	var verdicts []Verdict
	var unmet []Sighting
	for _, c := range order.Criteria {
		v := l.Verdict(c)
		if (c.Command != "") == (order.Role == iteration.Verify) {
			v = Verdict{Text: c.Text, Verdict: iteration.NotCheckable, Head: order.Head}
			for _, a := range assessments {
				if a.ID == c.ID && (a.Verdict == iteration.Met || a.Verdict == iteration.NotMet) {
					v.Verdict = a.Verdict
				}
				if a.ID == c.ID {
					v.Reason = a.Reason
				}
			}
		}
		verdicts = append(verdicts, v)
		if v.Verdict == iteration.NotMet {
			s := Sighting{Key: c.Text, Version: v.Head}
			s.Body = "An exit criterion is unmet: " + c.Text + "\n\n" + v.Reason
			if f := l.Finding(iteration.Unmet, c.Text); f != nil && f.State == Waived {
				s.Version = f.Version
			}
			unmet = append(unmet, s)
		}
	}
	l.Verdicts = verdicts
	l.Sight(iteration.Unmet, unmet)
}
