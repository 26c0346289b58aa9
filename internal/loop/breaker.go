package loop

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"ralph/internal/iteration"
)

// The counts at which the breaker opens, beside those in the configuration.
const (
	maxFixes       = 3
	maxAlreadyDone = 3
	maxRefusals    = 2
)

// Breaker counts the signs that more iterations will not help.
type Breaker struct {
	Stalls      int `json:"stalls,omitempty"`
	AlreadyDone int `json:"already_done,omitempty"`
	Rounds      int `json:"rounds,omitempty"`
	// Errors counts gate failures by signature, and Refused counts refused
	// operations, since work was last finished.
	Errors  map[string]int `json:"errors,omitempty"`
	Refused map[string]int `json:"refused,omitempty"`
	// Blocked is an agent's question for a person.
	Blocked string `json:"blocked,omitempty"`
	// Diagnosis is set once a replan has run, even if it had nothing to say.
	Diagnosis *string `json:"diagnosis,omitempty"`
}

// trouble says why the breaker is open. It is empty while it is closed.
func (s *Snapshot) trouble() string {
	b, limits, open := s.Ledger.Breaker, s.Config.Limits, s.Ledger.findings(Open)
	operation, refusals := most(b.Refused)
	_, repeats := most(b.Errors)
	survivor := first(open, func(f *Finding) bool { return f.Fixes >= maxFixes })
	switch {
	case b.Blocked != "":
		return "The agent is blocked, and asks: " + b.Blocked
	case refusals >= maxRefusals:
		return "The sandbox refused the same operation twice: " + operation
	case repeats >= limits.SameError:
		return fmt.Sprintf("The gate failed with the same error %s (limits.same_error).", Count(repeats, "time"))
	case b.Stalls >= limits.Stalls:
		return fmt.Sprintf("%s in a row made no progress (limits.stalls).", Count(b.Stalls, "iteration"))
	case survivor != nil:
		return fmt.Sprintf("A finding has survived %d fixes: %s", survivor.Fixes, survivor.Headline())
	case b.Rounds >= s.Config.Review.MaxRounds && first(open, func(f *Finding) bool { return f.Machine }) != nil:
		return fmt.Sprintf("%s of review by models and bots still left findings (review.max_rounds).", Count(b.Rounds, "round"))
	case b.AlreadyDone >= maxAlreadyDone:
		return fmt.Sprintf("%d tasks in a row were said to be already done.", b.AlreadyDone)
	}
	return ""
}

// lastChance reports whether one more failure would open the breaker.
func (s *Snapshot) lastChance() bool {
	b, limits := s.Ledger.Breaker, s.Config.Limits
	_, repeats := most(b.Errors)
	return b.Stalls > 0 && b.Stalls >= limits.Stalls-1 ||
		repeats > 0 && repeats >= limits.SameError-1 ||
		first(s.Ledger.findings(Open), func(f *Finding) bool {
			return f.Fixes >= maxFixes-1 || f.Machine && b.Rounds >= s.Config.Review.MaxRounds-1
		}) != nil
}

func (s *Snapshot) askAboutTrouble(trouble string) *Step {
	l := s.Ledger
	q := Question{Topic: AboutBreaker, Subject: strconv.Itoa(l.Iterations), Reason: trouble}
	if l.Breaker.Blocked != "" {
		q.Topic = AboutBlocked
		return ask(q)
	}
	if len(s.Backlog.Tasks) == 0 {
		q.Reason = "The issue has no checklist, and the agent made no plan. Write one, and Ralph goes on. " + trouble
	}
	if d := l.Breaker.Diagnosis; d != nil && *d != "" {
		q.Detail = "Diagnosis: " + *d + "\n\n"
	}
	if last := l.Last; last != nil && last.Verdict != iteration.Landed && last.Role != iteration.Review && last.Reason+last.Digest != "" {
		q.Detail += "Last attempt: " + last.Headline() + "\n\n" + indent(last.Digest)
	}
	q.Detail += l.complaints()
	if p := l.Proposal; p != nil && p.Kind == Replace {
		q.Detail += "Proposed in place of the open tasks (checkpoints stay):\n" + bullets(p.Tasks)
		if s.File == "" {
			q.Topic, q.Subject = AboutReplan, Fingerprint(s.Wording, q.Detail)
			return s.askOnce(q)
		}
	}
	return ask(q)
}

// complaints are what the harness told the agent of its last attempt, which is
// often the only sign of why nothing gets finished.
func (l *Ledger) complaints() string {
	if l.Last == nil || len(l.Last.Notes) == 0 {
		return ""
	}
	return "Notes on the last attempt:\n" + bullets(l.Last.Notes) + "\n\n"
}

// most returns the key with the highest count.
func most(counts map[string]int) (key string, n int) {
	for _, k := range slices.Sorted(maps.Keys(counts)) {
		if counts[k] > n {
			key, n = k, counts[k]
		}
	}
	return key, n
}

func tally(counts *map[string]int, key string) {
	if *counts == nil {
		*counts = map[string]int{}
	}
	(*counts)[key]++
}
