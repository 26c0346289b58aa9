package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/gate"
	"ralph/internal/guard/suite"
	"ralph/internal/iteration"
)

// Weigh grades a change whose gate was green, given that result, and returns
// what the guard catches by comparing runs. It makes at most three trials: the
// parent, the parent's tests on the new code if any of them changed, and the
// new tests on the parent's code.
func (c *Change) Weigh(ctx context.Context, p Policy, green gate.Result, trial Trial) (iteration.Evidence, []iteration.Objection, error) {
	evidence := iteration.Evidence{Grade: iteration.Unverified, Note: "The project has no gate."}
	var objections []iteration.Objection
	if len(p.Plan.Gate) > 0 {
		w := weighing{Change: c, green: green, trial: trial}
		var err error
		if evidence, objections, err = w.weigh(ctx, p); err != nil {
			return iteration.Evidence{}, nil, err
		}
	}
	if p.Proof == config.ProofRequire && evidence.Grade != iteration.Proved && len(c.paths(suite.Code, suite.Vendored)) > 0 {
		objections = append(objections, iteration.Objection{Rule: iteration.Unproved,
			Detail: "A change to code needs a test that fails without it (proof: require). " + evidence.Note})
	}
	evidence.Note, evidence.Expectations = mask(evidence.Note), mask(evidence.Expectations)
	return evidence, presentable(objections), nil
}

// weighing is a change with the runs of the gate that it is judged by.
type weighing struct {
	*Change
	green, onParent gate.Result
	trial           Trial
}

func (w *weighing) weigh(ctx context.Context, p Policy) (e iteration.Evidence, objections []iteration.Objection, err error) {
	if w.onParent, err = w.trial(ctx, nil); err != nil {
		return e, nil, fmt.Errorf("running the gate on the parent commit: %w", err)
	}
	objections = swallowed(w.onParent, w.green)
	if !w.selective(p.Plan) {
		objections = append(objections, w.vanished(w.onParent, w.green)...)
	}
	lines, dropped, err := w.expectations(ctx)
	if err != nil {
		return e, nil, fmt.Errorf("running the parent's tests on the new code: %w", err)
	}
	e = iteration.Evidence{Grade: iteration.Gated, Expectations: lines}
	if p.Proof != config.ProofOff {
		if e.Grade, e.Note, err = w.prove(ctx); err != nil {
			return e, nil, fmt.Errorf("running the new tests on the parent commit: %w", err)
		}
	}
	return e, append(objections, dropped...), nil
}

// paths returns those of the changed files of some kinds.
func (c *Change) paths(kinds ...suite.Kind) (paths []string) {
	for _, f := range c.files {
		if slices.Contains(kinds, f.kind) {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// try spares the trials whose outcome is known.
func (w *weighing) try(ctx context.Context, paths []string) (gate.Result, error) {
	switch len(paths) {
	case 0:
		return w.onParent, nil
	case len(w.files):
		return w.green, nil
	}
	return w.trial(ctx, paths)
}

func (w *weighing) prove(ctx context.Context) (iteration.Grade, string, error) {
	tests := w.paths(suite.Tests, suite.Fixture)
	if note := w.nothingToTry(tests); note != "" {
		return iteration.Gated, note, nil
	}
	without, err := w.try(ctx, tests)
	if err != nil {
		return "", "", err
	}
	grade, note := w.judge(without)
	return grade, note, nil
}

// nothingToTry says why no trial could prove the change, if none could.
func (w *weighing) nothingToTry(tests []string) string {
	written := w.lineage.touched
	switch {
	case len(w.paths(suite.Docs)) == len(w.files):
		return "Only documentation changed."
	case len(tests) == 0 && len(written) > 0:
		return "The new tests share a file with the code, so they cannot be tried without it."
	case len(written) == 0 && !slices.ContainsFunc(w.files, file.bringsSupport):
		if len(w.onParent.Failing) > 0 {
			return "No test is new or changed. What failed on the parent commit now passes: " + list(w.onParent.Failing) + "."
		}
		return "No test is new or changed."
	case len(written) > 0 && !slices.ContainsFunc(written, w.mayHaveRun):
		return "The gate does not run the new or changed tests."
	}
	return ""
}

func (w *weighing) mayHaveRun(t *test) bool {
	return t.Computed || !names(t.Language, w.green.Ran) ||
		slices.ContainsFunc(w.green.Ran, func(r gate.Test) bool { return r.Name == t.Name })
}

// judge grades the run of the new tests without the new code. On a green
// parent they alone can have turned it red. On a red one, the failure has to
// be traced to them.
func (w *weighing) judge(without gate.Result) (iteration.Grade, string) {
	parentGreen := w.onParent.Passed || w.onParent.Fault == gate.Uncovered
	parentRan := parentGreen || w.onParent.Fault == gate.CheckFailed && len(w.onParent.Ran) > 0
	witnesses := w.witnesses(without, parentRan)
	reported := func(r gate.Result) bool {
		return slices.ContainsFunc(w.lineage.touched, func(t *test) bool { return names(t.Language, r.Ran) })
	}
	// A type checker or a linter may refuse the tests before any of them runs.
	refused := parentGreen && reported(w.green) && len(without.Ran) == 0
	switch {
	case without.Passed, without.Fault == gate.Uncovered:
		return iteration.Gated, "The new or changed tests pass without the rest of the change too."
	case without.Fault == gate.SetupFailed, without.Fault == gate.TimedOut:
		return iteration.Gated, "The new or changed tests could not be tried on the parent commit: setup failed or time ran out."
	case len(witnesses) > 0:
		return iteration.Proved, "Failed on the parent commit and passed on this one: " + list(witnesses) + "."
	case without.Fault == gate.Unbuilt && parentRan, refused:
		return iteration.Proved, "The new or changed tests pass on this commit. On the parent they did not build, so they were not seen to fail."
	case !parentGreen:
		return iteration.Gated, "The gate was red on the parent commit anyway, and no new or changed test was seen to fail there."
	case len(without.Failing) > 0, reported(without):
		return iteration.Gated, "With the new tests the parent's gate is red, but none of them was seen to fail."
	}
	return iteration.Proved, "The gate is red on the parent commit with the new or changed tests, and green on this one."
}

// witnesses names the tests that failed and that the change wrote. Where it
// wrote only their fixtures or helpers, or their names are computed, any test
// counts that the parent's own run shows to have been sound.
func (w *weighing) witnesses(without gate.Result, parentRan bool) (found []string) {
	written, indirect := map[string]bool{}, slices.ContainsFunc(w.files, file.bringsSupport)
	for _, t := range w.lineage.touched {
		written[t.Name], indirect = true, indirect || t.Computed
	}
	failedAnyway := map[gate.Test]bool{}
	for _, t := range w.onParent.Ran {
		failedAnyway[t] = t.Failed
	}
	for _, t := range without.Ran {
		if t.Failed && !failedAnyway[t] && (written[t.Name] || indirect && parentRan) {
			found = append(found, t.Name)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func list(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
