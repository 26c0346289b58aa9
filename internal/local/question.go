package local

import (
	"context"
	"slices"
	"strings"

	"ralph/internal/loop"
)

// ask shows a question, and reports whether the person answered it there and then.
func (d *driver) ask(ctx context.Context, s *loop.Snapshot, q loop.Question) (answered bool, err error) {
	d.screen.heading(warning, "%s", q.Reason)
	if q.Detail != "" {
		d.screen.line("%s", strings.TrimRight(q.Detail, "\n"))
	}
	if slices.ContainsFunc(s.Ledger.Approvals, func(a loop.Approval) bool { return !a.Used && a.Topic == q.Topic }) && d.Approve {
		d.screen.line("The approval does not hold, because this has changed since it was asked.")
	}
	var prompt string
	switch {
	case !d.screen.interactive:
		return false, nil
	case q.Topic == loop.AboutBlocked:
		prompt = "Your answer (or Enter to leave it for now):"
	case q.Topic.Approvable() && q.Topic.TakesWords():
		prompt = "Approve? [y/N, or say what to do instead]"
	case q.Topic.Approvable():
		prompt = "Approve? [y/N]"
	default:
		return false, nil
	}
	answer, err := d.screen.ask(ctx, prompt)
	switch {
	case err != nil || answer == "":
		return false, err
	case q.Topic.Approvable() && isYes(answer):
		s.Ledger.Approve(q, "you")
	case !q.Topic.TakesWords() || q.Topic.Approvable() && slices.Contains([]string{"n", "no"}, strings.ToLower(answer)):
		return false, nil
	default:
		s.Resume(answer)
	}
	return true, nil
}

func isYes(answer string) bool {
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(answer))
}

// outcomeOf returns the outcome of ending at a question.
func outcomeOf(topic loop.Topic) Outcome {
	switch topic { //nolint:exhaustive // the rest wait for a person
	case loop.AboutSettings:
		return Refused
	case loop.AboutLimit, loop.AboutBreaker, loop.AboutStuck:
		return Failed
	}
	return Waiting
}

// waysOn says what the person can type about a question.
func (d *driver) waysOn(q loop.Question) []string {
	var ways []string
	if q.Topic.Approvable() {
		ways = append(ways, "To approve: "+d.Again+" --approve")
	} else {
		ways = append(ways, "To go on: "+d.Again)
	}
	if q.Topic.TakesWords() {
		ways = append(ways, "To tell the agent something first: "+d.Again+` --guidance "..."`)
	}
	switch q.Topic { //nolint:exhaustive // only these can be answered in the checkout
	case loop.AboutCheckpoint:
		ways = append(ways, "Or tick it in "+d.file+", commit, and run this again.")
	case loop.AboutBreaker:
		ways = append(ways, "Or change the tasks in "+d.file+", commit, and run this again.")
	case loop.AboutNearMiss, loop.AboutRedBase:
		ways = append(ways, "Or mend it, commit, and run this again.")
	}
	return ways
}
