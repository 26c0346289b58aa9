package gh_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"ralph/internal/gh"
	"ralph/internal/ghsim"
)

func TestIssueHistory(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	author := w.hub.As(ghsim.Stranger)
	n := author.OpenIssue("Names", "first", "ralph")
	issue := must(w.repo.Issue(ctx, n))
	equal(t, issue, gh.Issue{
		Number: n, Title: "Names", Body: "first", Original: "first", Open: true, Labels: []string{"ralph"},
		Author: gh.User{ID: issue.Author.ID, Login: "stranger"}, Created: issue.Created,
	})

	want := []string{"stranger: ", "ralph[bot]: tick"}
	check := func(queries int) {
		t.Helper()
		equal(t, w.cost(func() { issue = must(w.repo.Issue(ctx, n)) }), queries)
		equal(t, issue.Original, "first")
		equal(t, pluck(issue.Edits, func(e gh.Edit) string { return e.Editor.Login + ": " + e.Body }), want)
	}
	edit := func(times int) {
		for range times {
			body := fmt.Sprint(len(want))
			w.writer.EditIssue(n, body)
			want = append(want, "writer: "+body)
		}
	}
	author.EditIssue(n, "second")
	ok(t, w.repo.EditIssueBody(ctx, n, "tick"))
	author.DeleteRevision(n, 1)
	check(1)
	equal(t, issue.Edits[0].Deleted, true)
	edit(120)
	check(3)
	edit(2)
	check(1)
	edit(9)
	check(2)

	pull, _ := w.propose()
	is(t, failure(w.repo.Issue(ctx, pull.Number)), gh.ErrNotFound)
}

func TestEvents(t *testing.T) {
	w := newWorld(t)
	n := w.writer.OpenIssue("Old", "")
	w.hub.As(ghsim.Triager).Label(n, "ralph")
	w.writer.Retitle(n, "New")
	w.writer.Unlabel(n, "ralph")
	w.writer.Close(n)
	w.writer.Reopen(n)
	equal(t, pluck(must(w.repo.Events(t.Context(), n)), func(e gh.Event) string {
		return fmt.Sprint(e.Actor.Login, " ", e.Kind, " ", e.Label, e.From)
	}), []string{"triager labeled ralph", "writer renamed Old", "writer unlabeled ralph", "writer closed "})
}

func TestComments(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	n := w.writer.OpenIssue("Names", "")
	list := func(since time.Time) []gh.Comment { return must(w.repo.Comments(ctx, n, since)) }
	for range 100 {
		w.writer.Comment(n, "Hello")
	}
	equal(t, len(list(time.Time{})), 100)
	equal(t, w.cost(func() { equal(t, len(list(time.Time{})), 100) }), 0)

	// The first page stays as it was, and comes from memory.
	id := must(w.repo.Comment(ctx, n, "Working"))
	ok(t, w.repo.EditComment(ctx, id, "Ready"))
	last := list(time.Time{})[100]
	equal(t, fmt.Sprint(last.ID, last.Author.Bot, last.Body), fmt.Sprint(id, true, "Ready"))
	equal(t, slices.Contains(list(last.Updated), last), true)
	equal(t, list(last.Updated.Add(time.Second)), nil)

	ok(t, w.repo.React(ctx, id, gh.Eyes))
	ok(t, w.repo.React(ctx, id, gh.Eyes))
	equal(t, w.hub.Comments(n)[100].Reactions, []string{"eyes"})
	w.writer.DeleteComment(id)
	is(t, w.repo.EditComment(ctx, id, "Gone"), gh.ErrNotFound)
}

func TestLabels(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	const odd = "ralph/50% done?"
	n := w.writer.OpenIssue("Names", "", "bug")
	for range 2 {
		ok(t, w.repo.EnsureLabel(ctx, odd, "#0e8a16", "Half way"))
		equal(t, slices.Contains(w.hub.Labels(), odd), true)
	}
	ok(t, w.repo.AddLabel(ctx, n, odd))
	equal(t, w.hub.Issue(n).Labels, []string{"bug", odd})
	for range 2 {
		ok(t, w.repo.RemoveLabel(ctx, n, odd))
		equal(t, w.hub.Issue(n).Labels, []string{"bug"})
	}

	// Another worker creates the label between the look and the write.
	w.sim.Before(func(r ghsim.Request) {
		if r.Write {
			w.writer.Label(n, "raced")
		}
	})
	ok(t, w.repo.EnsureLabel(ctx, "raced", "0e8a16", ""))
}
