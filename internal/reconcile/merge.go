package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/gh"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// readRules works out what the base branch still demands, once no task is left.
func (t *turn) readRules(ctx context.Context) (err error) {
	if !t.pull.Open || t.snap.Busy || slices.ContainsFunc(t.snap.Tasks(), func(task iteration.Task) bool { return !task.Done }) {
		return nil
	}
	if t.rules, err = t.repo.Rules(ctx, t.rec.Base); err != nil {
		return err
	}
	p := t.snap.Pull
	checks := t.headChecks()
	for _, required := range t.rules.Checks {
		i := slices.IndexFunc(checks, func(c gh.Check) bool {
			return c.Name == required.Name && (required.AppID == 0 || c.IsStatus || c.AppID == required.AppID)
		})
		if i < 0 {
			p.Missing = append(p.Missing, required.Name)
		} else if c := checks[i]; t.snap.Config.Checks.Ignores(c.Name) && c.State != gh.Passed {
			p.Unmet = append(p.Unmet, fmt.Sprintf("%s requires the check “%s” to pass, which checks.ignore cannot lift", t.rec.Base, c.Name))
		}
	}
	if t.pull.NeedsReview {
		rule := t.rec.Base + " requires " + loop.Count(max(t.rules.Approvals, 1), "approving review")
		if t.rules.CodeOwners {
			rule += ", and one from a code owner"
		}
		p.Unmet = append(p.Unmet, rule)
	}
	if t.rules.ResolvedThreads && slices.ContainsFunc(t.pull.Threads, func(thread gh.Thread) bool { return !thread.Resolved }) {
		p.Unmet = append(p.Unmet, t.rec.Base+" requires every review thread to be resolved")
	}
	if head := &t.rec.Head; t.pull.InMergeQueue {
		head.Queued = cmp.Or(head.Queued, t.snap.Now)
		p.Queued = head.Queued
	}
	if p.Behind = t.pull.Behind; t.rules.UpToDate && !p.Behind && !t.rules.MergeQueue {
		behind, err := t.repo.CommitsBehind(ctx, t.snap.BaseHead, t.snap.Head)
		p.Behind = behind > 0
		return err
	}
	return nil
}

// merge merges at the head that was approved, or enters the merge queue. It
// reports whether the step stands, or the loop has news to decide on.
func (t *turn) merge(ctx context.Context) (stands bool, err error) {
	head, pull := &t.rec.Head, t.snap.Pull
	if !head.Queued.IsZero() {
		pull.Unmet = append(pull.Unmet, "it was taken out of the merge queue; say /ralph resume to queue it again")
		return false, nil
	}
	if t.rules.MergeQueue {
		t.once(enqueuedKey(t.snap.Head))
	}
	if err := t.save(ctx); err != nil {
		return false, err
	}
	if overtaken, err := t.mergeOvertaken(ctx); overtaken || err != nil {
		t.step = loop.Step{State: loop.Working, Reason: "Reading what has just happened.", Until: t.Now()}
		return true, err
	}
	if t.rules.MergeQueue {
		if err = t.repo.Enqueue(ctx, t.pull.NodeID, t.snap.Head); err == nil {
			head.Queued, pull.Queued = t.snap.Now, t.snap.Now
		}
	} else {
		err = t.repo.Merge(ctx, t.run.Pull, t.snap.Head, string(t.snap.Config.Merge.Method))
		t.ledger.Merged = err == nil
	}
	refusal, isRefusal := errors.AsType[*gh.Refused](err)
	if !isRefusal || !refused(err) && !errors.Is(err, gh.ErrNotYet) {
		return false, err
	}
	// A first refusal is often just a view that was a moment out of date.
	if head.Refusals++; head.Refusals == 1 || errors.Is(err, gh.ErrHeadMoved) || errors.Is(err, gh.ErrNotYet) {
		t.step = loop.Step{State: loop.Working, Reason: "Merging.", Until: t.Now().Add(store.Backoff(t.Server.Timing.Retry, head.Refusals))}
		return true, nil
	}
	pull.Unmet = append(pull.Unmet, "GitHub says: "+strings.TrimRight(refusal.Reason, ".\n"))
	return false, nil
}

// mergeOvertaken reports whether a stop, a request or a change of base has come
// since the turn looked. GitHub ties a merge to a head, but not to a base.
func (t *turn) mergeOvertaken(ctx context.Context) (bool, error) {
	pull, err := t.repo.Pull(ctx, t.run.Pull)
	if err != nil || pull.Base != t.rec.Base {
		return true, err
	}
	if woken, err := t.lease.Renew(ctx); !woken || err != nil {
		return false, err
	}
	inputs, err := t.Store.Inputs(ctx, t.run.ID)
	return slices.ContainsFunc(inputs, func(in store.Input) bool { return in.Stops() || in.Kind == store.Commanded }), err
}

func enqueuedKey(head string) string { return "enqueued " + head }

// leaveQueue takes the pull request out of the merge queue when there is more to
// push, which GitHub would refuse, and when a stop overtakes Ralph's own merge.
func (t *turn) leaveQueue(ctx context.Context) error {
	stopped := t.ledger.Stopped != "" && t.rec.Once[enqueuedKey(t.snap.Head)]
	pushing := t.snap.Busy || t.step.Action == loop.Iterate
	if !t.pull.InMergeQueue || !stopped && !pushing {
		return nil
	}
	t.rec.Head.Queued = time.Time{}
	return cosmetic(ctx, t.repo.Dequeue(ctx, t.pull.NodeID))
}

// offerMerge lets the merge be approved before the run is ready, by any comment
// later than those there are now. It does not where another question was put at
// this head, since a second yes to that one must not merge.
func (t *turn) offerMerge(ctx context.Context) error {
	q, open := t.snap.MergeQuestion()
	if !open || t.step.Action == loop.Ask || slices.ContainsFunc(t.rec.Asked, func(a store.Asked) bool {
		return a.Head == t.snap.Head && a.Topic.Approvable()
	}) {
		return nil
	}
	// The turn read the comments before the head, and one made between the two may
	// be a yes to the head before.
	last := t.rec.LastComment
	for _, number := range slices.Compact([]int{t.run.Issue, cmp.Or(t.run.Pull, t.run.Issue)}) {
		comments, err := t.repo.Comments(ctx, number, cmp.Or(t.rec.Read[number], t.rec.Labelled))
		if err != nil {
			return err
		}
		for _, c := range comments {
			last = max(last, c.ID)
		}
	}
	t.rec.Asked = append(t.rec.Asked, store.Asked{Question: q, Comment: last, Head: t.snap.Head})
	return nil
}
