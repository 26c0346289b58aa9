package ghsim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"ralph/internal/ghsim/gitdb"
)

// A Person acts in one repository, with the rights that their role gives them.
// A number is that of an issue or a pull request.
type Person struct {
	repo  *Repo
	login Login
}

// As returns someone who acts in the repository.
func (r *Repo) As(who Login) Person { return Person{r, who} }

// Do calls any REST route below the repository's, such as "/issues/1/events",
// and decodes the reply unless into is nil. It returns a refusal as an error.
func (p Person) Do(method, path string, body, into any) error {
	return p.repo.sim.ask(p.login, method, fmt.Sprintf("%s/repositories/%d%s", apiRoot, p.repo.ID(), path), body, into)
}

func (p Person) do(method, path string, body any) { p.get(method, path, body, nil) }

func (p Person) get(method, path string, body, into any) {
	p.repo.sim.report(fmt.Sprintf("%s asking for %s %s", p.login, method, path), p.Do(method, path, body, into))
}

type made struct {
	ID     int64
	Number int
	SHA    string
}

func (p Person) make(method, path string, body any) (m made) {
	p.get(method, path, body, &m)
	return m
}

func issuePath(number int, rest string) string { return fmt.Sprintf("/issues/%d%s", number, rest) }

func pullPath(number int, rest string) string { return fmt.Sprintf("/pulls/%d%s", number, rest) }

// OpenIssue opens an issue and returns its number. The labels are applied
// whoever opens it, as an issue template's are.
func (p Person) OpenIssue(title, body string, labels ...string) int {
	return p.make(http.MethodPost, "/issues", object{"title": title, "body": body, "labels": labels}).Number
}

// EditIssue replaces the body.
func (p Person) EditIssue(number int, body string) { p.patch(number, object{"body": body}) }

// Retitle replaces the title.
func (p Person) Retitle(number int, title string) { p.patch(number, object{"title": title}) }

// Close closes an issue or pull request.
func (p Person) Close(number int) { p.patch(number, object{"state": "closed"}) }

// Reopen reopens an issue or pull request.
func (p Person) Reopen(number int) { p.patch(number, object{"state": "open"}) }

func (p Person) patch(number int, change object) {
	p.do(http.MethodPatch, issuePath(number, ""), change)
}

// ReplaceInIssue edits the body as it is at that instant, as a click on a box
// does. It replaces the first occurrence of old, which must be there.
func (p Person) ReplaceInIssue(number int, old, replacement string) {
	p.repo.act(p.login, fmt.Sprintf("editing #%d", number), func(c *call) error {
		i, err := c.repo.issue(number)
		if err != nil {
			return err
		}
		if !strings.Contains(i.body, old) {
			return fmt.Errorf("%q is not in %q", old, i.body)
		}
		return c.edit(i, issueEdit{Body: new(strings.Replace(i.body, old, replacement, 1))})
	})
}

// DeleteRevision deletes the text of one of Issue.Revisions. Who and when remain.
func (p Person) DeleteRevision(number, index int) {
	p.repo.act(p.login, fmt.Sprintf("deleting a revision of #%d", number), func(c *call) error {
		i, err := c.repo.issue(number)
		if err != nil || index < 0 || index >= len(i.revisions) {
			return errNotFound
		}
		if err = c.requireAuthorOr(i.author, RoleWrite); err == nil {
			i.revisions[index].body, i.revisions[index].deleted = "", c.now()
		}
		return err
	})
}

// AddSubIssue makes one issue the last sub-issue of another.
func (p Person) AddSubIssue(parent, child int) {
	p.do(http.MethodPost, issuePath(parent, "/sub_issues"), object{"sub_issue_id": p.make(http.MethodGet, issuePath(child, ""), nil).ID})
}

// Label adds labels.
func (p Person) Label(number int, names ...string) {
	p.do(http.MethodPost, issuePath(number, "/labels"), names)
}

// Unlabel removes a label.
func (p Person) Unlabel(number int, name string) {
	p.do(http.MethodDelete, issuePath(number, "/labels/"+url.PathEscape(name)), nil)
}

// Comment adds a comment to the conversation and returns its id.
func (p Person) Comment(number int, body string) int64 {
	return p.make(http.MethodPost, issuePath(number, "/comments"), object{"body": body}).ID
}

// EditComment replaces the text of a comment in a conversation.
func (p Person) EditComment(id int64, body string) {
	p.do(http.MethodPatch, fmt.Sprint("/issues/comments/", id), object{"body": body})
}

// DeleteComment deletes a comment in a conversation.
func (p Person) DeleteComment(id int64) {
	p.do(http.MethodDelete, fmt.Sprint("/issues/comments/", id), nil)
}

// An Inline is a review's comment on a file that the pull request changes.
type Inline struct {
	Path string
	Line int // 0 for the whole file.
	Body string
}

// Review submits a review of the head and returns its id.
func (p Person) Review(number int, verdict Verdict, body string, comments ...Inline) int64 {
	drafts := mapped(comments, func(m Inline) object {
		subject := (&thread{line: m.Line}).subjectType()
		return object{"path": m.Path, "line": m.Line, "body": m.Body, "subject_type": subject}
	})
	return p.make(http.MethodPost, pullPath(number, "/reviews"), object{"event": verdict, "body": body, "comments": drafts}).ID
}

// Dismiss dismisses a review.
func (p Person) Dismiss(number int, review int64) {
	p.do(http.MethodPut, pullPath(number, fmt.Sprintf("/reviews/%d/dismissals", review)), object{"message": "Dismissed"})
}

// Reply adds a comment to a thread and returns its id.
func (p Person) Reply(t Thread, body string) int64 {
	return p.make(http.MethodPost, pullPath(t.Pull, "/comments"), object{"in_reply_to": t.Comments[0].ID, "body": body}).ID
}

// Resolve resolves a thread.
func (p Person) Resolve(t Thread) { p.mutate("resolveReviewThread", "threadId", t.ID) }

// Unresolve opens a thread again.
func (p Person) Unresolve(t Thread) { p.mutate("unresolveReviewThread", "threadId", t.ID) }

// MarkReady takes a pull request out of draft.
func (p Person) MarkReady(number int) {
	p.mutate("markPullRequestReadyForReview", "pullRequestId", p.repo.Issue(number).NodeID)
}

// MarkDraft turns a pull request back into a draft.
func (p Person) MarkDraft(number int) {
	p.mutate("convertPullRequestToDraft", "pullRequestId", p.repo.Issue(number).NodeID)
}

// Dequeue takes a pull request out of the merge queue.
func (p Person) Dequeue(number int) {
	p.mutate("dequeuePullRequest", "id", p.repo.Issue(number).NodeID)
}

func (p Person) mutate(name, key, id string) {
	var reply struct{ Errors []struct{ Message string } }
	query := fmt.Sprintf("mutation { %s(input: {%s: %q}) { clientMutationId } }", name, key, id)
	err := p.repo.sim.ask(p.login, http.MethodPost, "/api/graphql", object{"query": query}, &reply)
	if len(reply.Errors) > 0 {
		err = errors.New(reply.Errors[0].Message)
	}
	p.repo.sim.report(fmt.Sprintf("%s asking for %s", p.login, name), err)
}

// Merge merges a pull request and returns the base's new head.
func (p Person) Merge(number int, method MergeMethod) string {
	return p.make(http.MethodPut, pullPath(number, "/merge"), object{"merge_method": method}).SHA
}

// Push adds one signed commit that writes the files to a branch, and returns
// its id. A new branch starts from the default one. A file that starts with
// "#!" is executable.
func (p Person) Push(branch, message string, files Files) (sha string) {
	p.repo.act(p.login, "pushing to "+branch, func(c *call) error {
		if err := c.requireRole(RoleWrite); err != nil {
			return err
		}
		r := c.repo
		var changes []gitdb.Entry
		for path, content := range files {
			if !gitdb.ValidPath(path) {
				return fmt.Errorf("git cannot hold the path %q", path)
			}
			change := gitdb.Entry{Path: path, Mode: gitdb.File}
			if strings.HasPrefix(content, "#!") {
				change.Mode = gitdb.Executable
			}
			if content != Deleted {
				change.SHA = r.git.Write(gitdb.KindBlob, []byte(content))
			}
			changes = append(changes, change)
		}
		parent, by := cmp.Or(r.tip(branch), r.tip(r.defaultBranch)), c.identity(c.actor)
		sha = r.sign(gitdb.Commit{
			Tree: r.git.Edit(r.git.TreeOf(parent), changes), Parents: strings.Fields(parent), Message: message + "\n", Author: by, Committer: by,
		})
		return c.updateRef(branchRef(branch), sha)
	})
	return sha
}

// DeleteBranch deletes a branch, which closes its pull requests.
func (p Person) DeleteBranch(branch string) {
	p.do(http.MethodDelete, "/git/"+escapePath(branchRef(branch)), nil)
}
