package config

// Server is the server's file. It alone sets what reaches the host.
type Server struct {
	Repo `yaml:",inline"`

	// Sandbox is what confines setup, agents and the gate. podman also works
	// with Docker's command line, and is the default on macOS.
	Sandbox SandboxKind `yaml:"sandbox" required:"true"`
	// Mounts are more host paths to show, read-only, in the sandbox.
	Mounts []string `yaml:"mounts" form:"absolute"`
	// Allow lists hosts that the sandbox may reach, beside the package
	// registries that the host's own tools report.
	Allow []string `yaml:"allow" form:"host"`
	// Agents are tried in this order. With none, Ralph looks for known CLIs on PATH.
	Agents []Agent `yaml:"agents"`
	// Prices gives each model's price in dollars per million tokens, by name. A *
	// matches any text, and the closest match holds.
	Prices map[string]Price `yaml:"prices"`
	// Accounts limits the users and organisations that Ralph works for. Empty
	// means every account that installs the App.
	Accounts []string `yaml:"accounts" form:"login"`
	// Repositories gives what a repository's setup and gate need, by owner/name
	// or owner/*. The closest match holds.
	Repositories map[string]Provision `yaml:"repositories" keys:"repository"`

	Daily       Daily       `yaml:"daily"`
	Caps        Caps        `yaml:"caps"`
	Concurrency Concurrency `yaml:"concurrency"`
	Retention   Retention   `yaml:"retention"`
	Timing      Timing      `yaml:"timing"`

	// Ceilings are the limits that the file itself wrote, which no repository
	// may raise. The others are zero.
	Ceilings Limits `yaml:"-"`
}

// Agent is a coding agent that the server can run.
type Agent struct {
	// Name is what use and roles call it. It defaults to the kind.
	Name string `yaml:"name" form:"name"`
	// Kind is the CLI to drive, or command for any other program.
	Kind AgentKind `yaml:"kind" required:"true"`
	// Command is the program and its first arguments. It defaults to the kind's CLI.
	Command []string `yaml:"command" form:"argument"`
	// Model is used unless a role or a task chooses another.
	Model string `yaml:"model" form:"model"`
	// Models are the others that a role or a task may choose. A * matches
	// any text.
	Models []string `yaml:"models" form:"model"`
	// Stronger is the model for the last attempt before the breaker opens.
	Stronger string `yaml:"stronger" form:"model"`
	// KeyEnv names the variable of Ralph's environment that holds the model key.
	KeyEnv string `yaml:"key_env" form:"variable"`
	// BaseURL is the provider's address. It defaults to the protocol's own.
	BaseURL string `yaml:"base_url" form:"url"`
	// Protocol is the API that the provider speaks. It defaults to the kind's own.
	Protocol Protocol `yaml:"protocol"`
	// Login mounts the CLI's stored login in the sandbox, where the agent can
	// read it. Its requests then bypass the budget.
	Login bool `yaml:"login"`
	// Env is added to the agent's environment, where it can read it.
	Env map[string]string `yaml:"env" keys:"variable"`
}

// Price is in dollars per million tokens.
type Price struct {
	// Input is the price of input that the provider had not cached.
	Input float64 `yaml:"input"`
	// Output is the price of output, reasoning included.
	Output float64 `yaml:"output"`
	// CacheRead is the price of input read from the provider's cache.
	CacheRead float64 `yaml:"cache_read"`
	// CacheWrite is the price of input written to the provider's cache.
	CacheWrite float64 `yaml:"cache_write"`
}

// Provision is what one repository's commands are given.
type Provision struct {
	// Env is added to the sandbox's environment, where the agent can read it.
	Env map[string]string `yaml:"env" keys:"variable"`
	// Services appear on the sandbox's loopback.
	Services []Service `yaml:"services"`
	// Registries are private package registries.
	Registries []Registry `yaml:"registries"`
}

// Service is a server that the host can reach and the sandbox may.
type Service struct {
	// Port is where it appears in the sandbox.
	Port int `yaml:"port" required:"true" min:"1" max:"65535"`
	// Address is its host:port, as the host sees it.
	Address string `yaml:"address" required:"true" form:"address"`
}

// Registry is a package registry whose token the proxy adds.
type Registry struct {
	// Kind is the package tool that uses it.
	Kind RegistryKind `yaml:"kind" required:"true"`
	// URL is the registry's address.
	URL string `yaml:"url" required:"true" form:"url"`
	// Scope limits an npm registry to one @scope.
	Scope string `yaml:"scope" form:"npm-scope"`
	// TokenEnv names the variable of Ralph's environment that holds the token.
	TokenEnv string `yaml:"token_env" form:"variable"`
}

// Daily is each installation's budget for a day, counted in UTC. 0 is none.
type Daily struct {
	// USD is the budget in dollars.
	USD float64 `yaml:"usd"`
	// Tokens is the budget in tokens.
	Tokens int64 `yaml:"tokens"`
}

// Caps bound what one iteration may take from the host.
type Caps struct {
	// Silence is how long an agent may show no sign of life.
	Silence Duration `yaml:"silence" positive:"true"`
	// Memory bounds a sandbox.
	Memory Size `yaml:"memory" min:"1MB"`
	// Processes bounds a sandbox's processes and threads.
	Processes int `yaml:"processes" min:"1"`
	// Requests bounds an iteration's model requests.
	Requests int `yaml:"requests" min:"1"`
	// Log bounds what one command may print.
	Log Size `yaml:"log" min:"1KB"`
	// Tmp sizes each of the sandbox's in-memory file systems.
	Tmp Size `yaml:"tmp" min:"1MB"`
	// Cache is the size that a repository's package caches are trimmed to.
	Cache Size `yaml:"cache" min:"1KB"`
}

// Concurrency bounds the iterations that run at once.
type Concurrency struct {
	// Workers is the bound for one process.
	Workers int `yaml:"workers" min:"1"`
	// Repository is the bound for one repository, across processes.
	Repository int `yaml:"repository" min:"1"`
	// Installation is the bound for one installation, across processes.
	Installation int `yaml:"installation" min:"1"`
}

// Retention says how long things are kept.
type Retention struct {
	// Deliveries is how long a webhook's id is remembered.
	Deliveries Duration `yaml:"deliveries" positive:"true"`
	// Logs is how long agents' logs, and ended runs' saved changes, are kept.
	Logs Duration `yaml:"logs" positive:"true"`
	// Mirrors is how long an unused mirror or package cache is kept.
	Mirrors Duration `yaml:"mirrors" positive:"true"`
}

// Timing holds every wait.
type Timing struct {
	// WriteGap is left between writes to GitHub, which asks for a second.
	WriteGap Duration `yaml:"write_gap"`
	// Lease is how long a silent worker keeps its work.
	Lease Duration `yaml:"lease" positive:"true"`
	// Sweep is how often Ralph looks for what no webhook brought.
	Sweep Duration `yaml:"sweep" positive:"true"`
	// Poll replaces a longer sweep when Ralph polls: under --poll, or when it
	// expects no webhooks.
	Poll Duration `yaml:"poll" positive:"true"`
	// FirstCheck is how long CI has to show up on a commit.
	FirstCheck Duration `yaml:"first_check"`
	// CheckWait is how long a check may take before a person is asked.
	CheckWait Duration `yaml:"check_wait" positive:"true"`
	// Settle is how long after a push or the end of a draft a run is neither ready
	// nor merged, for checks that are slow to show up.
	Settle Duration `yaml:"settle"`
	// ReviewWait is how long a requested GitHub reviewer may take.
	ReviewWait Duration `yaml:"review_wait" positive:"true"`
	// Retry is the first delay after a failure. It doubles each time.
	Retry Duration `yaml:"retry" positive:"true"`
	// Grace is how long an agent may linger after giving its result.
	Grace Duration `yaml:"grace"`
	// Shutdown is how long running iterations get after SIGTERM.
	Shutdown Duration `yaml:"shutdown"`
	// PauseMargin is added to a provider's reset time.
	PauseMargin Duration `yaml:"pause_margin"`
	// PauseMin is the shortest pause for a provider's limit.
	PauseMin Duration `yaml:"pause_min"`
	// PauseMax is the longest pause for a provider's limit.
	PauseMax Duration `yaml:"pause_max" positive:"true"`
	// PauseUnknown is the pause when the provider names no reset time.
	PauseUnknown Duration `yaml:"pause_unknown"`
}

// SandboxKind names a sandbox.
type SandboxKind string

// The values of sandbox.
const (
	Bwrap     SandboxKind = "bwrap"
	Podman    SandboxKind = "podman"
	NoSandbox SandboxKind = "none"
)

// DefaultSandbox returns the kind for a system, as [runtime.GOOS] names it.
func DefaultSandbox(system string) SandboxKind {
	if system == "linux" {
		return Bwrap
	}
	return Podman
}

// AgentKind names an agent CLI.
type AgentKind string

// The values of an agent's kind.
const (
	Claude   AgentKind = "claude"
	Codex    AgentKind = "codex"
	Gemini   AgentKind = "gemini"
	Copilot  AgentKind = "copilot"
	OpenCode AgentKind = "opencode"
	Devin    AgentKind = "devin"
	Command  AgentKind = "command"
)

// Protocol names a model API's wire format.
type Protocol string

// The values of an agent's protocol.
const (
	AnthropicAPI Protocol = "anthropic"
	ResponsesAPI Protocol = "responses"
	ChatAPI      Protocol = "chat"
	GeminiAPI    Protocol = "gemini"
)

// RegistryKind names a package tool.
type RegistryKind string

// The values of a registry's kind.
const (
	NPM   RegistryKind = "npm"
	Go    RegistryKind = "go"
	Pip   RegistryKind = "pip"
	Cargo RegistryKind = "cargo"
)
