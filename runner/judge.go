package runner

import (
	"context"

	"ralph/internal/gate"
	"ralph/internal/iteration"
)

// inspect asks the guard about the change, before any of it is run.
func (a *attempt) inspect(ctx context.Context) error {
	switch a.order.Role { //nolint:exhaustive // the rest are judged by their change
	case iteration.Plan, iteration.Review, iteration.Replan:
		return a.end(iteration.Unchanged, "The %s is finished.", a.order.Role)
	}
	if a.Result.Status == iteration.Blocked {
		return a.end(iteration.Unchanged, "The agent needs a person.")
	}
	if a.tree == a.ground.tree {
		return a.object(a.Objections)
	}
	change, err := a.read(ctx, a.ground.tree)
	if err != nil {
		return err
	}
	return a.object(append(a.Objections, change.Inspect(a.policy())...))
}

// compose adds the harness's edits of the backlog to the change. The gate then
// judges exactly what would be committed.
func (a *attempt) compose(ctx context.Context) error {
	tree, err := a.record(ctx)
	switch {
	case err != nil:
	case tree == a.Change.Tree:
		a.candidate = a.Change
	case tree == a.ground.tree && !a.ground.isMerge():
		a.candidate = iteration.Change{Commit: a.Parent}
	default:
		a.candidate, err = a.commit(ctx, tree)
		a.candidate.Diff = a.Change.Diff
	}
	return err
}

// runGate gates a change, and also the claim that none is needed.
func (a *attempt) runGate(ctx context.Context) (err error) {
	claimsDone := len(a.Finished) > 0 && a.Result.Status != iteration.Reported && a.order.Role != iteration.Tick
	a.gated = gate.Result{}
	if len(a.plan.Gate) == 0 || !a.hasChange() && !claimsDone {
		a.Gate = iteration.Gate{Passed: true}
		return nil
	}
	a.log.say("Running the gate.")
	if a.gated, err = a.check(ctx, a.candidate.Commit); err != nil {
		return err
	}
	a.Gate = a.gated.Gate
	a.log.output(a.Gate.Output)
	switch {
	case a.Gate.Passed:
		return nil
	case a.Result.Status == iteration.TestFirst:
		return a.end(iteration.GateFailed, "The new tests fail, as they should. They land with the task that makes them pass.")
	}
	return a.end(iteration.GateFailed, "The gate failed. %s", firstLine(a.Gate.Digest))
}

// weigh grades the evidence, by trying parts of the change without the rest.
func (a *attempt) weigh(ctx context.Context) error {
	if a.tree == a.ground.tree {
		a.Evidence = a.evidenceWithoutChange()
		return nil
	}
	change, err := a.read(ctx, a.ground.tree)
	if err != nil {
		return err
	}
	evidence, objections, err := change.Weigh(ctx, a.policy(), a.gated, func(ctx context.Context, paths []string) (gate.Result, error) {
		tree, err := a.git.Take(ctx, a.ground.tree, a.tree, paths)
		if err != nil {
			return gate.Result{}, err
		}
		return a.checkTree(ctx, tree)
	})
	if err != nil {
		return err
	}
	a.Evidence = evidence
	return a.object(objections)
}

func (a *attempt) evidenceWithoutChange() iteration.Evidence {
	switch {
	case a.ground.isMerge() && len(a.plan.Gate) == 0:
		return iteration.Evidence{Grade: iteration.Unverified, Note: "The project has no gate."}
	case a.ground.isMerge():
		return iteration.Evidence{Grade: iteration.Gated, Note: "It is git's own merge."}
	case len(a.Finished) == 0 || a.order.Role == iteration.Tick:
		return iteration.Evidence{}
	case a.Result.Status == iteration.Reported:
		return iteration.Evidence{Grade: iteration.WasOnlyReported, Note: a.Result.Summary}
	}
	return iteration.Evidence{Grade: iteration.WasAlreadyDone, Note: a.Result.Summary}
}

// accept makes the candidate the attempt's commit.
func (a *attempt) accept(ctx context.Context) error {
	if a.candidate.Commit == a.Parent {
		return a.end(iteration.Unchanged, "There was nothing to commit.")
	}
	if a.Result.Status == "" && a.order.Role.NeedsAgent() {
		a.Result.Status = iteration.Partial
	}
	a.Change, a.Verdict = a.candidate, iteration.Accepted
	return a.bundle(ctx)
}
