package ghsim

import "cmp"

const queueBot = "github-merge-queue[bot]"

func (c *call) enqueuePull(p *pull, expectedHead string) error {
	switch {
	case !c.repo.rulesOn(p.baseBranch).MergeQueue:
		return refuse(422, "Pull request's base branch has no merge queue")
	case p.enqueuedBy != nil:
		return refuse(422, "Pull request is already in the queue")
	}
	if err := c.checkMergeable(p, expectedHead); err != nil {
		return err
	}
	p.enqueuedBy, c.repo.queue = c.actor, append(c.repo.queue, p)
	c.emitIssue(p.issue, "enqueued", nil)
	r := c.repo
	c.later(func() { c.update(func() { c.drainQueue(r) }) })
	return nil
}

func (c *call) dequeue(p *pull, reason string) {
	if p.enqueuedBy != nil {
		p.enqueuedBy, c.repo.queue = nil, without(c.repo.queue, p)
		c.emitIssue(p.issue, "dequeued", object{"reason": reason})
	}
}

// drainQueue merges what waits, in order. It runs no CI of its own.
func (s *Sim) drainQueue(r *repository) {
	c := &call{Sim: s, repo: r, actor: s.account(queueBot)}
	for len(r.queue) > 0 && !r.queuePaused {
		p := r.queue[0]
		method := cmp.Or(r.rulesOn(p.baseBranch).queueMethod, Squash)
		if c.checkMergeable(p, "") != nil || c.merge(p, mergeRequest{Method: method}) != nil {
			c.dequeue(p, "MERGE_CONFLICT")
		}
	}
}
