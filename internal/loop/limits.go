package loop

import (
	"fmt"
	"strconv"
	"time"

	"ralph/internal/iteration"
)

// UnpricedTokens is the cap on a run's tokens from models that have no price,
// unless limits.tokens sets another. No dollar budget can bound those.
const UnpricedTokens = 50_000_000

// limit returns the step for a limit that forbids another agent.
func (s *Snapshot) limit() *Step {
	l := s.Ledger
	tripped := func(format string, args ...any) *Step {
		return ask(Question{Topic: AboutLimit, Subject: strconv.Itoa(l.Iterations), Reason: fmt.Sprintf(format, args...), Detail: l.complaints()})
	}
	switch budget, spent := s.budget(), l.spent(); {
	case s.outOfIterations():
		return tripped("The run has reached its limit of %s (limits.iterations).", Count(s.Config.Limits.Iterations, "iteration"))
	case budget.USD > 0 && spent.USD >= budget.USD:
		return tripped("The run has spent its budget of $%.2f (limits.usd).", budget.USD)
	case !budget.Covers(spent):
		return tripped("The run has spent its budget of %d tokens (limits.tokens).", max(budget.Tokens, budget.Unpriced))
	case s.DailySpent:
		midnight := s.Now.UTC().Truncate(24 * time.Hour).Add(24 * time.Hour)
		step := ask(Question{
			Topic: AboutDaily, Subject: midnight.Format(time.DateOnly),
			Reason: "The installation's daily budget is spent (daily, in the server's file).",
		})
		step.Until = midnight
		return step
	}
	return nil
}

func (s *Snapshot) outOfIterations() bool {
	return s.Ledger.Iterations-s.Ledger.Renewed.Iterations >= s.Config.Limits.Iterations
}

func (s *Snapshot) budget() iteration.Allowance {
	budget := iteration.Allowance{USD: s.Config.Limits.USD, Tokens: s.Config.Limits.Tokens}
	if budget.Tokens == 0 {
		budget.Unpriced = UnpricedTokens
	}
	return budget
}

// spent returns what weighs against the budget.
func (l *Ledger) spent() iteration.Spend {
	all, old := l.Spend, l.Renewed.Spend
	return iteration.Spend{Input: all.Tokens() - old.Tokens(), USD: all.USD - old.USD, Unpriced: all.Unpriced - old.Unpriced}
}

// Pace warns when the open tasks will not fit within a limit, going by what the
// finished ones took. It is empty when they will.
func (s *Snapshot) Pace() string {
	l := s.Ledger
	var open, finished int
	for _, t := range s.Tasks() {
		if !t.Done && !t.Human {
			open++
		}
	}
	for _, r := range l.Tasks {
		if r.Evidence.Grade != "" {
			finished++
		}
	}
	// How many times the work so far is still to do.
	ahead, iterations := 0.0, float64(open)/float64(s.Config.Limits.Batch)
	if finished > 0 {
		ahead = float64(open) / float64(finished)
		iterations = ahead * float64(l.Iterations)
	}
	budget, spent := s.budget(), l.spent()
	over := func(limit, used, soFar float64) bool { return limit > 0 && used+ahead*soFar > limit }
	var key string
	switch {
	case open == 0:
		return ""
	case iterations > float64(l.Renewed.Iterations+s.Config.Limits.Iterations-l.Iterations):
		key = "limits.iterations"
	case over(budget.USD, spent.USD, l.Spend.USD):
		key = "limits.usd"
	case over(float64(budget.Tokens), float64(spent.Tokens()), float64(l.Spend.Tokens())),
		over(float64(budget.Unpriced), float64(spent.Unpriced), float64(l.Spend.Unpriced)):
		key = "limits.tokens"
	default:
		return ""
	}
	return fmt.Sprintf("At this pace, %s left will not finish within %s.", "the "+Count(open, "task"), key)
}
