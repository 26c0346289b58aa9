package ghsim

import (
	"cmp"
	"fmt"
	"slices"

	"ralph/internal/ghsim/gitdb"
)

// Rules are what a branch demands. Only an admin's direct push gets round them.
type Rules struct {
	Checks         []string // Checks and statuses that must pass.
	UpToDate       bool     // The head must contain the base's tip.
	Approvals      int      // Approving reviews by writers.
	DismissStale   bool     // A push dismisses approvals.
	ResolveThreads bool
	Signatures     bool
	MergeQueue     bool

	checkApps   map[string]int64 // The App that must report a check, where one must.
	pullRequest bool             // No direct pushes.
	noForce     bool
	noDeletion  bool
	queueMethod MergeMethod
}

// rulesOn combines classic protection with every ruleset that applies.
func (r *repository) rulesOn(branch string) Rules {
	classic := r.protections[branch]
	rules := classic
	rules.Checks, rules.checkApps = nil, map[string]int64{}
	for _, name := range classic.Checks {
		rules.requireCheck(name, classic.checkApps[name])
	}
	for _, set := range r.rulesetsOn(branch) {
		for _, rule := range set.Rules {
			rule.addTo(&rules)
		}
	}
	return rules
}

func (r *Rules) requireCheck(name string, appID int64) {
	if !slices.Contains(r.Checks, name) {
		r.Checks = append(r.Checks, name)
	}
	r.checkApps[name] = max(r.checkApps[name], appID)
}

const unsignedCommits = "Commits must have verified signatures."

func (r *repository) allSigned(commits []gitdb.Commit) bool {
	return !slices.ContainsFunc(commits, func(commit gitdb.Commit) bool { return !r.signed[commit.SHA] })
}

// brokenByPush names a rule that moving the branch would break, or is "".
func (c *call) brokenByPush(branch, before, after string) string {
	r, rules := c.repo, c.repo.rulesOn(branch)
	switch {
	case c.role() == RoleAdmin:
	case after == gitdb.Zero:
		if rules.noDeletion {
			return "Cannot delete this branch"
		}
	case rules.noForce && !r.git.Contains(after, before):
		return "Cannot force-push to this branch"
	case rules.Signatures && !r.allSigned(r.git.Range(after, before, r.tip(r.defaultBranch))):
		return unsignedCommits
	case before == gitdb.Zero:
	case rules.pullRequest || rules.MergeQueue:
		return "Changes must be made through a pull request."
	default:
		return cmp.Or(c.unmetChecks(rules, after)...)
	}
	return ""
}

// unmetChecks needs every check and status of a required name to have passed.
func (c *call) unmetChecks(rules Rules, sha string) (unmet []string) {
	for _, name := range rules.Checks {
		app := rules.checkApps[name]
		reports := filtered(c.verdicts(sha), func(v verdict) bool { return v.name == name && (app == 0 || app == v.appID) })
		worst := expected
		if len(reports) > 0 {
			worst = slices.Max(mapped(reports, func(v verdict) outcome { return v.outcome }))
		}
		if worst != passed {
			unmet = append(unmet, fmt.Sprintf("Required status check %q is %s.", name, outcomeWords[worst]))
		}
	}
	return unmet
}

func (r *repository) isBehind(p *pull) bool {
	rules := r.rulesOn(p.baseBranch)
	return rules.UpToDate && !rules.MergeQueue && !r.git.Contains(p.head, r.tip(p.baseBranch))
}

func (c *call) unmetRules(p *pull) []string {
	r, rules := c.repo, c.repo.rulesOn(p.baseBranch)
	unmet := c.unmetChecks(rules, p.head)
	if r.isBehind(p) {
		unmet = append(unmet, "Head branch is out of date.")
	}
	switch r.reviewDecision(p) {
	case decisionRequired:
		unmet = append(unmet, fmt.Sprintf("At least %d approving review is required by reviewers with write access.", rules.Approvals))
	case decisionChanges:
		if rules.pullRequest {
			unmet = append(unmet, "A review by a reviewer with write access requests changes.")
		}
	case decisionApproved, decisionNone:
	}
	if rules.ResolveThreads && slices.ContainsFunc(c.visibleThreads(p), func(t *thread) bool { return t.resolvedBy == nil }) {
		unmet = append(unmet, "A conversation must be resolved before this pull request can be merged.")
	}
	if rules.Signatures && !r.allSigned(r.commitsOf(p)) {
		unmet = append(unmet, unsignedCommits)
	}
	return unmet
}

type decision string

const (
	decisionNone     decision = ""
	decisionRequired decision = "REVIEW_REQUIRED"
	decisionApproved decision = "APPROVED"
	decisionChanges  decision = "CHANGES_REQUESTED"
)

func (r *repository) reviewDecision(p *pull) decision {
	count := map[reviewState]int{}
	for _, v := range p.standingReviews() {
		if r.roleOf(v.author) >= RoleWrite {
			count[v.state]++
		}
	}
	switch needed := r.rulesOn(p.baseBranch).Approvals; {
	case count[reviewChanges] > 0:
		return decisionChanges
	case needed == 0:
		return decisionNone
	case count[reviewApproved] < needed:
		return decisionRequired
	}
	return decisionApproved
}
