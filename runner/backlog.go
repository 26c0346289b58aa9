package runner

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"ralph/internal/backlog"
	"ralph/internal/iteration"
)

// owned returns the files that only the harness edits.
func (a *attempt) owned() []string {
	if a.order.File == "" {
		return nil
	}
	return backlog.Owned(a.order.File)
}

// settleBacklog resolves the conflicts that no agent may. The backlog is the
// base's with the run's ticks and discovered tasks, and its logs are the run's.
func (a *attempt) settleBacklog(ctx context.Context, g ground) (_ ground, err error) {
	for _, file := range a.owned() {
		i := slices.Index(g.conflicts, file)
		if i < 0 {
			continue
		}
		g.conflicts = slices.Delete(g.conflicts, i, i+1)
		if ticked, ok := a.withTicks(ctx, g.parents, file); ok {
			g.tree, err = a.git.Write(ctx, g.tree, map[string][]byte{file: ticked})
		} else {
			g.tree, err = a.git.Take(ctx, g.tree, g.parents[0], []string{file})
		}
		if err != nil {
			return g, err
		}
	}
	return g, nil
}

// withTicks returns the second parent's backlog with the tasks that the first has
// added, and the run's finished ones ticked, if file is the backlog and can be
// read there.
func (a *attempt) withTicks(ctx context.Context, parents []string, file string) ([]byte, bool) {
	theirs := a.git.FS(parents[1])
	src, err := fs.ReadFile(theirs, file)
	if err != nil || file != a.order.File {
		return nil, false
	}
	if added := a.addedTasks(ctx, parents); len(added) > 0 {
		if files, err := backlog.Record(theirs, file, backlog.Entry{NewTasks: added}); err == nil && files[file] != nil {
			src = files[file]
		}
	}
	done := slices.DeleteFunc(slices.Clone(a.order.Backlog), func(t iteration.Task) bool { return !t.Done })
	ticked, err := backlog.Tick(file, src, keys(done)...)
	return ticked, err == nil
}

// addedTasks returns the titles of the open tasks that the branch has gained
// since it left the base.
func (a *attempt) addedTasks(ctx context.Context, parents []string) (titles []string) {
	fork, err := a.git.MergeBase(ctx, parents[1], parents[0])
	if err != nil {
		return nil
	}
	before, err := backlog.Load(a.git.FS(fork), a.order.File)
	for _, t := range a.order.Backlog {
		if err == nil && !t.Done && !t.Human && !slices.Contains(keys(before.Tasks), t.Key) {
			titles = append(titles, t.Title)
		}
	}
	return titles
}

// record returns the changed tree with the ticks, logs and memory of a backlog file.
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
