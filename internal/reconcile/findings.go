package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/gh"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// maxHunk bounds a finding's hunk. It keeps the end, which is the line meant.
const maxHunk = 2000

// sightFindings tells the ledger what the pull request has against it. While an
// iteration is under way nothing would come of that, so it waits, unless threads
// are about to be resolved that a writer may have replied in.
func (t *turn) sightFindings(ctx context.Context) error {
	switch {
	case t.pull.Open && t.snap.Busy && t.replying():
		return t.sightThreads(ctx)
	case !t.pull.Open || t.snap.Busy:
		return nil
	}
	for _, sight := range []func(context.Context) error{t.sightThreads, t.sightReviews, t.sightChecks} {
		if err := sight(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) sightThreads(ctx context.Context) error {
	var sightings []loop.Sighting
	for _, thread := range t.pull.Threads {
		if thread.Resolved {
			continue
		}
		s := loop.Sighting{Key: thread.ID, Finding: iteration.Finding{
			Path: thread.Path, Line: thread.Line,
			Hunk: strings.ToValidUTF8(thread.Hunk[max(0, len(thread.Hunk)-maxHunk):], ""),
		}}
		for _, c := range thread.Comments {
			if trusted, err := t.mayReview(ctx, c.Author); err != nil {
				return err
			} else if !trusted {
				continue
			}
			if s.Version == "" {
				s.Author, s.Body = c.Author.Login, c.Body
			} else {
				s.Body += fmt.Sprintf("\n\n%s replied: %s", c.Author.Login, c.Body)
			}
			s.Version, s.Machine = strconv.FormatInt(c.ID, 10), c.Author.Bot
		}
		if s.Version != "" {
			sightings = append(sightings, s)
		}
	}
	t.ledger.Sight(iteration.Thread, sightings)
	return nil
}

// sightReviews makes findings of reviews' bodies, and notes the verdicts that
// stand. A later approval by the same person withdraws what they said before,
// and for good, though a push may dismiss that approval.
func (t *turn) sightReviews(ctx context.Context) error {
	var sightings []loop.Sighting
	objections := map[string]gh.Review{}
	for _, r := range t.pull.Reviews {
		if trusted, err := t.mayReview(ctx, r.Author); err != nil {
			return err
		} else if !trusted {
			continue
		}
		if isNamed(r.Author, t.reviewer()) && r.Commit == t.snap.Head && r.State != gh.Dismissed && !t.isReply(r) {
			t.snap.Pull.Reviewed = true
		}
		switch r.State {
		case gh.Approved:
			sightings = slices.DeleteFunc(sightings, func(s loop.Sighting) bool { return s.Author == r.Author.Login })
			delete(objections, r.Author.Login)
		case gh.Dismissed:
			delete(objections, r.Author.Login)
		case gh.ChangesRequested:
			objections[r.Author.Login] = r
		case gh.Commented:
		}
		key := strconv.FormatInt(r.ID, 10)
		if f := t.ledger.Finding(iteration.Summary, key); f != nil && f.State == loop.Gone {
			continue
		}
		if strings.TrimSpace(r.Body) != "" && (r.State == gh.ChangesRequested || r.State == gh.Commented && !r.Author.Bot) {
			sightings = append(sightings, loop.Sighting{
				Key: key, Machine: r.Author.Bot,
				Finding: iteration.Finding{Author: r.Author.Login, Body: r.Body},
			})
		}
	}
	t.ledger.Sight(iteration.Summary, sightings)

	dealtWith := !slices.ContainsFunc(t.ledger.Findings, func(f *loop.Finding) bool {
		return f.State == loop.Open && (f.Source == iteration.Thread || f.Source == iteration.Summary)
	})
	for _, login := range slices.Sorted(maps.Keys(objections)) {
		t.snap.Pull.Unmet = append(t.snap.Pull.Unmet, login+" requested changes, and must approve or have that review dismissed")
		if dealtWith && t.ledger.Stopped == "" && t.once(fmt.Sprint("request again ", objections[login].ID)) {
			t.requestReviews(login)
		}
	}
	return nil
}

// isReply tells a review from the empty one that a reply in a thread makes.
func (t *turn) isReply(r gh.Review) bool {
	reply := false
	for _, thread := range t.pull.Threads {
		for i, c := range thread.Comments {
			if c.ReviewID == r.ID && i == 0 {
				return false
			}
			reply = reply || c.ReviewID == r.ID
		}
	}
	return reply && r.Body == "" && r.State == gh.Commented
}
