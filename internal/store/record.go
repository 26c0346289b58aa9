package store

import (
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// Record is what a run remembers: the loop's ledger, and how far Ralph has got
// with GitHub. It is stored as JSON, so a field's JSON name never changes once
// released.
type Record struct {
	Ledger loop.Ledger `json:"ledger"`

	// Label started the run, at Labelled.
	Label    string    `json:"label,omitempty"`
	Labelled time.Time `json:"labelled,omitzero"`
	Base     string    `json:"base,omitempty"`
	RepoURL  string    `json:"repo_url,omitempty"`
	CloneURL string    `json:"clone_url,omitempty"`
	// Config is the last that was valid.
	Config *config.Repo `json:"config,omitempty"`
	// Tasks is the backlog as it was last seen.
	Tasks []iteration.Task `json:"tasks,omitempty"`

	// Text is the issue's, and Linked that of issues that tasks refer to.
	Text    Text          `json:"text,omitzero"`
	Linked  map[int]*Text `json:"linked,omitempty"`
	Writing *Writing      `json:"writing,omitempty"`

	// Read is how far the comments on the issue and the pull request have been read.
	Read        map[int]time.Time `json:"read,omitempty"`
	LastComment int64             `json:"last_comment,omitempty"`

	Asked []Asked `json:"asked,omitempty"`
	// Announced identifies the question or the ending that people were last told of.
	Announced string `json:"announced,omitempty"`
	Outbox    []Post `json:"outbox,omitempty"`
	// Posts counts those that were ever in the outbox, to give each its key.
	Posts int `json:"posts,omitempty"`
	// Alarm is the key of a comment, yet to be made, that says the run keeps failing.
	Alarm string `json:"alarm,omitempty"`
	// Once holds what must not be done a second time.
	Once map[string]bool `json:"once,omitempty"`

	// StatusComment is the id of the status comment, and Status identifies its text.
	StatusComment int64  `json:"status_comment,omitempty"`
	Status        string `json:"status,omitempty"`

	PullClosed bool `json:"pull_closed,omitempty"`
	// Draft says what the pull request was when last seen. Once it has been
	// Undrafted, a draft is a person's doing.
	Draft     bool `json:"draft,omitempty"`
	Undrafted bool `json:"undrafted,omitempty"`
	// Commits are the pull request's last ones, whose checks concern the run.
	Commits []string `json:"commits,omitempty"`
	// Head is what is known of the pull request's head.
	Head Head `json:"head,omitzero"`
	// Reruns holds the red jobs that get a second try, by commit and name.
	Reruns map[string]*Rerun `json:"reruns,omitempty"`
}

// Text is an issue's title and body as a writer authorised them.
type Text struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	// Edit and Event are the last edit and event that the authority covers.
	Edit  string `json:"edit,omitempty"`
	Event int64  `json:"event,omitempty"`
}

// Writing is an edit of the body, recorded before it is made.
type Writing struct {
	// After is the last edit that Ralph had seen. Any between that and its own
	// was overwritten.
	After     string          `json:"after,omitempty"`
	Ticks     []string        `json:"ticks,omitempty"`
	Amendment *loop.Amendment `json:"amendment,omitempty"`
}

// Asked is a question that people could see.
type Asked struct {
	loop.Question
	// Comment is the id that an answer's must exceed.
	Comment  int64  `json:"comment"`
	Head     string `json:"head,omitempty"`
	Answered bool   `json:"answered,omitempty"`
}

// Head is the pull request's head commit, and what has been tried with it.
type Head struct {
	SHA string `json:"sha"`
	// Since is when CI could first have started on it.
	Since time.Time `json:"since"`
	// Drafted is set if it has been the head of a draft, which CI may have skipped.
	// Readied is when that draft was last seen to end.
	Drafted bool      `json:"drafted,omitempty"`
	Readied time.Time `json:"readied,omitzero"`
	// Unknown is since when GitHub has not known whether it can merge.
	Unknown  time.Time `json:"unknown,omitzero"`
	Queued   time.Time `json:"queued,omitzero"`
	Refusals int       `json:"refusals,omitempty"`
}

// Rerun is the second try of a job.
type Rerun struct {
	// Check is the id of the try that failed.
	Check   string `json:"check"`
	Sent    bool   `json:"sent,omitempty"`
	Refused bool   `json:"refused,omitempty"`
}

// Post is a write to GitHub, recorded before it is made.
type Post struct {
	Kind PostKind `json:"kind"`
	// Key lets Ralph recognise it, if it was made and Ralph died before noting so.
	Key string `json:"key"`
	// Number is the issue or pull request. Target is a thread, a commit or a reviewer.
	Number int    `json:"number,omitempty"`
	Target string `json:"target,omitempty"`
	Body   string `json:"body,omitempty"`
	// Asks is the question that a comment puts.
	Asks *Asked `json:"asks,omitempty"`
	// Title and Verified belong to a check.
	Title    string `json:"title,omitempty"`
	Verified bool   `json:"verified,omitempty"`
}

// PostKind is a kind of write.
type PostKind string

// The kinds of post.
const (
	PostComment PostKind = "comment"
	PostReply   PostKind = "reply"
	PostResolve PostKind = "resolve"
	PostCheck   PostKind = "check"
	PostRequest PostKind = "request" // for reviews
)
