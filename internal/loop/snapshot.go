// Package loop is Ralph's policy. [Decide] looks at a [Snapshot] of a run and
// names the next [Step]. It does no I/O and reads no clock, so the App and the
// terminal share it, and a test can play a whole run in microseconds.
//
// A driver keeps one [Ledger] for each run and goes round:
//
//  1. Tell the ledger what has happened: [Ledger.Record] for an attempt that
//     ended, [Ledger.Sight] for findings outside, and [Ledger.Stop],
//     [Snapshot.Resume], [Ledger.Approve] and the like for what people said.
//  2. Call [Next], and save the ledger.
//  3. Carry the step out, and write [Ledger.Unticked] tasks to the backlog.
//
// An approval is a fact about a subject, such as a commit or a tree. It takes
// effect when Decide comes to a question with that same subject, so one whose
// subject has changed is void without anybody having to cancel it.
package loop

import (
	"time"

	"ralph/internal/backlog"
	"ralph/internal/config"
	"ralph/internal/iteration"
)

// Snapshot is everything that the next step depends on.
type Snapshot struct {
	Now    time.Time
	Config config.Repo
	Timing config.Timing
	Ledger *Ledger

	// Obstacle is a question of the driver's own, which stops all work.
	Obstacle *Question
	// Busy is set while an iteration is queued or running.
	Busy bool

	Issue        int
	Title        string
	Base, Branch string
	// BaseHead is the base's commit. Head is the branch's, or empty while the
	// run has nothing to show.
	BaseHead, Head string

	Backlog backlog.Backlog
	// File is the backlog's path, if it is a file and not an issue.
	File string
	// FileMoved is set when the base has a change to it that the branch lacks.
	FileMoved bool
	// Wording identifies the backlog's text, whatever is ticked.
	Wording string

	// Agents are all of the server's.
	Agents []Agent
	// DailySpent is set when the installation's budget for today is gone.
	DailySpent bool

	// Pull is nil in the terminal, where a run ends with its last commit.
	Pull *Pull
}

// Agent is an agent that the server can run.
type Agent struct {
	config.Agent
	// PausedUntil is when the provider's limit on its key ends.
	PausedUntil time.Time
}

// Pull is the run's pull request. It is zero until one is open.
type Pull struct {
	Open, Draft bool
	// Redrafted is set while it is a draft because a person has made it one again.
	Redrafted bool
	// Since is when CI could first have started on the head.
	Since time.Time
	// Checks are those on the head, less Ralph's own and the ignored ones.
	Checks []Check
	// Skipped names the jobs that skipped the draft and have not started again.
	// They are not among Checks, since they may yet run and vouch for nothing.
	Skipped []string
	// Rerunning names red checks that are being given a second try.
	Rerunning []string
	// Missing names required checks that have not reported.
	Missing []string

	Mergeable Mergeable
	// Unknown is since when GitHub has been working that out.
	Unknown time.Time
	// Behind is set when the branch must take in the base before it can merge.
	Behind bool
	// Unmet says in words which of the branch's rules stand in the way.
	Unmet []string
	// Queued is when the pull request entered the merge queue.
	Queued time.Time
	// Reviewed is set once the reviewer named by review.by has seen the head.
	Reviewed bool
}

// Mergeable says whether the branch merges into the base.
type Mergeable int

// GitHub works this out in the background, so at first it is unknown.
const (
	MergeUnknown Mergeable = iota
	MergeClean
	MergeConflict
)

// Check is one check or status.
type Check struct {
	Name  string
	State CheckState
}

// CheckState is where a check stands.
type CheckState int

// The states of a check.
const (
	Running CheckState = iota
	Passed
	Red
	RedOnBase // red, and not by this run's doing
	Cancelled
	ActionRequired
)

// State is what a run is doing, in a word.
type State string

// The states of a run.
const (
	Working State = "working"
	Paused  State = "paused"
	Waiting State = "waiting"
	Ready   State = "ready"
	Stopped State = "stopped"
	Merged  State = "merged"
	Done    State = "done"
)

// States lists them all, those that need a person first.
var States = []State{Waiting, Ready, Working, Paused, Stopped, Done, Merged}

// Action is what a driver does about a step.
type Action int

// The actions. A driver with no [Pull] meets only the first three.
const (
	Rest          Action = iota // nothing, until something changes or Until comes
	Iterate                     // run Order
	Ask                         // put Question to a person
	Amend                       // write Ledger.Amendment into the issue, then call Amended
	Undraft                     // take the pull request out of draft
	RequestReview               // ask the reviewer named by review.by, then call ReviewRequested
	Merge                       // merge at Head
	accept                      // act on the approval of Question, which Next does
)

// Step is what a run does next.
type Step struct {
	Action Action
	State  State
	// Reason says why, to a person.
	Reason string
	// Until, if set, is when to decide again though nothing has happened.
	Until    time.Time
	Order    iteration.Order
	Question Question
}
