package ghsim

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ralph/internal/ghsim/gql"
)

// An issue is also the part of a pull request that the two have in common.
type issue struct {
	timestamps
	reactable
	id          int64
	number      int
	author      *account
	title, body string
	revisions   []revision // Oldest first, and empty until the first edit.
	labels      []*label
	comments    []*comment
	events      []event
	closed      time.Time
	stateReason string
	pull        *pull
	parent      *issue
	children    []*issue
}

// A revision is a text that an issue's body has had.
type revision struct {
	id          int64
	editor      *account
	at, deleted time.Time
	body        string
}

type event struct {
	id     int64
	kind   string
	actor  *account
	at     time.Time
	commit string
	detail object
}

func (i *issue) isOpen() bool { return i.closed.IsZero() }

func (i *issue) state() string {
	if i.isOpen() {
		return "open"
	}
	return "closed"
}

// kind has the words by which GitHub tells an issue from a pull request.
type kind struct{ event, permission, webPath, nodePrefix string }

func (i *issue) kind() kind {
	if i.pull != nil {
		return kind{"pull_request", "pull_requests", "pull", "PR"}
	}
	return kind{"issues", "issues", "issues", "I"}
}

func (i *issue) nodeID() string { return nodeID(i.kind().nodePrefix, i.id) }

func (c *call) issueURL(i *issue) string { return c.web(c.repo, "/%s/%d", i.kind().webPath, i.number) }

func (r *repository) issue(number int) (*issue, error) {
	if number < 1 || number > len(r.issues) {
		return nil, errNotFound
	}
	return r.issues[number-1], nil
}

// onIssue hands a handler the issue in the path. Which permission an App
// needs depends on whether that is a pull request.
func onIssue(h func(*call, *issue) (any, error)) handler {
	return func(c *call) (any, error) {
		i, err := c.repo.issue(int(c.id("issue_number")))
		if err != nil {
			return nil, err
		}
		n := c.route.need
		n.permissions = []string{i.kind().permission}
		if err := c.authorize(n); err != nil {
			return nil, err
		}
		return h(c, i)
	}
}

func (c *call) addIssue(title, body string, p *pull) *issue {
	r := c.repo
	i := &issue{timestamps: c.stamp(), id: c.largeID(), number: len(r.issues) + 1, author: c.actor, title: title, body: body, pull: p}
	r.issues = append(r.issues, i)
	c.nodes[i.nodeID()] = node{r, i, func(c *call) gql.Object { return c.issueOrPullNode(i) }}
	return i
}

func (c *call) record(i *issue, e event) {
	e.id, e.actor, e.at = c.largeID(), c.actor, c.now()
	i.events, i.updated = append(i.events, e), c.now()
}

// emitIssue sends an issues event, or a pull_request event for a pull request.
func (c *call) emitIssue(i *issue, action string, more object) {
	c.emit(i.kind().event, action, func() object {
		if i.pull != nil {
			return object{"number": i.number, "pull_request": c.pullJSON(i.pull)}.with(more)
		}
		return object{"issue": c.issueJSON(i)}.with(more)
	})
}

// createIssue applies the labels whoever asks, as an issue template does.
func (c *call) createIssue() (any, error) {
	var in struct {
		Title, Body string
		Labels      labelNames
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if err := cmp.Or(required("Issue", "title", in.Title, maxTitle), atMost("Issue", "body", in.Body, maxBody), in.Labels.validate()); err != nil {
		return nil, err
	}
	i := c.addIssue(in.Title, in.Body, nil)
	added := c.attach(i, in.Labels)
	c.emitIssue(i, "opened", nil)
	c.announce(i, "labeled", added)
	return c.created(c.issueJSON(i))
}

func (c *call) getIssue(i *issue) (any, error) { return c.issueJSON(i), nil }

func (c *call) inState(i *issue) bool {
	state := cmp.Or(c.query("state"), "open")
	return state == "all" || state == i.state()
}

// listIssues lists pull requests too.
func (c *call) listIssues() (any, error) {
	labels := strings.FieldsFunc(c.query("labels"), func(r rune) bool { return r == ',' })
	creator := c.query("creator")
	issues, err := arranged(c, filtered(c.repo.issues, func(i *issue) bool {
		return c.inState(i) && (creator == "" || strings.EqualFold(creator, i.author.login)) &&
			!slices.ContainsFunc(labels, func(name string) bool { return labelNamed(i.labels, name) == nil })
	}), "desc")
	return page(c, issues, c.issueJSON), err
}

// An issueEdit has no version, so the last writer wins.
type issueEdit struct {
	Title, Body *string
	State       string
	StateReason string `json:"state_reason"`
	Labels      *labelNames
}

func (c *call) updateIssue(i *issue) (any, error) {
	var in issueEdit
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	err := c.edit(i, in)
	return c.issueJSON(i), err
}

func (c *call) checkEdit(i *issue, in issueEdit) error {
	problems := []error{c.requireAuthorOr(i.author, RoleTriage)}
	if in.Title != nil {
		problems = append(problems, c.requireAuthorOr(i.author, RoleWrite), required("Issue", "title", *in.Title, maxTitle))
	}
	if in.Body != nil {
		problems = append(problems, c.requireAuthorOr(i.author, RoleWrite), atMost("Issue", "body", *in.Body, maxBody))
	}
	if in.Labels != nil {
		problems = append(problems, in.Labels.validate())
	}
	switch {
	case in.State == "open" && !i.isOpen() && i.pull != nil:
		problems = append(problems, c.checkReopen(i.pull))
	case in.State != "" && in.State != "open" && in.State != "closed":
		problems = append(problems, invalidCode("Issue", "state", "invalid"))
	}
	return cmp.Or(problems...)
}

func (c *call) edit(i *issue, in issueEdit) error {
	if err := c.checkEdit(i, in); err != nil {
		return err
	}
	changes := object{}
	if in.Title != nil && *in.Title != i.title {
		changes["title"] = object{"from": i.title}
		c.record(i, event{kind: "renamed", detail: object{"rename": object{"from": i.title, "to": *in.Title}}})
		i.title = *in.Title
	}
	if in.Body != nil && *in.Body != i.body {
		changes["body"] = object{"from": i.body}
		if i.revisions == nil {
			i.revisions = []revision{{id: c.largeID(), editor: i.author, at: i.created, body: i.body}}
		}
		i.revisions = append(i.revisions, revision{id: c.largeID(), editor: c.actor, at: c.now(), body: *in.Body})
		i.body, i.updated = *in.Body, c.now()
	}
	if len(changes) > 0 {
		c.emitIssue(i, "edited", object{"changes": changes})
	}
	if in.Labels != nil && c.role() >= RoleTriage { // GitHub drops anyone else's in silence.
		c.replaceLabels(i, *in.Labels)
	}
	switch in.State {
	case "closed":
		c.close(i, cmp.Or(in.StateReason, "completed"), "")
	case "open":
		c.reopen(i)
	}
	return nil
}

func (c *call) close(i *issue, reason, commit string) {
	if !i.isOpen() {
		return
	}
	if i.pull != nil {
		c.dequeue(i.pull, "MANUAL")
	}
	i.closed, i.stateReason = c.now(), reason
	c.record(i, event{kind: "closed", commit: commit})
	c.emitIssue(i, "closed", nil)
}

func (c *call) reopen(i *issue) {
	if i.isOpen() {
		return
	}
	i.closed, i.stateReason = time.Time{}, "reopened"
	c.record(i, event{kind: "reopened"})
	if i.pull != nil {
		c.repo.attachHead(i.pull)
	}
	c.emitIssue(i, "reopened", nil)
}

var closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(?:([\w.-]+/[\w.-]+))?#|GH-|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d+)\b`)

// closeMentioned closes the issues that text says it closes.
func (c *call) closeMentioned(text, commit string) {
	for _, m := range closingKeyword.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(m[3])
		here := strings.EqualFold(cmp.Or(m[1], m[2], c.repo.fullName()), c.repo.fullName())
		if i, err := c.repo.issue(number); err == nil && here && i.pull == nil {
			c.close(i, "completed", commit)
		}
	}
}

func (c *call) listEvents(i *issue) (any, error) {
	return page(c, i.events, func(e event) object {
		o := object{
			"id": e.id, "node_id": nodeID("E", e.id), "url": c.api(c.repo, "/issues/events/%d", e.id),
			"event": e.kind, "actor": c.userJSON(e.actor), "created_at": e.at,
			"commit_id": orNull(e.commit), "commit_url": nil, "performed_via_github_app": c.integrationJSON(e.actor),
		}
		return o.with(e.detail)
	}), nil
}

// sharedJSON has the fields that issues and pull requests have in common.
func (c *call) sharedJSON(i *issue) object {
	return object{
		"id": i.id, "node_id": i.nodeID(), "number": i.number, "html_url": c.issueURL(i),
		"title": i.title, "body": orNull(i.body), "state": i.state(), "labels": mapped(i.labels, c.labelJSON),
		"user": c.userJSON(i.author), "author_association": c.repo.association(i.author),
		"created_at": i.created, "updated_at": i.updated, "closed_at": orNull(i.closed),
		"comments_url": c.api(c.repo, "/issues/%d/comments", i.number),
		"locked":       false, "active_lock_reason": nil, "milestone": nil, "assignee": nil, "assignees": []object{},
	}
}

func (c *call) issueJSON(i *issue) object {
	self := c.api(c.repo, "/issues/%d", i.number)
	o := c.sharedJSON(i).linked(self, "events", "labels").with(object{
		"url": self, "repository_url": c.api(c.repo, ""), "comments": len(i.comments),
		"state_reason": orNull(i.stateReason), "reactions": i.rollup(self),
	})
	if p := i.pull; p != nil {
		link := c.issueURL(i)
		o["draft"] = p.draft
		o["pull_request"] = object{
			"url": c.api(c.repo, "/pulls/%d", i.number), "html_url": link,
			"diff_url": link + ".diff", "patch_url": link + ".patch", "merged_at": orNull(p.merged),
		}
	}
	return o
}
