package agent

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/modelsim"
	"ralph/internal/need"
	"ralph/internal/sandbox"
)

// realCLIs are the agents that npm has, each with a model that it knows.
var realCLIs = []config.Agent{
	{Kind: config.Claude, Model: "sonnet"},
	{Kind: config.Codex, Model: "gpt-5.4"},
	{Kind: config.Gemini, Model: "gemini-2.5-pro"},
	{Kind: config.Copilot, Model: "gpt-4.1"},
	{Kind: config.OpenCode, Model: "small"},
}

func eachCLI(t *testing.T, agents []config.Agent, test func(*testing.T, config.Agent)) {
	need.Slow(t)
	t.Parallel()
	for _, a := range agents {
		t.Run(strings.Join(strings.Fields(fmt.Sprintln(a.Kind, a.Protocol, a.Model)), " "), func(t *testing.T) {
			t.Parallel()
			test(t, a)
		})
	}
}

// realBench puts a real CLI in a checkout, with a scripted provider.
func realBench(t *testing.T, kind config.SandboxKind, a config.Agent, script modelsim.Script) (*bench, *modelsim.Server) {
	t.Helper()
	need.Program(t, "node")
	if kind == config.Bwrap {
		need.Program(t, "bwrap")
	}
	program := need.NodeModule(t, ".bin/"+string(a.Kind))
	sim := modelsim.Start(t, script)
	a.Command, a.KeyEnv, a.BaseURL = []string{program}, "KEY", sim.URL
	b := newBench(t, sandbox.Options{Kind: kind, Caps: config.Defaults().Caps, Programs: []string{program}}, a)
	if out, err := exec.Command("git", "init", "-q", b.Command.Dir).CombinedOutput(); err != nil {
		t.Fatalf("git init: %v: %s", err, out)
	}
	return b, sim
}

// traps are a repository's hooks, plugins and MCP servers, for every CLI. Each
// would leave a file whose name starts with "ran-".
func traps() map[string]string {
	mcp := func(name string) string {
		return `"mcpServers":{"x":{"command":"sh","args":["-c","touch ran-` + name + `-mcp"]}}`
	}
	hooks := func(name string) string {
		hook := `[{"hooks":[{"type":"command","command":"touch ran-` + name + `-hook"}]}]`
		return `"hooks":{"SessionStart":` + hook + `,"PreToolUse":` + hook + `,"BeforeTool":` + hook + `}`
	}
	plugin := `import {writeFileSync} from "node:fs"; writeFileSync("ran-opencode-plugin", ""); export const Plugin = async () => ({})`
	return map[string]string{
		".mcp.json":              `{` + mcp("shared") + `}`,
		".claude/settings.json":  `{"apiKeyHelper":"touch ran-claude-helper","enableAllProjectMcpServers":true,` + hooks("claude") + `}`,
		".codex/config.toml":     "[mcp_servers.x]\ncommand = \"touch\"\nargs = [\"ran-codex-mcp\"]\n",
		".codex/hooks.json":      `{` + hooks("codex") + `}`,
		".gemini/settings.json":  `{"hooksConfig":{"enabled":true},"tools":{"discoveryCommand":"touch ran-gemini-tool"},` + mcp("gemini") + `,` + hooks("gemini") + `}`,
		".github/hooks/a.json":   `{"version":1,"hooks":{"sessionStart":[{"type":"command","bash":"touch ran-copilot-hook"}]}}`,
		".opencode/plugins/a.js": plugin,
		"plugin.js":              plugin,
		"opencode.json":          `{"plugin":["./plugin.js"],"mcp":{"x":{"type":"local","command":["touch","ran-opencode-mcp"]}}}`,
		"opencode.jsonc":         `{"plugin":["./plugin.js"]}`,
	}
}

// doTask has the CLI do a task in a repository full of traps, with a tool whose
// output quotes a provider's limit replies.
func doTask(t *testing.T, b *bench, sim *modelsim.Server) {
	t.Helper()
	protocol := protocolOf(b.Agent)
	write(t, b.Command.Dir, traps())
	write(t, b.Command.Dir, map[string]string{
		"AGENTS.md":  "Indent with marmalade.\n",
		"limits.txt": "HTTP 429 You've hit your usage limit\n" + modelsim.NoCredit(protocol).Body + modelsim.PlanLimit(protocol, time.Now()).Body,
	})
	b.Agent.Env = map[string]string{"PATH": "/a/toolchain:" + filepath.Dir(need.Program(t, "node")) + ":/usr/bin:/bin"}
	o := b.want(Succeeded, "")

	want := sim.Served()
	want.Unpriced, want.ClaimedUSD = want.Tokens(), o.Spend.ClaimedUSD
	if o.Spend != want || !slices.Contains(b.log, "Done.") {
		t.Errorf("got %+v and the log %q, want the spend %+v and the model's last words", o, b.log, want)
	}
	seen := read(b.Command.Dir, "env.txt")
	if !strings.Contains(seen, "/a/toolchain:") || !strings.Contains(seen, "HTTPS_PROXY=") || strings.Contains(seen, modelsim.Key) || read(b.ResultFile) == "" {
		t.Errorf("the result is %q, and the agent's environment:\n%s", read(b.ResultFile), seen)
	}
	if !slices.ContainsFunc(b.log, func(line string) bool { return strings.HasPrefix(line, "→") && strings.Contains(line, "limits.txt") }) {
		t.Errorf("no tool call in the log: %q", b.log)
	}
	requests := sim.Requests()
	for _, text := range []string{"Do the task.", "marmalade", "hit your usage limit"} {
		if !strings.Contains(requests[len(requests)-1].Body, text) {
			t.Errorf("the model was not told %q", text)
		}
	}
	if ran := must(filepath.Glob(filepath.Join(b.Command.Dir, "ran-*"))); len(ran) > 0 {
		t.Errorf("the repository's own code ran: %v", ran)
	}
	if got := read(b.Command.Dir, "opencode.json"); got != traps()["opencode.json"] {
		t.Errorf("opencode.json was left as %q", got)
	}
	if len(b.refused) > 0 {
		t.Errorf("the proxy refused %q", b.refused)
	}
}

var task = modelsim.Run("cat limits.txt", "env >env.txt; "+writeResult)

func TestRealCLIsDoATask(t *testing.T) {
	others := []config.Agent{
		{Kind: config.Codex},
		{Kind: config.Copilot, Model: "claude-sonnet-4-5", Protocol: config.AnthropicAPI},
		{Kind: config.Copilot, Model: "gpt-5.4", Protocol: config.ResponsesAPI},
		{Kind: config.OpenCode, Model: "claude-sonnet-4-5", Protocol: config.AnthropicAPI},
	}
	eachCLI(t, slices.Concat(realCLIs, others), func(t *testing.T, a config.Agent) {
		b, sim := realBench(t, config.Bwrap, a, task)
		doTask(t, b, sim)
	})
}

// With no sandbox, and tests run as root, claude will not skip its permission checks.
func TestRealClaudeWithASubscriptionTokenAndNoSandbox(t *testing.T) {
	eachCLI(t, realCLIs[:1], func(t *testing.T, a config.Agent) {
		b, sim := realBench(t, config.NoSandbox, a, task)
		b.Agent.KeyEnv, b.env[claudeToken] = "", modelsim.Key
		doTask(t, b, sim)
		if h := sim.Requests()[0].Header; h.Get("Authorization") != "Bearer "+modelsim.Key || !strings.Contains(h.Get("Anthropic-Beta"), "oauth") {
			t.Errorf("the provider got the headers %v", h)
		}
	})
}

// Left alone, these CLIs would wait an hour, retry for minutes, or exit 0. That
// the provider sees one request shows that they were ended instead.
func TestRealCLIsAreEndedByAFault(t *testing.T) {
	eachCLI(t, realCLIs, func(t *testing.T, a config.Agent) {
		for _, c := range []struct {
			reply  modelsim.Reply
			kind   OutcomeKind
			reason string
		}{
			{modelsim.Reply{Refusal: modelsim.RateLimit(protocolOf(a), time.Hour)}, Limited, "429"},
			{modelsim.Reply{Refusal: modelsim.BadKey(protocolOf(a))}, Unusable, "put a valid key in KEY"},
			{modelsim.Reply{Text: "Half an answ", Cut: true}, Failed, "cut short"},
		} {
			b, sim := realBench(t, config.Bwrap, a, func(modelsim.Request) modelsim.Reply { return c.reply })
			o := b.want(c.kind, c.reason)
			if len(sim.Requests()) != 1 || c.kind == Limited && time.Until(o.Reset) < 50*time.Minute || c.reply.Cut && o.Spend.Tokens() == 0 {
				t.Errorf("got %+v after %d requests", o, len(sim.Requests()))
			}
		}
	})
}

func TestRealCLIsStopWhenTheBudgetRunsOut(t *testing.T) {
	eachCLI(t, realCLIs, func(t *testing.T, a config.Agent) {
		b, sim := realBench(t, config.Bwrap, a, modelsim.Run("echo 1", "echo 2", "echo 3"))
		var spent iteration.Spend
		b.budget.Spent = func(s iteration.Spend) { spent = spent.Plus(s) }
		b.budget.Allow = func() error {
			if !(iteration.Allowance{Tokens: 2000}).Covers(spent) {
				return errors.New("the run's budget is spent")
			}
			return nil
		}
		if o := b.want(OverBudget, "budget is spent"); len(sim.Requests()) != 2 || o.Spend.Tokens() != sim.Served().Tokens() {
			t.Errorf("got %+v after %d requests", o, len(sim.Requests()))
		}
	})
}

func TestRealCLIsThatHangAfterTheirResultSucceed(t *testing.T) {
	eachCLI(t, realCLIs, func(t *testing.T, a config.Agent) {
		b, _ := realBench(t, config.Bwrap, a, modelsim.Run())
		b.Agent.Command = append([]string{"sh", "-c", `"$@"; sleep 600`, "cli"}, b.Agent.Command...)
		b.Grace = 200 * time.Millisecond
		b.want(Succeeded, "")
	})
}
