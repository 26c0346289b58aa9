package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	case by == config.ReviewByNone || s.Head == "" || r.Head == s.Head:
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
		step := rest(Working, "Waiting for %s to review.", by)
		step.Until = deadline
		return step
	}
	return unreviewed(fmt.Sprintf("%s has not reviewed within %s (timing.review_wait).", by, s.Timing.ReviewWait))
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
	if a.Verdict != iteration.Unchanged || a.Result.Status != iteration.Done {
		l.Review.Failures++
		l.Review.Note = cmp.Or(a.Reason, a.Result.Summary)
		return
	}
	var sightings []Sighting
	for _, r := range a.Result.Findings {
		if r.Outcome == iteration.Fixed || strings.TrimSpace(r.Body+r.ID) == "" {
			continue
		}
		s := Sighting{
			Finding: iteration.Finding{Path: r.Path, Line: r.Line, Body: r.Body},
			Key:     Fingerprint(r.Path, r.Body), Version: order.Head, Machine: true,
		}
		if old := l.findingByID(r.ID); old != nil && old.Source == iteration.Reviewer {
			s.Key, s.Path, s.Body = old.Key, cmp.Or(r.Path, old.Path), cmp.Or(r.Body, old.Body)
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
	if !slices.ContainsFunc(order.Backlog, func(t iteration.Task) bool { return !t.Done }) {
		l.recordVerdicts(order, a.Result.Criteria)
	}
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
