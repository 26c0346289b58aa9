package ghsim

import (
	"fmt"
	"maps"
	"slices"

	"ralph/internal/ghsim/gitdb"
	"ralph/internal/ghsim/gql"
)

// authored has the fields of anything that someone wrote, and then its own.
func (c *call) authored(r remark, own gql.Fields) gql.Fields {
	maps.Copy(own, gql.Fields{
		"databaseId": r.id, "fullDatabaseId": fmt.Sprint(r.id), "body": r.body, "createdAt": r.created, "updatedAt": r.updated,
		"author": c.actorNode(r.author), "authorAssociation": c.repo.association(r.author), "viewerDidAuthor": r.author == c.actor,
	})
	return own
}

func (c *call) issueFields(i *issue) gql.Fields {
	var last revision
	if len(i.revisions) > 0 {
		last = i.revisions[len(i.revisions)-1]
	}
	return c.authored(remark{timestamps: i.timestamps, id: i.id, author: i.author, body: i.body}, gql.Fields{
		"id": i.nodeID(), "number": i.number, "title": i.title, "url": c.issueURL(i),
		"state": i.graphState(), "closed": !i.isOpen(), "closedAt": orNull(i.closed),
		"editor": c.actorNode(last.editor), "lastEditedAt": orNull(last.at),
		"userContentEdits": gql.List(newestFirst(i.revisions), c.revisionNode),
		"repository":       func() any { return c.repoNode() },
		"labels": gql.List(i.labels, func(l *label) gql.Object {
			return gql.New("Label", gql.Fields{"id": nodeID("LA", l.id), "name": l.name, "color": l.color, "description": l.description}, "Node")
		}),
		"comments": gql.List(i.comments, func(m *comment) gql.Object {
			return gql.New("IssueComment", c.authored(m.remark, gql.Fields{"id": nodeID("IC", m.id), "url": c.commentURL(m)}), "Comment", "Node")
		}),
	})
}

// revisionNode's diff is, despite its name, the whole text.
func (c *call) revisionNode(r revision) gql.Object {
	return gql.New("UserContentEdit", gql.Fields{
		"id": nodeID("UCE", r.id), "editor": c.actorNode(r.editor), "editedAt": r.at, "createdAt": r.at,
		"deletedAt": orNull(r.deleted), "diff": orNull(r.body),
	}, "Node")
}

func (c *call) issueOrPullNode(i *issue) gql.Object {
	if i.pull != nil {
		return c.pullNode(i.pull)
	}
	fields := c.issueFields(i)
	fields["stateReason"], fields["subIssues"] = enum(i.stateReason), gql.List(i.children, c.issueOrPullNode)
	return gql.New("Issue", fields, "Comment", "Node")
}

func (c *call) pullNode(p *pull) gql.Object {
	r, fields := c.repo, c.issueFields(p.issue)
	state := func() mergeState {
		c.afterwards = append(c.afterwards, func() { r.computeMergeability(p) })
		return c.mergeState(p)
	}
	maps.Copy(fields, gql.Fields{
		"isDraft": p.draft, "headRefName": p.branch, "headRefOid": p.head, "baseRefName": p.baseBranch, "baseRefOid": p.base,
		"headRef": func() any { return c.branchNode(p.branch) }, "baseRef": func() any { return c.branchNode(p.baseBranch) },
		"isCrossRepository": false, "merged": p.mergedBy != nil, "mergedAt": orNull(p.merged), "mergedBy": c.actorNode(p.mergedBy),
		"mergeCommit": func() any {
			if p.mergedBy == nil {
				return nil
			}
			return c.commitNodeAt(p.mergeCommit)
		},
		"mergeStateStatus": func() any { return enum(state()) },
		"mergeable": func() any {
			if word, ok := map[mergeState]string{stateUnknown: "UNKNOWN", stateDirty: "CONFLICTING"}[state()]; ok {
				return word
			}
			return "MERGEABLE"
		},
		"reviewDecision":      func() any { return orNull(r.reviewDecision(p)) },
		"isMergeQueueEnabled": func() any { return r.rulesOn(p.baseBranch).MergeQueue },
		"isInMergeQueue":      p.enqueuedBy != nil, "mergeQueueEntry": c.queueEntryNode(p),
		"statusCheckRollup": c.guarded("checks", func(gql.Args) (any, error) { return c.rollupNode(p.head), nil }),
		"reviewRequests": gql.List(p.requested, func(a *account) gql.Object {
			return gql.New("ReviewRequest", gql.Fields{"requestedReviewer": c.actorNode(a)})
		}),
		"reviews": gql.Connection(func(args gql.Args) []*review {
			states := args.Strings("states")
			return filtered(p.reviews, func(v *review) bool { return c.sees(v) && (states == nil || slices.Contains(states, string(v.state))) })
		}, c.reviewNode),
		"latestOpinionatedReviews": gql.Connection(func(gql.Args) []*review { return p.standingReviews() }, c.reviewNode),
		"reviewThreads":            gql.Connection(func(gql.Args) []*thread { return c.visibleThreads(p) }, c.threadNode),
		"commits": gql.Connection(func(gql.Args) []gitdb.Commit { return r.commitsOf(p) }, func(commit gitdb.Commit) gql.Object {
			return gql.New("PullRequestCommit", gql.Fields{"commit": c.commitNode(commit)})
		}),
	})
	return gql.New("PullRequest", fields, "Comment", "Node")
}

func (c *call) queueEntryNode(p *pull) any {
	if p.enqueuedBy == nil {
		return nil
	}
	return gql.New("MergeQueueEntry", gql.Fields{
		"id": nodeID("MQE", p.id), "state": "QUEUED", "position": slices.Index(c.repo.queue, p) + 1, "enqueuer": c.actorNode(p.enqueuedBy),
	}, "Node")
}

func (c *call) reviewNode(v *review) gql.Object {
	text := remark{timestamps: timestamps{v.submitted, v.submitted}, id: v.id, author: v.author, body: v.body}
	return gql.New("PullRequestReview", c.authored(text, gql.Fields{
		"id": nodeID("PRR", v.id), "state": v.state, "submittedAt": orNull(v.submitted), "url": c.reviewURL(v),
		"commit": func() any { return c.commitNodeAt(v.commit) }, "comments": gql.List(v.comments, c.lineCommentNode),
	}), "Comment", "Node")
}

// placed has the fields that say where a thread is, and then the node's own.
func (c *call) placed(t *thread, own gql.Fields) gql.Fields {
	start, line, outdated := c.repo.locate(t)
	maps.Copy(own, gql.Fields{
		"path": t.path, "line": orNull(line), "startLine": orNull(start), "isOutdated": outdated, "outdated": outdated,
		"originalLine": orNull(t.line), "originalStartLine": orNull(t.startLine), "subjectType": enum(t.subjectType()),
		"pullRequest": func() any { return c.pullNode(t.pull) },
	})
	return own
}

func (c *call) threadNode(t *thread) gql.Object {
	may := c.requireAuthorOr(t.pull.author, RoleWrite) == nil
	var resolver any
	if a := t.resolvedBy; a != nil { // It is typed User, even when it is a bot.
		resolver = gql.New("User", gql.Fields{"login": a.login, "databaseId": a.id, "id": a.nodeID()}, "Actor")
	}
	return gql.New("PullRequestReviewThread", c.placed(t, gql.Fields{
		"id": t.nodeID(), "isResolved": resolver != nil, "resolvedBy": resolver, "diffSide": t.side,
		"viewerCanResolve": may && resolver == nil, "viewerCanUnresolve": may && resolver != nil,
		"comments": gql.List(c.visibleComments(t), c.lineCommentNode),
	}), "Node")
}

func (c *call) lineCommentNode(m *lineComment) gql.Object {
	t := m.thread
	return gql.New("PullRequestReviewComment", c.authored(m.remark, c.placed(t, gql.Fields{
		"id": nodeID("PRRC", m.id), "url": c.lineCommentURL(m), "diffHunk": t.hunk,
		"pullRequestReview": func() any { return c.reviewNode(m.review) },
		"originalCommit":    func() any { return c.commitNodeAt(t.commit) },
		"replyTo": func() any {
			if m == t.comments[0] {
				return nil
			}
			return c.lineCommentNode(t.comments[0])
		},
	})), "Comment", "Node")
}
