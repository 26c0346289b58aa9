package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

// overlap is how far back comments are read again, as they may be listed late.
const overlap = time.Minute

// observe reads the store and GitHub. The order matters: the attempt is read
// before the branch that it pushed to, and people's commands before the issue
// and the pull request, so that nothing is judged against an older view.
func (t *turn) observe(ctx context.Context) (err error) {
	if t.attempt, err = t.Store.Unrecorded(ctx, t.run.ID); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if t.self, err = t.GitHub.Identity(ctx); err != nil {
		return err
	}
	if err := t.readSettings(ctx); err != nil {
		return err
	}
	if t.events, err = t.repo.Events(ctx, t.run.Issue); err != nil {
		return t.issueGone(ctx, err)
	}
	if err := t.takeEvents(ctx); err != nil {
		return err
	}
	if t.inputs, err = t.Store.Inputs(ctx, t.run.ID); err != nil {
		return err
	}
	since := t.rec.Labelled
	if i := slices.IndexFunc(t.inputs, isLabelling); i >= 0 && t.run.Starter == "" {
		since = t.inputs[i].At
	}
	for _, number := range []int{t.run.Issue, t.run.Pull} {
		if number != 0 && (number == t.run.Pull || !t.superseded) {
			if err := t.readComments(ctx, number, cmp.Or(since, t.run.Created.Add(-overlap))); err != nil {
				return err
			}
		}
	}
	if t.inputs, err = t.Store.Inputs(ctx, t.run.ID); err != nil {
		return err
	}
	if t.issue, err = t.repo.Issue(ctx, t.run.Issue); err != nil {
		return t.issueGone(ctx, err)
	}
	if t.run.Pull != 0 {
		t.pull, err = t.repo.Pull(ctx, t.run.Pull)
	}
	return err
}

// takeEvents takes in the issue's events, unless they are a later run's.
func (t *turn) takeEvents(ctx context.Context) error {
	label := cmp.Or(t.rec.Label, t.snap.Config.Label)
	if t.run.State == loop.Merged {
		label = t.snap.Config.Label // the one that would start the next
		latest, err := t.Store.RunAt(ctx, t.run.Repo.ID, t.run.Issue)
		if t.superseded = latest.Seq > t.run.Seq; t.superseded || err != nil {
			return err
		}
	}
	return t.Intake.TakeEvents(ctx, *t.run, label, t.events)
}

func (t *turn) issueGone(ctx context.Context, err error) error {
	if !errors.Is(err, gh.ErrNotFound) {
		return err
	}
	// It may be the repository that went, a moment ago, which has another remedy.
	if err := t.readSettings(ctx); err != nil {
		return err
	}
	return unreachable{remedy: "The issue was deleted or transferred. To go on, label it where it is now."}
}

func (t *turn) readSettings(ctx context.Context) (err error) {
	t.settings, err = t.Settings.Read(ctx, t.repo)
	info := t.settings.Info
	switch {
	case errors.Is(err, gh.ErrUninstalled), errors.Is(err, gh.ErrNotFound):
		return unreachable{"The App is suspended or removed, or no longer has this repository. Install it there again, and the run goes on.", true}
	case err != nil:
		return err
	case info.Archived:
		return unreachable{"The repository is archived. Unarchive it and say /ralph resume.", false}
	case !t.Server.WorksFor(info.Owner):
		return unreachable{"The account " + info.Owner + " is not among accounts in the server's file. Add it there and say /ralph resume.", false}
	}
	if here := (store.Repo{Installation: t.run.Repo.Installation, ID: info.ID, Owner: info.Owner, Name: info.Name}); here != t.run.Repo {
		t.run.Repo = here
		if err := t.Store.Locate(ctx, here); err != nil {
			return err
		}
	}
	t.rec.RepoURL, t.rec.CloneURL = info.URL, info.CloneURL
	t.snap.Config = t.settings.Config
	switch problem := t.settings.Problem; {
	case problem == nil:
		t.rec.Config = &t.settings.Config
	case t.rec.Config != nil && (t.ledger.Iterations > 0 || t.attempt.Order.Role.NeedsAgent()):
		t.snap.Config = *t.rec.Config
		t.warning = "The settings no longer parse, so the run goes on with the last that did: " + problem.Error()
	default:
		t.obstruct("Ralph's settings have a fault, so no agent has run.", problem)
	}
	return nil
}

// readComments catches up on comments that no webhook brought, and recognises
// those of Ralph's own that it posted and did not live to note.
func (t *turn) readComments(ctx context.Context, number int, start time.Time) error {
	since := t.rec.Read[number].Add(-overlap)
	if since.Before(start) {
		since = start
	}
	comments, err := t.repo.Comments(ctx, number, since)
	if err != nil {
		return err
	}
	if t.rec.Read == nil {
		t.rec.Read = map[int]time.Time{}
	}
	for _, c := range comments {
		if c.Author.ID == t.self.User.ID {
			t.recognise(report.Key(c.Body), c.ID)
		} else if !c.Created.Before(start) {
			if err := t.Intake.TakeComment(ctx, *t.run, number, c); err != nil {
				return err
			}
		}
		t.rec.LastComment = max(t.rec.LastComment, c.ID)
		if c.Updated.After(t.rec.Read[number]) {
			t.rec.Read[number] = c.Updated
		}
	}
	return nil
}
