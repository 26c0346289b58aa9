package gh

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// Issue is an issue with the history of its body.
type Issue struct {
	Number  int
	Title   string
	Body    string
	Open    bool
	Author  User
	Labels  []string
	Created time.Time
	// Original is the body as first posted, or "" if that revision was deleted.
	Original string
	// Edits are all the changes to the body since, oldest first.
	Edits []Edit
}

// Edit is one change to an issue's body.
type Edit struct {
	ID     string
	Editor User
	At     time.Time
	// Body is the whole text after the edit, unless someone has Deleted it from
	// the history.
	Body    string
	Deleted bool
}

type editNode struct {
	ID        string
	Editor    actorNode
	EditedAt  time.Time
	DeletedAt time.Time
	Diff      string // despite its name, the whole text
}

func (e editNode) edit() Edit {
	edit := Edit{ID: e.ID, Editor: e.Editor.user(), At: e.EditedAt, Deleted: !e.DeletedAt.IsZero()}
	if !edit.Deleted {
		edit.Body = e.Diff
	}
	return edit
}

type issueKey struct {
	repo   int64
	number int
}

// recentEdits is how many revisions to ask for when the older ones are known.
// Each tick adds a copy of the body, so reading them all every time would make
// an iteration slower with each task.
const recentEdits = 5

// Issue reads an issue. A pull request's number is [ErrNotFound].
func (r *Repo) Issue(ctx context.Context, number int) (Issue, error) {
	key := issueKey{r.id, number}
	known, _ := r.app.histories.get(key)
	first := perPage
	if len(known) > 0 {
		first = recentEdits
	}
	q, err := query[struct {
		Issue struct {
			Title, Body, State string
			CreatedAt          time.Time
			Author             actorNode
			Labels             struct{ Nodes []struct{ Name string } } `graphql:"labels(first: 100)"`
			UserContentEdits   connection[editNode]                    `graphql:"userContentEdits(first: $first)"`
		} `graphql:"issue(number: $number)"`
	}](ctx, r, fmt.Sprintf("reading issue #%d", number), variables{"number": githubv4.Int(number), "first": githubv4.Int(first)})
	if err != nil {
		return Issue{}, err
	}
	node := q.Issue
	history, err := r.history(ctx, number, node.UserContentEdits, known)
	if err != nil {
		return Issue{}, err
	}
	issue := Issue{
		Number: number, Title: node.Title, Body: node.Body, Open: node.State == "OPEN",
		Author: node.Author.user(), Created: node.CreatedAt, Original: node.Body,
	}
	for _, label := range node.Labels.Nodes {
		issue.Labels = append(issue.Labels, label.Name)
	}
	// The first edit puts two revisions in the history: itself and the original.
	if len(history) > 0 {
		issue.Original, issue.Edits = history[0].Body, slices.Clone(history[1:])
		size := 0
		for _, e := range history {
			size += entryOverhead + len(e.Body)
		}
		r.app.histories.put(key, history, size)
	}
	return issue, nil
}

// history returns every revision, oldest first. GitHub lists the newest first,
// so it reads on from page only until it meets those that are known.
func (r *Repo) history(ctx context.Context, number int, page connection[editNode], known []Edit) ([]Edit, error) {
	var older []Edit
	stopAtKnown := func(page connection[editNode]) connection[editNode] {
		if n := len(page.Nodes); n > 0 && page.PageInfo.HasNextPage {
			if i := slices.IndexFunc(known, func(e Edit) bool { return e.ID == page.Nodes[n-1].ID }); i >= 0 {
				older, page.PageInfo.HasNextPage = known[:i], false
			}
		}
		return page
	}
	nodes, err := stopAtKnown(page).all(func(after githubv4.String) (connection[editNode], error) {
		q, err := query[struct {
			Issue struct {
				UserContentEdits connection[editNode] `graphql:"userContentEdits(first: 100, after: $after)"`
			} `graphql:"issue(number: $number)"`
		}](ctx, r, fmt.Sprintf("reading the edits of issue #%d", number), variables{"number": githubv4.Int(number), "after": after})
		return stopAtKnown(q.Issue.UserContentEdits), err
	})
	slices.Reverse(nodes)
	return slices.Concat(older, each(nodes, editNode.edit)), err
}

// EditIssueBody replaces the body, whatever it is by now: GitHub has no
// compare-and-swap, so look in [Issue.Edits] for what this overwrote.
func (r *Repo) EditIssueBody(ctx context.Context, number int, body string) error {
	return r.do(ctx, fmt.Sprintf("editing issue #%d", number), func(n fullName) error {
		_, _, err := r.rest.Issues.Edit(ctx, n.owner, n.repo, number, &github.IssueRequest{Body: &body})
		return err
	})
}

// EventKind is what happened to an issue.
type EventKind string

// The kinds of event that matter to a run.
const (
	Labeled   EventKind = "labeled"
	Unlabeled EventKind = "unlabeled"
	Closed    EventKind = "closed"
	Renamed   EventKind = "renamed"
)

// Event is something that was done to an issue or a pull request.
type Event struct {
	ID    int64
	Kind  EventKind
	Actor User
	// Label is set for [Labeled] and [Unlabeled].
	Label string
	// From is the title before [Renamed].
	From string
	At   time.Time
}

// Events lists an issue's events of the kinds above, oldest first.
func (r *Repo) Events(ctx context.Context, number int) ([]Event, error) {
	var all []*github.IssueEvent
	err := r.do(ctx, fmt.Sprintf("listing the events of #%d", number), func(n fullName) (err error) {
		all, err = allPages(func(o github.ListOptions) ([]*github.IssueEvent, *github.Response, error) {
			return r.rest.Issues.ListIssueEvents(ctx, n.owner, n.repo, number, &o)
		})
		return err
	})
	var events []Event
	for _, e := range all {
		switch kind := EventKind(e.GetEvent()); kind {
		case Labeled, Unlabeled, Closed, Renamed:
			events = append(events, Event{
				ID: e.GetID(), Kind: kind, Actor: restUser(e.Actor), Label: e.GetLabel().GetName(),
				From: e.GetRename().GetFrom(), At: e.GetCreatedAt().Time,
			})
		}
	}
	return events, err
}
