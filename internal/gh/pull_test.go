package gh_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"ralph/internal/gh"
	"ralph/internal/ghsim"
)

func TestOpeningAPull(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	proposal := gh.NewPull{Branch: branch, Base: "main", Title: "Again"}
	ok(t, w.repo.FastForward(ctx, branch, w.hub.Commit("main").SHA))
	if refused, ok := errors.AsType[*gh.Refused](failure(w.repo.OpenPull(ctx, proposal))); !ok || !strings.Contains(refused.Reason, "No commits") {
		t.Errorf("with nothing to merge got %v", refused)
	}

	first, _ := w.propose()
	equal(t, w.hub.Pull(first.Number).Open && first.Draft, true)
	equal(t, must(w.repo.OpenPull(ctx, proposal)), first)
	equal(t, must(w.repo.Pull(ctx, first.Number)).PullRef, first)

	w.writer.Close(first.Number)
	w.hub.DisableDrafts()
	second := must(w.repo.OpenPull(ctx, proposal))
	equal(t, w.hub.Pull(second.Number).Open && !second.Draft, true)
	w.writer.Close(second.Number)
	ok(t, w.repo.ReopenPull(ctx, first.Number))
	equal(t, must(w.repo.OpenPull(ctx, proposal)), first)

	ok(t, w.repo.EditPullBody(ctx, first.Number, "New text"))
	ok(t, w.repo.MarkReady(ctx, first.NodeID))
	ok(t, w.repo.RequestReview(ctx, first.Number, "@writer"))
	ok(t, w.repo.RequestReview(ctx, first.Number, "admin"))
	p := must(w.repo.Pull(ctx, first.Number))
	equal(t, fmt.Sprintln(w.hub.Pull(first.Number).Title, p.Body, p.Draft, p.Requested), "Names New text false [writer admin]\n")
	if _, refused := errors.AsType[*gh.Refused](w.repo.RequestReview(ctx, first.Number, "stranger")); !refused {
		t.Error("a stranger was asked to review")
	}
}

func TestReviews(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	pull, reviewed := w.propose()
	id := w.writer.Review(pull.Number, ghsim.RequestChanges, "Not yet",
		ghsim.Inline{Path: "b.txt", Line: 2, Body: "Why 2?"}, ghsim.Inline{Path: "b.txt", Body: "Rename it"})
	head := w.writer.Push(branch, "Change b", ghsim.Files{"b.txt": "1\ntwo\n3\n"})
	w.hub.Check(reviewed, "test", ghsim.Failure, "")

	var p gh.Pull
	equal(t, w.cost(func() { p = must(w.repo.Pull(ctx, pull.Number)) }), 1)
	equal(t, pluck(p.Commits, func(c gh.Commit) string { return fmt.Sprint(c.SHA, len(c.Checks)) }), []string{reviewed + "1", head + "0"})
	review, thread := p.Reviews[0], p.Threads[0]
	equal(t, fmt.Sprint(review.ID, review.Author.Login, review.State, review.Body, review.Commit), fmt.Sprint(id, "writer", gh.ChangesRequested, "Not yet", reviewed))
	equal(t, fmt.Sprintln(thread.Path, thread.Line, p.Threads[1].Line), "b.txt 2 0\n")
	equal(t, strings.HasSuffix(thread.Hunk, "+2"), true)
	equal(t, thread.Comments[0].ID, w.hub.Pull(pull.Number).Threads[0].Comments[0].ID)
	equal(t, thread.Comments[0].ReviewID, id)

	ok(t, w.repo.ReplyToThread(ctx, thread.ID, "Fixed"))
	ok(t, w.repo.ResolveThread(ctx, thread.ID))
	thread = must(w.repo.Pull(ctx, pull.Number)).Threads[0]
	equal(t, thread.Resolved, true)
	equal(t, pluck(thread.Comments, func(c gh.ThreadComment) string { return c.Author.Login + ": " + c.Body }), []string{"writer: Why 2?", "ralph[bot]: Fixed"})
	is(t, w.repo.ResolveThread(ctx, "gone"), gh.ErrNotFound)
}

func TestLongListsComeWhole(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	pull, head := w.propose()
	var notes []ghsim.Inline
	for i := range 120 {
		notes = append(notes, ghsim.Inline{Path: "b.txt", Line: 1, Body: fmt.Sprint(i)})
	}
	w.writer.Review(pull.Number, ghsim.CommentOnly, "", notes...)
	last := w.hub.Pull(pull.Number).Threads[119]
	for i := range 101 {
		w.writer.Reply(last, "And")
		w.hub.Status(head, fmt.Sprint(i), ghsim.StatePending, "")
	}
	p := w.settled(pull.Number)
	equal(t, []int{len(p.Threads), len(p.Threads[119].Comments), len(p.Reviews), len(p.Commits[0].Checks)}, []int{120, 102, 102, 101})

	noticed := w.watch(pull.Number)
	w.writer.Resolve(last)
	noticed("resolving the last thread")
	w.hub.Status(head, p.Commits[0].Checks[100].Name, ghsim.StateSuccess, "")
	noticed("the last check")
	equal(t, len(must(w.repo.Checks(ctx, head))), 101)
}

func TestMergeability(t *testing.T) {
	w := newWorld(t)
	pull, _ := w.propose()
	w.writer.MarkReady(pull.Number)
	state := func() string {
		p := w.settled(pull.Number)
		equal(t, p.Base, "main")
		return fmt.Sprintf("%s, behind: %t", p.Mergeable, p.Behind)
	}
	equal(t, state(), "MERGEABLE, behind: false")
	w.writer.Push("main", "Add c", ghsim.Files{"c.txt": "c"})
	w.hub.Require(ghsim.Rules{UpToDate: true, Checks: []string{"test"}})
	equal(t, state(), "MERGEABLE, behind: true")
	w.hub.As(ghsim.Admin).Push("main", "Add another b", ghsim.Files{"b.txt": "b"})
	equal(t, state(), "CONFLICTING, behind: false")
}

func TestMerge(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.hub.Require(ghsim.Rules{Approvals: 1})
	pull, old := w.propose()
	head := w.writer.Push(branch, "Add c", ghsim.Files{"c.txt": "c"})
	ok(t, w.repo.MarkReady(ctx, pull.NodeID))
	merge := func(sha string) error { return w.repo.Merge(ctx, pull.Number, sha, "squash") }

	equal(t, w.settled(pull.Number).NeedsReview, true)
	if refused, ok := errors.AsType[*gh.Refused](merge(head)); !ok || !strings.Contains(refused.Reason, "review") {
		t.Errorf("without a review got %v", refused)
	}
	w.writer.Review(pull.Number, ghsim.Approve, "")
	is(t, merge(old), gh.ErrHeadMoved)
	if merge("") == nil {
		t.Fatal("merged at no commit in particular")
	}
	ok(t, merge(head))
	equal(t, w.hub.Commit("main").SHA, w.hub.Pull(pull.Number).MergeCommit)
	p := must(w.repo.Pull(ctx, pull.Number))
	equal(t, []bool{p.Open, p.Merged, p.MergedAt.IsZero()}, []bool{false, true, false})
}

func TestMergeQueue(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.hub.Require(ghsim.Rules{MergeQueue: true})
	w.hub.PauseQueue()
	pull, head := w.propose()
	ok(t, w.repo.MarkReady(ctx, pull.NodeID))
	if _, refused := errors.AsType[*gh.Refused](w.repo.Enqueue(ctx, pull.NodeID, w.hub.Commit("main").SHA)); !refused {
		t.Error("queued at the wrong commit")
	}
	ok(t, w.repo.Enqueue(ctx, pull.NodeID, head))
	equal(t, must(w.repo.Pull(ctx, pull.Number)).InMergeQueue, true)
}
