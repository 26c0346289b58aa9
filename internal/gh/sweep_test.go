package gh_test

import (
	"slices"
	"testing"
	"time"

	"ralph/internal/gh"
	"ralph/internal/ghsim"
)

// watch returns a function that requires a pull request's fingerprint to have
// changed since it was last called.
func (w *world) watch(number int) (noticed func(what string)) {
	read := func() string {
		w.settled(number)
		return must(w.repo.Activity(w.Context()))[number]
	}
	last := read()
	return func(what string) {
		w.Helper()
		before := last
		if last = read(); last == before || last != read() {
			w.Errorf("%s did not change the fingerprint exactly once", what)
		}
	}
}

func TestActivity(t *testing.T) {
	w := newWorld(t)
	pull, head := w.propose()
	n := pull.Number
	w.hub.Check(head, "test", ghsim.Running, "")
	w.hub.Check(head, "lint", ghsim.Running, "")
	noticed := w.watch(n)
	w.hub.Check(head, "lint", ghsim.Success, "")
	noticed("one check of two")
	w.hub.Status(head, "deploy", ghsim.StateFailure, "")
	noticed("a status")
	w.writer.Comment(n, "Hello")
	noticed("a comment")
	review := w.writer.Review(n, ghsim.RequestChanges, "No", ghsim.Inline{Path: "b.txt", Line: 1, Body: "Why?"})
	noticed("a review")
	thread := w.hub.Pull(n).Threads[0]
	w.writer.Reply(thread, "Well?")
	noticed("a reply")
	w.writer.Resolve(thread)
	noticed("resolving")
	w.writer.Dismiss(n, review)
	noticed("a dismissal")
	w.writer.MarkReady(n)
	noticed("leaving draft")
	w.writer.Push(branch, "Add c", ghsim.Files{"c.txt": "c"})
	noticed("a push")
	w.writer.Push("main", "Add d", ghsim.Files{"d.txt": "d"})
	noticed("a push to the base")
	w.writer.Close(n)
	equal(t, must(w.repo.Activity(t.Context())), map[int]string{})
}

func TestAnIdleSweepCostsOneQuery(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for range 105 {
		w.writer.OpenIssue("Names", "", "ralph")
	}
	w.writer.Close(1)
	pull, _ := w.propose()
	var recent, labelled []gh.IssueRef
	sweep := func() {
		for _, in := range must(w.app.Installations(ctx)) {
			must(w.app.Repositories(ctx, in.ID))
		}
		recent = must(w.repo.RecentIssues(ctx, time.Now().Add(-time.Hour)))
		labelled = must(w.repo.LabelledIssues(ctx, "ralph"))
		must(w.repo.Activity(ctx))
	}
	sweep()
	equal(t, w.cost(sweep), 1)
	equal(t, []int{len(recent), len(labelled)}, []int{106, 104})
	find := func(n int) gh.IssueRef {
		return recent[slices.IndexFunc(recent, func(i gh.IssueRef) bool { return i.Number == n })]
	}
	equal(t, []bool{find(1).IsPull, find(pull.Number).IsPull}, []bool{false, true})
	equal(t, must(w.repo.RecentIssues(ctx, recent[0].Updated.Add(time.Second))), nil)

	before := find(2).Fingerprint
	w.writer.EditIssue(2, "In the same second, perhaps")
	if sweep(); find(2).Fingerprint == before {
		t.Error("an edit did not change the fingerprint")
	}
}
