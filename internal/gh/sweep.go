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
	IsPull      bool
}

func issueRef(i *github.Issue) IssueRef {
	updated, labels := i.GetUpdatedAt().Time, each(i.Labels, (*github.Label).GetName)
	return IssueRef{
		Number: i.GetNumber(), Updated: updated, IsPull: i.IsPullRequest(),
		Fingerprint: fingerprint(updated.Unix(), labels, i.GetState() == "open", i.GetTitle(), i.GetBody(), i.GetComments()),
	}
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

// Activity maps each open pull request's number to a fingerprint of what can
// change with no trace in an issue listing: its head and the checks on it, its
// base and that one's head, its reviews, comments and threads, its draft state
// and its mergeability. It takes one query, and more only past 100 open pull
// requests, or 100 threads or checks on one.
func (r *Repo) Activity(ctx context.Context) (map[int]string, error) {
	fetch := func(after *githubv4.String) (connection[activityNode], error) {
		q, err := query[struct {
			PullRequests connection[activityNode] `graphql:"pullRequests(states: [OPEN], first: 100, after: $after)"`
		}](ctx, r, "looking for activity", variables{"after": after})
		return q.PullRequests, err
	}
	first, err := fetch(nil)
	if err != nil {
		return nil, err
	}
	pulls, err := first.all(func(after githubv4.String) (connection[activityNode], error) { return fetch(&after) })
	if err != nil {
		return nil, err
	}
	activity := map[int]string{}
	for _, p := range pulls {
		if activity[p.Number], err = r.pullFingerprint(ctx, p); err != nil {
			return nil, err
		}
	}
	return activity, nil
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
