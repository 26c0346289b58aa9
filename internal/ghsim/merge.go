package ghsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/ghsim/gitdb"
)

// A MergeMethod is a way to merge a pull request.
type MergeMethod string

// The merge methods.
const (
	MergeCommit MergeMethod = "merge"
	Squash      MergeMethod = "squash"
	Rebase      MergeMethod = "rebase"
)

type mergeState string

const (
	stateUnknown  mergeState = "unknown"
	stateDirty    mergeState = "dirty"
	stateDraft    mergeState = "draft"
	stateBehind   mergeState = "behind"
	stateBlocked  mergeState = "blocked"
	stateUnstable mergeState = "unstable"
	stateClean    mergeState = "clean"
)

// computeMergeability stands for GitHub's background job, which the first read
// after either branch moves sets off, too late for that read.
func (r *repository) computeMergeability(p *pull) {
	now := [2]string{r.tip(p.baseBranch), p.head}
	if !p.isOpen() || p.computed == now {
		return
	}
	p.computed, p.mergeCommit = now, ""
	if tree, clean := r.git.Merge(now[0], now[1]); clean {
		by := webFlow(p.updated)
		p.mergeCommit = r.git.WriteCommit(gitdb.Commit{
			Tree: tree, Parents: now[:], Author: by, Committer: by, Message: fmt.Sprintf("Merge %s into %s", now[1], now[0]),
		})
	}
}

func (c *call) mergeState(p *pull) mergeState {
	r := c.repo
	switch {
	case !p.isOpen() || p.computed != [2]string{r.tip(p.baseBranch), p.head}:
		return stateUnknown
	case p.mergeCommit == "":
		return stateDirty
	case p.draft:
		return stateDraft
	case r.isBehind(p):
		return stateBehind
	case len(c.unmetRules(p)) > 0:
		return stateBlocked
	case slices.ContainsFunc(c.verdicts(p.head), func(v verdict) bool { return v.outcome != passed }):
		return stateUnstable
	}
	return stateClean
}

// checkMergeable says why the pull request may not be merged now.
func (c *call) checkMergeable(p *pull, expectedHead string) error {
	switch {
	case !p.isOpen():
		return errNotMergeable
	case expectedHead != "" && expectedHead != p.head:
		return refuse(409, "Head branch was modified. Review and try the merge again.")
	case p.draft:
		return refuse(405, "Pull Request is still a draft")
	}
	if _, clean := c.repo.git.Merge(c.repo.tip(p.baseBranch), p.head); !clean {
		return errNotMergeable
	}
	if unmet := c.unmetRules(p); len(unmet) > 0 {
		return violation(unmet...)
	}
	return nil
}

var errNotMergeable = refuse(405, "Pull Request is not mergeable")

func violation(rules ...string) error {
	return refuse(405, "Repository rule violations found\n\n%s\n\n", strings.Join(rules, "\n\n"))
}

type mergeRequest struct {
	SHA     string
	Method  MergeMethod `json:"merge_method"`
	Title   string      `json:"commit_title"`
	Message *string     `json:"commit_message"`
}

func (c *call) mergePull(p *pull) (any, error) {
	var in mergeRequest
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	in.Method = cmp.Or(in.Method, MergeCommit)
	allowed, known := c.repo.methods[in.Method]
	if !known {
		return nil, invalidCode("PullRequest", "merge_method", "invalid")
	}
	if err := c.checkMergeable(p, in.SHA); err != nil {
		return nil, err
	}
	if !allowed {
		return nil, refuse(405, "The %s method is not allowed on this repository.", in.Method)
	}
	if c.repo.rulesOn(p.baseBranch).MergeQueue {
		return nil, violation("Changes must be made through the merge queue")
	}
	err := c.merge(p, in)
	return object{"sha": p.mergeCommit, "merged": true, "message": "Pull Request successfully merged"}, err
}

func (c *call) merge(p *pull, in mergeRequest) error {
	r := c.repo
	base := r.tip(p.baseBranch)
	tree, _ := r.git.Merge(base, p.head)
	message := func(title, body string) string {
		set(&body, in.Message)
		return strings.TrimSpace(cmp.Or(in.Title, title) + "\n\n" + body)
	}
	var sha string
	switch in.Method {
	case MergeCommit:
		sha = c.signedCommit(tree, message(fmt.Sprintf("Merge pull request #%d from %s/%s", p.number, r.owner.login, p.branch), p.title), base, p.head)
	case Squash:
		list := mapped(r.commitsOf(p), func(commit gitdb.Commit) string { return "* " + commit.Message })
		sha = r.sign(gitdb.Commit{
			Tree: tree, Parents: []string{base}, Author: c.identity(p.author), Committer: webFlow(c.now()),
			Message: message(fmt.Sprintf("%s (#%d)", p.title, p.number), strings.Join(list, "\n\n")),
		})
	case Rebase:
		if sha = c.rebase(p, base); sha == "" {
			return refuse(405, "This branch can't be rebased")
		}
	}
	p.base = base
	c.markMerged(p, sha)
	c.moveRef(branchRef(p.baseBranch), sha)
	if r.deleteOnMerge && p.branch != r.defaultBranch {
		c.moveRef(branchRef(p.branch), gitdb.Zero)
	}
	return nil
}

// rebase returns the last rewritten commit, or "" if one conflicts.
func (c *call) rebase(p *pull, onto string) string {
	git := c.repo.git
	for _, commit := range git.Range(p.head, onto) {
		if len(commit.Parents) > 1 {
			continue
		}
		tree, clean := git.Pick(commit, onto)
		if !clean {
			return ""
		}
		onto = git.WriteCommit(gitdb.Commit{
			Tree: tree, Parents: []string{onto}, Message: commit.Message, Author: commit.Author, Committer: c.identity(c.actor),
		})
	}
	return onto
}

func (c *call) markMerged(p *pull, sha string) {
	c.dequeue(p, "MERGE")
	p.merged, p.mergedBy, p.mergeCommit = c.now(), c.actor, sha
	c.record(p.issue, event{kind: "merged", commit: sha})
	c.close(p.issue, "", "")
	if p.baseBranch == c.repo.defaultBranch {
		c.closeMentioned(p.body, "")
	}
}

func (c *call) checkMerged(p *pull) (any, error) {
	if p.mergedBy == nil {
		return nil, errNotFound
	}
	return nil, nil
}

func (c *call) updateBranch(p *pull) (any, error) {
	var in struct {
		Expected string `json:"expected_head_sha"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	git, base := c.repo.git, c.repo.tip(p.baseBranch)
	tree, clean := git.Merge(p.head, base)
	switch {
	case !p.isOpen():
		return nil, refuse(422, "Pull request is closed")
	case cmp.Or(in.Expected, p.head) != p.head:
		return nil, refuse(422, "expected head sha didn't match current head ref.")
	case git.Contains(p.head, base):
		return nil, refuse(422, "There are no new commits on the base branch.")
	case !clean:
		return nil, refuse(422, "merge conflict between base and head")
	}
	sha := c.signedCommit(tree, fmt.Sprintf("Merge branch '%s' into %s", p.baseBranch, p.branch), p.head, base)
	if err := c.updateRef(branchRef(p.branch), sha); err != nil {
		return nil, err
	}
	return c.accepted(object{"message": "Updating pull request branch.", "url": c.issueURL(p.issue)})
}
