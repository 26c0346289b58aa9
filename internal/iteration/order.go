// Package iteration is the vocabulary of one iteration. The loop writes an
// [Order], the runner carries it out, the agent leaves a [Result], and the
// runner's account of it all is an [Attempt].
//
// Orders and attempts are stored as JSON, so a field's JSON name and a
// constant's value never change once released.
package iteration

import (
	"strings"

	"ralph/internal/config"
)

// Role is the job of an iteration.
type Role string

// The roles of an agent.
const (
	Implement Role = "implement"
	Fix       Role = "fix"
	Plan      Role = "plan"
	Review    Role = "review"
	Replan    Role = "replan"
	Curate    Role = "curate"
)

// The chores, which the harness does without an agent and so at no cost.
const (
	Preflight Role = "preflight" // setup and gate on the untouched base
	Release   Role = "release"   // land a held change that a writer approved
	Update    Role = "update"    // merge the base, if git can do it alone
	Verify    Role = "verify"    // run the exit criteria that are commands
	Tick      Role = "tick"      // tick tasks in a backlog file
)

// NeedsAgent reports whether the role starts an agent and counts toward limits.
func (r Role) NeedsAgent() bool {
	switch r {
	case Implement, Fix, Plan, Review, Replan, Curate:
		return true
	case Preflight, Release, Update, Verify, Tick:
	}
	return false
}

// Order is everything that the runner is told about one iteration. All of its
// text was written by a writer, a named bot, CI or an earlier iteration.
type Order struct {
	Role Role `json:"role"`
	// Number counts the run's agents from 1. A chore has the number of the last.
	Number int `json:"number"`
	// Limit is the highest number that the run's limit allows.
	Limit int `json:"limit"`

	Config config.Repo `json:"config"`
	// Base supplies the gate and the agent's settings. Branch gets the commit,
	// and starts at Base if it does not exist yet.
	Base   string `json:"base"`
	Branch string `json:"branch"`
	Issue  int    `json:"issue,omitempty"`
	// BaseHead and Head are where the loop saw the two branches, and so what it
	// takes the verdict of a review or a chore to be about.
	BaseHead string `json:"base_head,omitempty"`
	Head     string `json:"head,omitempty"`

	Title string `json:"title"`
	Goal  string `json:"goal"`
	// File is the backlog's path, when it lives in the repository. The runner
	// then ticks it in the same commit as the work.
	File     string      `json:"file,omitempty"`
	Backlog  []Task      `json:"backlog,omitempty"`
	Criteria []Criterion `json:"criteria,omitempty"`

	// Tasks or Findings are the unit of work. A reviewer is given the findings
	// of the last review. A finding from [Conflict] makes the work a merge.
	Tasks    []Task    `json:"tasks,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Discover is how many discovered tasks may still be appended to File.
	Discover int `json:"discover,omitempty"`
	// Trouble is why the breaker opened, for [Replan].
	Trouble string `json:"trouble,omitempty"`
	// Carry is the id of the attempt whose change this one starts from, or 0.
	Carry int `json:"carry,omitempty"`
	// Carried are the [TestFirst] tasks in that change, which land with it.
	Carried []Task `json:"carried,omitempty"`
	// Approved is the tree that a writer let past the guard, for [Release].
	Approved string `json:"approved,omitempty"`

	Agent string `json:"agent,omitempty"`
	Model string `json:"model,omitempty"`
	// Allowance is what is left of the run's budget.
	Allowance Allowance `json:"allowance,omitzero"`

	Guidance []string `json:"guidance,omitempty"`
	Memory   Memory   `json:"memory,omitzero"`
	// Last tells of the previous iteration. It is nil for the first.
	Last *Recap `json:"last,omitempty"`
}

// Task is one item of a backlog.
type Task struct {
	// ID is what agents, trailers and people call it: T001, US-001, or t3 for
	// the third of a plain checklist.
	ID string `json:"id"`
	// Key identifies it across edits, which move the ids of a plain checklist.
	Key   string `json:"key"`
	Title string `json:"title"`
	// Detail is what stands under the title, or the text that it links to.
	Detail   string   `json:"detail,omitempty"`
	Criteria []string `json:"criteria,omitempty"`
	Done     bool     `json:"done,omitempty"`
	// Human marks a checkpoint.
	Human bool   `json:"human,omitempty"`
	Model string `json:"model,omitempty"`
}

// Brief returns the task without the text that only its own prompt needs.
func (t Task) Brief() Task {
	t.Detail, t.Criteria = "", nil
	return t
}

// Criterion is one of a run's exit criteria.
type Criterion struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Command is set when the harness can check the criterion by running it.
	Command string `json:"command,omitempty"`
}

// Source is where a finding came from.
type Source string

// The sources of findings.
const (
	Thread   Source = "thread"    // an unresolved review thread
	Summary  Source = "review"    // the body of a GitHub review
	Request  Source = "request"   // /ralph fix
	Check    Source = "check"     // a red check or status
	Conflict Source = "conflict"  // with the base branch
	Reviewer Source = "reviewer"  // Ralph's own
	Unmet    Source = "criterion" // an exit criterion
)

// Finding is something wrong that must be dealt with before the next task.
type Finding struct {
	// ID is what agents and trailers call it: f1, f2 and so on through a run.
	ID     string `json:"id"`
	Source Source `json:"source"`
	Author string `json:"author,omitempty"`
	Path   string `json:"path,omitempty"`
	Line   int    `json:"line,omitempty"`
	Hunk   string `json:"hunk,omitempty"`
	Body   string `json:"body"`
}

// Recap is what an iteration is told about the one before it.
type Recap struct {
	Role    Role    `json:"role"`
	Agent   string  `json:"agent,omitempty"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
	Summary string  `json:"summary,omitempty"`
	// Digest is that of a gate that failed.
	Digest string `json:"digest,omitempty"`
	Tail   string `json:"tail,omitempty"`
	// Notes are the harness's complaints, such as a malformed memory update.
	Notes []string `json:"notes,omitempty"`
}

// Headline is the reason, less what the digest goes on to repeat.
func (r Recap) Headline() string {
	first, _, _ := strings.Cut(r.Digest, "\n")
	return strings.TrimSpace(strings.TrimSuffix(r.Reason, first))
}
