package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/backlog"
	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// start checks all that it can before anything is changed, and opens the run.
func (d *driver) start(ctx context.Context) error {
	b, err := d.loadBacklog()
	if err != nil {
		return err
	}
	if err := d.loadSettings(); err != nil {
		return err
	}
	branch, _, err := d.checkout.position(ctx)
	if err != nil {
		return err
	}
	if err := d.requireClean(ctx); err != nil {
		return err
	}
	if b.BranchName != "" && b.BranchName != branch {
		if err := d.checkout.switchTo(ctx, b.BranchName, d.file); err != nil {
			return err
		}
		branch = b.BranchName
		d.screen.line("Switched to the branch %s.", branch)
		if b, err = d.loadBacklog(); err != nil {
			return err
		}
	}
	if err := d.checkout.requireCopyable(ctx); err != nil {
		return err
	}
	for _, l := range b.LeftOut {
		d.screen.line("Left out: %s (%s)", l.Title, l.Reason)
	}
	for _, w := range b.Warnings {
		if w.Kind == backlog.Unread {
			d.screen.warn("%s: %s", d.file, w)
		}
	}
	d.run, err = openRun(d.checkout, branch, d.file)
	return err
}

// loadBacklog refuses one with no tasks, and says why it may have none.
func (d *driver) loadBacklog() (backlog.Backlog, error) {
	b, err := d.checkout.backlog(d.file)
	if err != nil || len(b.Tasks) > 0 {
		return b, err
	}
	var hints []string
	for _, w := range b.Warnings {
		hints = append(hints, w.String())
	}
	for _, l := range b.LeftOut {
		hints = append(hints, fmt.Sprintf("left out: %s (%s)", l.Title, l.Reason))
	}
	if b.File != "" {
		hints = append(hints, "its Backlog: line is for an issue; run that file itself, "+b.File)
	}
	return b, refuse("%s has no tasks, so there is nothing to run%s", d.file, listed(hints))
}

func (d *driver) requireClean(ctx context.Context) error {
	paths, err := d.checkout.uncommitted(ctx)
	if err != nil {
		return err
	}
	own := slices.Concat([]string{config.RepoPath, config.LocalPath}, stopFiles, d.serverPaths())
	paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(own, path) || d.printsTo(path) })
	if len(paths) > 0 {
		return refuse("an agent sees only what is committed, and these are not; commit or stash them first:%s", listed(paths))
	}
	return d.requireBacklogCommitted(ctx)
}

// printsTo reports whether a file of the checkout is this process's own output,
// as nohup.out is.
func (d *driver) printsTo(path string) bool {
	out, ok := d.Stdout.(*os.File)
	if !ok {
		return false
	}
	// SameFile is false for a file that could not be examined.
	ours, _ := out.Stat()
	theirs, _ := os.Lstat(filepath.Join(d.checkout.root, path))
	return os.SameFile(ours, theirs)
}

// requireBacklogCommitted holds before every iteration, whose tick could not
// land otherwise. It also makes the work tree's backlog that of the head.
func (d *driver) requireBacklogCommitted(ctx context.Context) error {
	paths, err := d.checkout.uncommitted(ctx, backlog.Owned(d.file)...)
	if err == nil && len(paths) > 0 {
		err = refuse("the backlog is ticked in the same commit as the work, so commit these first (git add -f, if they are ignored):%s", listed(paths))
	}
	return err
}

func listed(paths []string) string {
	const most = 30
	list := "\n  " + strings.Join(paths[:min(len(paths), most)], "\n  ")
	if len(paths) > most {
		list += fmt.Sprintf("\n  and %d more", len(paths)-most)
	}
	return list
}

// resume is what running the command again says to a run that exists.
func (d *driver) resume(s *loop.Snapshot) error {
	r, q := d.run, cmp.Or(d.run.Question, &loop.Question{})
	switch {
	case r.State == loop.Done:
		*r = run{Status: r.Status, dir: r.dir, Ledger: loop.Ledger{Memory: iteration.Lessons([]iteration.Memory{r.Ledger.Memory})}}
		r.Ledger.Guide(d.Guidance)
		return os.RemoveAll(filepath.Join(r.dir, attemptsFolder))
	case d.Approve && q.Topic.Approvable():
		r.Ledger.Approve(*q, "you")
		r.Ledger.Guide(d.Guidance)
	case q.Topic == loop.AboutRedBase:
		s.Resume(d.Guidance)
	case q.Topic != "":
		// A run that was stopped returns to its question, unless guidance answers it.
		r.Ledger.Stop(q.Reason)
		s.Resume(d.Guidance)
	default:
		r.Ledger.Guide(d.Guidance)
	}
	if d.Approve && !q.Topic.Approvable() {
		d.screen.warn("--approve does nothing here: it answers only a question that was already asked.")
	}
	if d.Flags.MaxIterations != nil {
		r.Ledger.Renewed.Iterations = r.Ledger.Iterations
	}
	return nil
}
