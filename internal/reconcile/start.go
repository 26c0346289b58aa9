package reconcile

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

func isLabelling(in store.Input) bool { return in.Kind == store.Labelled }

// start makes a run of a row that a writer has labelled.
func (t *turn) start(ctx context.Context) error {
	i := slices.IndexFunc(t.inputs, isLabelling)
	if t.run.Starter != "" || i < 0 {
		return nil
	}
	memories, err := t.Store.Memories(ctx, t.run.Repo.ID)
	if err != nil {
		return err
	}
	labelling := t.inputs[i]
	t.ledger.Memory = iteration.Lessons(memories)
	t.run.Starter, t.rec.Label, t.rec.Labelled = labelling.By, labelling.Label, labelling.At
	if !t.issue.Open {
		t.ledger.Stop("The issue is closed.")
	}
	// What people did before there was a run has no bearing on it.
	t.unsaved.Taken, t.inputs = t.inputs[:i:i], t.inputs[i:]
	return nil
}

// handOver leaves a labelling that came after the merge to the issue's next run,
// with all that people have done on the issue since.
func (t *turn) handOver(context.Context) error {
	var own []store.Input
	for _, in := range t.inputs {
		t.superseded = t.superseded || t.pull.Merged && isLabelling(in) && !in.At.Before(t.pull.MergedAt)
		if t.superseded && in.Number != t.run.Pull {
			t.unsaved.HandedOver = append(t.unsaved.HandedOver, in)
		} else {
			own = append(own, in)
		}
	}
	t.inputs = own
	return nil
}

// explainNoRun answers people on an issue that no writer has labelled.
func (t *turn) explainNoRun(ctx context.Context) error {
	for _, in := range t.inputs {
		switch in.Kind {
		case store.Commanded:
			t.say(in.Number, report.NoRun(t.snap.Config.Label))
		case store.Declined:
			t.decline(in)
		case store.Labelled, store.Unlabelled, store.Closed, store.Remarked:
		}
	}
	t.unsaved.Taken = t.inputs
	if err := t.save(ctx); err != nil {
		return err
	}
	return t.drain(ctx)
}

func (t *turn) decline(in store.Input) {
	if t.once("declined") {
		t.say(t.run.Issue, report.Declined(in.By, in.Label))
	}
}

// locate fills in where the run works. Its branches are chosen once, when the
// settings are first valid.
func (t *turn) locate(ctx context.Context) error {
	s := &t.snap
	if t.run.Branch == "" && t.settings.Problem == nil {
		t.rec.Base = t.settings.Base
		t.run.Branch = strings.NewReplacer("{issue}", strconv.Itoa(t.run.Issue), "{slug}", slug(t.rec.Text.Title)).Replace(s.Config.Branch)
		if t.run.Seq > 1 {
			t.run.Branch += "-" + strconv.Itoa(t.run.Seq)
		}
	}
	if err := t.followBase(ctx); err != nil {
		return err
	}
	s.Issue, s.Base, s.Branch = t.run.Issue, t.rec.Base, t.run.Branch
	if s.Branch != "" && (s.Branch == s.Base || s.Branch == t.settings.Info.DefaultBranch) {
		t.run.Branch, s.Obstacle = "", &loop.Question{
			Topic: loop.AboutSettings, Subject: "branch",
			Reason: "The run's branch would be " + s.Branch + ", which Ralph never pushes to. Change branch in .github/ralph.yml.",
		}
	}
	return nil
}

// followBase finds the head of the run's base. The settings give the run another
// base only if its pull request agrees, or if it has none open and its own base
// is gone. Renaming the default branch does one or the other.
func (t *turn) followBase(ctx context.Context) error {
	t.snap.BaseHead = t.settings.BaseHead
	if t.rec.Base == "" || t.rec.Base == t.settings.Base {
		return nil
	}
	head, err := t.repo.Branch(ctx, t.rec.Base)
	if err != nil {
		return err
	}
	adrift := head == "" && !t.pull.Open && !t.pull.Merged
	if t.settings.Problem == nil && (adrift || t.pull.Base == t.settings.Base) {
		t.rec.Base = t.settings.Base
		t.ledger.Retargeted()
	} else {
		t.snap.BaseHead = head
	}
	return nil
}

// slug returns the first words of a title, as a branch's name can hold them.
func slug(title string) string {
	const maxSlug = 40
	plain := strings.Map(func(r rune) rune {
		switch r = unicode.ToLower(r); {
		case unicode.Is(unicode.Mn, r), r == '\'':
			return -1
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			return r
		}
		return ' '
	}, norm.NFD.String(title))
	slug := ""
	for word := range strings.FieldsSeq(plain) {
		if slug != "" && len(slug)+len(word) > maxSlug {
			break
		}
		slug += "-" + word[:min(len(word), maxSlug)]
	}
	if slug == "" {
		return "issue"
	}
	return slug[1:]
}
