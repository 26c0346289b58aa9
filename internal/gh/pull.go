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
	NodeID              string
	URL                 string
	Author              User
	Open, Merged, Draft bool
}

// Pull is all that a run needs to know of its pull request.
type Pull struct {
	PullRef
	Title, Body string
	// Head is the commit at the head of its branch, and Base the branch that it
	// would merge into.
	Head, Base string
	MergedAt   time.Time
	// MergeCommit is set once it is merged.
	MergeCommit  string
	Mergeable    Mergeable
	MergeState   MergeState
	Decision     Decision
	InMergeQueue bool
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
	At     time.Time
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

// MergeState says whether GitHub would allow the merge.
type MergeState string

// The merge states.
const (
	MergeUnknown  MergeState = "UNKNOWN"
	MergeClean    MergeState = "CLEAN"
	MergeHasHooks MergeState = "HAS_HOOKS" // clean, on a host with pre-receive hooks
	MergeUnstable MergeState = "UNSTABLE"  // allowed, though a check is not passing
	MergeBehind   MergeState = "BEHIND"    // a rule wants the branch up to date
	MergeBlocked  MergeState = "BLOCKED"   // another rule is unmet
	MergeDirty    MergeState = "DIRTY"     // a conflict
	MergeDraft    MergeState = "DRAFT"
)

// Decision is where a pull request stands with the reviews that rules require.
type Decision string

// The decisions.
const (
	NoDecision               Decision = ""
	DecisionApproved         Decision = "APPROVED"
	DecisionChangesRequested Decision = "CHANGES_REQUESTED"
	DecisionReviewRequired   Decision = "REVIEW_REQUIRED"
)

type oidNode struct{ Oid string }

type pullNode struct {
	ID, URL, Title, Body, State string
	Author                      actorNode
	IsDraft, IsInMergeQueue     bool
	HeadRefOid, BaseRefName     string
	MergedAt                    time.Time
	MergeCommit                 oidNode
	Mergeable                   Mergeable
	MergeStateStatus            MergeState
	ReviewDecision              Decision
	ReviewRequests              struct {
		Nodes []struct{ RequestedReviewer reviewerNode }
	} `graphql:"reviewRequests(first: 100)"`
	Reviews       connection[reviewNode] `graphql:"reviews(first: 100)"`
	ReviewThreads connection[threadNode] `graphql:"reviewThreads(first: 100)"`
	Commits       struct {
		Nodes []struct {
			Commit struct {
				Oid               string
				CommittedDate     time.Time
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
		PullRef: PullRef{
			Number: number, NodeID: node.ID, URL: node.URL, Author: node.Author.user(),
			Open: node.State == "OPEN", Merged: node.State == "MERGED", Draft: node.IsDraft,
		},
		Title: node.Title, Body: node.Body,
		Head: node.HeadRefOid, Base: node.BaseRefName, MergedAt: node.MergedAt,
		MergeCommit: node.MergeCommit.Oid, Mergeable: node.Mergeable, MergeState: node.MergeStateStatus,
		Decision: node.ReviewDecision, InMergeQueue: node.IsInMergeQueue,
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
		p.Commits = append(p.Commits, Commit{SHA: n.Commit.Oid, At: n.Commit.CommittedDate, Checks: checks})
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
