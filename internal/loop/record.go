package loop

import (
	"cmp"
	"slices"

	"ralph/internal/iteration"
)

// maxDiscovered is how many tasks agents may add to a run without approval.
const maxDiscovered = 5

// Record takes in an attempt that has ended. id is what [iteration.Order.Carry]
// will call it. It returns the findings that the attempt fixed or answered.
func (l *Ledger) Record(id int, order iteration.Order, a iteration.Attempt) []*Finding {
	l.Spend = l.Spend.Plus(a.Spend)
	if a.Verdict == iteration.Interrupted {
		return nil
	}
	if a.Verdict == iteration.Stuck {
		l.Stuck = cmp.Or(a.Reason, "The iteration could not be run.")
		l.keep(id, order, a)
		return nil
	}
	if order.Role.NeedsAgent() || order.Role == iteration.Release {
		l.remember(order, a)
	}
	// A provider's limit is not the run's doing, and a pause bounds how often it comes.
	if order.Role.NeedsAgent() && a.Verdict != iteration.Limited {
		l.Iterations++
		l.log(order, a)
	}
	if cutShort(a) {
		l.keep(id, order, a)
		return nil
	}
	if a.Verdict == iteration.Landed {
		l.Commits = append(l.Commits, Commit{SHA: a.Change.Commit, Subject: a.Change.Subject, Role: order.Role, Evidence: a.Evidence})
	}
	if a.Result.Status == iteration.Blocked && order.Role != iteration.Replan && order.Role != iteration.Curate {
		l.Breaker.Blocked = cmp.Or(a.Result.Summary, "(it gave no question)")
		l.keep(id, order, a)
		return nil
	}

	switch order.Role {
	case iteration.Implement, iteration.Fix, iteration.Release:
		return l.recordWork(id, order, a)
	case iteration.Plan:
		l.recordPlan(order, a)
	case iteration.Review:
		l.recordReview(order, a)
	case iteration.Replan:
		l.Breaker.Diagnosis, l.Proposal = &a.Result.Summary, nil
		if len(a.Result.NewTasks) > 0 {
			l.Proposal = &Amendment{Kind: Replace, Tasks: a.Result.NewTasks}
		}
	case iteration.Curate:
		l.Curated = true
		l.moveHead(a)
	case iteration.Preflight:
		l.recordPreflight(order, a)
	case iteration.Update:
		l.recordUpdate(order, a)
	case iteration.Verify:
		l.recordVerdicts(order, a.Criteria)
	case iteration.Tick:
		l.recordTick(order, a)
	}
	return nil
}

// recordWork takes in an attempt at tasks or findings.
func (l *Ledger) recordWork(id int, order iteration.Order, a iteration.Attempt) []*Finding {
	l.Held = nil
	var dealtWith []*Finding
	progress := false
	switch a.Verdict { //nolint:exhaustive // the rest never come this far
	case iteration.Landed, iteration.Unchanged:
		dealtWith = l.recordResponses(order, a)
		l.recordTasks(order, a)
		l.discover(order, a.Result.NewTasks)
		if len(dealtWith)+len(a.Finished) > 0 {
			l.Breaker.Stalls, l.Breaker.Errors, l.Breaker.Refused = 0, nil, nil
			l.Partials = 0
			delete(l.Unfinished, unit(order))
			return dealtWith
		}
		if progress = a.Verdict == iteration.Landed; progress {
			l.Partials++
			delete(l.Unfinished, unit(order))
		}
	case iteration.GateFailed:
		progress = l.recordRedGate(id, order, a)
	case iteration.Objected:
		if l.recordObjection(id, order, a) {
			return nil
		}
	case iteration.Failed:
		l.keep(id, order, a)
	case iteration.Conflicted:
		l.keep(id, order, a)
		return nil // a person's push got there first, which is no fault of the agent's
	}
	for _, operation := range slices.Compact(slices.Sorted(slices.Values(a.Refused))) {
		tally(&l.Breaker.Refused, operation)
	}
	if l.Breaker.Stalls++; progress {
		l.Breaker.Stalls = 0
	}
	return nil
}

func (l *Ledger) recordTasks(order iteration.Order, a iteration.Attempt) {
	for _, t := range slices.Concat(order.Carried, order.Tasks) {
		if !slices.Contains(a.Finished, t.Key) {
			continue
		}
		l.Tasks = append(l.Tasks, TaskRecord{
			Task: t.Brief(), Commit: a.Change.Commit, Evidence: a.Evidence,
			Summary: a.Result.Summary, Ticked: order.File != "",
		})
	}
	if len(order.Tasks) > 0 && a.Verdict == iteration.Landed {
		l.TestFirst = nil
	}
	if len(a.Finished) > 0 {
		l.Breaker.Rounds = 0
		if l.Breaker.AlreadyDone++; a.Evidence.Grade != iteration.WasAlreadyDone {
			l.Breaker.AlreadyDone = 0
		}
	}
}

// recordResponses takes the agent's word on the findings that it was given, and
// only where the finding has not moved on meanwhile.
func (l *Ledger) recordResponses(order iteration.Order, a iteration.Attempt) []*Finding {
	var dealtWith []*Finding
	for _, given := range order.Findings {
		f := l.findingByID(given.ID)
		var r iteration.Response
		if i := slices.IndexFunc(a.Result.Findings, func(r iteration.Response) bool { return r.ID == given.ID }); i >= 0 {
			r = a.Result.Findings[i]
		}
		if given.Source == iteration.Conflict {
			r.Outcome = iteration.Fixed
			l.Updated = Update{}
		}
		switch {
		case f.Body != given.Body && f.Source != iteration.Check:
			continue
		case r.Outcome == iteration.Fixed && (a.Verdict == iteration.Landed || given.Source == iteration.Conflict):
			f.Commit = a.Change.Commit
			f.Fixes++
			f.advance(Fixed)
		case r.Outcome == iteration.Answered:
			f.advance(Answered)
		default:
			continue
		}
		f.Outcome, f.Reply = r.Outcome, r.Reply
		dealtWith = append(dealtWith, f)
		if f.Source == iteration.Conflict && a.Verdict == iteration.Landed && l.Review.Head == a.Parent {
			// The merge is not reviewed again, but neither is it clean.
			l.Review.Head, l.Review.Clean = a.Change.Commit, false
		}
	}
	return dealtWith
}

func (f *Finding) advance(state FindingState) {
	if f.State != Gone {
		f.State = state
	}
}

func (l *Ledger) discover(order iteration.Order, titles []string) {
	for i, title := range titles {
		known := slices.Contains(titles[:i], title) || slices.Contains(l.Surplus, title) || slices.Contains(l.FollowUps, title) ||
			slices.ContainsFunc(order.Backlog, func(t iteration.Task) bool { return t.Title == title })
		switch {
		case known:
		case l.Discovered >= maxDiscovered && order.File != "":
			l.FollowUps = append(l.FollowUps, title)
		case l.Discovered >= maxDiscovered:
			l.Surplus = append(l.Surplus, title)
		case order.File != "":
			l.Discovered++ // the runner has appended it
		default:
			l.Discovered++
			l.Amendment = cmp.Or(l.Amendment, &Amendment{Kind: Append})
			l.Amendment.Tasks = append(l.Amendment.Tasks, title)
		}
	}
}
