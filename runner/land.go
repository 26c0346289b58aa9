package runner

import (
	"context"
	"errors"

	"ralph/internal/git"
	"ralph/internal/iteration"
)

// maxMoves bounds the replays on a branch that moves faster than the gate runs.
const maxMoves = 5

// push lands the accepted commit, or sends it back to be judged on a new head.
func (a *attempt) push(ctx context.Context) error {
	err := a.publish(ctx)
	if err == nil {
		return a.landed(a.Change.Commit)
	} else if !errors.Is(err, git.ErrMoved) {
		return err
	}
	if a.moves++; a.moves > maxMoves {
		return a.end(iteration.Conflicted, "The branch moved %d times while the change was being judged.", a.moves)
	}
	a.log.say("The branch has moved.")
	c, err := a.git.Read(a.Change.Commit)
	if err != nil {
		return err
	}
	if err := a.fetch(ctx); err != nil {
		return err
	}
	return a.catchUp(ctx, c)
}

func (a *attempt) publish(ctx context.Context) error {
	if a.job.Publish == nil {
		err := a.git.Push(ctx, a.Change.Commit, a.order.Branch)
		if err == nil {
			a.git.Remember(ctx, a.Change.Bundle)
		}
		return err
	}
	c, err := a.git.Export(ctx, a.Change.Commit)
	if err != nil {
		return err
	}
	sha, err := a.job.Publish(ctx, c)
	if err == nil {
		a.Change.Commit = sha
	}
	return err
}

func (a *attempt) landed(commit string) error {
	a.Change.Commit = commit
	if len(a.order.Tasks) > 0 && len(a.Finished) == 0 {
		return a.end(iteration.Landed, "Landed %.7s without a tick, %s", commit, a.Change.Subject)
	}
	return a.end(iteration.Landed, "Landed %.7s, %s", commit, a.Change.Subject)
}

// resume takes up the attempt that an earlier worker saved.
func (a *attempt) resume(ctx context.Context) error {
	a.log.say("Taking up a saved attempt.")
	if a.Change.Commit == "" {
		return nil
	}
	c, err := a.unpack(ctx, a.Change)
	if err != nil {
		return err
	}
	return a.catchUp(ctx, c)
}

// catchUp finds where the attempt's commit stands now: on the branch already,
// still fit to go on as it is, or in need of replaying and judging again.
func (a *attempt) catchUp(ctx context.Context, c git.Commit) error {
	a.Parent = c.Parents[0]
	if a.Verdict == iteration.Accepted && a.head != a.Parent {
		if found, err := a.git.Find(ctx, c, a.head); err != nil {
			return err
		} else if found != "" {
			return a.landed(found)
		}
	}
	if err := a.restore(ctx, c); err != nil || a.Verdict.Final() || a.Parent == c.Parents[0] {
		return err
	}
	a.log.say("Replayed the change on %.7s.", a.Parent)
	a.Verdict = iteration.Unjudged
	return a.keep(ctx)
}

// restore adopts finished work, and ends the attempt if it no longer applies.
func (a *attempt) restore(ctx context.Context, c git.Commit) error {
	head, err := a.headFor(ctx, c)
	if err != nil {
		return err
	}
	conflicts, err := a.adopt(ctx, c, head)
	if err != nil || len(conflicts) == 0 {
		return err
	}
	return a.end(iteration.Conflicted, "A push to %s conflicts with the change, in %s.", a.order.Branch, list(conflicts))
}
