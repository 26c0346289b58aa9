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
// base's with the run's ticks, and its logs are the run's.
func (a *attempt) settleBacklog(ctx context.Context, g ground) (_ ground, err error) {
	for _, file := range a.owned() {
		i := slices.Index(g.conflicts, file)
		if i < 0 {
			continue
		}
		g.conflicts = slices.Delete(g.conflicts, i, i+1)
		if ticked, ok := a.withTicks(g.parents[1], file); ok {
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

// withTicks returns a commit's backlog with the run's finished tasks ticked,
// if file is the backlog and can be read there.
func (a *attempt) withTicks(commit, file string) ([]byte, bool) {
	src, err := fs.ReadFile(a.git.FS(commit), file)
	if err != nil || file != a.order.File {
		return nil, false
	}
	done := slices.DeleteFunc(slices.Clone(a.order.Backlog), func(t iteration.Task) bool { return !t.Done })
	ticked, err := backlog.Tick(file, src, keys(done)...)
	return ticked, err == nil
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
