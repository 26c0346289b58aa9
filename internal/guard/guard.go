// Package guard judges a change: whether it took checking away or touched what
// it may not, and what its tests prove. It knows nothing of git or sandboxes.
// The whole protocol is:
//
//	change, err := guard.Read(parent, tree, paths)
//	policy := guard.Policy{Plan: plan, Protect: settings.Protect, Proof: settings.Proof}
//	objections := change.Inspect(policy)       // reads files, and runs nothing
//	// Stop if there are objections. Run the gate, and stop if it is red.
//	evidence, objections, err := change.Weigh(ctx, policy, result, trial)
//
// For a merge, parent is the tree of git's own merge, conflict markers and
// all. Only a task's change is held to proof: require, so pass ProofReport in
// its place for other work. A writer's approval waives every objection but
// [iteration.Secret].
//
// The guard has two layers because each is blind where the other sees.
// [Change.Inspect] reads the source, so it notices a test that still runs but
// checks nothing. [Change.Weigh] compares what the gate really ran before and
// after, so it notices a test that is gone by a trick that no rule foresaw.
package guard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"ralph/internal/config"
	"ralph/internal/gate"
	"ralph/internal/guard/suite"
	"ralph/internal/iteration"
)

// Policy is what the base branch says about changes.
type Policy struct {
	Plan gate.Plan
	// Protect holds patterns that add to the built-in protected paths.
	Protect []string
	// Allow holds patterns that this change may touch although they are built-in
	// protected paths, such as the skills of a curator.
	Allow []string
	Proof config.Proof
}

// Trial runs setup and the gate on the parent with only the given paths as the
// change has them: written, or removed if the change removes them. With no
// paths that is the parent itself. The caller may answer from its cache.
type Trial func(ctx context.Context, paths []string) (gate.Result, error)

// Change is the difference between two trees.
type Change struct {
	parent, tree fs.FS
	files        []file
	// unreadable holds the paths that an [fs.FS] cannot name.
	unreadable []string
	// lineage says what became of each test in the files.
	lineage lineage
}

// Read returns the change from parent to tree. The paths are those of the
// files that differ, with both the old and the new name of one that moved.
func Read(parent, tree fs.FS, paths []string) (*Change, error) {
	c := &Change{parent: parent, tree: tree}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if !utf8.ValidString(path) {
			c.unreadable = append(c.unreadable, strings.ToValidUTF8(path, "\ufffd"))
			continue
		}
		before, errBefore := readVersion(parent, path)
		after, errAfter := readVersion(tree, path)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return nil, fmt.Errorf("reading the change to %s: %w", path, err)
		}
		c.files = append(c.files, file{path: path, kind: suite.KindOf(path), before: before, after: after})
	}
	markMoves(c.files)
	c.lineage = trace(c.files)
	return c, nil
}

// Inspect returns what the guard catches by reading the change.
func (c *Change) Inspect(p Policy) []iteration.Objection {
	return presentable(slices.Concat(
		c.secrets(),
		c.weakenedTests(),
		c.tamperedRunners(),
		c.changedGate(p.Plan),
		c.protected(p),
		c.huge(),
	))
}
