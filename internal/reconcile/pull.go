package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"ralph/internal/gh"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

// templates are the places where GitHub looks for a pull request's template.
var templates = []string{
	".github/pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE.md",
	"pull_request_template.md", "PULL_REQUEST_TEMPLATE.md",
	"docs/pull_request_template.md", "docs/PULL_REQUEST_TEMPLATE.md",
}

// readPull puts the run's head in the snapshot, and its pull request if it has one.
func (t *turn) readPull(ctx context.Context) error {
	s := &t.snap
	s.Pull = &loop.Pull{}
	if t.run.Pull == 0 {
		return t.readBranch(ctx)
	}
	s.Head, t.ledger.Merged = t.pull.Head, t.pull.Merged
	t.rec.Commits = t.rec.Commits[:0]
	for _, c := range t.pull.Commits {
		t.rec.Commits = append(t.rec.Commits, c.SHA)
	}
	// A pull request shows a push a little late.
	if a := t.attempt.Account; a.Verdict == iteration.Landed && t.pull.Open && !slices.Contains(t.rec.Commits, a.Change.Commit) {
		if head, err := t.repo.Branch(ctx, s.Branch); err != nil || head != s.Head {
			return errors.Join(err, errors.New("the pull request does not show the last push yet"))
		}
	}

	head := &t.rec.Head
	if head.SHA != s.Head {
		*head = store.Head{SHA: s.Head, Since: s.Now}
	}
	*s.Pull = loop.Pull{Open: t.pull.Open, Since: head.Since}
	t.noteDraft(t.pull.Draft)
	if t.pull.Open && t.pull.Base != s.Base {
		// What GitHub says of conflicts is about another merge than the run's.
		s.Obstacle = cmp.Or(s.Obstacle, &loop.Question{
			Topic: loop.AboutSettings, Subject: "base " + t.pull.Base,
			Reason: "The pull request's base was changed from " + s.Base + " to " + t.pull.Base +
				", and Ralph merges only where its settings say. Change it back, or set base in .github/ralph.yml.",
		})
		return nil
	}
	switch t.pull.Mergeable {
	case gh.MergeableYes:
		s.Pull.Mergeable, head.Unknown = loop.MergeClean, time.Time{}
	case gh.Conflicting:
		s.Pull.Mergeable, head.Unknown = loop.MergeConflict, time.Time{}
	case gh.MergeableUnknown:
		head.Unknown = cmp.Or(head.Unknown, s.Now)
		s.Pull.Unknown = head.Unknown
		if t.pull.Open && s.Now.Sub(head.Unknown) < s.Timing.FirstCheck.Duration && t.attempt.Stage == "" {
			// A conflict starts no CI, and no webhook tells of one.
			t.lookAgain(s.Now.Add(max(s.Timing.Retry.Duration, s.Now.Sub(head.Unknown))))
		}
	}
	return nil
}

// readBranch finds the head while there is no pull request. A branch with
// nothing that the base lacks has nothing to show.
func (t *turn) readBranch(ctx context.Context) error {
	s := &t.snap
	if s.Branch == "" || t.attempt.Stage.Busy() {
		if n := len(t.ledger.Commits); n > 0 {
			s.Head = t.ledger.Commits[n-1].SHA
		}
		return nil
	}
	head, err := t.repo.Branch(ctx, s.Branch)
	if err != nil || head == "" {
		return err
	}
	ahead, err := t.repo.CommitsBehind(ctx, head, s.Base)
	if ahead > 0 {
		s.Head = head
	}
	return err
}

// followPull stops the run when its pull request is closed, and opens that again
// when the run is resumed.
func (t *turn) followPull(ctx context.Context) error {
	if t.run.Pull == 0 || t.pull.Open || t.pull.Merged {
		t.rec.PullClosed = false
		return nil
	}
	if t.rec.PullClosed && t.ledger.Stopped != "" {
		return nil
	}
	head, err := t.repo.Branch(ctx, t.run.Branch)
	if err != nil {
		return err
	}
	if !t.rec.PullClosed {
		t.rec.PullClosed = true
		t.ledger.Stop("The pull request was closed.")
		if head == "" {
			t.ledger.Stop("The run's branch was deleted.")
			t.say(t.run.Issue, "@"+t.run.Starter+" **Ralph is stopped.** The branch `"+t.run.Branch+"` was deleted. "+
				"To go on, restore it and say `/ralph resume`. To start again from the base, untick the tasks that should be done again and say `/ralph resume`.")
		}
		return nil
	}
	if head == "" {
		t.ledger.StartOver()
	} else if err = t.repo.ReopenPull(ctx, t.run.Pull); err != nil && !refused(err) {
		return err
	}
	if head == "" || err != nil {
		t.run.Pull, t.pull, t.snap.Head = 0, gh.Pull{}, ""
	} else if t.pull, err = t.repo.Pull(ctx, t.run.Pull); err != nil {
		return err
	}
	t.rec.PullClosed = false
	if err := t.readPull(ctx); err != nil {
		return err
	}
	return t.sightFindings(ctx)
}

// openPull opens the pull request once there is a commit. If one was opened by a
// turn that died, GitHub gives that one.
func (t *turn) openPull(ctx context.Context) error {
	if t.run.Pull != 0 || t.snap.Head == "" || t.ledger.Stopped != "" || t.ledger.Stuck != "" {
		return nil
	}
	var template []byte
	for i := 0; template == nil && i < len(templates); i++ {
		var err error
		if template, err = t.repo.File(ctx, t.snap.BaseHead, templates[i]); err != nil && !errors.Is(err, gh.ErrUnreadable) {
			return err
		}
	}
	title := strings.NewReplacer("{issue}", strconv.Itoa(t.run.Issue), "{title}", report.Title(t.snap.Title)).Replace(t.snap.Config.Title)
	ref, err := t.repo.OpenPull(ctx, gh.NewPull{Branch: t.run.Branch, Base: t.rec.Base, Title: title, Body: t.report().PullBody(string(template))})
	if refused(err) {
		return t.stuckOn("GitHub refused to open the pull request", err)
	} else if err != nil {
		return err
	}
	t.run.Pull, t.rec.Commits = ref.Number, []string{t.snap.Head}
	t.rec.Draft, t.rec.Undrafted = ref.Draft, !ref.Draft
	if t.step.Action != loop.Iterate {
		t.lookAgain(t.Now())
	}
	return t.save(ctx)
}

func (t *turn) undraft(ctx context.Context) error {
	err := t.repo.MarkReady(ctx, t.pull.NodeID)
	if refused(err) {
		return t.stuckOn("GitHub refused to take the pull request out of draft", err)
	}
	if err == nil {
		t.noteDraft(false)
	}
	return err
}

// noteDraft follows the pull request into draft and out of it, whoever moves it.
func (t *turn) noteDraft(draft bool) {
	rec := t.rec
	if rec.Draft && !draft {
		t.restartClock() // CI that skips drafts starts only now
		rec.Head.Readied = t.snap.Now.Truncate(time.Second)
	}
	rec.Head.Drafted = rec.Head.Drafted || rec.Draft || draft
	rec.Draft, rec.Undrafted = draft, rec.Undrafted || !draft
	t.snap.Pull.Draft, t.snap.Pull.Redrafted = draft, draft && rec.Undrafted
}

// restartClock gives the head's checks their full time again.
func (t *turn) restartClock() {
	t.rec.Head.Since, t.snap.Pull.Since = t.snap.Now, t.snap.Now
}
