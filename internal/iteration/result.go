package iteration

// Result is what an agent writes to the file named by RALPH_RESULT. It is a
// claim: the harness decides what follows from it.
type Result struct {
	Status  Status `json:"status"`
	Summary string `json:"summary,omitempty"`
	// Type and Scope are proposed for a conventional commit's subject.
	Type  string `json:"type,omitempty"`
	Scope string `json:"scope,omitempty"`
	// Finished names the tasks of a batch that are done.
	Finished []string `json:"finished,omitempty"`
	// NewTasks are discovered work, a plan, or a replanned rest of the backlog.
	NewTasks []string `json:"new_tasks,omitempty"`
	// ExitCriteria belong to a plan.
	ExitCriteria []string `json:"exit_criteria,omitempty"`
	// Memory is Markdown that replaces the parts of the memory that it names.
	Memory string `json:"memory,omitempty"`
	// Findings are answers from a fix, or new findings from a review.
	Findings []Response `json:"findings,omitempty"`
	// Criteria are a review's verdicts.
	Criteria []Assessment `json:"criteria,omitempty"`
}

// Status is an agent's own account of its turn.
type Status string

// The statuses.
const (
	Done        Status = "done"
	Partial     Status = "partial"
	AlreadyDone Status = "already_done"
	Reported    Status = "reported"
	TestFirst   Status = "test_first"
	Blocked     Status = "blocked"
)

// Response is an agent's word on one finding. A fix gives ID, Outcome and
// Reply; a review gives Path, Line and Body.
type Response struct {
	ID      string  `json:"id,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	Reply   string  `json:"reply,omitempty"`
	Path    string  `json:"path,omitempty"`
	Line    int     `json:"line,omitempty"`
	Body    string  `json:"body,omitempty"`
}

// Outcome is what an agent did about a finding.
type Outcome string

// The outcomes.
const (
	Fixed    Outcome = "fixed"
	Answered Outcome = "answered"
)

// Assessment is the verdict on one exit criterion.
type Assessment struct {
	ID      string      `json:"id"`
	Verdict Fulfillment `json:"verdict"`
	Reason  string      `json:"reason,omitempty"`
}

// Fulfillment says whether an exit criterion holds.
type Fulfillment string

// The verdicts on an exit criterion.
const (
	Met          Fulfillment = "met"
	NotMet       Fulfillment = "unmet"
	NotCheckable Fulfillment = "not_checkable"
)
