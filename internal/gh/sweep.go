package gh

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// IssueRef is as much of an issue or a pull request as a sweep needs.
type IssueRef struct {
	Number int
	// Updated moves with each comment, edit and labelling, but counts whole
	// seconds. Fingerprint also tells most changes within one second apart.
	Updated     time.Time
	Fingerprint string
	Labels      []string
	Open        bool
	IsPull      bool
}

func issueRef(i *github.Issue) IssueRef {
	ref := IssueRef{
		Number: i.GetNumber(), Updated: i.GetUpdatedAt().Time, Labels: each(i.Labels, (*github.Label).GetName),
		Open: i.GetState() == "open", IsPull: i.IsPullRequest(),
	}
	ref.Fingerprint = fingerprint(ref.Updated.Unix(), ref.Labels, ref.Open, i.GetTitle(), i.GetBody(), i.GetComments())
	return ref
}

// RecentIssues lists the issues and pull requests, open or closed, that were
// updated at or after since, the latest first. While nothing changes it costs
// no quota, whatever since is.
func (r *Repo) RecentIssues(ctx context.Context, since time.Time) ([]IssueRef, error) {
	// Sending since would make each URL new, and so each request count.
	return r.issues(ctx, github.IssueListByRepoOptions{State: "all", Sort: "updated", Direction: "desc"}, since.Truncate(time.Second))
}

// LabelledIssues lists the open issues and pull requests that have a label.
// While they do not change it costs no quota.
func (r *Repo) LabelledIssues(ctx context.Context, label string) ([]IssueRef, error) {
	return r.issues(ctx, github.IssueListByRepoOptions{State: "open", Labels: []string{label}}, time.Time{})
}

func (r *Repo) issues(ctx context.Context, opts github.IssueListByRepoOptions, since time.Time) ([]IssueRef, error) {
	var all []*github.Issue
	err := r.do(ctx, "listing issues", func(n fullName) (err error) {
		all, err = allPages(func(o github.ListOptions) ([]*github.Issue, *github.Response, error) {
			opts.ListOptions = o
			page, resp, err := r.rest.Issues.ListByRepo(ctx, n.owner, n.repo, &opts)
			if old := slices.IndexFunc(page, func(i *github.Issue) bool { return i.GetUpdatedAt().Before(since) }); old >= 0 {
				page, resp.NextPage = page[:old], 0
			}
			return page, resp, err
		})
		return err
	})
	return each(all, issueRef), err
}

// Activity is a digest of what can change with no trace in an issue listing.
type Activity struct {
	// Head is the commit at the head of the default branch.
	Head string
	// Pulls maps each open pull request's number to a fingerprint. That changes
	// with its head, its base or that one's head, a check on its head, its reviews,
	// comments, the resolution of a thread, its draft state and its mergeability.
	Pulls map[int]string
}

type resolvedNode struct{ IsResolved bool }

type activityNode struct {
	Number                                int
	HeadRefOid, Mergeable, ReviewDecision string
	BaseRefName                           string
	BaseRef                               struct{ Target oidNode }
	IsDraft, IsInMergeQueue               bool
	UpdatedAt                             string
	Comments                              struct{ TotalCount int }
	// A reply in a thread counts as a review.
	Reviews struct {
		TotalCount int
		Nodes      []struct{ State string }
	} `graphql:"reviews(last: 20)"`
	ReviewThreads connection[resolvedNode] `graphql:"reviewThreads(first: 100)"`
	Commits       struct {
		Nodes []struct {
			Commit struct {
				StatusCheckRollup struct {
					Contexts connection[struct {
						Run    struct{ ID, Status, Conclusion string } `graphql:"... on CheckRun"`
						Status struct{ ID, State string }              `graphql:"... on StatusContext"`
					}] `graphql:"contexts(first: 100)"`
				}
			}
		}
	} `graphql:"commits(last: 1)"`
}

// Activity takes one query, and more only past 100 open pull requests, or 100
// threads or checks on one.
func (r *Repo) Activity(ctx context.Context) (Activity, error) {
	a := Activity{Pulls: map[int]string{}}
	fetch := func(after *githubv4.String) (connection[activityNode], error) {
		q, err := query[struct {
			DefaultBranchRef struct{ Target oidNode }
			PullRequests     connection[activityNode] `graphql:"pullRequests(states: [OPEN], first: 100, after: $after)"`
		}](ctx, r, "looking for activity", variables{"after": after})
		a.Head = q.DefaultBranchRef.Target.Oid
		return q.PullRequests, err
	}
	first, err := fetch(nil)
	if err != nil {
		return Activity{}, err
	}
	pulls, err := first.all(func(after githubv4.String) (connection[activityNode], error) { return fetch(&after) })
	if err != nil {
		return Activity{}, err
	}
	for _, p := range pulls {
		if a.Pulls[p.Number], err = r.pullFingerprint(ctx, p); err != nil {
			return Activity{}, err
		}
	}
	return a, nil
}

func (r *Repo) pullFingerprint(ctx context.Context, p activityNode) (string, error) {
	threads, err := allThreads(ctx, r, p.Number, p.ReviewThreads)
	if err != nil {
		return "", err
	}
	var checks []Check
	if head := p.Commits.Nodes; len(head) > 0 && head[0].Commit.StatusCheckRollup.Contexts.PageInfo.HasNextPage {
		checks, err = r.Checks(ctx, p.HeadRefOid)
	}
	return fingerprint(p, threads, checks), err
}

// fingerprint digests values that hold no pointers.
func fingerprint(values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+v", values))
	return fmt.Sprintf("%x", sum[:12])
}
