package loop

import (
	"slices"

	"ralph/internal/iteration"
)

// fixing is the key of work on findings in [Ledger.Unfinished].
const fixing = "findings"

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
		u = Unfinished{Warned: u.Warned}
	case a.Change.Tree != "":
		u.Attempt, u.Signature, u.Digest, u.Failing = id, a.Gate.Signature, a.Gate.Digest, failing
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
			Attempt: id, Tree: a.Change.Tree, Diff: a.Change.Diff, Summary: a.Result.Summary, Objections: a.Objections,
			Tasks: order.Tasks, Carried: order.Carried, Findings: order.Findings, Again: order.Role == iteration.Release,
		}
	}
	return l.Held != nil
}

// keep makes an attempt that was cut short the start of the next.
func (l *Ledger) keep(id int, order iteration.Order, a iteration.Attempt) {
	if a.Change.Tree != "" && isWork(order.Role) {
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

func isWork(role iteration.Role) bool {
	return role == iteration.Implement || role == iteration.Fix || role == iteration.Release
}
