package ghsim_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"ralph/internal/ghsim"
)

func TestLabels(t *testing.T) {
	w := newWorld(t)
	w.want(201, "stranger", "POST "+shop+"/issues", fields{"title": "One", "labels": []string{"ralph", "bug"}})
	w.wantEvents("issues.opened", "issues.labeled", "issues.labeled")
	w.want(200, "writer", "POST "+shop+"/issues/1/labels", fields{"labels": []string{"RALPH"}})
	w.wantEvents()
	w.want(200, w.app, "POST "+shop+"/issues/1/labels", []string{"ralph:a/b"})
	w.want(200, w.app, "DELETE "+shop+"/issues/1/labels/ralph:a%2Fb", nil)
	w.want(404, w.app, "DELETE "+shop+"/issues/1/labels/ralph:a%2Fb", nil)
	w.want(200, "writer", "PATCH "+shop+"/issues/1", fields{"labels": []fields{{"name": "bug"}}, "title": "Two", "state": "closed"})
	w.equal(w.repo.Issue(1).Labels, []string{"bug"})

	events := w.get("/issues/1/events")
	w.equal(events.at("0.actor.login")+" "+events.at("0.label.name"), "stranger ralph")
	w.equal(events.at("4.rename.to")+" "+events.at("6.event"), "Two closed")
	w.equal(w.get("/issues?labels=bug").at("#")+w.get("/issues?labels=bug&state=all").at("#"), "01")

	w.want(201, w.app, "POST "+shop+"/labels", fields{"name": "new", "color": "aabbcc"})
	w.refused(422, "already_exists", w.app, "POST "+shop+"/labels", fields{"name": "NEW"})
	w.refused(422, "too long", w.app, "POST "+shop+"/labels", fields{"name": strings.Repeat("x", 51)})
	w.want(200, w.app, "PATCH "+shop+"/labels/new", fields{"new_name": "newer"})
	w.want(204, w.app, "DELETE "+shop+"/labels/bug", nil)
	w.equal(w.repo.Labels(), []string{"ralph", "ralph:a/b", "newer"})
	w.equal(w.get("/labels").at("2.color"), "aabbcc")
}

func TestEditHistory(t *testing.T) {
	w := newWorld(t)
	w.repo.As(ghsim.Stranger).OpenIssue("One", "- [ ] a")
	const history = `issue(number: 1) {editor {login} userContentEdits(first: 5) {nodes {diff deletedAt editor {__typename login}}}}`
	w.equal(w.ask(history).at("issue.userContentEdits.nodes.#"), "0")

	w.repo.As(ghsim.Writer).ReplaceInIssue(1, "a", "b")
	w.want(200, w.app, "PATCH "+shop+"/issues/1", fields{"body": "- [x] b"})
	w.want(200, w.app, "PATCH "+shop+"/issues/1", fields{"body": "- [x] b"})
	w.repo.As(ghsim.Writer).DeleteRevision(1, 1)
	edits := reply{body: w.ask(history).at("issue.userContentEdits.nodes")}
	var got []string
	for _, i := range []string{"0", "1", "2"} {
		got = append(got, edits.at(i+".editor.__typename")+" "+edits.at(i+".editor.login")+" "+edits.at(i+".diff"))
	}
	w.equal(got, []string{"Bot ralph - [x] b", "User writer null", "User stranger - [ ] a"})
	w.wantEvents("issues.opened", "issues.edited", "issues.edited")
}

func TestCommentsArePagedAndRevalidated(t *testing.T) {
	w := newWorld(t, func(o *ghsim.Options) { o.WebhookURL = "" })
	writer := w.repo.As(ghsim.Writer)
	writer.OpenIssue("One", "")
	first := writer.Comment(1, "first")
	for i := range 104 {
		writer.Comment(1, fmt.Sprint(i))
	}
	w.equal(w.get("/issues/1/comments").at("#"), "30")
	full := w.get("/issues/1/comments?per_page=500")
	w.equal(full.at("#"), "100")
	w.contains(full.header.Get("Link"), `page=2&per_page=500>; rel="next"`)
	w.equal(w.get("/issues/1/comments?per_page=100&page=2").at("4.body"), "103")
	w.equal(w.get("/issues/1/comments?page=9223372036854775807").at("#"), "0")

	w.advance(time.Minute)
	since := "/issues/1/comments?since=" + w.clock().UTC().Format(time.RFC3339)
	before := w.get(since)
	same := w.want(304, w.app, "GET "+shop+since, nil, "If-None-Match: "+before.header.Get("ETag"))
	w.equal(same.header.Get("X-RateLimit-Used"), before.header.Get("X-RateLimit-Used"))
	writer.EditComment(first, "edited")
	after := w.want(200, w.app, "GET "+shop+since, nil, "If-None-Match: "+before.header.Get("ETag"))
	w.equal(after.at("#")+after.at("0.body"), "1edited")
}

func TestComments(t *testing.T) {
	w := newWorld(t)
	w.repo.As(ghsim.Writer).OpenIssue("One", "")
	const comments = "POST " + shop + "/issues/1/comments"
	w.refused(422, "maximum is 65536 characters", w.app, comments, fields{"body": strings.Repeat("x", 65537)})
	w.refused(422, "missing_field", w.app, comments, fields{"body": " "})
	w.refused(422, "properties/body", w.app, comments, fields{"body": 1})
	w.refused(400, "parsing JSON", w.app, comments, "{")
	self := shop + "/issues/comments/" + w.want(201, w.app, comments, fields{"body": strings.Repeat("é", 65536)}).at("id")

	w.want(403, "stranger", "PATCH "+self, fields{"body": "Mine"})
	w.want(200, w.app, "PATCH "+self, fields{"body": "Short"})
	w.want(201, "stranger", "POST "+self+"/reactions", fields{"content": "eyes"})
	id := w.want(200, "stranger", "POST "+self+"/reactions", fields{"content": "eyes"}).at("id")
	w.equal(w.want(200, "", "GET "+self+"/reactions", nil).at("#"), "1")
	w.equal(w.repo.Comments(1)[0].Reactions, []string{"eyes"})
	w.want(204, "stranger", "DELETE "+self+"/reactions/"+id, nil)
	w.equal(w.get("/issues/comments").at("0.reactions.total_count"), "0")
	w.want(204, "writer", "DELETE "+self, nil)
	w.want(404, w.app, "GET "+self, nil)
	w.wantEvents("issues.opened", "issue_comment.created", "issue_comment.edited", "issue_comment.deleted")
}

func TestSubIssues(t *testing.T) {
	w := newWorld(t)
	writer := w.repo.As(ghsim.Writer)
	writer.AddSubIssue(writer.OpenIssue("Parent", ""), writer.OpenIssue("Child", ""))
	w.equal(w.get("/issues/1/sub_issues").at("0.title")+w.get("/issues/2/parent").at("title"), "ChildParent")
	w.refused(404, "Not Found", "writer", "POST "+shop+"/issues/2/sub_issues", fields{"sub_issue_id": 1})
	w.refused(422, "circular", "writer", "POST "+shop+"/issues/2/sub_issues", `{"sub_issue_id": `+w.get("/issues/1").at("id")+`}`)
	w.want(200, "writer", "DELETE "+shop+"/issues/1/sub_issue", `{"sub_issue_id": `+w.get("/issues/2").at("id")+`}`)
	w.equal(w.get("/issues/1/sub_issues").at("#"), "0")
}

func TestARefusedStepIsReported(t *testing.T) {
	var failures []error
	w := newWorld(t, func(o *ghsim.Options) { o.Fail = func(err error) { failures = append(failures, err) } })
	w.repo.As(ghsim.Stranger).Push("main", "Mine", ghsim.Files{"a": "a"})
	w.repo.As(ghsim.Writer).Comment(7, "Nowhere")
	w.equal(len(failures), 2)
	w.contains(fmt.Sprint(failures), "stranger pushing to main: Must have write access")
	w.equal(w.repo.Issue(7), ghsim.Issue{})
}
