package ghsim

import (
	"cmp"
	"strings"
	"time"
)

// A State is what a commit status says.
type State string

// The states of a commit status.
const (
	StatePending State = "pending"
	StateSuccess State = "success"
	StateFailure State = "failure"
	StateError   State = "error"
)

type status struct {
	id          int64
	sha         string
	creator     *account
	at          time.Time
	State       State
	Context     string
	Description string
	TargetURL   string `json:"target_url"`
}

// An outcome is what a check or status means for a rule. Later ones are worse.
type outcome int

const (
	passed outcome = iota
	pending
	failed
	expected
)

var (
	stateOutcomes = map[State]outcome{StatePending: pending, StateSuccess: passed, StateFailure: failed, StateError: failed}
	outcomeWords  = map[outcome]string{pending: "in progress", failed: "failing", expected: "expected"}
)

type verdict struct {
	name    string
	appID   int64
	outcome outcome
}

// verdicts returns the latest word of every check and status on a commit.
func (c *call) verdicts(sha string) []verdict {
	checks := mapped(c.repo.latestChecks(sha), func(run *checkRun) verdict {
		return verdict{run.name, c.appID(run.suite.app), run.conclusion.outcome()}
	})
	return append(checks, mapped(c.repo.latestStatuses(sha), func(s *status) verdict {
		return verdict{s.Context, c.appID(s.creator), stateOutcomes[s.State]}
	})...)
}

// combined is pending when there is nothing to combine.
func combined(outcomes []outcome) State {
	worst := passed
	for _, o := range outcomes {
		worst = max(worst, o)
	}
	switch {
	case worst == failed:
		return StateFailure
	case worst == pending || len(outcomes) == 0:
		return StatePending
	}
	return StateSuccess
}

func (r *repository) statusesOn(sha string) []*status {
	return filtered(r.statuses, func(s *status) bool { return s.sha == sha })
}

func (r *repository) latestStatuses(sha string) []*status {
	return lastOfEach(r.statusesOn(sha), func(s *status) string { return strings.ToLower(s.Context) })
}

func (r *repository) branchesAt(sha string) []string {
	refs := filtered(r.git.Refs(branchPrefix), func(ref string) bool { return r.git.Ref(ref) == sha })
	return mapped(refs, func(ref string) string { return strings.TrimPrefix(ref, branchPrefix) })
}

func (c *call) createStatus() (any, error) {
	commit, ok := c.repo.git.Commit(c.params["sha"])
	if !ok {
		return nil, refuse(422, "No commit found for SHA: %s", c.params["sha"])
	}
	s := &status{id: c.largeID(), sha: commit.SHA, creator: c.actor, at: c.now()}
	if err := c.decode(s); err != nil {
		return nil, err
	}
	if _, ok := stateOutcomes[s.State]; !ok {
		return nil, invalid("Status", "state", "state is not included in the list")
	}
	if err := atMost("Status", "description", s.Description, maxDescription); err != nil {
		return nil, err
	}
	s.Context = cmp.Or(s.Context, "default")
	c.repo.statuses = append(c.repo.statuses, s)
	c.emit("status", "", func() object {
		return c.statusJSON(s).with(object{
			"sha": s.sha, "name": c.repo.fullName(), "commit": c.commitJSON(commit),
			"branches": mapped(mapped(c.repo.branchesAt(s.sha), branchRef), c.shortBranchJSON),
		})
	})
	return c.created(c.statusJSON(s))
}

func (c *call) listStatuses() (any, error) {
	commit, err := c.commit(c.params["ref"])
	return page(c, newestFirst(c.repo.statusesOn(commit.SHA)), c.statusJSON), err
}

func (c *call) getCombinedStatus() (any, error) {
	commit, err := c.commit(c.params["ref"])
	statuses := c.repo.latestStatuses(commit.SHA)
	return object{
		"state": combined(mapped(statuses, func(s *status) outcome { return stateOutcomes[s.State] })),
		"sha":   commit.SHA, "total_count": len(statuses), "statuses": page(c, statuses, c.statusJSON), "repository": c.repoJSON(c.repo),
		"commit_url": c.api(c.repo, "/commits/%s", commit.SHA), "url": c.api(c.repo, "/commits/%s/status", commit.SHA),
	}, err
}

func (c *call) statusJSON(s *status) object {
	return object{
		"id": s.id, "node_id": nodeID("SC", s.id), "url": c.api(c.repo, "/statuses/%s", s.sha), "avatar_url": nil,
		"state": s.State, "context": s.Context, "description": orNull(s.Description), "target_url": orNull(s.TargetURL),
		"created_at": s.at, "updated_at": s.at, "creator": c.userJSON(s.creator),
	}
}
