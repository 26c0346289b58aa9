package gh

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// Merge merges a pull request if its head is still sha. The method is "merge",
// "squash" or "rebase", and the message is left to the repository's settings.
//
// A newer head is [ErrHeadMoved], and a base that moved just then is
// [ErrNotYet]. Any other [*Refused] gives the unmet rule in GitHub's words.
func (r *Repo) Merge(ctx context.Context, number int, sha, method string) error {
	return r.do(ctx, fmt.Sprintf("merging pull request #%d", number), func(n fullName) error {
		if sha == "" {
			return errNoHead
		}
		_, _, err := r.rest.PullRequests.Merge(ctx, n.owner, n.repo, number, "", &github.PullRequestOptions{SHA: sha, MergeMethod: method})
		switch {
		case refusedWith(err, http.StatusConflict, ""):
			return recast(err, ErrHeadMoved)
		case refusedWith(err, http.StatusMethodNotAllowed, "base branch was modified"):
			return recast(err, ErrNotYet)
		}
		return err
	})
}

// errNoHead guards against a merge that GitHub would make at any commit.
var errNoHead = errors.New("no head commit was given")

// Enqueue puts the pull request with this [PullRef.NodeID] in the merge queue,
// if its head is still sha.
func (r *Repo) Enqueue(ctx context.Context, nodeID, sha string) error {
	return mutate[struct {
		EnqueuePullRequest struct{ MergeQueueEntry struct{ ID string } } `graphql:"enqueuePullRequest(input: $input)"`
	}](ctx, r, "adding a pull request to the merge queue", githubv4.EnqueuePullRequestInput{
		PullRequestID: nodeID, ExpectedHeadOid: new(githubv4.GitObjectID(sha)),
	})
}

// Dequeue takes the pull request with this [PullRef.NodeID] out of the merge queue.
func (r *Repo) Dequeue(ctx context.Context, nodeID string) error {
	return mutate[struct {
		DequeuePullRequest struct{ ClientMutationID string } `graphql:"dequeuePullRequest(input: $input)"`
	}](ctx, r, "taking a pull request out of the merge queue", githubv4.DequeuePullRequestInput{ID: nodeID})
}
