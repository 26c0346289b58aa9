package gh

import (
	"context"
	"fmt"
	"net/http"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

func pullRef(p *github.PullRequest) PullRef {
	return PullRef{Number: p.GetNumber(), NodeID: p.GetNodeID(), Draft: p.GetDraft()}
}

// findPull returns the open pull request from a branch of this repository. Its
// Number is 0 if there is none.
func (r *Repo) findPull(ctx context.Context, branch string) (PullRef, error) {
	var pulls []*github.PullRequest
	err := r.do(ctx, "looking for the pull request of "+branch, func(n fullName) (err error) {
		pulls, err = allPages(func(o github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
			return r.rest.PullRequests.List(ctx, n.owner, n.repo, &github.PullRequestListOptions{
				State: "open", Head: n.owner + ":" + branch, ListOptions: o,
			})
		})
		return err
	})
	for _, p := range pulls {
		// The filter also matches the owner's forks, and is ignored if it is stale.
		if p.GetHead().GetRef() == branch && p.GetHead().GetRepo().GetID() == r.id {
			return pullRef(p), nil
		}
	}
	return PullRef{}, err
}

// NewPull is a pull request to open, from Branch into Base.
type NewPull struct {
	Branch, Base string
	Title, Body  string
}

// OpenPull opens a draft, or an ordinary pull request where there are no
// drafts. If the branch has one open already, it returns that.
func (r *Repo) OpenPull(ctx context.Context, p NewPull) (PullRef, error) {
	var opened *github.PullRequest
	err := r.do(ctx, "opening a pull request from "+p.Branch, func(n fullName) (err error) {
		request := &github.NewPullRequest{Head: &p.Branch, Base: &p.Base, Title: &p.Title, Body: &p.Body, Draft: new(true)}
		opened, _, err = r.rest.PullRequests.Create(ctx, n.owner, n.repo, request)
		if refusedWith(err, http.StatusUnprocessableEntity, "draft pull requests") {
			request.Draft = nil
			opened, _, err = r.rest.PullRequests.Create(ctx, n.owner, n.repo, request)
		}
		return err
	})
	if refusedWith(err, http.StatusUnprocessableEntity, "") {
		// Look, rather than trust the wording of "already exists".
		if existing, err := r.findPull(ctx, p.Branch); err != nil || existing.Number != 0 {
			return existing, err
		}
	}
	if err != nil {
		return PullRef{}, err
	}
	return pullRef(opened), nil
}

// EditPullBody replaces a pull request's body.
func (r *Repo) EditPullBody(ctx context.Context, number int, body string) error {
	return r.patchPull(ctx, "editing", number, &github.PullRequest{Body: &body})
}

// ReopenPull reopens a pull request that was closed unmerged. GitHub refuses if
// the branch has since been deleted or rewritten.
func (r *Repo) ReopenPull(ctx context.Context, number int) error {
	return r.patchPull(ctx, "reopening", number, &github.PullRequest{State: new("open")})
}

func (r *Repo) patchPull(ctx context.Context, verb string, number int, change *github.PullRequest) error {
	return r.do(ctx, fmt.Sprintf("%s pull request #%d", verb, number), func(n fullName) error {
		_, _, err := r.rest.PullRequests.Edit(ctx, n.owner, n.repo, number, change)
		return err
	})
}

// MarkReady takes the pull request with this [PullRef.NodeID] out of draft.
func (r *Repo) MarkReady(ctx context.Context, nodeID string) error {
	return mutate[struct {
		MarkPullRequestReadyForReview struct{ PullRequest struct{ ID string } } `graphql:"markPullRequestReadyForReview(input: $input)"`
	}](ctx, r, "taking a pull request out of draft", githubv4.MarkPullRequestReadyForReviewInput{PullRequestID: nodeID})
}
