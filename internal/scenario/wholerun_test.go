package scenario

import (
	"slices"
	"strings"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/report"
)

// wholeRun takes two tasks and a review from label to merge, which makes every
// kind of outside effect. Whatever happened meanwhile, each must be there once.
func wholeRun(w *World) {
	t := w.T
	t.Helper()
	run := w.Label(twoTasks)
	asked := func(times int) {
		t.Helper()
		w.Await("the question of the merge", func() bool { return len(run.Notices()) >= times && run.State() == loop.Ready })
	}
	asked(1)
	run.Writer().Review(run.Pull().Number, ghsim.CommentOnly, "", ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Trim it first"})
	asked(2)
	run.Writer().Comment(run.Number, "/ralph approve")
	run.Await(loop.Merged)

	pull := run.Pull()
	var subjects []string
	for _, c := range pull.Commits {
		subject, _, _ := strings.Cut(c.Message, "\n")
		subjects = append(subjects, subject[strings.Index(subject, ": ")+2:])
		own := slices.DeleteFunc(w.Repo.Checks(c.SHA), func(check ghsim.CheckRun) bool { return check.Name != "ralph" })
		Equal(t, "Ralph's checks on a commit", len(own), 1)
	}
	Equal(t, "commits", subjects, []string{"add the model", "add the route", "deal with the findings"})
	Equal(t, "pull requests", len(w.Repo.Pulls()), 1)
	Equal(t, "commits on main", len(w.Repo.Commits("main")), 2)
	Equal(t, "the body", run.Body(), strings.ReplaceAll(twoTasks, "[ ]", "[x]"))
	Equal(t, "versions of the body", len(w.Repo.Issue(run.Number).Revisions) <= 3, true)
	Equal(t, "comments in the thread", len(pull.Threads[0].Comments), 2)
	Equal(t, "resolved", pull.Threads[0].Resolved, true)
	var kinds []string
	for _, body := range append(run.Comments(), run.PullComments()...) {
		switch {
		case strings.HasPrefix(report.Key(body), "status"):
			body = "status"
		case strings.Contains(body, "/ralph approve"):
			body = "question"
		}
		kinds = append(kinds, body)
	}
	Equal(t, "comments", kinds, []string{"status", "question", "question"})
}

// wholeRunWork is what the agent is asked for in a [wholeRun].
var wholeRunWork = []string{"Add the model", "Add the route", "fix"}

// requestsSince returns Ralph's requests after the simulator's first so many.
func requestsSince(w *World, first int, match func(ghsim.Request) bool) []ghsim.Request {
	return slices.DeleteFunc(w.Sim.Requests()[first:], func(r ghsim.Request) bool { return r.Who != w.Sim.App().Bot || !match(r) })
}

// The routes that scenarios of recovery watch for.
const (
	routeNewComment  = "POST /repos/{owner}/{repo}/issues/{issue_number}/comments"
	routeEditComment = "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}"
	routeEditIssue   = "PATCH /repos/{owner}/{repo}/issues/{issue_number}"
	routeNewPull     = "POST /repos/{owner}/{repo}/pulls"
	routeMergePull   = "PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge"
	routeSweepBegins = "GET /app/installations"
	fieldReply       = "addPullRequestReviewThreadReply"
	fieldResolve     = "resolveReviewThread"
)
