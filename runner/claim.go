package runner

import (
	"slices"

	"ralph/internal/iteration"
)

// claim works out what the result asks for, given whether anything changed:
// the tasks to tick and the findings to close. Judging may still deny it all.
func (a *attempt) claim() {
	a.Finished = keys(a.claimedTasks())
	if a.hasChange() && a.Result.Status != iteration.Blocked {
		a.Finished = append(keys(a.order.Carried), a.Finished...)
	}
	a.Result.Findings = a.claimedFindings()
}

func (a *attempt) claimedTasks() []iteration.Task {
	named := slices.DeleteFunc(slices.Clone(a.order.Tasks), func(t iteration.Task) bool {
		return !slices.Contains(a.Result.Finished, t.ID)
	})
	all := a.order.Tasks
	if len(all) > 1 && len(a.Result.Finished) > 0 {
		all = named
	}
	switch a.Result.Status {
	case iteration.AlreadyDone, iteration.Reported:
		return all
	case iteration.Done:
		if a.hasChange() || a.Result.Summary != "" || len(all) == 0 {
			return all
		}
		a.note("`done` was refused, because nothing was changed and no summary says why. If the task needs no change, answer `already_done` and say why.")
	case iteration.TestFirst:
		if a.hasChange() {
			return all
		}
		a.note("The status test_first was refused, because no test was added.")
	case iteration.Partial:
		if a.hasChange() && len(a.order.Tasks) > 1 {
			return named
		}
	case iteration.Blocked:
	}
	return nil
}

func (a *attempt) claimedFindings() []iteration.Response {
	said := a.Result.Findings
	var responses []iteration.Response
	var refused []string
	for _, f := range a.order.Findings {
		i := slices.IndexFunc(said, func(r iteration.Response) bool { return r.ID == f.ID })
		r := iteration.Response{ID: f.ID}
		switch {
		case i >= 0:
			r.Outcome, r.Reply = said[i].Outcome, said[i].Reply
		case len(said) == 0 && a.Result.Status == iteration.Done:
			r.Outcome, r.Reply = iteration.Fixed, a.Result.Summary
		}
		switch {
		case r.Outcome == iteration.Fixed && !a.hasChange():
			refused = append(refused, f.ID)
		case r.Outcome == iteration.Fixed, r.Outcome == iteration.Answered:
			responses = append(responses, r)
		case i >= 0:
			a.note("The outcome of %s must be `fixed` or `answered`.", f.ID)
		}
	}
	if len(refused) > 0 {
		a.note("`fixed` was refused for %s, because nothing was changed. Change the code, or use `answered` and say why.", list(refused))
	}
	return responses
}
