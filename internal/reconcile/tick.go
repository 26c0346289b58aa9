package reconcile

import (
	"context"
	"slices"

	"ralph/internal/backlog"
	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// tick ticks the boxes of finished tasks. While an edit awaits approval, the
// issue is left alone.
func (t *turn) tick(ctx context.Context) error {
	var keys []string
	for _, task := range t.ledger.Unticked() {
		keys = append(keys, task.Key)
	}
	if len(keys) == 0 || t.snap.File != "" || t.issue.Body != t.rec.Text.Body || t.ledger.Stuck != "" {
		return nil
	}
	return t.write(ctx, t.issue.Body, store.Writing{Ticks: keys})
}

// amend writes a plan or new tasks into the issue.
func (t *turn) amend(ctx context.Context) error {
	if err := t.write(ctx, t.issue.Body, store.Writing{Amendment: t.ledger.Amendment}); err != nil {
		return err
	}
	return t.readBacklog(ctx)
}

// write edits the issue's body. GitHub has no compare-and-swap, so it notes the
// last edit that it has seen, and afterwards looks for one that it overwrote.
func (t *turn) write(ctx context.Context, body string, w store.Writing) error {
	edited, err := apply(body, w)
	if err != nil {
		edited = body // a text that no longer takes the change is still put back
	}
	if edited == t.issue.Body {
		t.written(w, body)
		return t.stuckOn("Ralph could not change the issue's checklist", err)
	}
	w.After = lastEdit(t.issue)
	t.rec.Writing = &w
	if err := t.save(ctx); err != nil {
		return err
	}
	if err := t.repo.EditIssueBody(ctx, t.run.Issue, edited); refused(err) {
		t.rec.Writing = nil
		return t.stuckOn("GitHub refused Ralph's edit of the issue", err)
	} else if err != nil {
		return err
	}
	if t.issue, err = t.repo.Issue(ctx, t.run.Issue); err != nil {
		return err
	}
	return t.settleWriting(ctx)
}

// settleWriting finds out what came of the last edit, and puts back anyone
// else's that it overwrote. Whether that one is trusted is judged as usual.
func (t *turn) settleWriting(ctx context.Context) error {
	w := t.rec.Writing
	if w == nil {
		return nil
	}
	t.rec.Writing = nil
	since := editsAfter(t.issue, w.After)
	own := slices.IndexFunc(since, func(e gh.Edit) bool { return e.Editor.ID == t.self.User.ID })
	if own < 0 {
		return nil
	}
	t.written(*w, since[own].Body)
	switch {
	case own == 0:
	case own == len(since)-1 && !since[own-1].Deleted:
		return t.write(ctx, since[own-1].Body, *w)
	default:
		t.say(t.run.Issue, "Ralph's edit of this issue crossed with one by "+since[own-1].Editor.Login+
			", which it could not put back. The issue's edit history has it.")
	}
	return nil
}

func (t *turn) written(w store.Writing, body string) {
	t.ledger.Ticked(w.Ticks...)
	if w.Amendment != nil {
		t.ledger.Amended(backlog.Subject([]byte(t.rec.Text.Body)), backlog.Subject([]byte(body)))
	}
}

func apply(body string, w store.Writing) (string, error) {
	edited, err := backlog.Tick(backlog.Issue, []byte(body), w.Ticks...)
	if a := w.Amendment; a != nil && err == nil {
		switch a.Kind {
		case loop.WritePlan:
			edited, err = backlog.WritePlan(edited, a.Tasks, a.Criteria)
		case loop.Append:
			edited, err = backlog.Append(edited, a.Tasks)
		case loop.Replace:
			edited, err = backlog.Replan(edited, a.Tasks)
		}
	}
	return string(edited), err
}

// stuckOn turns an error that trying again would not mend into a question.
func (t *turn) stuckOn(what string, err error) error {
	if err != nil {
		t.ledger.Stuck = what + ": " + err.Error()
		t.lookAgain(t.Now())
	}
	return nil
}
