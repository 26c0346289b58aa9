package ghsim

import (
	"cmp"
	"fmt"
	"slices"

	"ralph/internal/ghsim/gql"
)

// A thread is a conversation about a line, or about a whole file.
type thread struct {
	id         int64
	pull       *pull
	commit     string
	path       string
	side       string
	line       int // At commit; 0 for a whole file.
	startLine  int
	position   int
	hunk       string
	resolvedBy *account
	comments   []*lineComment
}

type lineComment struct {
	remark
	thread *thread
	review *review
}

func (t *thread) nodeID() string { return nodeID("PRRT", t.id) }

func (c *call) visibleComments(t *thread) []*lineComment {
	return filtered(t.comments, func(m *lineComment) bool { return c.sees(m.review) })
}

func (c *call) visibleThreads(p *pull) []*thread {
	return filtered(p.threads, func(t *thread) bool { return len(c.visibleComments(t)) > 0 })
}

// lineComments returns the pull requests' comments on lines, oldest first.
func (c *call) lineComments(pulls ...*pull) []*lineComment {
	var all []*lineComment
	for _, p := range pulls {
		all = append(all, slices.Concat(mapped(p.threads, c.visibleComments)...)...)
	}
	slices.SortFunc(all, func(a, b *lineComment) int { return cmp.Compare(a.id, b.id) })
	return all
}

func onLineComment(h func(*call, *lineComment) (any, error)) handler {
	return func(c *call) (any, error) {
		m, err := found(c.lineComments(c.repo.pulls()...), func(m *lineComment) bool { return m.id == c.id("comment_id") })
		if err != nil {
			return nil, err
		}
		return h(c, m)
	}
}

func (c *call) addLineComment(t *thread, v *review, body string) *lineComment {
	if t.id == 0 {
		t.id, t.pull.threads = c.largeID(), append(t.pull.threads, t)
		c.nodes[t.nodeID()] = node{c.repo, t, func(c *call) gql.Object { return c.threadNode(t) }}
	}
	m := &lineComment{c.newRemark(body), t, v}
	t.comments, v.comments = append(t.comments, m), append(v.comments, m)
	return m
}

// commentAlone wraps a lone comment or a reply in an empty review, as GitHub does.
func (c *call) commentAlone(t *thread, body string) (*lineComment, error) {
	if err := required("PullRequestReviewComment", "body", body, maxBody); err != nil {
		return nil, err
	}
	v := c.startReview(t.pull, t.pull.head)
	m := c.addLineComment(t, v, body)
	c.submit(v, CommentOnly)
	return m, nil
}

func (c *call) createLineComment(p *pull) (any, error) {
	var in struct {
		draftComment
		Commit  string `json:"commit_id"`
		ReplyTo int64  `json:"in_reply_to"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	var t *thread
	var err error
	if id := cmp.Or(c.id("comment_id"), in.ReplyTo); id != 0 {
		t, err = c.threadStartedBy(p, id)
	} else if in.Commit, err = c.reviewedCommit(p, in.Commit); err == nil {
		t, err = c.anchor(p, in.Commit, in.draftComment)
	}
	if err != nil {
		return nil, err
	}
	m, err := c.commentAlone(t, in.Body)
	if err != nil {
		return nil, err
	}
	return c.created(c.lineCommentJSON(m))
}

func (c *call) threadStartedBy(p *pull, id int64) (*thread, error) {
	m, err := found(c.lineComments(p), func(m *lineComment) bool { return m.id == id })
	if err != nil {
		return nil, err
	}
	if m != m.thread.comments[0] {
		return nil, invalid("PullRequestReviewComment", "in_reply_to", "Replies to replies are not supported")
	}
	return m.thread, nil
}

func (c *call) emitLineComment(m *lineComment, action string, more object) {
	if m.review.state == reviewPending {
		return
	}
	m.thread.pull.updated = c.now()
	c.emit("pull_request_review_comment", action, func() object {
		return object{"comment": c.lineCommentJSON(m), "pull_request": c.simplePullJSON(m.thread.pull)}.with(more)
	})
}

func (c *call) listLineComments(p *pull) (any, error) { return c.pageLineComments(c.lineComments(p)) }

func (c *call) listRepoLineComments() (any, error) {
	return c.pageLineComments(c.lineComments(c.repo.pulls()...))
}

func (c *call) listReviewComments(v *review) (any, error) {
	return page(c, v.comments, func(m *lineComment) object {
		return c.lineCommentJSON(m).with(object{"position": orNull(m.thread.position), "original_position": m.thread.position})
	}), nil
}

func (c *call) pageLineComments(comments []*lineComment) (any, error) {
	comments, err := arranged(c, comments, "asc")
	return page(c, comments, c.lineCommentJSON), err
}

func (c *call) getLineComment(m *lineComment) (any, error) { return c.lineCommentJSON(m), nil }

func (c *call) updateLineComment(m *lineComment) (any, error) {
	changes, err := c.rewrite(&m.remark)
	if err != nil {
		return nil, err
	}
	c.emitLineComment(m, "edited", changes)
	return c.lineCommentJSON(m), nil
}

func (c *call) deleteLineComment(m *lineComment) (any, error) {
	if err := c.requireAuthorOr(m.author, RoleWrite); err != nil {
		return nil, err
	}
	c.emitLineComment(m, "deleted", nil)
	m.thread.comments, m.review.comments = without(m.thread.comments, m), without(m.review.comments, m)
	if len(m.thread.comments) == 0 {
		delete(c.nodes, m.thread.nodeID())
	}
	return nil, nil
}

// setResolved leaves the pull request's update time alone, as GitHub does.
func (c *call) setResolved(t *thread, resolved bool) error {
	if err := c.requireAuthorOr(t.pull.author, RoleWrite); err != nil || resolved == (t.resolvedBy != nil) {
		return err
	}
	action := "unresolved"
	if t.resolvedBy = nil; resolved {
		action, t.resolvedBy = "resolved", c.actor
	}
	c.emit("pull_request_review_thread", action, func() object {
		return object{
			"thread":       object{"node_id": t.nodeID(), "comments": mapped(c.visibleComments(t), c.lineCommentJSON)},
			"pull_request": c.simplePullJSON(t.pull),
		}
	})
	return nil
}

func (c *call) lineCommentURL(m *lineComment) string {
	return fmt.Sprintf("%s#discussion_r%d", c.issueURL(m.thread.pull.issue), m.id)
}

func (t *thread) subjectType() string {
	if t.line == 0 {
		return "file"
	}
	return "line"
}

func (c *call) lineCommentJSON(m *lineComment) object {
	t := m.thread
	self, pull := c.api(c.repo, "/pulls/comments/%d", m.id), c.api(c.repo, "/pulls/%d", t.pull.number)
	o := c.remarkJSON(m.remark, self).with(object{
		"node_id": nodeID("PRRC", m.id), "pull_request_review_id": m.review.id, "html_url": c.lineCommentURL(m), "pull_request_url": pull,
		"path": t.path, "diff_hunk": t.hunk, "side": t.side, "subject_type": t.subjectType(),
		"commit_id": t.commit, "original_commit_id": t.commit, "original_start_line": orNull(t.startLine), "start_line": nil,
		"_links": hrefs(map[string]string{"self": self, "html": c.lineCommentURL(m), "pull_request": pull}),
	})
	if t.line != 0 {
		o["original_line"], o["original_position"] = t.line, t.position
	}
	if start, line, outdated := c.repo.locate(t); !outdated && line != 0 {
		o.with(object{"commit_id": t.pull.head, "line": line, "start_line": orNull(start), "position": t.position})
	}
	if first := t.comments[0]; m != first {
		o["in_reply_to_id"] = first.id
	}
	return o
}
