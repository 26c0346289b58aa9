package apptest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/report"
)

// Run is a run, as people see it on GitHub.
type Run struct {
	w      *World
	Repo   *ghsim.Repo
	Number int
}

// Label has a writer open an issue with the label on.
func (w *World) Label(body string) Run {
	return w.Run(w.Repo, w.Repo.As(ghsim.Writer).OpenIssue("Names", body, "ralph"))
}

// Run returns the run of an issue.
func (w *World) Run(repo *ghsim.Repo, number int) Run { return Run{w, repo, number} }

// Writer acts as a writer.
func (r Run) Writer() ghsim.Person { return r.Repo.As(ghsim.Writer) }

// Say has a writer comment on the issue, and waits for the server to settle.
func (r Run) Say(body string) int64 {
	r.w.T.Helper()
	id := r.Writer().Comment(r.Number, body)
	r.AwaitReaction(id)
	r.w.Settle()
	return id
}

// AwaitReaction waits until Ralph has taken in a command on the issue.
func (r Run) AwaitReaction(comment int64) {
	r.w.T.Helper()
	r.w.Await(fmt.Sprint("a reaction to comment ", comment), func() bool {
		return slices.ContainsFunc(r.Repo.Comments(r.Number), func(c ghsim.Comment) bool { return c.ID == comment && len(c.Reactions) > 0 })
	})
}

// Body returns the issue's body.
func (r Run) Body() string { return r.Repo.Issue(r.Number).Body }

// State returns the state that the issue's labels show.
func (r Run) State() loop.State {
	var states []string
	for _, label := range r.Repo.Issue(r.Number).Labels {
		if state, ok := strings.CutPrefix(label, "ralph:"); ok {
			states = append(states, state)
		}
	}
	return loop.State(strings.Join(states, " and "))
}

// Await waits until the run shows a state, with each of the phrases in its
// status comment, and the server has settled.
func (r Run) Await(state loop.State, phrases ...string) {
	t := r.w.T
	t.Helper()
	shown := func() bool {
		status := r.Status()
		return r.State() == state && !slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(status, p) })
	}
	defer func() {
		if t.Failed() {
			t.Logf("the issue is %q, and its status comment says:\n%s", r.State(), r.Status())
		}
	}()
	r.w.Await("the run to be "+string(state)+" "+strings.Join(phrases, ", "), shown)
	r.w.Settle()
}

// Comments returns Ralph's comments on the issue, the status comment among them.
func (r Run) Comments() []string { return r.w.ownComments(r.Repo, r.Number) }

// PullComments returns Ralph's comments in the pull request's conversation.
func (r Run) PullComments() []string { return r.w.ownComments(r.Repo, r.Pull().Number) }

func (w *World) ownComments(repo *ghsim.Repo, number int) []string {
	var bodies []string
	for _, c := range repo.Comments(number) {
		if c.Author == w.Sim.App().Bot {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}

func isStatus(body string) bool { return strings.HasPrefix(report.Key(body), "status") }

// Status returns the text of the status comment, or of all if there are several.
func (r Run) Status() string {
	return strings.Join(slices.DeleteFunc(r.Comments(), func(body string) bool { return !isStatus(body) }), "\n")
}

// Notices returns Ralph's comments on the issue, less the status comment.
func (r Run) Notices() []string { return slices.DeleteFunc(r.Comments(), isStatus) }

// LastNotice returns the newest of them.
func (r Run) LastNotice() string {
	notices := append([]string{""}, r.Notices()...)
	return notices[len(notices)-1]
}

// Pull returns the run's newest pull request, or the zero value.
func (r Run) Pull() ghsim.Pull {
	for _, p := range slices.Backward(r.Repo.Pulls()) {
		if strings.Contains(p.Body, fmt.Sprintf("Closes #%d.", r.Number)) {
			return p
		}
	}
	return ghsim.Pull{}
}

// AwaitPull waits for the pull request to have at least so many commits.
func (r Run) AwaitPull(commits int) ghsim.Pull {
	r.w.T.Helper()
	r.w.Await(fmt.Sprintf("a pull request with %d commits", commits), func() bool { return len(r.Pull().Commits) >= commits })
	return r.Pull()
}

// Contains fails the test unless text has each of the phrases.
func Contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%.4000s", phrase, text)
		}
	}
}

// Lacks fails the test if text has any of the phrases.
func Lacks(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q should not be in:\n%.4000s", phrase, text)
		}
	}
}

// Equal fails the test unless the two are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
