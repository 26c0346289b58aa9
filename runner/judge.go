package runner

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"ralph/internal/backlog"
	"ralph/internal/config"
	"ralph/internal/gate"
	"ralph/internal/guard"
	"ralph/internal/iteration"
	"ralph/internal/secret"
)

func (a *attempt) policy() guard.Policy {
	p := guard.Policy{Plan: a.plan, Protect: a.order.Config.Protect, Proof: a.order.Config.Proof}
	switch {
	case a.ground.isMerge():
		p.Proof = config.ProofOff // markers would fail any test
	case len(a.order.Tasks) == 0 && p.Proof == config.ProofRequire:
		p.Proof = config.ProofReport
	}
	if a.order.Role == iteration.Curate {
		p.Allow = curatedPaths
	}
	return p
}

// read returns the change from a tree, as the guard sees it.
func (a *attempt) read(ctx context.Context, from string) (*guard.Change, error) {
	if a.lastRead.trees == [2]string{from, a.tree} {
		return a.lastRead.change, nil
	}
	paths, err := a.changed(ctx, from, a.tree)
	if err != nil {
		return nil, err
	}
	change, err := guard.Read(a.git.FS(from), a.git.FS(a.tree), paths)
	if err == nil {
		a.lastRead = reading{[2]string{from, a.tree}, paths, change}
	}
	return change, err
}

// A reading is kept because saving, inspecting and weighing all need the same one.
type reading struct {
	trees  [2]string
	paths  []string
	change *guard.Change
}

// secrets returns the guard's objections to secrets, and adds those to values
// that Ralph holds, which have no shape that the guard could know.
func (a *attempt) secrets(ctx context.Context) ([]iteration.Objection, error) {
	change, err := a.read(ctx, a.ground.tree)
	if err != nil {
		return nil, err
	}
	if found := only(iteration.Secret, change.Inspect(a.policy())); len(found) > 0 {
		return found, nil
	}
	holds := func(tree, path string) bool {
		content, _ := fs.ReadFile(a.git.FS(tree), path) // a file that is not there holds none
		text := string(content)
		return a.log.mask(text) != (*secret.Masker)(nil).Mask(text)
	}
	for _, path := range a.lastRead.paths {
		if holds(a.tree, path) && !holds(a.ground.tree, path) {
			return []iteration.Objection{{Rule: iteration.Secret, Path: path, Detail: "It holds one of Ralph's own credentials."}}, nil
		}
	}
	return nil, nil
}

func only(rule iteration.Rule, objections []iteration.Objection) []iteration.Objection {
	return slices.DeleteFunc(objections, func(o iteration.Objection) bool { return o.Rule != rule })
}

// object ends the attempt if there are objections that no writer has waived.
func (a *attempt) object(objections []iteration.Objection) error {
	if a.order.Approved == a.tree {
		objections = only(iteration.Secret, objections)
	}
	if a.Objections = objections; len(objections) == 0 {
		return nil
	}
	for i, o := range objections {
		objections[i].Path, objections[i].Detail = a.log.mask(o.Path), a.log.mask(o.Detail)
		if o.Rule == iteration.Secret {
			a.Change.Bundle = nil
		}
	}
	first := objections[0]
	return a.end(iteration.Objected, "The guard objected. %s", strings.TrimPrefix(first.Path+": "+first.Detail, ": "))
}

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

func (a *attempt) record(ctx context.Context) (string, error) {
	o := a.order
	entry := backlog.Entry{
		Iteration: o.Number, Time: time.Now(), Tasks: o.Tasks, Finished: a.Finished, Summary: a.Result.Summary,
		NewTasks: a.discovered(),
	}
	idle := a.tree == a.ground.tree && len(entry.Finished)+len(entry.NewTasks) == 0
	if o.File == "" || o.Role == iteration.Curate || idle {
		return a.tree, nil
	}
	entry.Memory, _ = o.Memory.Update(a.Result.Memory) // the loop reports a malformed one
	var err error
	if entry.Files, err = a.changed(ctx, a.ground.tree, a.tree); err != nil {
		return "", err
	}
	files, err := backlog.Record(a.git.FS(a.tree), o.File, entry)
	if err != nil {
		return "", stuckError{fmt.Errorf("the backlog on %s cannot be updated until it is mended: %w", o.Branch, err)}
	}
	return a.git.Write(ctx, a.tree, files)
}

// discovered returns the new tasks that the run still has room for.
func (a *attempt) discovered() []string {
	var titles []string
	for _, title := range a.Result.NewTasks {
		known := slices.ContainsFunc(a.order.Backlog, func(t iteration.Task) bool { return t.Title == title })
		if !known && len(titles) < a.order.Discover {
			titles = append(titles, title)
		}
	}
	return titles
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
