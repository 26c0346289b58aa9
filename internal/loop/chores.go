package loop

import (
	"cmp"
	"strings"

	"ralph/internal/iteration"
)

func (l *Ledger) recordPlan(order iteration.Order, a iteration.Attempt) {
	if a.Verdict != iteration.Unchanged || len(a.Result.NewTasks) == 0 {
		l.Breaker.Stalls++
		l.note("No plan came of it: new_tasks must list the tasks.")
		return
	}
	l.Breaker.Stalls = 0
	l.Proposal = &Amendment{
		Kind: WritePlan, Tasks: a.Result.NewTasks, Criteria: a.Result.ExitCriteria,
		For: Fingerprint(order.Title, order.Goal),
	}
}

func (l *Ledger) recordPreflight(order iteration.Order, a iteration.Attempt) {
	l.Preflight = &Preflight{Subject: preflightSubject(order.BaseHead, order.Config), Passed: a.Verdict == iteration.Unchanged}
	if !l.Preflight.Passed {
		l.Preflight.Output, l.Preflight.Failing = cmp.Or(a.Gate.Output, a.Reason), len(a.Gate.Failing)
		l.Last = &iteration.Recap{
			Role: order.Role, Verdict: a.Verdict, Digest: a.Gate.Digest,
			Reason: "The gate already fails on the base. Mending it is part of the job.",
		}
	}
}

// recordUpdate takes in a merge of the base that no agent touched, which keeps
// the approval of the commit before it.
func (l *Ledger) recordUpdate(order iteration.Order, a iteration.Attempt) {
	l.Refresh = false
	l.Updated = Update{Head: order.Head, BaseHead: order.BaseHead}
	switch a.Verdict { //nolint:exhaustive // any other needs an agent
	case iteration.Unchanged:
	case iteration.Landed:
		if a.Parent == order.Head {
			l.Updated.Head = a.Change.Commit
			l.rebind(a.Parent, a.Change.Commit, AboutMerge, AboutNoCI)
			l.moveHead(a)
		}
	default:
		why := iteration.Recap{Reason: cmp.Or(a.Reason, "The merge failed."), Digest: a.Gate.Digest}
		l.Updated.Fault = strings.TrimSpace(why.Headline() + "\n\n" + why.Digest)
		// An earlier conflict at this head that was called fixed must open again, or
		// the merge would be tried for ever at no cost.
		l.Sight(iteration.Conflict, nil)
	}
}

func (l *Ledger) recordTick(order iteration.Order, a iteration.Attempt) {
	switch a.Verdict { //nolint:exhaustive // any other needs a person
	case iteration.Conflicted:
	case iteration.Landed, iteration.Unchanged:
		for _, t := range order.Tasks {
			l.Ticked(t.Key)
		}
		l.moveHead(a)
	default:
		l.Stuck = "Could not tick " + order.File + ". " + a.Reason
	}
}

// moveHead lets the review stand across a commit that needs none.
func (l *Ledger) moveHead(a iteration.Attempt) {
	if a.Verdict == iteration.Landed && l.Review.Head == a.Parent {
		l.Review.Head = a.Change.Commit
	}
}
