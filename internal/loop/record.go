package loop

import (
	"cmp"
	"slices"

	"ralph/internal/iteration"
)

const (
	// maxDiscovered is how many tasks agents may add to a run without approval.
	maxDiscovered = 5
	// fixing is the key of work on findings in [Ledger.Unfinished].
	fixing = "findings"
)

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
	if order.Role.NeedsAgent() {
		l.remember(order, a)
	}
	if a.Verdict == iteration.Limited || a.Verdict == iteration.OverBudget {
		l.keep(id, order, a)
		return nil
	}
	if order.Role.NeedsAgent() {
		l.Iterations++
	}
	if a.Verdict == iteration.Landed {
		l.Commits = append(l.Commits, Commit{SHA: a.Change.Commit, Subject: a.Change.Subject, Role: order.Role, Evidence: a.Evidence})
	}
	if a.Result.Status == iteration.Blocked && order.Role != iteration.Replan {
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
		l.Breaker.Diagnosis = &a.Result.Summary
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

// remember keeps what the next prompt is told.
func (l *Ledger) remember(order iteration.Order, a iteration.Attempt) {
	notes := a.Notes
	memory, err := l.Memory.Update(a.Result.Memory)
	if err != nil {
		notes = append(slices.Clip(notes), "Your memory update was malformed and was not saved: "+err.Error())
	}
	l.Memory = memory
	for _, o := range a.Objections {
		notes = append(slices.Clip(notes), "The guard objected to "+cmp.Or(o.Path, "the change")+": "+o.Detail)
	}
	if order.Role != iteration.Replan {
		l.Last = &iteration.Recap{
			Role: order.Role, Agent: order.Agent, Verdict: a.Verdict, Reason: a.Reason,
			Summary: a.Result.Summary, Digest: a.Gate.Digest, Tail: a.Tail, Notes: notes,
		}
	}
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
			delete(l.Unfinished, unit(order))
			return dealtWith
		}
		if progress = a.Verdict == iteration.Landed; progress {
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
		return nil // a person's push got there first, which is no fault of the agent's
	}
	for _, operation := range a.Refused {
		tally(&l.Breaker.Refused, operation)
	}
	if l.Breaker.Stalls++; progress {
		l.Breaker.Stalls = 0
	}
	return nil
}

// recordRedGate keeps a rejected change, and reports whether it was progress.
func (l *Ledger) recordRedGate(id int, order iteration.Order, a iteration.Attempt) bool {
	failing := len(a.Gate.Failing)
	if a.Result.Status == iteration.TestFirst && a.Change.Tree != "" && len(order.Tasks) > 0 &&
		(l.TestFirst == nil || !hasTask(l.TestFirst.Tasks, order.Tasks[0].Key)) {
		l.TestFirst = &TestFirst{Attempt: id, Tasks: slices.Concat(order.Carried, order.Tasks), Failing: failing}
		delete(l.Unfinished, unit(order))
		return true
	}
	u := l.Unfinished[unit(order)]
	before := u.Failing
	switch {
	case before > 0:
	case l.TestFirst != nil:
		before = l.TestFirst.Failing
	case l.Preflight != nil && len(l.Commits) == 0:
		before = l.Preflight.Failing
	}
	fewer := 0 < failing && failing < before
	switch {
	case !fewer && a.Gate.Signature == u.Signature:
		u.Attempt, u.Signature, u.Failing = 0, "", 0
	case a.Change.Tree != "":
		u.Attempt, u.Signature, u.Failing = id, a.Gate.Signature, failing
	}
	l.setUnfinished(order, u)
	if !fewer {
		tally(&l.Breaker.Errors, a.Gate.Signature)
	}
	return fewer
}

// recordObjection sends a change back to the agent, or holds it if the agent
// has been told before. It reports whether the change is held.
func (l *Ledger) recordObjection(id int, order iteration.Order, a iteration.Attempt) bool {
	u := l.Unfinished[unit(order)]
	told := slices.Clone(u.Warned)
	hold, secret := false, false
	for _, o := range a.Objections {
		hold = hold || o.Rule == iteration.Unproved || slices.Contains(told, o.Rule)
		secret = secret || o.Rule == iteration.Secret
		if !slices.Contains(u.Warned, o.Rule) {
			u.Warned = append(u.Warned, o.Rule)
		}
	}
	l.setUnfinished(order, u)
	switch {
	case secret && slices.Contains(told, iteration.Secret):
		l.Stuck = "The agent put a secret into its change twice. It was neither pushed nor kept, and no approval can push it. " + a.Reason
	case hold && !secret:
		l.Held = &Held{
			Attempt: id, Tree: a.Change.Tree, Diff: a.Change.Diff, Objections: a.Objections,
			Tasks: order.Tasks, Carried: order.Carried, Findings: order.Findings,
		}
	}
	return l.Held != nil
}

// keep makes an attempt that was cut short the start of the next.
func (l *Ledger) keep(id int, order iteration.Order, a iteration.Attempt) {
	if a.Change.Tree != "" && len(order.Tasks)+len(order.Findings) > 0 && order.Role != iteration.Tick {
		u := l.Unfinished[unit(order)]
		u.Attempt = id
		l.setUnfinished(order, u)
	}
}

func (l *Ledger) setUnfinished(order iteration.Order, u Unfinished) {
	if l.Unfinished == nil {
		l.Unfinished = map[string]Unfinished{}
	}
	l.Unfinished[unit(order)] = u
}

func unit(order iteration.Order) string {
	if len(order.Tasks) > 0 {
		return order.Tasks[0].Key
	}
	return fixing
}

func (l *Ledger) recordTasks(order iteration.Order, a iteration.Attempt) {
	for _, t := range slices.Concat(order.Carried, order.Tasks) {
		if !slices.Contains(a.Finished, t.Key) {
			continue
		}
		l.Tasks = append(l.Tasks, TaskRecord{
			Task: brief(t), Commit: a.Change.Commit, Evidence: a.Evidence,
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
	for _, title := range titles {
		known := slices.Contains(l.Surplus, title) || slices.Contains(l.FollowUps, title) ||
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
