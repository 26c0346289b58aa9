package gh

import (
	"context"
	"fmt"
	"time"

	"github.com/shurcooL/githubv4"
)

// PullRef is as much of a pull request as a listing gives.
type PullRef struct {
	Number int
	// NodeID is its name in GraphQL.
	NodeID string
	Draft  bool
}

// Pull is all that a run needs to know of its pull request.
type Pull struct {
	PullRef
	Open, Merged bool
	MergedAt     time.Time
	Body         string
	// Head is the commit at the head of its branch, and Base the branch that it
	// would merge into.
	Head, Base string
	Mergeable  Mergeable
	// Behind is set when a rule wants the branch up to date and it is not, and
	// NeedsReview when one wants an approving review that it lacks.
	Behind, NeedsReview bool
	InMergeQueue        bool
	// Requested holds the logins and org/team names whose review is awaited. A
	// team that the App cannot see is left out.
	Requested []string
	// Reviews are those submitted, oldest first.
	Reviews []Review
	Threads []Thread
	// Commits are the last 20, oldest first.
	Commits []Commit
}

// Commit is one of a pull request's commits.
type Commit struct {
	SHA    string
	Checks []Check
}

// Mergeable says whether git can merge a pull request.
type Mergeable string

// GitHub works this out in the background, after each move of either branch.
const (
	MergeableUnknown Mergeable = "UNKNOWN"
	MergeableYes     Mergeable = "MERGEABLE"
	Conflicting      Mergeable = "CONFLICTING"
)

type oidNode struct{ Oid string }

type pullNode struct {
	ID, Body, State                  string
	IsDraft, IsInMergeQueue          bool
	HeadRefOid, BaseRefName          string
	MergedAt                         time.Time
	Mergeable                        Mergeable
	MergeStateStatus, ReviewDecision string
	ReviewRequests                   struct {
		Nodes []struct{ RequestedReviewer reviewerNode }
	} `graphql:"reviewRequests(first: 100)"`
	Reviews       connection[reviewNode] `graphql:"reviews(first: 100)"`
	ReviewThreads connection[threadNode] `graphql:"reviewThreads(first: 100)"`
	Commits       struct {
		Nodes []struct {
			Commit struct {
				Oid               string
				StatusCheckRollup rollupNode
			}
		}
	} `graphql:"commits(last: 20)"`
}

// Pull reads a pull request in one query, and one more for each further page
// of a list that is over 100 long.
func (r *Repo) Pull(ctx context.Context, number int) (Pull, error) {
	node, err := queryPull[pullNode](ctx, r, number, variables{})
	if err != nil {
		return Pull{}, err
	}
	p := Pull{
		PullRef: PullRef{Number: number, NodeID: node.ID, Draft: node.IsDraft},
		Open:    node.State == "OPEN", Merged: node.State == "MERGED", MergedAt: node.MergedAt,
		Body: node.Body, Head: node.HeadRefOid, Base: node.BaseRefName, Mergeable: node.Mergeable,
		Behind: node.MergeStateStatus == "BEHIND", NeedsReview: node.ReviewDecision == "REVIEW_REQUIRED",
		InMergeQueue: node.IsInMergeQueue,
	}
	for _, request := range node.ReviewRequests.Nodes {
		if name := request.RequestedReviewer.name(); name != "" {
			p.Requested = append(p.Requested, name)
		}
	}
	if p.Reviews, err = r.reviews(ctx, number, node.Reviews); err != nil {
		return Pull{}, err
	}
	if p.Threads, err = r.threads(ctx, number, node.ReviewThreads); err != nil {
		return Pull{}, err
	}
	for _, n := range node.Commits.Nodes {
		checks, err := r.checks(ctx, n.Commit.Oid, n.Commit.StatusCheckRollup.Contexts)
		if err != nil {
			return Pull{}, err
		}
		p.Commits = append(p.Commits, Commit{SHA: n.Commit.Oid, Checks: checks})
	}
	return p, nil
}

// queryPull selects T from a pull request.
func queryPull[T any](ctx context.Context, r *Repo, number int, vars variables) (T, error) {
	vars["number"] = githubv4.Int(number)
	q, err := query[struct {
		PullRequest T `graphql:"pullRequest(number: $number)"`
	}](ctx, r, fmt.Sprintf("reading pull request #%d", number), vars)
	return q.PullRequest, err
}
