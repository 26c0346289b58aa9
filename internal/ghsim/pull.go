package ghsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/ghsim/gitdb"
)

type pull struct {
	*issue
	branch, baseBranch string
	head               string
	base               string // The base's tip when the head last moved. It goes stale, as on GitHub.
	draft              bool
	computed           [2]string // The base's tip and the head for which mergeability is known.
	requested          []*account
	reviews            []*review
	threads            []*thread
	merged             time.Time
	mergedBy           *account
	mergeCommit        string
	enqueuedBy         *account // nil unless it is in the merge queue.
}

func (r *repository) pulls() []*pull {
	return mapped(filtered(r.issues, func(i *issue) bool { return i.pull != nil }), func(i *issue) *pull { return i.pull })
}

func (r *repository) openPulls() []*pull { return filtered(r.pulls(), (*pull).isOpen) }

func (r *repository) pull(number int) (*pull, error) {
	i, err := r.issue(number)
	if err != nil || i.pull == nil {
		return nil, errNotFound
	}
	return i.pull, nil
}

func onPull(h func(*call, *pull) (any, error)) handler {
	return func(c *call) (any, error) {
		p, err := c.repo.pull(int(c.id("pull_number")))
		if err != nil {
			return nil, err
		}
		return h(c, p)
	}
}

func (r *repository) commitsOf(p *pull) []gitdb.Commit { return r.git.Range(p.head, p.base) }

// filesAt returns the pull request's changes as they were at one of its commits.
func (r *repository) filesAt(p *pull, commit string) []gitdb.FileDiff {
	return r.git.Diff(r.git.MergeBase(p.base, commit), commit)
}

func (r *repository) attachHead(p *pull) {
	p.head, p.base = r.tip(p.branch), r.tip(p.baseBranch)
	r.git.SetRef(fmt.Sprintf("refs/pull/%d/head", p.number), p.head)
}

func (c *call) checkBranches(branch, baseBranch string) error {
	r := c.repo
	head, base := r.tip(branch), r.tip(baseBranch)
	switch {
	case base == "":
		return invalidCode("PullRequest", "base", "invalid")
	case head == "":
		return invalidCode("PullRequest", "head", "invalid")
	case slices.ContainsFunc(r.openPulls(), func(p *pull) bool { return p.branch == branch && p.baseBranch == baseBranch }):
		return invalid("PullRequest", "", "A pull request already exists for %s:%s.", r.owner.login, branch)
	case r.git.Contains(base, head):
		return invalid("PullRequest", "", "No commits between %s and %s", baseBranch, branch)
	case r.git.MergeBase(base, head) == "":
		return invalid("PullRequest", "", "The %s branch has no history in common with %s", branch, baseBranch)
	}
	return nil
}

func (c *call) checkReopen(p *pull) error {
	switch {
	case p.mergedBy != nil:
		return invalid("PullRequest", "state", "state cannot be changed. The pull request has been merged.")
	case c.repo.tip(p.branch) == "":
		return invalid("PullRequest", "state", "state cannot be changed. The %s branch has been deleted.", p.branch)
	case !c.repo.git.Contains(c.repo.tip(p.branch), p.head):
		return invalid("PullRequest", "state", "state cannot be changed. The %s branch was force-pushed or recreated.", p.branch)
	}
	return c.checkBranches(p.branch, p.baseBranch)
}

func (c *call) createPull() (any, error) {
	var in struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	p := &pull{branch: withoutOwner(in.Head), baseBranch: in.Base, draft: in.Draft}
	if err := cmp.Or(required("PullRequest", "title", in.Title, maxTitle), atMost("Issue", "body", in.Body, maxBody), c.checkBranches(p.branch, p.baseBranch)); err != nil {
		return nil, err
	}
	if p.draft && c.repo.noDrafts {
		return nil, errNoDrafts
	}
	p.issue = c.addIssue(in.Title, in.Body, p)
	c.repo.attachHead(p)
	c.emitIssue(p.issue, "opened", nil)
	return c.created(c.pullJSON(p))
}

var errNoDrafts = refuse(422, "Draft pull requests are not supported in this repository.")

func (c *call) getPull(p *pull) (any, error) {
	if c.accepts("diff") {
		return diffDocument(c.repo.filesAt(p, p.head)), nil
	}
	defer c.repo.computeMergeability(p)
	return c.pullJSON(p), nil
}

func (c *call) listPulls() (any, error) {
	head, base := c.query("head"), c.query("base")
	pulls, err := arranged(c, filtered(c.repo.pulls(), func(p *pull) bool {
		// GitHub ignores a head that lacks its owner.
		sameHead := !strings.Contains(head, ":") || head == c.repo.owner.login+":"+p.branch
		return c.inState(p.issue) && sameHead && (base == "" || base == p.baseBranch)
	}), "desc")
	return page(c, pulls, c.simplePullJSON), err
}

func (c *call) updatePull(p *pull) (any, error) {
	var in struct {
		issueEdit
		Base string
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	retarget := in.Base != "" && in.Base != p.baseBranch
	if retarget {
		if !p.isOpen() {
			return nil, invalid("PullRequest", "base", "Cannot change the base branch of a closed pull request.")
		}
		if err := cmp.Or(c.requireAuthorOr(p.author, RoleWrite), c.checkBranches(p.branch, in.Base)); err != nil {
			return nil, err
		}
	}
	if err := c.edit(p.issue, in.issueEdit); err != nil {
		return nil, err
	}
	if retarget {
		changes := object{"base": object{"ref": object{"from": p.baseBranch}, "sha": object{"from": p.base}}}
		p.baseBranch, p.base, p.updated = in.Base, c.repo.tip(in.Base), c.now()
		c.emitIssue(p.issue, "edited", object{"changes": changes})
	}
	return c.pullJSON(p), nil
}

// followBranch brings an open pull request up to date with a branch that moved.
func (c *call) followBranch(p *pull, branch string) {
	r, tip := c.repo, c.repo.tip(branch)
	switch {
	case branch != p.branch && branch != p.baseBranch:
	case tip == "":
		c.close(p.issue, "", "")
	case branch == p.branch:
		before := p.head
		c.dequeue(p, "MANUAL")
		r.attachHead(p)
		p.updated = c.now()
		c.emitIssue(p.issue, "synchronize", object{"before": before, "after": p.head})
		if r.rulesOn(p.baseBranch).DismissStale {
			c.dismissApprovals(p)
		}
	case r.git.Contains(tip, p.head): // Someone merged it with git.
		c.markMerged(p, tip)
	}
}

func (c *call) setDraft(p *pull, draft bool) error {
	switch err := c.requireAuthorOr(p.author, RoleWrite); {
	case err != nil:
		return err
	case !p.isOpen():
		return refuse(422, "Pull request is closed")
	case draft && c.repo.noDrafts:
		return errNoDrafts
	case draft != p.draft:
		p.draft, p.updated = draft, c.now()
		c.emitIssue(p.issue, map[bool]string{true: "converted_to_draft", false: "ready_for_review"}[draft], nil)
	}
	return nil
}

func (c *call) listPullFiles(p *pull) (any, error) {
	files := c.repo.filesAt(p, p.head)
	return page(c, files[:min(len(files), maxPullFiles)], c.fileJSON(p.head)), nil
}

func (c *call) listPullCommits(p *pull) (any, error) {
	commits := c.repo.commitsOf(p)
	return page(c, commits[:min(len(commits), maxPullCommits)], c.commitJSON), nil
}

func (c *call) listCommitPulls() (any, error) {
	commit, err := c.commit(c.params["commit_sha"])
	return page(c, filtered(c.repo.pulls(), func(p *pull) bool {
		return p.mergeCommit == commit.SHA || slices.ContainsFunc(c.repo.commitsOf(p), func(m gitdb.Commit) bool { return m.SHA == commit.SHA })
	}), c.simplePullJSON), err
}

func (c *call) simplePullJSON(p *pull) object {
	r := c.repo
	self, html, issue := c.api(r, "/pulls/%d", p.number), c.issueURL(p.issue), c.api(r, "/issues/%d", p.number)
	repo, owner := c.repoJSON(r), c.userJSON(r.owner)
	side := func(branch, sha string) object {
		return object{"label": r.owner.login + ":" + branch, "ref": branch, "sha": sha, "repo": repo, "user": owner}
	}
	links := map[string]string{
		"commits": self + "/commits", "issue": issue, "comments": issue + "/comments", "html": html,
		"statuses": c.api(r, "/statuses/%s", p.head), "review_comments": self + "/comments", "review_comment": c.api(r, "/pulls/comments{/number}"),
	}
	o := c.sharedJSON(p.issue)
	for name, link := range links {
		o[name+"_url"] = link
	}
	links["self"] = self
	return o.with(object{
		"url": self, "diff_url": html + ".diff", "patch_url": html + ".patch", "_links": hrefs(links),
		"head": side(p.branch, p.head), "base": side(p.baseBranch, p.base), "draft": p.draft, "auto_merge": nil,
		"merged_at": orNull(p.merged), "merge_commit_sha": orNull(p.mergeCommit),
		"requested_reviewers": mapped(p.requested, c.userJSON), "requested_teams": []object{},
	})
}

func (c *call) pullJSON(p *pull) object {
	files := c.repo.filesAt(p, p.head)
	additions, deletions := lineCounts(files)
	state := c.mergeState(p)
	var mergeable any
	if state != stateUnknown {
		mergeable = state != stateDirty
	}
	return c.simplePullJSON(p).with(object{
		"merged": p.mergedBy != nil, "merged_by": c.userJSON(p.mergedBy), "maintainer_can_modify": false,
		"mergeable": mergeable, "rebaseable": mergeable, "mergeable_state": state,
		"comments": len(p.comments), "review_comments": len(c.lineComments(p)), "commits": len(c.repo.commitsOf(p)),
		"additions": additions, "deletions": deletions, "changed_files": len(files),
	})
}
