package runner

import (
	"context"
	"fmt"

	"ralph/internal/git"
	"ralph/internal/iteration"
)

// The ground is what a change is made on and judged against: one commit, or
// git's own merge of two.
type ground struct {
	parents []string
	tree    string
	// conflicts are the files of a merge that git could not settle.
	conflicts []string
}

func (g ground) isMerge() bool { return len(g.parents) > 1 }

func (a *attempt) groundOf(ctx context.Context, parents []string) (ground, error) {
	if len(parents) == 1 {
		c, err := a.git.Read(parents[0])
		return ground{parents: parents, tree: c.Tree}, err
	}
	merged, err := a.git.Merge(ctx, parents[0], parents[1])
	if err != nil {
		return ground{}, err
	}
	return a.settleBacklog(ctx, ground{parents, merged.Tree, merged.Conflicts})
}

// standOn makes the next commit one with these parents.
func (a *attempt) standOn(ctx context.Context, parents ...string) (err error) {
	if a.ground, err = a.groundOf(ctx, parents); err != nil {
		return err
	}
	a.Parent = parents[0]
	if a.fork = parents[len(parents)-1]; a.fork != a.base {
		a.fork, err = a.git.MergeBase(ctx, a.base, a.fork)
	}
	return err
}

// unpack returns a saved change's commit.
func (a *attempt) unpack(ctx context.Context, change iteration.Change) (git.Commit, error) {
	if err := a.git.Unbundle(ctx, change.Bundle); err != nil {
		return git.Commit{}, err
	}
	return a.git.Read(change.Commit)
}

// adopt takes the work in a commit as the change, replayed on head if it was
// made elsewhere. If that conflicts, it changes nothing and returns the files.
func (a *attempt) adopt(ctx context.Context, c git.Commit, head string) (conflicts []string, err error) {
	parents, onto := a.ground.parents, a.ground.tree
	if len(c.Parents) > 1 || !a.ground.isMerge() {
		parents = append([]string{head}, c.Parents[1:]...)
		if onto, err = a.treeOf(head); err != nil {
			return nil, err
		}
	}
	from, err := a.treeOf(c.Parents[0])
	if err != nil {
		return nil, err
	}
	// The harness's own edits are made afresh for each commit.
	work, err := a.git.Take(ctx, c.Tree, from, a.owned())
	if err != nil {
		return nil, err
	}
	replayed, err := a.git.Replay(ctx, from, work, onto)
	if err != nil || len(replayed.Conflicts) > 0 {
		return replayed.Conflicts, err
	}
	if err := a.standOn(ctx, parents...); err != nil {
		return nil, err
	}
	a.tree, err = a.git.Take(ctx, replayed.Tree, a.ground.tree, a.owned())
	return nil, err
}

func (a *attempt) treeOf(commit string) (string, error) {
	c, err := a.git.Read(commit)
	return c.Tree, err
}

// headFor returns the commit that finished work should land on. The base's
// moving is no reason to redo it, while it can still be the branch's first.
func (a *attempt) headFor(ctx context.Context, c git.Commit) (string, error) {
	if a.unborn && c.Parents[0] != a.base {
		if fork, err := a.git.MergeBase(ctx, a.base, c.Parents[0]); err != nil || fork == c.Parents[0] {
			return fork, err
		}
	}
	return a.head, nil
}

// changed returns the paths that differ between two trees.
func (a *attempt) changed(ctx context.Context, from, to string) ([]string, error) {
	files, err := a.git.Changed(ctx, from, to)
	if err != nil {
		return nil, fmt.Errorf("comparing trees: %w", err)
	}
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return paths, nil
}

// hasChange reports whether there is work to commit, beside ticks.
func (a *attempt) hasChange() bool { return a.tree != a.ground.tree || a.ground.isMerge() }

func keys(tasks []iteration.Task) []string {
	var keys []string
	for _, t := range tasks {
		keys = append(keys, t.Key)
	}
	return keys
}
