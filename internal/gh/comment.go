package gh

import (
	"context"
	"fmt"
	"time"

	"github.com/google/go-github/v66/github"
)

// Comment is one on an issue, or in a pull request's conversation.
type Comment struct {
	ID               int64
	Author           User
	Body             string
	Created, Updated time.Time
}

// Comments lists, oldest first, those made or edited at or after since, which
// may be zero. Asking again is free only with the same since.
func (r *Repo) Comments(ctx context.Context, number int, since time.Time) ([]Comment, error) {
	var opts github.IssueListCommentsOptions
	if !since.IsZero() {
		// GitHub keeps whole seconds, and documents the bound as exclusive.
		since = since.UTC().Truncate(time.Second)
		opts.Since = new(since.Add(-time.Second))
	}
	var all []*github.IssueComment
	err := r.do(ctx, fmt.Sprintf("listing the comments on #%d", number), func(n fullName) (err error) {
		all, err = allPages(func(o github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
			opts.ListOptions = o
			return r.rest.Issues.ListComments(ctx, n.owner, n.repo, number, &opts)
		})
		return err
	})
	var comments []Comment
	for _, c := range all {
		if !c.GetUpdatedAt().Before(since) {
			comments = append(comments, Comment{
				ID: c.GetID(), Author: restUser(c.User), Body: c.GetBody(),
				Created: c.GetCreatedAt().Time, Updated: c.GetUpdatedAt().Time,
			})
		}
	}
	return comments, err
}

// Comment posts on an issue or a pull request, and returns the comment's id.
func (r *Repo) Comment(ctx context.Context, number int, body string) (int64, error) {
	var c *github.IssueComment
	err := r.do(ctx, fmt.Sprintf("commenting on #%d", number), func(n fullName) (err error) {
		c, _, err = r.rest.Issues.CreateComment(ctx, n.owner, n.repo, number, &github.IssueComment{Body: &body})
		return err
	})
	return c.GetID(), err
}

// EditComment replaces a comment's body. A deleted one is [ErrNotFound].
func (r *Repo) EditComment(ctx context.Context, id int64, body string) error {
	return r.do(ctx, fmt.Sprintf("editing comment %d", id), func(n fullName) error {
		_, _, err := r.rest.Issues.EditComment(ctx, n.owner, n.repo, id, &github.IssueComment{Body: &body})
		return err
	})
}

// Reaction is an emoji on a comment.
type Reaction string

// The reactions that Ralph has a use for.
const (
	Eyes     Reaction = "eyes"
	Confused Reaction = "confused"
)

// React adds a reaction to a [Comment], ahead of any writes that are waiting
// their turn. Adding it twice does no harm.
func (r *Repo) React(ctx context.Context, commentID int64, reaction Reaction) error {
	return r.do(ctx, fmt.Sprintf("reacting to comment %d", commentID), func(n fullName) error {
		_, _, err := r.rest.Reactions.CreateIssueCommentReaction(withEffect(ctx, acknowledges), n.owner, n.repo, commentID, string(reaction))
		return err
	})
}
