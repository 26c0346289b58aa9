package config

// Repo is what a repository may set, in .github/ralph.yml. The server's file
// may hold the same keys, as the defaults for every repository. Orders and
// records store it as JSON, so those names never change.
type Repo struct {
	// Label is the issue label that starts a run.
	Label string `yaml:"label" json:"label" required:"true" form:"label"`
	// Base is the branch that runs start from and merge into. Empty means the
	// repository's default branch.
	Base string `yaml:"base" json:"base" form:"ref"`
	// Branch names a run's branch. {issue} and {slug} are filled in.
	Branch string `yaml:"branch" json:"branch" required:"true" form:"branch"`
	// Title is the pull request's title. {title} and {issue} are filled in.
	Title string `yaml:"title" json:"title" required:"true" form:"title"`
	// Use names the server's agents to try, in order. Empty means all of them.
	Use []string `yaml:"use" json:"use" form:"name"`
	// Roles chooses an agent, a model or extra instructions for each role.
	Roles Roles `yaml:"roles" json:"roles"`
	// Image is the container image for the podman sandbox.
	Image string `yaml:"image" json:"image" form:"image"`
	// Containerfile is a path on the base branch, built when there is no image.
	Containerfile string `yaml:"containerfile" json:"containerfile" form:"path"`
	// Setup lists shell commands that prepare a workdir. When absent they are
	// detected from the base branch; an empty list means none.
	Setup []string `yaml:"setup" json:"setup" form:"shell"`
	// Gate lists shell commands that must pass before a commit is pushed. When
	// absent they are detected from the base branch; an empty list means none.
	Gate []string `yaml:"gate" json:"gate" form:"shell"`
	// Coverage is the least percentage that the gate must report. 0 is no floor.
	Coverage float64 `yaml:"coverage" json:"coverage" max:"100"`
	// Protect adds patterns to the paths that an agent may not change unasked.
	Protect []string `yaml:"protect" json:"protect" form:"glob"`
	// Proof says whether new tests are tried on the parent commit. With require,
	// a change that they do not prove is held.
	Proof Proof `yaml:"proof" json:"proof" required:"true"`
	// Curate ends a run by putting its lasting lessons into AGENTS.md and skills.
	Curate bool `yaml:"curate" json:"curate"`
	// Reviewers are asked for a review when a run is ready: logins, or org/team.
	Reviewers []string `yaml:"reviewers" json:"reviewers" form:"reviewer"`

	Review Review `yaml:"review" json:"review"`
	Checks Checks `yaml:"checks" json:"checks"`
	Merge  Merge  `yaml:"merge" json:"merge"`
	Commit Commit `yaml:"commit" json:"commit"`
	Limits Limits `yaml:"limits" json:"limits"`
}

// Roles holds the choices for each role.
type Roles struct {
	Implement Role `yaml:"implement" json:"implement"`
	Fix       Role `yaml:"fix" json:"fix"`
	Plan      Role `yaml:"plan" json:"plan"`
	Review    Role `yaml:"review" json:"review"`
	Replan    Role `yaml:"replan" json:"replan"`
	Curate    Role `yaml:"curate" json:"curate"`
}

// Role holds the choices for one role.
type Role struct {
	// Agent is tried ahead of those in use.
	Agent string `yaml:"agent" json:"agent" form:"name"`
	// Model replaces the agent's own. It must be among the agent's models.
	Model string `yaml:"model" json:"model" form:"model"`
	// Instructions are added to the role's prompt.
	Instructions string `yaml:"instructions" json:"instructions"`
}

// Review says who reviews Ralph's work before a person does.
type Review struct {
	// By is agent, none, or the login of a GitHub reviewer to request.
	By string `yaml:"by" json:"by" required:"true" form:"review-by"`
	// When is end for one review after the last task, or each for one after
	// every task.
	When ReviewTime `yaml:"when" json:"when" required:"true"`
	// MaxRounds bounds the rounds of findings from models and bots.
	MaxRounds int `yaml:"max_rounds" json:"max_rounds" min:"1"`
	// Answered is wait, or continue to go on with tasks while an answered
	// finding awaits a writer.
	Answered Pace `yaml:"answered" json:"answered" required:"true"`
	// Bots are the reviewer bots whose comments count as findings.
	Bots []string `yaml:"bots" json:"bots" form:"login"`
}

// Checks says how the repository's CI is read.
type Checks struct {
	// Ignore names checks to disregard. A * matches any text.
	Ignore []string `yaml:"ignore" json:"ignore"`
	// BetweenTasks is continue, or wait to hold each task until the head is green.
	BetweenTasks Pace `yaml:"between_tasks" json:"between_tasks" required:"true"`
}

// Merge says when and how Ralph merges.
type Merge struct {
	// When is never, approved for after /ralph approve, or clean to merge unasked
	// when the checks, the review and the evidence leave no doubt.
	When MergeMode `yaml:"when" json:"when" required:"true"`
	// Method is the way in which GitHub merges the pull request.
	Method MergeMethod `yaml:"method" json:"method" required:"true"`
}

// Commit shapes commit subjects.
type Commit struct {
	// Style is the subject's form: conventional is "feat(ralph): summary", feature
	// "feat(001-login): Title" and story "feat: US-001 - Title".
	// Empty follows the backlog's format.
	Style CommitStyle `yaml:"style" json:"style"`
	// Scope is used when the agent proposes none.
	Scope string `yaml:"scope" json:"scope" form:"scope"`
	// Issue appends the issue's number.
	Issue bool `yaml:"issue" json:"issue"`
}

// Limits bound a run. One written in the server's file is a ceiling for every
// repository.
type Limits struct {
	// Iterations is how many agents a run may start.
	Iterations int `yaml:"iterations" json:"iterations" min:"1"`
	// Stalls is how many iterations in a row may make no progress.
	Stalls int `yaml:"stalls" json:"stalls" min:"1"`
	// SameError is how often the gate may fail in the same way.
	SameError int `yaml:"same_error" json:"same_error" min:"1"`
	// Batch is how many neighbouring spec-kit tasks one iteration may take.
	Batch int `yaml:"batch" json:"batch" min:"1" max:"5"`
	// IterationTime bounds an agent's turn.
	IterationTime Duration `yaml:"iteration_time" json:"iteration_time" positive:"true"`
	// GateTime bounds one pass of setup, and one of the gate.
	GateTime Duration `yaml:"gate_time" json:"gate_time" positive:"true"`
	// USD is a run's budget in dollars, at the prices in the server's file.
	USD float64 `yaml:"usd" json:"usd" positive:"true"`
	// Tokens is a run's budget in tokens. At 0 there is none, except that a
	// default cap holds for models that have no price.
	Tokens int64 `yaml:"tokens" json:"tokens"`
}

// Proof says what becomes of a change whose tests prove nothing.
type Proof string

// The values of proof.
const (
	ProofOff     Proof = "off"
	ProofReport  Proof = "report"
	ProofRequire Proof = "require"
)

// The values of review.by that are not a login.
const (
	ReviewByAgent = "agent"
	ReviewByNone  = "none"
)

// ReviewTime says when a review is due.
type ReviewTime string

// The values of review.when.
const (
	ReviewAtEnd ReviewTime = "end"
	ReviewEach  ReviewTime = "each"
)

// Pace says whether tasks go on while something else is pending.
type Pace string

// The values of review.answered and checks.between_tasks.
const (
	Wait     Pace = "wait"
	Continue Pace = "continue"
)

// MergeMode says what lets Ralph merge.
type MergeMode string

// The values of merge.when.
const (
	MergeNever    MergeMode = "never"
	MergeApproved MergeMode = "approved"
	MergeClean    MergeMode = "clean"
)

// MergeMethod is one of GitHub's ways to merge.
type MergeMethod string

// The values of merge.method.
const (
	Squash      MergeMethod = "squash"
	MergeCommit MergeMethod = "merge"
	Rebase      MergeMethod = "rebase"
)

// CommitStyle is a form of commit subject.
type CommitStyle string

// The values of commit.style.
const (
	Conventional CommitStyle = "conventional" // feat(ralph): summary
	Feature      CommitStyle = "feature"      // feat(001-login): Title
	Story        CommitStyle = "story"        // feat: US-001 - Title
)
