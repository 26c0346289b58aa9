package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"ralph/internal/gh"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/store"
)

// checkName is that of Ralph's own check run.
const checkName = "ralph"

// post puts a write in the outbox, where it is saved before it is made.
func (t *turn) post(p store.Post) {
	p.Key = t.newKey()
	t.rec.Outbox = append(t.rec.Outbox, p)
}

func (t *turn) newKey() string {
	t.rec.Posts++
	return fmt.Sprintf("%d.%d", t.run.Seq, t.rec.Posts)
}

func (t *turn) say(number int, body string) {
	t.post(store.Post{Kind: store.PostComment, Number: number, Body: body})
}

func (t *turn) requestReviews(reviewers ...string) {
	// One at a time, since GitHub refuses them all if it refuses one.
	for _, reviewer := range reviewers {
		t.post(store.Post{Kind: store.PostRequest, Target: reviewer})
	}
}

// announce posts a new comment when the run comes to rest on something new.
func (t *turn) announce() {
	for _, number := range t.statusWanted {
		t.say(number, t.report().Summary())
	}
	q := t.step.Question
	news := loop.Fingerprint(string(t.step.State), string(q.Topic), q.Subject)
	if t.step.Action != loop.Ask && t.step.State != loop.Done || news == t.rec.Announced {
		return
	}
	t.rec.Announced = news
	notice := store.Post{Kind: store.PostComment, Number: t.run.Issue, Body: t.report().Notice(t.run.Starter)}
	if t.step.Action == loop.Ask {
		q.Detail = ""
		notice.Asks = &store.Asked{Question: q, Head: t.snap.Head}
	}
	// A run that was approved early goes straight to the rule that wants their review.
	if (t.step.State == loop.Ready || q.Topic == loop.AboutRule) && t.once("reviewers") {
		t.requestReviews(t.snap.Config.Reviewers...)
	}
	t.post(notice)
}

// recognise notes that one of Ralph's comments is on GitHub.
func (t *turn) recognise(key string, id int64) {
	t.rec.LastComment = max(t.rec.LastComment, id)
	if key == t.statusKey() && t.rec.StatusComment == 0 {
		t.rec.StatusComment = id
	}
	i := slices.IndexFunc(t.rec.Outbox, func(p store.Post) bool { return p.Key == key })
	if i < 0 {
		return
	}
	if asks := t.rec.Outbox[i].Asks; asks != nil {
		asks.Comment = id
		t.rec.Asked = append(t.rec.Asked, *asks)
	}
	t.rec.Outbox = slices.Delete(t.rec.Outbox, i, i+1)
}

func inThread(p store.Post) bool { return p.Kind == store.PostReply || p.Kind == store.PostResolve }

func (t *turn) replying() bool { return slices.ContainsFunc(t.rec.Outbox, inThread) }

// drain makes the writes in the outbox. Those in threads go last, and give way
// to any news, since a long review takes minutes to answer at GitHub's pace.
func (t *turn) drain(ctx context.Context) error {
	for replied := false; len(t.rec.Outbox) > 0; {
		woken, err := t.lease.Renew(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(t.rec.Outbox, func(p store.Post) bool {
			return !inThread(p) && (p.Kind != store.PostRequest || !t.replying())
		})
		if i < 0 {
			if woken && replied {
				break
			}
			i, replied = slices.IndexFunc(t.rec.Outbox, inThread), true
		}
		p := t.rec.Outbox[i]
		if err := t.send(ctx, p); refused(err) {
			zerolog.Ctx(ctx).Warn().Err(err).Str("kind", string(p.Kind)).Msg("GitHub refused a write, which is dropped")
		} else if err != nil {
			return errors.Join(err, t.save(ctx))
		}
		t.rec.Outbox = slices.DeleteFunc(t.rec.Outbox, func(o store.Post) bool { return o.Key == p.Key })
		if err := t.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// send makes one write, unless GitHub shows that it was made before.
func (t *turn) send(ctx context.Context, p store.Post) error {
	switch p.Kind {
	case store.PostComment:
		id, err := t.repo.Comment(ctx, p.Number, report.Marked(p.Key, p.Body))
		if err == nil {
			t.recognise(p.Key, id)
		}
		return err
	case store.PostReply:
		for _, thread := range t.pull.Threads {
			if thread.ID == p.Target && !slices.ContainsFunc(thread.Comments, func(c gh.ThreadComment) bool {
				return c.Author.ID == t.self.User.ID && report.Key(c.Body) == p.Key
			}) {
				return t.repo.ReplyToThread(ctx, p.Target, report.Marked(p.Key, p.Body))
			}
		}
	case store.PostResolve:
		// A thread that a writer has replied in since is open again.
		if f := t.ledger.Finding(iteration.Thread, p.Target); f.State == loop.Fixed {
			if err := t.repo.ResolveThread(ctx, p.Target); err != nil {
				return err
			}
			f.Close()
		}
	case store.PostCheck:
		return t.sendCheck(ctx, p)
	case store.PostRequest:
		if !slices.Contains(t.pull.Requested, p.Target) {
			return t.repo.RequestReview(ctx, t.run.Pull, p.Target)
		}
	}
	return nil
}

func (t *turn) sendCheck(ctx context.Context, p store.Post) (err error) {
	var checks []gh.Check
	if i := slices.IndexFunc(t.pull.Commits, func(c gh.Commit) bool { return c.SHA == p.Target }); i >= 0 {
		checks = t.pull.Commits[i].Checks
	} else if checks, err = t.repo.Checks(ctx, p.Target); err != nil {
		return err
	}
	if slices.ContainsFunc(checks, func(c gh.Check) bool { return c.AppID == t.GitHub.ID() && c.ExternalID == p.Key }) {
		return nil
	}
	check := gh.NewCheck{SHA: p.Target, ExternalID: p.Key, Name: checkName, Conclusion: gh.Neutral, Title: p.Title, Summary: p.Body}
	if p.Verified {
		check.Conclusion = gh.Success
	}
	return t.repo.PublishCheck(ctx, check)
}
