package gh

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// ReviewState is a review's verdict.
type ReviewState string

// The states of a submitted review. A reply in a thread makes an empty
// [Commented] one, which does not cancel its author's earlier verdict.
const (
	Commented        ReviewState = "COMMENTED"
	Approved         ReviewState = "APPROVED"
	ChangesRequested ReviewState = "CHANGES_REQUESTED"
	Dismissed        ReviewState = "DISMISSED"
)

// Review is one review of a pull request.
type Review struct {
	ID     int64
	Author User
	State  ReviewState
	Body   string
	// Commit is the one that was reviewed.
	Commit string
}

// Thread is a conversation about a line or a file.
type Thread struct {
	ID       string
	Resolved bool
	Path     string
	// Line is where it was written if that line is gone, and 0 for a whole file.
	Line int
	Hunk string
	// Comments are oldest first.
	Comments []ThreadComment
}

// ThreadComment is one comment in a thread.
type ThreadComment struct {
	ID       int64
	Author   User
	Body     string
	ReviewID int64
}

// bigID is a database id too large for GraphQL's Int, and so sent as a string.
type bigID struct{ FullDatabaseID json.Number }

func (b bigID) id() int64 {
	id, _ := b.FullDatabaseID.Int64() // null is 0
	return id
}

type reviewNode struct {
	bigID
	Author actorNode
	State  ReviewState
	Body   string
	Commit oidNode
}

type threadNode struct {
	ID, Path           string
	IsResolved         bool
	Line, OriginalLine int
	Comments           connection[threadCommentNode] `graphql:"comments(first: 100)"`
}

type threadCommentNode struct {
	bigID
	Author            actorNode
	Body, DiffHunk    string
	PullRequestReview bigID
}

type reviewerNode struct {
	Typename string                        `graphql:"__typename"`
	User     struct{ Login string }        `graphql:"... on User"`
	Bot      struct{ Login string }        `graphql:"... on Bot"`
	Team     struct{ CombinedSlug string } `graphql:"... on Team"`
}

func (n reviewerNode) name() string {
	return newUser(0, cmp.Or(n.User.Login, n.Bot.Login, n.Team.CombinedSlug), n.Typename).Login
}

func (r *Repo) reviews(ctx context.Context, number int, first connection[reviewNode]) ([]Review, error) {
	nodes, err := first.all(func(after githubv4.String) (connection[reviewNode], error) {
		p, err := queryPull[struct {
			Reviews connection[reviewNode] `graphql:"reviews(first: 100, after: $after)"`
		}](ctx, r, number, variables{"after": after})
		return p.Reviews, err
	})
	var reviews []Review
	for _, n := range nodes {
		if n.State != "PENDING" {
			reviews = append(reviews, Review{ID: n.id(), Author: n.Author.user(), State: n.State, Body: n.Body, Commit: n.Commit.Oid})
		}
	}
	return reviews, err
}

// allThreads pages through a pull request's threads, selecting T from each.
func allThreads[T any](ctx context.Context, r *Repo, number int, first connection[T]) ([]T, error) {
	return first.all(func(after githubv4.String) (connection[T], error) {
		p, err := queryPull[struct {
			ReviewThreads connection[T] `graphql:"reviewThreads(first: 100, after: $after)"`
		}](ctx, r, number, variables{"after": after})
		return p.ReviewThreads, err
	})
}

func (r *Repo) threads(ctx context.Context, number int, first connection[threadNode]) ([]Thread, error) {
	nodes, err := allThreads(ctx, r, number, first)
	if err != nil {
		return nil, err
	}
	var threads []Thread
	for _, n := range nodes {
		comments, err := r.threadComments(ctx, n)
		if err != nil {
			return nil, err
		}
		if len(comments) == 0 {
			continue // part of a review that is not yet submitted
		}
		threads = append(threads, Thread{
			ID: n.ID, Resolved: n.IsResolved,
			Path: n.Path, Line: cmp.Or(n.Line, n.OriginalLine), Hunk: comments[0].DiffHunk,
			Comments: each(comments, func(c threadCommentNode) ThreadComment {
				return ThreadComment{ID: c.id(), Author: c.Author.user(), Body: c.Body, ReviewID: c.PullRequestReview.id()}
			}),
		})
	}
	return threads, nil
}

func (r *Repo) threadComments(ctx context.Context, thread threadNode) ([]threadCommentNode, error) {
	return thread.Comments.all(func(after githubv4.String) (connection[threadCommentNode], error) {
		var q struct {
			Node struct {
				Thread struct {
					Comments connection[threadCommentNode] `graphql:"comments(first: 100, after: $after)"`
				} `graphql:"... on PullRequestReviewThread"`
			} `graphql:"node(id: $id)"`
		}
		err := r.do(ctx, "reading a thread on "+thread.Path, func(fullName) error {
			return r.graph.Query(withEffect(ctx, reads), &q, variables{"id": githubv4.ID(thread.ID), "after": after})
		})
		return q.Node.Thread.Comments, err
	})
}

// ReplyToThread adds a comment to the thread with this [Thread.ID].
func (r *Repo) ReplyToThread(ctx context.Context, threadID, body string) error {
	return mutate[struct {
		AddPullRequestReviewThreadReply struct{ Comment struct{ ID string } } `graphql:"addPullRequestReviewThreadReply(input: $input)"`
	}](ctx, r, "replying to a review thread", githubv4.AddPullRequestReviewThreadReplyInput{
		PullRequestReviewThreadID: threadID, Body: githubv4.String(body),
	})
}

// ResolveThread resolves the thread with this [Thread.ID].
func (r *Repo) ResolveThread(ctx context.Context, threadID string) error {
	return mutate[struct {
		ResolveReviewThread struct{ Thread struct{ ID string } } `graphql:"resolveReviewThread(input: $input)"`
	}](ctx, r, "resolving a review thread", githubv4.ResolveReviewThreadInput{ThreadID: threadID})
}

// RequestReview asks a person, a bot (name[bot]) or a team (org/team) for a
// review. GitHub refuses one that has no access to the repository.
func (r *Repo) RequestReview(ctx context.Context, number int, reviewer string) error {
	reviewer = strings.TrimPrefix(reviewer, "@")
	request := github.ReviewersRequest{Reviewers: []string{reviewer}}
	if _, team, ok := strings.Cut(reviewer, "/"); ok {
		request = github.ReviewersRequest{TeamReviewers: []string{team}}
	}
	return r.do(ctx, fmt.Sprintf("asking %s to review #%d", reviewer, number), func(n fullName) error {
		_, _, err := r.rest.PullRequests.RequestReviewers(ctx, n.owner, n.repo, number, request)
		return err
	})
}
