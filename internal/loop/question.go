package loop

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// Topic is the kind of thing that a question is about.
type Topic string

// The topics.
const (
	AboutSettings   Topic = "settings" // a file or a directive that must be mended
	AboutEdit       Topic = "edit"     // by someone who is no writer
	AboutNearMiss   Topic = "near_miss"
	AboutRedBase    Topic = "red_base"
	AboutPlan       Topic = "plan"
	AboutCheckpoint Topic = "checkpoint"
	AboutHeld       Topic = "held"
	AboutAnswer     Topic = "answer"
	AboutDiscovered Topic = "discovered"
	AboutBlocked    Topic = "blocked"
	AboutBreaker    Topic = "breaker"
	AboutReplan     Topic = "replan" // a breaker, with a backlog proposed
	AboutLimit      Topic = "limit"
	AboutDaily      Topic = "daily"
	AboutStuck      Topic = "stuck"
	AboutReview     Topic = "review" // one that failed or never came
	AboutDraft      Topic = "draft"  // that a person made of the pull request
	AboutChecks     Topic = "checks"
	AboutNoCI       Topic = "no_ci"
	AboutRule       Topic = "rule"
	AboutMerge      Topic = "merge"
	AboutHandover   Topic = "handover" // ready, where Ralph never merges
)

// Approvable reports whether yes is an answer.
func (t Topic) Approvable() bool {
	switch t {
	case AboutEdit, AboutNearMiss, AboutRedBase, AboutPlan, AboutCheckpoint, AboutHeld,
		AboutAnswer, AboutDiscovered, AboutReplan, AboutReview, AboutNoCI, AboutMerge:
		return true
	case AboutSettings, AboutBlocked, AboutBreaker, AboutLimit, AboutDaily, AboutStuck,
		AboutDraft, AboutChecks, AboutRule, AboutHandover:
	}
	return false
}

// TakesWords reports whether a writer's plain words answer it, as guidance.
func (t Topic) TakesWords() bool {
	return slices.Contains([]Topic{
		AboutRedBase, AboutPlan, AboutHeld, AboutAnswer, AboutDiscovered, AboutBlocked,
		AboutBreaker, AboutReplan, AboutLimit, AboutStuck, AboutReview,
	}, t)
}

// DelaysMerge reports whether it is only word of why the merge has to wait, which
// does not withdraw the question of the merge.
func (t Topic) DelaysMerge() bool { return t == AboutChecks || t == AboutDraft || t == AboutRule }

// merges reports whether a yes to it is a yes to the merge.
func (t Topic) merges() bool { return t == AboutMerge || t == AboutNoCI }

// stands reports whether a yes to it holds for as long as its subject does. A yes
// to any other acts at once, and is then spent.
func (t Topic) stands() bool { return t == AboutNearMiss || t.merges() }

// Question is something that a run needs a person for.
type Question struct {
	Topic Topic `json:"topic"`
	// Subject is what an approval binds to.
	Subject string `json:"subject"`
	// Reason is a sentence or two. Detail is plain text to show beside it: a
	// diff, a plan, a gate's output.
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"`
}

// Is reports whether two questions ask the same, however they are worded.
func (q Question) Is(o Question) bool { return q.Topic == o.Topic && q.Subject == o.Subject }

// Fingerprint returns a short subject that changes when any part does.
func Fingerprint(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:10])
}

func ask(q Question) *Step {
	return &Step{Action: Ask, State: Waiting, Reason: q.Reason, Question: q}
}
