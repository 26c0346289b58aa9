package runner

import (
	"context"

	"ralph/internal/gate"
	"ralph/internal/iteration"
)

// preflight runs setup and the gate on the untouched base.
func (a *attempt) preflight(ctx context.Context) error {
	if a.runner.boxErr != nil {
		return stuckError{a.runner.boxErr}
	}
	if len(a.plan.Setup)+len(a.plan.Gate) == 0 {
		a.Gate.Passed = true
		return a.end(iteration.Unchanged, "The project has no gate.")
	}
	if err := a.standOn(ctx, a.base); err != nil {
		return err
	}
	a.log.say("Running the gate on the untouched base.")
	result, err := a.check(ctx, a.base)
	if err != nil {
		return err
	}
	a.log.output(result.Output)
	if a.Gate = result.Gate; !a.Gate.Passed {
		return a.end(iteration.GateFailed, "The base is red. %s", firstLine(a.Gate.Digest))
	}
	return a.end(iteration.Unchanged, "The base is green.")
}

// release proposes a held change again. The approval covers its tree, so the
// guard has its say anew if a replay changes that.
func (a *attempt) release(ctx context.Context) error {
	held := a.job.Carried
	c, err := a.unpack(ctx, held.Change)
	if err != nil {
		return err
	}
	a.Result, a.order.Carried = held.Result, heldBy(c, a.order.Carried)
	if err := a.restore(ctx, c); err != nil || a.Verdict.Final() {
		return err
	}
	a.Verdict = iteration.Unjudged
	a.claim()
	return a.keep(ctx)
}

// update proposes the merge of the base, if git made it alone.
func (a *attempt) update(ctx context.Context) error {
	if len(a.ground.conflicts) > 0 {
		return a.end(iteration.Conflicted, "The branch conflicts with %s, in %s.", a.order.Base, list(a.ground.conflicts))
	}
	a.Verdict = iteration.Unjudged
	return a.keep(ctx)
}

// tick proposes no change, which leaves only the backlog's edits to commit.
func (a *attempt) tick() error {
	a.Verdict, a.Finished = iteration.Unjudged, keys(a.order.Tasks)
	return nil
}

// verify runs the exit criteria that are commands.
func (a *attempt) verify(ctx context.Context) error {
	c, err := a.enter(ctx, a.tree, a.Parent)
	if err != nil {
		return err
	}
	setup, err := a.plan.Prepare(ctx, a.shell(c))
	if err != nil {
		return err
	}
	for _, criterion := range a.order.Criteria {
		if criterion.Command == "" {
			continue
		}
		result := setup
		if setup.Passed {
			if result, err = (gate.Plan{Gate: []string{criterion.Command}, Limit: a.plan.Limit}).Run(ctx, a.shell(c)); err != nil {
				return err
			}
		}
		a.log.output(result.Output)
		verdict := iteration.Assessment{ID: criterion.ID, Verdict: iteration.NotMet, Reason: result.Digest}
		if result.Passed {
			verdict.Verdict, verdict.Reason = iteration.Met, "The command succeeded."
		}
		a.Criteria = append(a.Criteria, verdict)
	}
	return a.end(iteration.Unchanged, "The exit criteria were run.")
}
