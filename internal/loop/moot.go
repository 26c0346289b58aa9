package loop

import (
	"slices"

	"ralph/internal/iteration"
)

// dropMoot forgets what people have overtaken by editing the backlog or closing
// findings, so that it is neither asked about nor handed to an agent.
func (s *Snapshot) dropMoot() {
	l := s.Ledger
	if s.Obstacle != nil {
		return // the backlog may not have been read
	}
	for _, f := range l.Findings {
		if f.Source == iteration.Unmet && !slices.ContainsFunc(s.Backlog.Criteria, func(c iteration.Criterion) bool { return c.Text == f.Key }) {
			f.Close()
		}
	}
	if len(l.findings(Open)) == 0 {
		delete(l.Unfinished, fixing)
	}
	if l.Held != nil && !s.stillWanted(l.Held) {
		l.Held = nil
	}
	if l.Last != nil && l.Last.Role == iteration.Plan && len(s.Backlog.Tasks) > 0 {
		l.Breaker = Breaker{} // the trouble was the planner's, whose job is done
	}
	if s.trouble() == "" {
		l.Breaker.Diagnosis = nil
	}
	if p := l.Proposal; p != nil && (p.Kind == Replace && l.Breaker.Diagnosis == nil ||
		p.Kind == WritePlan && (p.For != Fingerprint(s.Title, s.Backlog.Goal) || len(s.Backlog.Tasks) > 0)) {
		l.Proposal = nil
	}
}

// stillWanted reports whether the work that a held change did is still open.
func (s *Snapshot) stillWanted(h *Held) bool {
	if len(h.Tasks) > 0 {
		return slices.ContainsFunc(s.Tasks(), func(t iteration.Task) bool { return !t.Done && t.Key == h.Tasks[0].Key })
	}
	return slices.ContainsFunc(h.Findings, func(f iteration.Finding) bool { return s.Ledger.findingByID(f.ID).State != Gone })
}
