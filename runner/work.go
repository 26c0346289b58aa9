package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"ralph/internal/git"
	"ralph/internal/iteration"
)

// carry starts from an earlier attempt's change, if the order names one and it
// still applies.
func (a *attempt) carry(ctx context.Context) error {
	if a.order.Carry == 0 {
		a.order.Carried = nil
		return nil
	}
	var conflicts []string
	c, err := a.unpack(ctx, a.job.Carried.Change)
	if err == nil {
		conflicts, err = a.adopt(ctx, c, a.head)
	}
	switch {
	case errors.Is(err, git.ErrLost):
		a.note("An earlier attempt's change could not be restored, so this one started clean.")
	case err != nil:
		return err
	case len(conflicts) > 0:
		a.note("An earlier attempt's change conflicts with newer commits in %s, so this one started clean.", list(conflicts))
	default:
		a.scene.Carried, a.order.Carried = true, heldBy(c, a.order.Carried)
		return nil
	}
	a.scene.Notes = append(a.scene.Notes, a.Notes[len(a.Notes)-1])
	a.order.Carried = nil
	return nil
}

// work takes the turn of a role that changes files. The change is kept however
// the turn ended, so that the next attempt can start from it.
func (a *attempt) work(ctx context.Context) error {
	start := a.tree
	a.scene.Conflicts, a.scene.LockFiles = a.conflicts()
	if a.order.Role == iteration.Curate {
		a.scene.Skills = ownSkills(a.git.FS(start))
	}
	c, err := a.setUp(ctx)
	if err != nil {
		return err
	}
	var bySetup inventory
	if a.needsSetup() {
		bySetup = takeInventory(a.git.Tree)
	}
	if err := a.takeTurn(ctx, c); err != nil {
		return err
	}
	if err := a.collect(ctx, start, bySetup); err != nil {
		return err
	}
	if err := a.vet(ctx); err != nil {
		return err
	}
	if !a.Verdict.Final() {
		guardTestsFirst := func(ctx context.Context) error { return a.guardTestsFirst(ctx, start) }
		if err := a.through(ctx, a.finishMerge, a.confine, guardTestsFirst); err != nil {
			return err
		}
		a.claim()
	}
	return a.keep(ctx)
}

// collect takes the work tree as the change, less what is not the agent's to
// commit: the backlog's files, and those that setup wrote and it left alone.
func (a *attempt) collect(ctx context.Context, start string, bySetup inventory) error {
	tree, err := a.git.Snapshot(ctx)
	if err != nil {
		return err
	}
	discard := a.owned()
	if bySetup != nil {
		paths, err := a.changed(ctx, start, tree)
		if err != nil {
			return err
		}
		discard = append(discard, slices.DeleteFunc(paths, func(path string) bool { return !bySetup.untouched(a.git.Tree, path) })...)
	}
	a.tree, err = a.git.Take(ctx, tree, start, discard)
	return err
}

// maxChange bounds the files of one change, which the guard holds in memory.
const maxChange = 200 << 20

// vet ends an attempt that has files which cannot be pushed, and keeps the rest of it.
func (a *attempt) vet(ctx context.Context) error {
	files, err := a.git.Changed(ctx, a.ground.tree, a.tree)
	if err != nil {
		return err
	}
	var size int64
	for _, f := range files {
		if info, err := fs.Stat(a.git.FS(a.tree), f.Path); err == nil {
			size += info.Size()
		}
	}
	if size > maxChange {
		return git.UnfitError(fmt.Sprintf("its files hold more than %d MB; have git ignore those that are generated", maxChange>>20))
	}
	refused, err := a.git.Unpushable(ctx, a.tree, files)
	if err != nil || len(refused) == 0 {
		return err
	}
	if a.tree, err = a.git.Take(ctx, a.tree, a.ground.tree, refused); err != nil || a.Verdict.Final() {
		return err
	}
	return a.end(iteration.Failed, "Ralph cannot push a change to a submodule or to a file in Git LFS, and dropped %s. "+
		"Leave that to a person, by answering `blocked` if the work needs it.", list(refused))
}

// guardTestsFirst holds the agent to the failing tests that it was handed. The
// branch does not have them yet, so judging against it would not miss them.
func (a *attempt) guardTestsFirst(ctx context.Context, start string) error {
	if len(a.order.Carried) == 0 {
		return nil
	}
	change, err := a.read(ctx, start)
	if err != nil {
		return err
	}
	a.Objections = only(iteration.TestRemoved, change.Inspect(a.policy()))
	return nil
}

// keep puts the change in a form that outlives the workdir.
func (a *attempt) keep(ctx context.Context) (err error) {
	if a.Change = (iteration.Change{}); !a.hasChange() {
		return nil
	}
	if a.Change, err = a.commit(ctx, a.tree); err != nil {
		return err
	}
	if a.Change.Diff, err = a.readableDiff(ctx, a.ground.tree, a.tree, maxDiff); err != nil {
		return err
	}
	secrets, err := a.secrets(ctx)
	switch {
	case err != nil:
		return err
	case len(secrets) == 0:
		return a.bundle(ctx)
	case a.Verdict.Final():
		a.Change = iteration.Change{}
		a.note("The unfinished change held a secret, in %s, and was thrown away.", secrets[0].Path)
		return nil
	}
	return a.object(secrets)
}

func (a *attempt) commit(ctx context.Context, tree string) (iteration.Change, error) {
	message := a.message()
	hash, err := a.git.Commit(ctx, git.Commit{Message: message, Parents: a.ground.parents, Tree: tree}, a.job.Author)
	return iteration.Change{Commit: hash, Tree: tree, Subject: firstLine(message)}, err
}

func (a *attempt) bundle(ctx context.Context) (err error) {
	if a.Change.Bundle == nil {
		a.Change.Bundle, err = a.git.Bundle(ctx, a.Change.Commit)
	}
	return err
}

// readableDiff returns the start of a diff, with secrets masked.
func (a *attempt) readableDiff(ctx context.Context, from, to string, size int) (string, error) {
	diff, err := a.git.Diff(ctx, from, to)
	if err != nil && !is[git.UnfitError](err) {
		return "", fmt.Errorf("making the diff: %w", err)
	}
	// Masking comes before the last cut, which could leave half a secret unknown.
	return clip(a.log.mask(diff[:min(len(diff), 2*size)]), size), nil
}
