package loop

import (
	"slices"
	"time"

	"ralph/internal/iteration"
)

// Ledger is what a run remembers. It is stored as JSON, so a field's JSON name
// never changes once released. The zero Ledger is a new run.
type Ledger struct {
	// Stopped says why the run is stopped, and is empty if it is not.
	Stopped string `json:"stopped,omitempty"`
	Merged  bool   `json:"merged,omitempty"`
	// Stuck is a fault that only a person can mend.
	Stuck string `json:"stuck,omitempty"`

	Iterations int             `json:"iterations"`
	Spend      iteration.Spend `json:"spend,omitzero"`
	// Renewed is where the counts stood when their limits were last renewed.
	Renewed Renewal `json:"renewed,omitzero"`
	Breaker Breaker `json:"breaker,omitzero"`
	// Partials counts the commits since a task or a finding was last finished.
	// Each is progress, so the breaker does not.
	Partials int `json:"partials,omitempty"`

	Tasks     []TaskRecord `json:"tasks,omitempty"`
	Commits   []Commit     `json:"commits,omitempty"`
	Findings  []*Finding   `json:"findings,omitempty"`
	Approvals []Approval   `json:"approvals,omitempty"`

	Memory   iteration.Memory `json:"memory,omitzero"`
	Guidance []string         `json:"guidance,omitempty"`
	Last     *iteration.Recap `json:"last,omitempty"`
	// Log has an entry for each iteration, and is only ever appended to.
	Log []Entry `json:"log,omitempty"`

	Preflight *Preflight `json:"preflight,omitempty"`
	// Unfinished is the rejected work on each task, and on findings.
	Unfinished map[string]Unfinished `json:"unfinished,omitempty"`
	TestFirst  *TestFirst            `json:"test_first,omitempty"`
	Held       *Held                 `json:"held,omitempty"`

	// Proposal awaits approval. Amendment has it, and awaits writing.
	Proposal  *Amendment `json:"proposal,omitempty"`
	Amendment *Amendment `json:"amendment,omitempty"`
	// Discovered counts tasks that agents added unasked. Surplus are those past
	// the limit, and FollowUps those that will not be done in this run.
	Discovered int      `json:"discovered,omitempty"`
	Surplus    []string `json:"surplus,omitempty"`
	FollowUps  []string `json:"follow_ups,omitempty"`

	Review   Review    `json:"review,omitzero"`
	Verdicts []Verdict `json:"verdicts,omitempty"`
	Curated  bool      `json:"curated,omitempty"`

	// ReadyAt is the head at which the run was last ready. While that is still
	// the head, a moving base costs nothing.
	ReadyAt string `json:"ready_at,omitempty"`
	// Refresh is set when a writer wants the base taken in.
	Refresh bool `json:"refresh,omitempty"`
	// Updated is the outcome of the last try at taking it in with no agent.
	Updated Update `json:"updated,omitzero"`
}

// Renewal holds counts that no longer weigh against a limit.
type Renewal struct {
	Iterations int             `json:"iterations,omitempty"`
	Spend      iteration.Spend `json:"spend,omitzero"`
}

// TaskRecord is a task that the run finished, or that a writer settled.
type TaskRecord struct {
	Task       iteration.Task     `json:"task"`
	Commit     string             `json:"commit,omitempty"`
	Evidence   iteration.Evidence `json:"evidence,omitzero"`
	Summary    string             `json:"summary,omitempty"`
	ApprovedBy string             `json:"approved_by,omitempty"`
	SkippedBy  string             `json:"skipped_by,omitempty"`
	// Ticked is set once the tick is made. The box alone then says whether the
	// task is done, so that a writer can reopen it.
	Ticked bool `json:"ticked,omitempty"`
}

// Commit is one that the run pushed.
type Commit struct {
	SHA      string             `json:"sha"`
	Subject  string             `json:"subject"`
	Role     iteration.Role     `json:"role"`
	Evidence iteration.Evidence `json:"evidence,omitzero"`
}

// Preflight is how the gate fared on the untouched base.
type Preflight struct {
	Subject string `json:"subject"`
	Passed  bool   `json:"passed"`
	Output  string `json:"output,omitempty"`
	// Failing counts the tests that failed.
	Failing int `json:"failing,omitempty"`
	// Accepted is set once a writer has said that mending it is the job.
	Accepted bool `json:"accepted,omitempty"`
}

// Unfinished is what is known of rejected work.
type Unfinished struct {
	// Attempt is the one to start from, or 0 to start clean.
	Attempt   int    `json:"attempt,omitempty"`
	Signature string `json:"signature,omitempty"`
	Digest    string `json:"digest,omitempty"`
	Failing   int    `json:"failing,omitempty"`
	// Warned are the guard's rules that the agent has been told of.
	Warned []iteration.Rule `json:"warned,omitempty"`
}

// TestFirst is a change of failing tests, which lands with a later task.
type TestFirst struct {
	Attempt int              `json:"attempt"`
	Tasks   []iteration.Task `json:"tasks"`
	Failing int              `json:"failing,omitempty"`
}

// Held is a change that stays unpushed until a writer approves it.
type Held struct {
	Attempt    int                   `json:"attempt"`
	Tree       string                `json:"tree"`
	Diff       string                `json:"diff"`
	Summary    string                `json:"summary,omitempty"`
	Objections []iteration.Objection `json:"objections"`
	Tasks      []iteration.Task      `json:"tasks,omitempty"`
	Carried    []iteration.Task      `json:"carried,omitempty"`
	Findings   []iteration.Finding   `json:"findings,omitempty"`
	// Again is set if it was approved once, on a head that has since moved.
	Again    bool `json:"again,omitempty"`
	Released bool `json:"released,omitempty"`
}

// Amendment is a change to an issue's checklist.
type Amendment struct {
	Kind     AmendmentKind `json:"kind"`
	Tasks    []string      `json:"tasks"`
	Criteria []string      `json:"criteria,omitempty"`
	// For identifies the goal that a plan was made for.
	For string `json:"for,omitempty"`
}

func (a *Amendment) text() string {
	if len(a.Criteria) == 0 {
		return bullets(a.Tasks)
	}
	return bullets(a.Tasks) + "\n\nExit criteria:\n" + bullets(a.Criteria)
}

// AmendmentKind says how an amendment's tasks join the checklist.
type AmendmentKind string

// The kinds of amendment.
const (
	WritePlan AmendmentKind = "plan"
	Append    AmendmentKind = "append"
	Replace   AmendmentKind = "replace" // the open tasks, checkpoints aside
)

// Review is where the review of the run stands.
type Review struct {
	// Head is the commit that was reviewed.
	Head  string `json:"head,omitempty"`
	Clean bool   `json:"clean,omitempty"`
	// Criteria identifies the exit criteria that it judged.
	Criteria string `json:"criteria,omitempty"`
	// Note says why there was no verdict.
	Note     string `json:"note,omitempty"`
	Failures int    `json:"failures,omitempty"`
	// Requested is the head that a GitHub reviewer was asked about.
	Requested   string    `json:"requested,omitempty"`
	RequestedAt time.Time `json:"requested_at,omitzero"`
}

// Verdict is the latest word on an exit criterion.
type Verdict struct {
	Text    string                `json:"text"`
	Verdict iteration.Fulfillment `json:"verdict"`
	Reason  string                `json:"reason,omitempty"`
	Head    string                `json:"head,omitempty"`
}

// Update is a try at merging the base into Head.
type Update struct {
	Head     string `json:"head"`
	BaseHead string `json:"base_head"`
	// Fault is why an agent is needed.
	Fault string `json:"fault,omitempty"`
}

// Unticked returns the finished tasks whose boxes are yet to be ticked.
func (l *Ledger) Unticked() []iteration.Task {
	var tasks []iteration.Task
	for _, r := range l.Tasks {
		if !r.Ticked && r.SkippedBy == "" {
			tasks = append(tasks, r.Task)
		}
	}
	return tasks
}

// Ticked records that tasks' boxes are ticked, or are gone from the backlog.
func (l *Ledger) Ticked(keys ...string) {
	for i := range l.Tasks {
		if r := &l.Tasks[i]; r.SkippedBy == "" && slices.Contains(keys, r.Task.Key) {
			r.Ticked = true
		}
	}
}

// Amended records that the amendment is written, which changed the backlog's
// wording.
func (l *Ledger) Amended(before, after string) {
	l.Amendment = nil
	l.rebind(before, after, AboutNearMiss)
}

// ReviewRequested records that the GitHub reviewer was asked about head.
func (l *Ledger) ReviewRequested(head string, now time.Time) {
	l.Review.Requested, l.Review.RequestedAt = head, now
}

// TaskRecord returns the latest record of a task, or nil.
func (l *Ledger) TaskRecord(key string) *TaskRecord {
	for i := len(l.Tasks) - 1; i >= 0; i-- {
		if l.Tasks[i].Task.Key == key {
			return &l.Tasks[i]
		}
	}
	return nil
}

// Verdict returns the verdict on a criterion. One that nobody judged is not
// checkable.
func (l *Ledger) Verdict(c iteration.Criterion) Verdict {
	for _, v := range l.Verdicts {
		if v.Text == c.Text {
			return v
		}
	}
	return Verdict{Text: c.Text, Verdict: iteration.NotCheckable}
}
