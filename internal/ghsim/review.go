package ghsim

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A Verdict is what a reviewer submits.
type Verdict string

// The verdicts.
const (
	Approve        Verdict = "APPROVE"
	RequestChanges Verdict = "REQUEST_CHANGES"
	CommentOnly    Verdict = "COMMENT"
)

type reviewState string

const (
	reviewPending   reviewState = "PENDING"
	reviewCommented reviewState = "COMMENTED"
	reviewApproved  reviewState = "APPROVED"
	reviewChanges   reviewState = "CHANGES_REQUESTED"
	reviewDismissed reviewState = "DISMISSED"
)

var stateAfter = map[Verdict]reviewState{Approve: reviewApproved, RequestChanges: reviewChanges, CommentOnly: reviewCommented}

type review struct {
	id        int64
	pull      *pull
	author    *account
	state     reviewState
	body      string
	commit    string
	submitted time.Time
	comments  []*lineComment
}

// sees hides an unsubmitted review from all but its author.
func (c *call) sees(v *review) bool { return v.state != reviewPending || v.author == c.actor }

// standingReviews returns each reviewer's last verdict, which a comment does not cancel.
func (p *pull) standingReviews() []*review {
	var standing []*review
	for _, v := range p.reviews {
		if v.state != reviewPending && v.state != reviewCommented {
			standing = append(filtered(standing, func(old *review) bool { return old.author != v.author }), v)
		}
	}
	return standing
}

func onReview(h func(*call, *review) (any, error)) handler {
	return onPull(func(c *call, p *pull) (any, error) {
		v, err := found(p.reviews, func(v *review) bool { return v.id == c.id("review_id") && c.sees(v) })
		if err != nil {
			return nil, err
		}
		return h(c, v)
	})
}

func (c *call) startReview(p *pull, commit string) *review {
	v := &review{id: c.largeID(), pull: p, author: c.actor, state: reviewPending, commit: commit}
	p.reviews = append(p.reviews, v)
	return v
}

func (c *call) checkVerdict(p *pull, verdict Verdict, body string, comments int) error {
	switch {
	case stateAfter[verdict] == "":
		return unprocessable(fmt.Sprintf("%q is not a review event", verdict))
	case verdict == Approve && p.author == c.actor:
		return unprocessable("Review Can not approve your own pull request")
	case verdict == RequestChanges && p.author == c.actor:
		return unprocessable("Review Can not request changes on your own pull request")
	case verdict != Approve && strings.TrimSpace(body) == "" && comments == 0:
		return unprocessable("Review You need to leave a comment indicating the requested changes.")
	}
	return nil
}

// createReview leaves the review pending if the request has no event.
func (c *call) createReview(p *pull) (any, error) {
	var in struct {
		Commit   string `json:"commit_id"`
		Body     string
		Event    Verdict
		Comments []draftComment
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	commit, err := c.reviewedCommit(p, in.Commit)
	if err != nil {
		return nil, err
	}
	if utf8.RuneCountInString(in.Body) > maxBody {
		return nil, unprocessable("Body is too long (maximum is 65536 characters)")
	}
	if err := c.checkVerdict(p, in.Event, in.Body, len(in.Comments)); err != nil && in.Event != "" {
		return nil, err
	}
	threads := make([]*thread, len(in.Comments))
	for i, draft := range in.Comments {
		if threads[i], err = c.anchor(p, commit, draft); err != nil {
			return nil, unprocessable(err.Error())
		}
	}
	v := c.startReview(p, commit)
	v.body = in.Body
	for i, t := range threads {
		c.addLineComment(t, v, in.Comments[i].Body)
	}
	if in.Event != "" {
		c.submit(v, in.Event)
	}
	return c.reviewJSON(v), nil
}

func (c *call) submitReview(v *review) (any, error) {
	in := struct {
		Body  string
		Event Verdict
	}{Body: v.body}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if v.state != reviewPending {
		return nil, unprocessable("Can not submit a review that is not pending")
	}
	if err := c.checkVerdict(v.pull, in.Event, in.Body, len(v.comments)); err != nil {
		return nil, err
	}
	v.body = in.Body
	c.submit(v, in.Event)
	return c.reviewJSON(v), nil
}

func (c *call) submit(v *review, verdict Verdict) {
	v.state, v.submitted = stateAfter[verdict], c.now()
	v.pull.requested = without(v.pull.requested, v.author)
	c.emitReview(v, "submitted", nil)
	for _, m := range v.comments {
		c.emitLineComment(m, "created", nil)
	}
}

func (c *call) emitReview(v *review, action string, more object) {
	v.pull.updated = c.now()
	c.emit("pull_request_review", action, func() object {
		review := c.reviewJSON(v).with(object{"state": strings.ToLower(string(v.state)), "body": orNull(v.body)})
		return object{"review": review, "pull_request": c.simplePullJSON(v.pull)}.with(more)
	})
}

func (c *call) listReviews(p *pull) (any, error) {
	return page(c, filtered(p.reviews, c.sees), c.reviewJSON), nil
}

func (c *call) getReview(v *review) (any, error) { return c.reviewJSON(v), nil }

func (c *call) updateReview(v *review) (any, error) {
	text := remark{author: v.author, body: v.body}
	changes, err := c.rewrite(&text)
	if err != nil {
		return nil, err
	}
	if v.body = text.body; v.state != reviewPending {
		c.emitReview(v, "edited", changes)
	}
	return c.reviewJSON(v), nil
}

func (c *call) dismissReview(v *review) (any, error) {
	var in struct{ Message string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if in.Message == "" {
		return nil, errNotSupplied("message")
	}
	if v.state != reviewApproved && v.state != reviewChanges {
		return nil, unprocessable("Can not dismiss a " + strings.ToLower(string(v.state)) + " pull request review")
	}
	c.dismiss(v)
	return c.reviewJSON(v), nil
}

func (c *call) dismiss(v *review) {
	v.state = reviewDismissed
	c.emitReview(v, "dismissed", nil)
}

func (c *call) dismissApprovals(p *pull) {
	for _, v := range p.reviews {
		if v.state == reviewApproved {
			c.dismiss(v)
		}
	}
}

func (c *call) reviewURL(v *review) string {
	return fmt.Sprintf("%s#pullrequestreview-%d", c.issueURL(v.pull.issue), v.id)
}

func (c *call) reviewJSON(v *review) object {
	pull := c.api(c.repo, "/pulls/%d", v.pull.number)
	o := object{
		"id": v.id, "node_id": nodeID("PRR", v.id), "state": v.state, "body": v.body, "commit_id": v.commit,
		"user": c.userJSON(v.author), "author_association": c.repo.association(v.author),
		"html_url": c.reviewURL(v), "pull_request_url": pull, "_links": hrefs(map[string]string{"html": c.reviewURL(v), "pull_request": pull}),
	}
	if v.state != reviewPending {
		o["submitted_at"] = v.submitted
	}
	return o
}

// reviewers reads the accounts in a request about reviewers. There are no teams here.
func (c *call) reviewers(p *pull) ([]*account, error) {
	var in struct {
		Reviewers []string
		Teams     []string `json:"team_reviewers"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	accounts := mapped(in.Reviewers, c.account)
	outsider := func(a *account) bool { return a == nil || a.kind != kindBot && c.repo.roles[a] == RoleNone }
	switch {
	case slices.Contains(accounts, p.author):
		return nil, refuse(422, "Review cannot be requested from pull request author.")
	case len(in.Teams) > 0 || slices.ContainsFunc(accounts, outsider):
		return nil, refuse(422, "Reviews may only be requested from collaborators. One or more of the users or teams you specified is not a collaborator of the %s repository.", c.repo.fullName())
	}
	return accounts, nil
}

func (c *call) requestReviewers(p *pull) (any, error) {
	accounts, err := c.reviewers(p)
	if err != nil {
		return nil, err
	}
	for _, a := range accounts {
		if !slices.Contains(p.requested, a) {
			p.requested = append(p.requested, a)
			c.announceRequest(p, "review_requested", a)
		}
	}
	return c.created(c.simplePullJSON(p))
}

func (c *call) removeReviewers(p *pull) (any, error) {
	accounts, err := c.reviewers(p)
	for _, a := range accounts {
		if slices.Contains(p.requested, a) {
			p.requested = without(p.requested, a)
			c.announceRequest(p, "review_request_removed", a)
		}
	}
	return c.simplePullJSON(p), err
}

func (c *call) announceRequest(p *pull, action string, reviewer *account) {
	detail := object{"requested_reviewer": c.userJSON(reviewer), "review_requester": c.userJSON(c.actor)}
	c.record(p.issue, event{kind: action, detail: detail})
	c.emitIssue(p.issue, action, detail)
}

func (c *call) listRequestedReviewers(p *pull) (any, error) {
	return object{"users": mapped(p.requested, c.userJSON), "teams": []object{}}, nil
}
