package loop

import "ralph/internal/iteration"

// baseWanted reports whether the branch should keep up with the base. Once a
// run is ready it does so only when asked, since a busy base moves all day.
func (s *Snapshot) baseWanted() bool {
	return s.Ledger.ReadyAt != s.Head || s.Ledger.Refresh || s.mergeWanted()
}

// sightConflict makes a finding of a base that git cannot merge alone.
func (s *Snapshot) sightConflict() {
	l := s.Ledger
	if s.Pull == nil || !s.Pull.Open || s.Busy {
		return
	}
	var body string
	switch {
	case s.updateFailed():
		body = "The branch cannot take in " + s.Base + " as it is. " + l.Updated.Fault
	case s.Pull.Mergeable == MergeConflict && s.baseWanted() && !s.upToDate():
		body = "The branch conflicts with " + s.Base + "."
	case s.Pull.Mergeable == MergeUnknown:
		return
	default:
		l.Sight(iteration.Conflict, nil)
		return
	}
	l.Refresh, l.ReadyAt = false, ""
	l.Sight(iteration.Conflict, []Sighting{{Key: s.Head, Finding: iteration.Finding{Body: body}}})
}

// upToDate reports whether the runner found the base merged already, whatever
// GitHub's last computation says.
func (s *Snapshot) upToDate() bool {
	return s.Ledger.Updated == Update{Head: s.Head, BaseHead: s.BaseHead}
}

// updateFailed reports whether the runner could not merge the base into the head
// without an agent.
func (s *Snapshot) updateFailed() bool {
	return s.Ledger.Updated.Head == s.Head && s.Ledger.Updated.Fault != ""
}

// takeInBacklog merges the base when a writer has changed the backlog's file
// there, so that no iteration works from the old one. If that needs an agent, it
// becomes a finding.
func (s *Snapshot) takeInBacklog() *Step {
	if !s.FileMoved || s.Head == "" || s.Ledger.Held != nil || s.upToDate() || s.updateFailed() {
		return nil
	}
	return s.iterate(iteration.Order{Role: iteration.Update})
}

// takeInBase catches up only when nothing else stands in the merge's way, since a
// wait for a review would otherwise run CI for each move of the base.
func (s *Snapshot) takeInBase() *Step {
	lastObstacle := s.Pull.Behind && s.mergeWanted() && len(s.Pull.Unmet) == 0
	if (s.Ledger.Refresh || lastObstacle) && !s.upToDate() {
		return s.iterate(iteration.Order{Role: iteration.Update})
	}
	return nil
}
