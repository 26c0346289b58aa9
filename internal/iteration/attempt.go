package iteration

import "time"

// Attempt is the runner's account of an iteration. It is saved after each
// stage, so that a successor can go on from the last one.
type Attempt struct {
	Verdict Verdict `json:"verdict"`
	// Reason explains the verdict to a person, in a sentence or two.
	Reason string `json:"reason,omitempty"`
	// Result is zero if the agent left none that could be read.
	Result Result `json:"result,omitzero"`
	// Notes are the harness's complaints, for the next iteration.
	Notes []string `json:"notes,omitempty"`
	// Tail is the end of the agent's log.
	Tail string `json:"tail,omitempty"`

	// Parent is the commit that the iteration started from.
	Parent string `json:"parent,omitempty"`
	Change Change `json:"change,omitzero"`
	// Finished holds the keys of the tasks that this attempt earned a tick for.
	Finished []string `json:"finished,omitempty"`

	Gate       Gate        `json:"gate,omitzero"`
	Evidence   Evidence    `json:"evidence,omitzero"`
	Objections []Objection `json:"objections,omitempty"`
	// Criteria are the verdicts of [Verify].
	Criteria []Assessment `json:"criteria,omitempty"`

	Spend Spend `json:"spend,omitzero"`
	// Reset is when a provider's limit ends, if it said.
	Reset time.Time `json:"reset,omitzero"`
	// Refused lists the operations that the sandbox refused, such as a host.
	Refused []string `json:"refused,omitempty"`
}

// Verdict is how far an attempt got.
type Verdict string

// The verdicts of an attempt that is still under way.
const (
	Unjudged Verdict = "unjudged" // the agent is done, and its change is saved
	Accepted Verdict = "accepted" // the commit is made, and not yet pushed
)

// The final verdicts.
const (
	Landed     Verdict = "landed"      // the commit is on the branch
	Unchanged  Verdict = "unchanged"   // all went well, with nothing to commit
	GateFailed Verdict = "gate_failed" // setup or the gate was red
	Objected   Verdict = "objected"    // the guard caught something
	Failed     Verdict = "failed"      // the agent failed or passed a cap
	Conflicted Verdict = "conflicted"  // with the base, or with a push made meanwhile
	Limited    Verdict = "limited"     // a provider's limit, which will pass
	OverBudget Verdict = "over_budget"
	// Stuck needs a person: a bad key, no sandbox, a push that was refused.
	Stuck Verdict = "stuck"
	// Interrupted is a stop or a shutdown, and costs the run nothing but its spend.
	Interrupted Verdict = "interrupted"
)

// Final reports whether nothing is left to do for an attempt with this verdict.
func (v Verdict) Final() bool { return v != "" && v != Unjudged && v != Accepted }

// Change is an attempt's work, in a form that outlives its workdir. It is zero
// when nothing changed.
type Change struct {
	Commit  string `json:"commit"`
	Tree    string `json:"tree"`
	Subject string `json:"subject,omitempty"`
	// Diff is shortened for reading, with secrets masked.
	Diff string `json:"diff,omitempty"`
	// Bundle holds the commit. It is stored beside the JSON, not in it.
	Bundle []byte `json:"-"`
}

// Gate is the outcome of setup and the gate on one tree.
type Gate struct {
	// Commands is empty when the project has no gate.
	Commands []string `json:"commands,omitempty"`
	Passed   bool     `json:"passed"`
	// Output is shortened, with secrets masked.
	Output string `json:"output,omitempty"`
	// Digest is the short form of a failure, for a prompt.
	Digest  string   `json:"digest,omitempty"`
	Failing []string `json:"failing,omitempty"`
	// Signature is the same for failures that differ only in times, paths and
	// addresses.
	Signature string `json:"signature,omitempty"`
}

// Evidence is why a tick can be believed.
type Evidence struct {
	Grade Grade  `json:"grade"`
	Note  string `json:"note,omitempty"`
	// Expectations are the diff lines that changed what an existing test expects.
	Expectations string `json:"expectations,omitempty"`
}

// Grade is the strength of evidence.
type Grade string

// The grades.
const (
	Proved          Grade = "proved"
	Gated           Grade = "gated"
	WasAlreadyDone  Grade = "already done"
	WasOnlyReported Grade = "reported"
	Unverified      Grade = "unverified"
)

// Objection is one thing that the guard caught.
type Objection struct {
	Rule   Rule   `json:"rule"`
	Path   string `json:"path,omitempty"`
	Detail string `json:"detail"`
}

// Rule is one of the guard's rules.
type Rule string

// The rules. A writer can waive any but [Secret].
const (
	TestRemoved Rule = "test_removed" // deleted, skipped, or no longer run
	GateChanged Rule = "gate_changed"
	Protected   Rule = "protected"
	Secret      Rule = "secret"
	Huge        Rule = "huge"
	Unproved    Rule = "unproved" // under proof: require
)
