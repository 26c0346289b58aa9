package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/backlog"
	"ralph/internal/config"
	"ralph/internal/gh"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

type writerKey struct {
	repo  int64
	login string
}

// isWriter may be one sweep out of date. Commands are not authorised by it.
func (t *turn) isWriter(ctx context.Context, user gh.User) (bool, error) {
	if user.Bot || user.Login == "" {
		return false, nil
	}
	return t.writers.get(writerKey{t.run.Repo.ID, user.Login}, t.Now(), t.Server.Timing.Sweep.Duration, func() (bool, error) {
		return t.repo.IsWriter(ctx, user.Login)
	})
}

// mayReview reports whether a user's words may reach a prompt as a finding.
func (t *turn) mayReview(ctx context.Context, user gh.User) (bool, error) {
	if user.ID == t.self.User.ID {
		return false, nil
	}
	if user.Bot && slices.ContainsFunc(append([]string{t.reviewer()}, t.snap.Config.Review.Bots...), func(name string) bool { return isNamed(user, name) }) {
		return true, nil
	}
	return t.isWriter(ctx, user)
}

// reviewer returns the login that review.by names, if it names one.
func (t *turn) reviewer() string {
	if by := t.snap.Config.Review.By; by != config.ReviewByAgent && by != config.ReviewByNone {
		return by
	}
	return ""
}

// isNamed compares a user with a login from the settings. Copilot reviews under
// one name and comments under another.
func isNamed(user gh.User, login string) bool {
	if !user.Bot {
		return strings.EqualFold(user.Login, login)
	}
	plain := func(login string) string {
		return strings.Replace(strings.TrimSuffix(strings.ToLower(login), "[bot]"), "copilot-pull-request-reviewer", "copilot", 1)
	}
	return plain(user.Login) == plain(login)
}

// textAt returns an issue's text as it was at a moment. Times count whole
// seconds, so an edit in that same second counts as later, unless it made the
// body that a webhook says was there.
func textAt(issue gh.Issue, events []gh.Event, at time.Time, lastEvent int64, delivered *string) store.Text {
	text := store.Text{Title: issue.Title, Body: issue.Body, Event: lastEvent}
	if len(issue.Edits) > 0 {
		text.Body = issue.Original
	}
	for _, e := range issue.Edits {
		if e.At.Before(at) || e.At.Equal(at) && delivered != nil && e.Body == *delivered {
			text.Body, text.Edit = e.Body, e.ID
		}
	}
	if i := slices.IndexFunc(events, func(e gh.Event) bool { return e.Kind == gh.Renamed && e.ID > lastEvent }); i >= 0 {
		text.Title = events[i].From
	}
	return text
}

// editsAfter returns the edits since the one with an id. If that has dropped out
// of the history, they all are.
func editsAfter(issue gh.Issue, id string) []gh.Edit {
	return issue.Edits[slices.IndexFunc(issue.Edits, func(e gh.Edit) bool { return e.ID == id })+1:]
}

func lastEdit(issue gh.Issue) string {
	if len(issue.Edits) == 0 {
		return ""
	}
	return issue.Edits[len(issue.Edits)-1].ID
}

// vet brings an authorised text up to date with its issue, if every edit since
// was by a writer or Ralph, or a writer has approved the result. Otherwise it
// leaves the text as it is, and the run waits.
func (t *turn) vet(ctx context.Context, text *store.Text, issue gh.Issue) error {
	now := store.Text{Title: issue.Title, Body: issue.Body, Edit: lastEdit(issue), Event: text.Event}
	var editors []gh.User
	if text.Title == "" {
		editors = []gh.User{{}} // nothing of it is authorised, whoever has edited it
	}
	if now.Body != text.Body {
		for _, e := range editsAfter(issue, text.Edit) {
			editors = append(editors, e.Editor)
		}
		if len(editors) == 0 {
			editors = []gh.User{{}} // a change that the history does not own up to
		}
	}
	if now.Title != text.Title {
		// These must be read after the title, to be sure of including its renaming.
		events, err := t.repo.Events(ctx, issue.Number)
		if err != nil {
			return err
		}
		for _, e := range events {
			if e.Kind == gh.Renamed && e.ID > text.Event {
				editors, now.Event = append(editors, e.Actor), e.ID
			}
		}
		if now.Event == text.Event {
			editors = append(editors, gh.User{})
		}
	}
	for _, editor := range editors {
		writer, err := t.isWriter(ctx, editor)
		if err != nil {
			return err
		}
		if writer || editor.ID == t.self.User.ID {
			continue
		}
		q := loop.Question{
			Topic: loop.AboutEdit, Subject: loop.Fingerprint(fmt.Sprint(issue.Number), now.Title, backlog.Subject([]byte(now.Body))),
			Reason: fmt.Sprintf("Issue %d was edited after the run was labelled, by someone who is not a writer (%s). No agent has seen the new text.", issue.Number, cmp.Or(editor.Login, "GitHub does not say who")),
			Detail: report.Difference(text.Title+"\n\n"+text.Body, now.Title+"\n\n"+now.Body),
		}
		if text.Title == "" {
			q.Reason = fmt.Sprintf("Issue %d was opened after the run was labelled, by someone who is not a writer (%s). No agent has seen its text.", issue.Number, issue.Author.Login)
		}
		if !t.ledger.Use(q) {
			t.snap.Obstacle = &q
			return nil
		}
		break
	}
	*text = now
	return nil
}

// readLinked gives each of an order's tasks that is just "#123" that issue's
// text. The label authorises it as it was then, like the run's own issue.
func (t *turn) readLinked(ctx context.Context, order *iteration.Order) error {
	order.Tasks = slices.Clone(order.Tasks)
	for i, task := range order.Tasks {
		number := t.snap.Backlog.Issues[task.Key]
		if number == 0 || !order.Role.NeedsAgent() {
			continue
		}
		issue, err := t.repo.Issue(ctx, number)
		if errors.Is(err, gh.ErrNotFound) {
			t.obstruct("A task refers to an issue that does not exist.", fmt.Errorf("task %s: %d is not an issue of this repository", task.ID, number))
			return nil
		} else if err != nil {
			return err
		}
		text := t.rec.Linked[number]
		if text == nil {
			if text, err = t.firstSight(ctx, issue); err != nil {
				return err
			}
		}
		if err := t.vet(ctx, text, issue); err != nil || t.snap.Obstacle != nil {
			return err
		}
		if t.rec.Linked == nil {
			t.rec.Linked = map[int]*store.Text{}
		}
		t.rec.Linked[number] = text
		order.Tasks[i] = withText(task, text)
	}
	// A reviewer has to know what the finished ones asked for.
	for i, task := range order.Backlog {
		if text := t.rec.Linked[t.snap.Backlog.Issues[task.Key]]; text != nil && (order.Role == iteration.Review || order.Role == iteration.Replan) {
			order.Backlog[i] = withText(task, text)
		}
	}
	return nil
}

func withText(task iteration.Task, text *store.Text) iteration.Task {
	task.Title, task.Detail = text.Title, strings.TrimSpace(task.Detail+"\n\n"+text.Body)
	return task
}

// firstSight returns a linked issue's text as it was when the run was labelled.
// None of an issue that an outsider has opened since then is authorised, and
// the same second counts as later.
func (t *turn) firstSight(ctx context.Context, issue gh.Issue) (*store.Text, error) {
	if !issue.Created.Before(t.rec.Labelled) {
		if writer, err := t.isWriter(ctx, issue.Author); !writer {
			return &store.Text{}, err
		}
	}
	events, err := t.repo.Events(ctx, issue.Number)
	var lastEvent int64
	for _, e := range events {
		if e.At.Before(t.rec.Labelled) {
			lastEvent = e.ID
		}
	}
	return new(textAt(issue, events, t.rec.Labelled, lastEvent, nil)), err
}
