package reconcile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"ralph/internal/backlog"
	"ralph/internal/gh"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// readBacklog takes the tasks from the text that a writer has authorised.
func (t *turn) readBacklog(ctx context.Context) error {
	s := &t.snap
	s.Now, s.Timing, s.Ledger = t.Now(), t.Server.Timing, t.ledger
	// A merged run's report is a record, which later edits must not rewrite.
	if t.run.State != loop.Merged && !t.superseded {
		if err := t.vet(ctx, &t.rec.Text, t.issue); err != nil {
			return err
		}
	}
	if err := t.locate(ctx); err != nil {
		return err
	}
	body := []byte(t.rec.Text.Body)
	s.Title, s.Wording = t.rec.Text.Title, backlog.Subject(body)
	var err error
	if s.Backlog, err = backlog.Parse(backlog.Issue, body); err != nil {
		t.obstruct("The issue cannot be read as a backlog.", err)
	}
	if s.File = s.Backlog.File; s.File != "" && (s.Obstacle == nil || s.Obstacle.Topic == loop.AboutEdit) {
		return t.readBacklogFile(ctx)
	}
	return nil
}

// readBacklogFile reads the base's file until the run has a branch, and then the
// branch's, which is the base's with the ticks: no agent's edit of it is ever
// pushed, and the loop merges a change on the base before it goes on.
func (t *turn) readBacklogFile(ctx context.Context) error {
	s := &t.snap
	head, err := t.backlogHead(ctx)
	if err != nil {
		return err
	}
	b, ok, err := t.loadBacklog(ctx, cmp.Or(head, s.BaseHead))
	if !ok {
		return err
	}
	b.LeftOut = append(b.LeftOut, s.Backlog.LeftOut...)
	for _, task := range s.Backlog.Tasks {
		b.LeftOut = append(b.LeftOut, backlog.LeftOut{Title: task.Title, Reason: "the tasks are those of " + s.File})
	}
	b.Goal = strings.TrimSpace(s.Backlog.Goal + "\n\n" + b.Goal)
	b.Criteria = append(b.Criteria, s.Backlog.Criteria...)
	for i := range b.Criteria {
		b.Criteria[i].ID = "c" + strconv.Itoa(i+1)
	}
	wording := []string{s.File}
	for _, w := range b.Warnings {
		wording = append(wording, w.Text)
	}
	s.Backlog, s.Wording = b, loop.Fingerprint(wording...)
	if t.ledger.Iterations == 0 && b.Memory != (iteration.Memory{}) {
		t.ledger.Memory = b.Memory
	}
	if head == "" || t.pull.Merged {
		return nil
	}
	if s.FileMoved, err = t.changedOnBase(ctx, head); s.FileMoved {
		// A broken file is mended on the base, and never reaches the branch.
		_, _, err = t.loadBacklog(ctx, s.BaseHead)
	}
	return err
}

// backlogHead returns the run's own commit, if it has one. A merged run keeps the
// one that was merged, whatever becomes of its branch.
func (t *turn) backlogHead(ctx context.Context) (string, error) {
	if t.pull.Merged || t.snap.Branch == "" {
		return t.pull.Head, nil
	}
	return t.repo.Branch(ctx, t.snap.Branch)
}

// loadBacklog reads the backlog's files at a commit. A fault in them is an
// obstacle, and no error.
func (t *turn) loadBacklog(ctx context.Context, commit string) (_ backlog.Backlog, ok bool, failure error) {
	b, err := backlog.Load(files(func(path string) ([]byte, error) {
		data, err := t.repo.File(ctx, commit, path)
		if err != nil && !errors.Is(err, gh.ErrUnreadable) {
			failure = err
		}
		return data, err
	}), t.snap.File)
	if err != nil && failure == nil {
		branch := t.snap.Branch
		if commit == t.snap.BaseHead {
			branch = t.snap.Base
		}
		t.obstruct("The backlog file that the issue names cannot be read on "+branch+".", err)
	}
	return b, err == nil && failure == nil, failure
}

// changedOnBase reports whether the base's file has changed since head left it.
func (t *turn) changedOnBase(ctx context.Context, head string) (bool, error) {
	s := &t.snap
	fork, err := t.repo.MergeBase(ctx, s.BaseHead, head)
	if err != nil || fork == s.BaseHead {
		return false, err
	}
	var versions [2][]byte
	for i, commit := range []string{fork, s.BaseHead} {
		if versions[i], err = t.repo.File(ctx, commit, s.File); err != nil && !errors.Is(err, gh.ErrUnreadable) {
			return false, err
		}
	}
	return !bytes.Equal(versions[0], versions[1]), nil
}

// obstruct makes the run wait until a fault in a file or in the issue is mended.
// An obstacle that was met earlier comes first.
func (t *turn) obstruct(reason string, fault error) {
	first, _, _ := strings.Cut(fault.Error(), "\n")
	t.snap.Obstacle = cmp.Or(t.snap.Obstacle, &loop.Question{
		Topic: loop.AboutSettings, Subject: loop.Fingerprint(fault.Error()),
		Reason: reason + " " + first, Detail: fault.Error(),
	})
}

// files is as much of a file system as a function that reads files can be. The
// function returns nil for a file that does not exist.
type files func(path string) ([]byte, error)

func (read files) Open(path string) (fs.File, error) {
	data, err := read(path)
	if err == nil && data == nil {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return file{bytes.NewReader(data)}, nil
}

type file struct{ *bytes.Reader }

func (file) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (file) Close() error               { return nil }
