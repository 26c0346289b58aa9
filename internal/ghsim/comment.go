package ghsim

import (
	"fmt"
	"slices"
	"time"
)

const maxComments = 2500

// A remark is what comments on issues and on lines have in common.
type remark struct {
	timestamps
	reactable
	id     int64
	author *account
	body   string
}

type comment struct {
	remark
	issue *issue
}

func (c *call) newRemark(body string) remark {
	return remark{timestamps: c.stamp(), id: c.largeID(), author: c.actor, body: body}
}

func (c *call) commentBody() (string, error) {
	var in struct{ Body string }
	if err := c.decode(&in); err != nil {
		return "", err
	}
	return in.Body, required("IssueComment", "body", in.Body, maxBody)
}

// rewrite changes a remark's text, and returns the changes for its event.
func (c *call) rewrite(r *remark) (object, error) {
	if err := c.requireAuthorOr(r.author, RoleWrite); err != nil {
		return nil, err
	}
	body, err := c.commentBody()
	if err != nil {
		return nil, err
	}
	changes := object{"changes": object{"body": object{"from": r.body}}}
	r.body, r.updated = body, c.now()
	return changes, nil
}

func onComment(h func(*call, *comment) (any, error)) handler {
	return func(c *call) (any, error) {
		m, err := found(c.repo.comments, func(m *comment) bool { return m.id == c.id("comment_id") })
		if err != nil {
			return nil, err
		}
		return h(c, m)
	}
}

func (c *call) emitComment(m *comment, action string, more object) {
	m.issue.updated = c.now()
	c.emit("issue_comment", action, func() object {
		return object{"issue": c.issueJSON(m.issue), "comment": c.commentJSON(m)}.with(more)
	})
}

func (c *call) createComment(i *issue) (any, error) {
	body, err := c.commentBody()
	if err != nil {
		return nil, err
	}
	if len(i.comments) >= maxComments {
		return nil, refuse(403, "Commenting is disabled on issues with more than %d comments", maxComments)
	}
	m := &comment{c.newRemark(body), i}
	i.comments, c.repo.comments = append(i.comments, m), append(c.repo.comments, m)
	c.emitComment(m, "created", nil)
	return c.created(c.commentJSON(m))
}

func (c *call) listComments(i *issue) (any, error) {
	since, err := c.since()
	return page(c, filtered(i.comments, func(m *comment) bool { return !m.updated.Before(since) }), c.commentJSON), err
}

func (c *call) listRepoComments() (any, error) {
	comments, err := arranged(c, c.repo.comments, "asc")
	return page(c, comments, c.commentJSON), err
}

func (c *call) getComment(m *comment) (any, error) { return c.commentJSON(m), nil }

func (c *call) updateComment(m *comment) (any, error) {
	changes, err := c.rewrite(&m.remark)
	if err != nil {
		return nil, err
	}
	c.emitComment(m, "edited", changes)
	return c.commentJSON(m), nil
}

func (c *call) deleteComment(m *comment) (any, error) {
	if err := c.requireAuthorOr(m.author, RoleWrite); err != nil {
		return nil, err
	}
	m.issue.comments, c.repo.comments = without(m.issue.comments, m), without(c.repo.comments, m)
	c.emitComment(m, "deleted", nil)
	return nil, nil
}

func (c *call) commentURL(m *comment) string {
	return fmt.Sprintf("%s#issuecomment-%d", c.issueURL(m.issue), m.id)
}

func (c *call) remarkJSON(r remark, self string) object {
	return object{
		"id": r.id, "url": self, "body": r.body, "created_at": r.created, "updated_at": r.updated,
		"user": c.userJSON(r.author), "author_association": c.repo.association(r.author), "reactions": r.rollup(self),
	}
}

func (c *call) commentJSON(m *comment) object {
	return c.remarkJSON(m.remark, c.api(c.repo, "/issues/comments/%d", m.id)).with(object{
		"node_id": nodeID("IC", m.id), "html_url": c.commentURL(m), "issue_url": c.api(c.repo, "/issues/%d", m.issue.number),
		"performed_via_github_app": c.integrationJSON(m.author),
	})
}

var reactionContents = []string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}

// Reactions send no webhook, and change nothing's update time.
type reaction struct {
	id      int64
	author  *account
	content string
	at      time.Time
}

type reactable struct{ reactions []reaction }

func (r *reactable) subject() *reactable { return r }

type subject interface{ subject() *reactable }

func (r *reactable) rollup(self string) object {
	o := object{"url": self + "/reactions", "total_count": len(r.reactions)}
	for _, content := range reactionContents {
		o[content] = len(filtered(r.reactions, func(x reaction) bool { return x.content == content }))
	}
	return o
}

func listReactions[T subject](c *call, on T) (any, error) {
	content := c.query("content")
	return page(c, filtered(on.subject().reactions, func(x reaction) bool { return content == "" || x.content == content }), c.reactionJSON), nil
}

func react[T subject](c *call, on T) (any, error) {
	var in struct{ Content string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if !slices.Contains(reactionContents, in.Content) {
		return nil, invalidCode("Reaction", "content", "invalid")
	}
	r := on.subject()
	if x, err := found(r.reactions, func(x reaction) bool { return x.author == c.actor && x.content == in.Content }); err == nil {
		return c.reactionJSON(x), nil
	}
	x := reaction{c.largeID(), c.actor, in.Content, c.now()}
	r.reactions = append(r.reactions, x)
	return c.created(c.reactionJSON(x))
}

func unreact[T subject](c *call, on T) (any, error) {
	r := on.subject()
	x, err := found(r.reactions, func(x reaction) bool { return x.id == c.id("reaction_id") && x.author == c.actor })
	r.reactions = without(r.reactions, x)
	return nil, err
}

func (c *call) reactionJSON(x reaction) object {
	return object{"id": x.id, "node_id": nodeID("REA", x.id), "user": c.userJSON(x.author), "content": x.content, "created_at": x.at}
}
