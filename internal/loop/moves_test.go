package loop

import (
	"fmt"
	"slices"

	"ralph/internal/iteration"
)

// A move is the runner's account of what came of an order.
type move func(*world, iteration.Order) iteration.Attempt

// with returns the move with a change made to its attempt.
func (m move) with(change func(*iteration.Attempt)) move {
	return func(w *world, o iteration.Order) iteration.Attempt {
		a := m(w, o)
		change(&a)
		return a
	}
}

func (m move) times(n int) []move { return slices.Repeat([]move{m}, n) }

func (w *world) change() iteration.Change {
	return iteration.Change{Commit: w.name("commit"), Tree: w.name("tree"), Diff: "-func TestName"}
}

// good does whatever was ordered, and does it well.
var good move = func(w *world, o iteration.Order) iteration.Attempt {
	a := iteration.Attempt{Verdict: iteration.Unchanged, Result: iteration.Result{Status: iteration.Done}}
	switch o.Role {
	case iteration.Implement, iteration.Fix, iteration.Release, iteration.Curate, iteration.Update, iteration.Tick:
		a.Verdict, a.Change, a.Evidence.Grade = iteration.Landed, w.change(), iteration.Proved
		for _, t := range slices.Concat(o.Carried, o.Tasks) {
			a.Finished = append(a.Finished, t.Key)
		}
		for _, f := range o.Findings {
			a.Result.Findings = append(a.Result.Findings, iteration.Response{ID: f.ID, Outcome: iteration.Fixed})
		}
	case iteration.Plan:
		a.Result.NewTasks = []string{"Model", "Route"}
	case iteration.Replan:
		a.Result.Summary = "The task is too large."
	case iteration.Review, iteration.Verify:
		for _, c := range o.Criteria {
			a.Criteria = append(a.Criteria, iteration.Assessment{ID: c.ID, Verdict: iteration.Met})
		}
		a.Result.Criteria = a.Criteria
	case iteration.Preflight:
	}
	return a
}

// ends has nothing to show but a verdict.
func ends(verdict iteration.Verdict) move {
	return func(*world, iteration.Order) iteration.Attempt {
		return iteration.Attempt{Verdict: verdict, Reason: "It ended as " + string(verdict) + "."}
	}
}

// leaves ends with a change that was not pushed.
func leaves(verdict iteration.Verdict) move {
	return func(w *world, o iteration.Order) iteration.Attempt {
		a := ends(verdict)(w, o)
		a.Change = w.change()
		return a
	}
}

// red fails the gate with an error and so many failing tests.
func red(signature string, failing int) move {
	return leaves(iteration.GateFailed).with(func(a *iteration.Attempt) {
		a.Result.Status, a.Gate = iteration.Done, iteration.Gate{Signature: signature, Digest: "digest of " + signature, Output: "output of " + signature}
		for i := range failing {
			a.Gate.Failing = append(a.Gate.Failing, fmt.Sprint("Test", i))
		}
	})
}

func trips(rule iteration.Rule) move {
	return leaves(iteration.Objected).with(func(a *iteration.Attempt) {
		a.Result = iteration.Result{Status: iteration.Done, Summary: "The test is obsolete"}
		a.Objections = []iteration.Objection{{Rule: rule, Path: "name_test.go", Detail: "It trips " + string(rule) + "."}}
	})
}

func says(status iteration.Status, summary string) move {
	return ends(iteration.Unchanged).with(func(a *iteration.Attempt) { a.Result = iteration.Result{Status: status, Summary: summary} })
}

func proposes(titles ...string) move {
	return good.with(func(a *iteration.Attempt) { a.Result.NewTasks = titles })
}

// finds is a review with findings.
func finds(bodies ...string) move {
	return good.with(func(a *iteration.Attempt) {
		a.Result.Findings = nil
		for _, body := range bodies {
			a.Result.Findings = append(a.Result.Findings, iteration.Response{Path: "name.go", Body: body})
		}
	})
}

func costs(m move, spend iteration.Spend) move {
	return m.with(func(a *iteration.Attempt) { a.Spend = spend })
}

var (
	stall     = ends(iteration.Failed)
	limited   = ends(iteration.Limited)
	testFirst = red("new tests", 2).with(func(a *iteration.Attempt) { a.Result.Status = iteration.TestFirst })
	partial   = good.with(func(a *iteration.Attempt) { a.Result, a.Finished = iteration.Result{Status: iteration.Partial}, nil })
	refused   = stall.with(func(a *iteration.Attempt) { a.Refused = []string{"example.test:443", "example.test:443"} })

	alreadyDone = good.with(func(a *iteration.Attempt) {
		a.Verdict, a.Change, a.Result.Status = iteration.Unchanged, iteration.Change{}, iteration.AlreadyDone
		a.Evidence.Grade = iteration.WasAlreadyDone
	})
	answers = good.with(func(a *iteration.Attempt) {
		a.Verdict, a.Change = iteration.Unchanged, iteration.Change{}
		for i := range a.Result.Findings {
			a.Result.Findings[i].Outcome, a.Result.Findings[i].Reply = iteration.Answered, "It is meant to be so"
		}
	})
	// unmet is a review, or a run of the commands, by which no criterion holds.
	unmet = good.with(func(a *iteration.Attempt) {
		for i := range a.Criteria {
			a.Criteria[i].Verdict, a.Criteria[i].Reason = iteration.NotMet, "It is not so"
		}
	})
)
