package ghsim_test

import (
	"fmt"
	"testing"

	"ralph/internal/ghsim"
)

const merge = "PUT " + shop + "/pulls/1/merge"

// mergeState asks twice, since the first answer after a change is unknown.
func (w *world) mergeState() string {
	w.get("/pulls/1")
	return w.get("/pulls/1").at("mergeable_state")
}

func (w *world) mutate(token, name, key, id string) reply {
	return w.graph(token, fmt.Sprintf("mutation {%s(input: {%s: %q}) {clientMutationId}}", name, key, id))
}

func TestOpeningAPull(t *testing.T) {
	w := newWorld(t)
	const open = "POST " + shop + "/pulls"
	request := fields{"title": "Names", "head": "work", "base": "main", "draft": true}
	w.refused(422, `"field":"head"`, w.app, open, request)
	w.want(201, w.app, "POST "+shop+"/git/refs", fields{"ref": "refs/heads/work", "sha": w.repo.Commit("main").SHA})
	w.refused(422, "No commits between main and work", w.app, open, request)
	w.repo.As(ghsim.Writer).Push("work", "One", ghsim.Files{"a": "a\n"})
	id := w.want(201, w.app, open, request).at("node_id")
	w.refused(422, "already exists for admin:work", w.app, open, request)
	w.equal(w.get("/pulls?head=admin:work").at("#")+w.get("/pulls?head=admin:other").at("#")+w.get("/issues").at("0.draft"), "10true")
	w.refused(405, "still a draft", w.app, merge, nil)
	w.events()

	narrow := w.mint(fields{"permissions": fields{"pull_requests": "write"}})
	w.equal(w.mutate(narrow, "markPullRequestReadyForReview", "pullRequestId", id).at("errors.0.type"), "FORBIDDEN")
	w.mutate(w.app, "markPullRequestReadyForReview", "pullRequestId", id)
	head := w.repo.As(ghsim.Writer).Push("work", "Two", ghsim.Files{"b": "b\n"})
	w.equal(w.get("/pulls/1/commits").at("1.sha")+w.get("/pulls/1/files").at("1.filename"), head+"b")
	w.equal(w.want(200, w.app, "PATCH "+shop+"/pulls/1", fields{"body": "New"}).at("additions"), "2")
	w.repo.As(ghsim.Writer).DeleteBranch("work")
	w.wantEvents("pull_request.ready_for_review", "push", "pull_request.synchronize", "pull_request.edited", "push", "pull_request.closed")
	w.refused(422, "has been deleted", w.app, "PATCH "+shop+"/pulls/1", fields{"state": "open"})

	w.repo.DisableDrafts()
	w.repo.As(ghsim.Writer).Push("work", "Again", ghsim.Files{"c": "c\n"})
	w.refused(422, "Draft pull requests are not supported", w.app, open, request)
}

func TestMergeabilityIsUnknownAtFirstAndAfterEachMove(t *testing.T) {
	w := newWorld(t)
	w.openPull("")
	w.equal(w.get("/pulls/1").at("mergeable"), "null")
	w.equal(w.get("/pulls/1").at("mergeable"), "true")
	w.repo.As(ghsim.Writer).Push("main", "Clash", ghsim.Files{"name.txt": "1\n2\n3\n4\nV\n6\n7\n8\n9\n"})
	w.wantEvents("push")
	const query = `pullRequest(number: 1) {mergeable mergeStateStatus}`
	w.equal(w.ask(query).at("pullRequest"), `{"mergeStateStatus":"UNKNOWN","mergeable":"UNKNOWN"}`)
	w.equal(w.ask(query).at("pullRequest"), `{"mergeStateStatus":"DIRTY","mergeable":"CONFLICTING"}`)
	w.want(405, w.app, merge, fields{})
	w.refused(422, "merge conflict", w.app, "PUT "+shop+"/pulls/1/update-branch", "null")
}

func TestMergeMethods(t *testing.T) {
	for method, commits := range map[ghsim.MergeMethod]int{ghsim.Squash: 3, ghsim.Rebase: 4, ghsim.MergeCommit: 5} {
		t.Run(string(method), func(t *testing.T) {
			w := newWorld(t)
			writer := w.repo.As(ghsim.Writer)
			old := w.openPull("Closes #2, mentions #4")
			for range 3 {
				writer.OpenIssue("Issue", "")
			}
			head := writer.Push("ralph/1-names", "Add a\n\nfixes #3", ghsim.Files{"a": "a\n"})
			writer.Push("main", "Spell one", ghsim.Files{"name.txt": "one\n2\n3\n4\n5\n6\n7\n8\n9\n"})
			w.events()

			w.want(409, w.app, merge, fields{"sha": old, "merge_method": method})
			w.want(403, "triager", merge, fields{"merge_method": method})
			sha := w.want(200, w.app, merge, fields{"sha": head, "merge_method": method}).at("sha")
			w.want(405, w.app, merge, fields{"sha": head, "merge_method": method})

			w.equal(w.repo.Files("main"), ghsim.Files{"README.md": "# shop\n", "a": "a\n", "name.txt": "one\n2\n3\n4\nfive\n6\n7\n8\n9\n"})
			w.equal(len(w.repo.Commits("main")), commits)
			w.equal([]bool{w.repo.Issue(2).Open, w.repo.Issue(3).Open, w.repo.Issue(4).Open}, []bool{false, false, true})
			w.equal(w.repo.Pull(1).MergeCommit+w.get("/pulls/1").at("commits"), sha+"2")
			w.equal(w.ask(`pullRequest(number: 1) {state mergeCommit {oid}}`).at("pullRequest.mergeCommit.oid"), sha)
			w.wantEvents("pull_request.closed", "issues.closed", "push", "issues.closed")
		})
	}
}

func TestRulesBlockTheMergeUntilMet(t *testing.T) {
	rules := ghsim.Rules{Checks: []string{"test"}, UpToDate: true, Approvals: 1, DismissStale: true, ResolveThreads: true}
	for name, impose := range map[string]func(*world){
		"ruleset": func(w *world) {
			w.repo.Require(rules)
			w.equal(w.get("/rules/branches/main").at("0.parameters.required_status_checks.0.context"), "test")
			w.equal(w.get("/rules/branches/ralph/1-names").at("#")+w.get("/rulesets").at("#"), "01")
		},
		"classic": func(w *world) {
			w.want(200, "admin", "PUT "+shop+"/branches/main/protection", fields{
				"required_status_checks":        fields{"strict": true, "contexts": []string{"test"}},
				"required_pull_request_reviews": fields{"required_approving_review_count": 1, "dismiss_stale_reviews": true},
				"enforce_admins":                false, "restrictions": nil, "required_conversation_resolution": true,
			})
			w.want(403, w.app, "GET "+shop+"/branches/main/protection", nil)
			w.equal(w.get("/branches/main").at("protection.required_status_checks.contexts.0"), "test")
			w.equal(w.ask(`ref(qualifiedName: "main") {refUpdateRule {requiredApprovingReviewCount}}`).at("ref.refUpdateRule.requiredApprovingReviewCount"), "1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			writer := w.repo.As(ghsim.Writer)
			w.openPull("")
			impose(w)
			w.refused(409, "through a pull request", "writer", "PUT "+shop+"/contents/b", fields{"message": "Direct", "content": ""})
			w.repo.As(ghsim.Admin).Push("main", "Move on", ghsim.Files{"b": "b\n"})
			w.equal(w.mergeState(), "behind")
			writer.Review(1, ghsim.Approve, "", ghsim.Inline{Path: "name.txt", Line: 5, Body: "Why?"})
			w.want(202, w.app, "PUT "+shop+"/pulls/1/update-branch", fields{})
			head := w.repo.Pull(1).Head

			w.equal(w.mergeState(), "blocked")
			w.refused(405, `\"test\" is expected`, w.app, merge, nil)
			w.repo.Check(head, "test", ghsim.Skipped, "")
			w.repo.Status(head, "test", ghsim.StateError, "")
			w.refused(405, `\"test\" is failing`, w.app, merge, nil)
			w.repo.Status(head, "test", ghsim.StateSuccess, "")
			w.repo.As(ghsim.Stranger).Review(1, ghsim.Approve, "")
			w.refused(405, "approving review", w.app, merge, nil)
			writer.Review(1, ghsim.Approve, "")
			w.refused(405, "conversation", w.app, merge, nil)
			writer.Resolve(w.repo.Pull(1).Threads[0])
			w.equal(w.mergeState(), "clean")
			w.repo.Check(head, "optional", ghsim.Failure, "")
			w.equal(w.mergeState(), "unstable")
			w.want(200, w.app, merge, fields{})
		})
	}
}

func TestMergeQueue(t *testing.T) {
	w := newWorld(t)
	w.openPull("")
	w.repo.Require(ghsim.Rules{MergeQueue: true})
	w.equal(w.get("/rules/branches/main").at("0.type"), "merge_queue")
	w.refused(405, "merge queue", w.app, merge, nil)
	enqueue := func() {
		w.equal(w.mutate(w.app, "enqueuePullRequest", "pullRequestId", w.repo.Pull(1).NodeID).at("errors"), "")
	}

	resume := w.repo.PauseQueue()
	enqueue()
	w.equal(w.ask(`pullRequest(number: 1) {isInMergeQueue}`).at("pullRequest.isInMergeQueue"), "true")
	w.repo.As(ghsim.Writer).Dequeue(1)
	resume()
	w.wantEvents("pull_request.enqueued", "pull_request.dequeued")
	enqueue()
	w.await(func() bool { return w.repo.Pull(1).Merged })
}

func TestReviews(t *testing.T) {
	w := newWorld(t)
	w.openPull("")
	const reviews, requests = shop + "/pulls/1/reviews", "POST " + shop + "/pulls/1/requested_reviewers"
	w.refused(422, `["Review Can not approve your own pull request"]`, w.app, "POST "+reviews, fields{"event": "APPROVE"})
	w.refused(422, "collaborators", w.app, requests, fields{"reviewers": []string{"stranger"}})
	w.want(201, w.app, requests, fields{"reviewers": []string{"writer"}})
	for _, place := range []fields{{"path": "name.txt", "line": 10, "body": "?"}, {"path": "README.md", "line": 1, "body": "?"}} {
		w.refused(422, "could not be resolved", "writer", "POST "+reviews, fields{"event": "COMMENT", "comments": []fields{place}})
	}

	id := w.want(200, "writer", "POST "+reviews, fields{"comments": []fields{{"path": "name.txt", "position": 5, "body": "Why?"}}}).at("id")
	w.equal(w.get("/pulls/1/reviews").at("#")+w.get("/pulls/1/comments").at("#"), "00")
	w.want(200, "writer", "POST "+reviews+"/"+id+"/events", fields{"event": "REQUEST_CHANGES"})
	w.wantEvents("pull_request.review_requested", "pull_request_review.submitted", "pull_request_review_comment.created")
	w.equal(w.get("/pulls/1/reviews/"+id+"/comments").at("0.diff_hunk"), "@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+five")
	w.equal(w.get("/pulls/1/requested_reviewers").at("users.#"), "0")

	decision := func() string {
		return w.ask(`pullRequest(number: 1) {reviewDecision}`).at("pullRequest.reviewDecision")
	}
	w.repo.As(ghsim.Writer).Review(1, ghsim.CommentOnly, "Still")
	w.equal(decision(), "CHANGES_REQUESTED")
	w.want(200, "admin", "PUT "+reviews+"/"+id+"/dismissals", fields{"message": "Old"})
	w.equal(decision(), "null")
}

func TestThreadsFollowTheirLines(t *testing.T) {
	w := newWorld(t)
	w.openPull("")
	writer := w.repo.As(ghsim.Writer)
	writer.Review(1, ghsim.CommentOnly, "",
		ghsim.Inline{Path: "name.txt", Line: 5, Body: "Changed"},
		ghsim.Inline{Path: "name.txt", Line: 9, Body: "Outside the patch"},
		ghsim.Inline{Path: "name.txt", Body: "The file"})
	writer.Push("ralph/1-names", "Shift", ghsim.Files{"name.txt": "0\n1\n2\n3\n4\nFIVE\n6\n7\n8\n9\n"})
	threads := w.ask(`pullRequest(number: 1) {reviewThreads(first: 9) {nodes {line isOutdated subjectType}}}`)
	w.equal(threads.at("pullRequest.reviewThreads.nodes"), `[{"isOutdated":true,"line":null,"subjectType":"LINE"},`+
		`{"isOutdated":false,"line":10,"subjectType":"LINE"},{"isOutdated":false,"line":null,"subjectType":"FILE"}]`)
	w.events()

	thread := w.repo.Pull(1).Threads[0]
	replies := func(id any) string { return fmt.Sprintf("POST %s/pulls/1/comments/%v/replies", shop, id) }
	id := w.want(201, w.app, replies(thread.Comments[0].ID), fields{"body": "Done"}).at("id")
	w.refused(422, "Replies to replies", w.app, replies(id), fields{"body": "Again"})
	w.equal(w.mutate("stranger", "resolveReviewThread", "threadId", thread.ID).at("errors.0.type"), "FORBIDDEN")
	w.mutate(w.app, "resolveReviewThread", "threadId", thread.ID)
	w.equal(w.repo.Pull(1).Threads[0].Resolved, true)
	writer.Unresolve(thread)
	w.wantEvents("pull_request_review.submitted", "pull_request_review_comment.created",
		"pull_request_review_thread.resolved", "pull_request_review_thread.unresolved")

	writer.Reply(thread, "Not yet")
	w.graph(w.app, fmt.Sprintf(`mutation {addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: %q, body: "Now"}) {comment {id}}}`, thread.ID))
	w.equal(w.get("/pulls/1/comments").at("5.in_reply_to_id"), fmt.Sprint(thread.Comments[0].ID))
	node := w.graph(w.app, fmt.Sprintf(`{node(id: %q) {... on PullRequestReviewThread {comments(last: 1) {totalCount nodes {body}}}}}`, thread.ID))
	w.equal(node.at("data.node.comments"), `{"nodes":[{"body":"Now"}],"totalCount":4}`)
}
