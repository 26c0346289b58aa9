package gh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// CheckState is a check's result, in the terms that a run decides by.
type CheckState string

// The states of a check.
const (
	Running        CheckState = "running"   // or queued
	Passed         CheckState = "passed"    // or neutral, or skipped
	Red            CheckState = "red"       // failure, error, timed out or startup failure
	Cancelled      CheckState = "cancelled" // or gone stale
	ActionRequired CheckState = "action required"
)

// Check is the newest result of a check run or a commit status on one commit.
// Two can share a name, as when a workflow runs for a push and a pull request.
type Check struct {
	// ID differs for each run of the check.
	ID       string
	Name     string
	IsStatus bool
	// RunID, AppID and ExternalID are zero for a status.
	RunID      int64
	AppID      int64
	ExternalID string
	// IsActions marks a job of GitHub Actions, which has a log and can be rerun.
	IsActions bool
	State     CheckState
	// Skipped marks a run that has [Passed] by not running.
	Skipped bool
	// Repeated marks a check that has been started more than once on its commit.
	Repeated bool
	// Summary is one line: a run's title, or a status's description.
	Summary string
	Started time.Time
}

type rollupNode struct {
	Contexts connection[contextNode] `graphql:"contexts(first: 100)"`
}

type contextNode struct {
	Typename string       `graphql:"__typename"`
	Run      checkRunNode `graphql:"... on CheckRun"`
	Status   statusNode   `graphql:"... on StatusContext"`
}

type checkRunNode struct {
	ID, Name, Status, Conclusion, Title string
	ExternalID                          string
	DatabaseID                          int64
	StartedAt                           time.Time
	CheckSuite                          struct {
		ID  string
		App struct {
			DatabaseID int64
			Slug       string
		}
		WorkflowRun struct {
			Event    string
			Workflow struct{ ID string }
		}
	}
}

type statusNode struct {
	ID, Context, State, Description string
	CreatedAt                       time.Time
}

func (n checkRunNode) check() Check {
	c := Check{
		ID: n.ID, Name: n.Name, RunID: n.DatabaseID, ExternalID: n.ExternalID,
		AppID: n.CheckSuite.App.DatabaseID, IsActions: n.CheckSuite.App.Slug == "github-actions",
		State: Running, Summary: n.Title, Started: n.StartedAt,
	}
	if n.Status == "COMPLETED" {
		c.State, c.Skipped = checkState(n.Conclusion), n.Conclusion == "SKIPPED"
	}
	return c
}

// series is the same for the runs of one check that replace each other. A
// workflow that is started again on a commit gets a new suite.
func (n checkRunNode) series() [3]string {
	run := n.CheckSuite.WorkflowRun
	return [3]string{n.Name, cmp.Or(run.Workflow.ID, n.CheckSuite.ID), run.Event}
}

// current returns the run of a series that counts, which is the newest. But a skip
// hides no result and no run under way: that of a draft's workflow can come after
// the job that the end of the draft started.
func current(series []checkRunNode) checkRunNode {
	byAge := func(a, b checkRunNode) int { return cmp.Compare(a.DatabaseID, b.DatabaseID) }
	if ran := slices.DeleteFunc(slices.Clone(series), func(n checkRunNode) bool { return n.check().Skipped }); len(ran) > 0 {
		if last := slices.MaxFunc(ran, byAge); last.check().State != Cancelled {
			return last
		}
	}
	return slices.MaxFunc(series, byAge)
}

func (n statusNode) check() Check {
	return Check{ID: n.ID, Name: n.Context, IsStatus: true, State: checkState(n.State), Summary: n.Description, Started: n.CreatedAt}
}

// checkState reads a run's conclusion or a status's state. One that is new to
// Ralph is for a person to judge.
func checkState(result string) CheckState {
	switch result {
	case "PENDING", "EXPECTED":
		return Running
	case "SUCCESS", "NEUTRAL", "SKIPPED":
		return Passed
	case "FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE":
		return Red
	case "CANCELLED", "STALE":
		return Cancelled
	}
	return ActionRequired
}

// Checks lists those on any commit.
func (r *Repo) Checks(ctx context.Context, sha string) ([]Check, error) {
	first, err := r.contexts(ctx, sha, nil)
	if err != nil {
		return nil, err
	}
	return r.checks(ctx, sha, first)
}

func (r *Repo) contexts(ctx context.Context, sha string, after *githubv4.String) (connection[contextNode], error) {
	q, err := query[struct {
		Object struct {
			Commit struct {
				StatusCheckRollup struct {
					Contexts connection[contextNode] `graphql:"contexts(first: 100, after: $after)"`
				}
			} `graphql:"... on Commit"`
		} `graphql:"object(oid: $sha)"`
	}](ctx, r, fmt.Sprintf("reading the checks on %.7s", sha), variables{"sha": githubv4.GitObjectID(sha), "after": after})
	return q.Object.Commit.StatusCheckRollup.Contexts, err
}

func (r *Repo) checks(ctx context.Context, sha string, first connection[contextNode]) ([]Check, error) {
	nodes, err := first.all(func(after githubv4.String) (connection[contextNode], error) {
		return r.contexts(ctx, sha, &after)
	})
	runs := map[[3]string][]checkRunNode{}
	for _, n := range nodes {
		runs[n.Run.series()] = append(runs[n.Run.series()], n.Run)
	}
	var checks []Check
	for _, n := range nodes {
		switch series := runs[n.Run.series()]; {
		case n.Typename == "StatusContext":
			checks = append(checks, n.Status.check())
		case n.Typename == "CheckRun" && n.Run.DatabaseID == current(series).DatabaseID:
			c := n.Run.check()
			c.Repeated = len(series) > 1
			checks = append(checks, c)
		}
	}
	return checks, err
}

// Rerun starts an Actions job again, as a check with a new id. It is
// [ErrNotYet] while other jobs of its workflow are running.
func (r *Repo) Rerun(ctx context.Context, c Check) error {
	return r.do(ctx, fmt.Sprintf("running the check %q again", c.Name), func(n fullName) error {
		if !c.IsActions {
			return errors.New("only a job of GitHub Actions can be run again")
		}
		_, err := r.rest.Actions.RerunJobByID(ctx, n.owner, n.repo, c.RunID)
		if refusedWith(err, http.StatusForbidden, "running") || refusedWith(err, http.StatusForbidden, "in progress") {
			return recast(err, ErrNotYet)
		}
		return err
	})
}

// Conclusion is the result of one of Ralph's own checks.
type Conclusion string

// The conclusions.
const (
	Success Conclusion = "success"
	Neutral Conclusion = "neutral"
)

// NewCheck is a finished check run to publish.
type NewCheck struct {
	SHA string
	// ExternalID comes back as [Check.ExternalID], which tells whether this check
	// was published before.
	ExternalID string
	Name       string
	Conclusion Conclusion
	// Summary is Markdown, and is cut to GitHub's limit.
	Title, Summary string
}

// maxSummary is GitHub's limit.
const maxSummary = 65535

// PublishCheck adds a check run of Ralph's own to a commit.
func (r *Repo) PublishCheck(ctx context.Context, c NewCheck) error {
	return r.do(ctx, fmt.Sprintf("publishing the check %q on %.7s", c.Name, c.SHA), func(n fullName) error {
		_, _, err := r.rest.Checks.CreateCheckRun(ctx, n.owner, n.repo, github.CreateCheckRunOptions{
			Name: c.Name, HeadSHA: c.SHA, ExternalID: &c.ExternalID,
			Status: new("completed"), Conclusion: new(string(c.Conclusion)),
			Output: &github.CheckRunOutput{Title: &c.Title, Summary: new(clip(c.Summary, maxSummary))},
		})
		return err
	})
}

// clip shortens text to at most limit bytes of valid UTF-8.
func clip(text string, limit int) string {
	const mark = "…"
	if text = strings.ToValidUTF8(text, "?"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
