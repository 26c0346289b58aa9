// Package agent runs one turn of a coding agent in a sandbox.
//
// Each kind of CLI has a small adapter, which knows how to start it unattended
// and how to read its events. Everything else is shared: [Run] opens the proxy's
// route to the model, starts the CLI, ends it as soon as going on is pointless,
// and judges the turn.
//
// A CLI's own account is believed only as far as it must be. Spend and a
// provider's limits come from the proxy, unless the agent was set up to bypass
// it. Success takes both exit 0 and a final event that is no error, since each
// CLI has a way to fail with only one of them showing it.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/proxy"
	"ralph/internal/sandbox"
)

// Turn is one run of an agent.
type Turn struct {
	Agent config.Agent
	// Model replaces the agent's own.
	Model  string
	Prompt string
	// Command is where the agent runs, as [proxy.Proxy.Equip] returned it, with its
	// Timeout and Silence. Run supplies the program and the streams.
	Command sandbox.Command
	// JobFile and ResultFile are paths of the host, in Command's Home or Binds.
	JobFile, ResultFile string
	// Grace is how long the agent may linger after giving its result. 0 is no bound.
	Grace time.Duration

	// Getenv reads Ralph's environment, for the key.
	Getenv func(string) string
	// Mask hides secrets in the agent's words, before they are shortened.
	Mask func(string) string
	// Renewed is told of each token that the CLI adds to its login, before Mask is
	// given any later words and before Run returns.
	Renewed func(tokens ...string)
	// Events is called with each event as it happens, one at a time.
	Events func(Event)
}

// Run runs a turn to its end. When it returns, the agent is dead and the model
// is out of the sandbox's reach.
func Run(ctx context.Context, box *sandbox.Sandbox, p *proxy.Proxy, turn Turn) Outcome {
	turn.Agent.Models = append([]string{turn.Agent.Model, turn.Agent.Stronger}, turn.Agent.Models...)
	turn.Agent.Model = cmp.Or(turn.Model, turn.Agent.Model)
	if err := usable(turn.Agent, turn.Getenv); err != nil {
		return Outcome{Kind: Unusable, Reason: err.Error()}
	}
	cli := adapters[turn.Agent.Kind]
	s := turn.setting(box)

	var (
		route *proxy.Route
		err   error
	)
	if metered(turn.Agent) {
		if route, err = p.Open(turn.provider()); err != nil {
			return Outcome{Kind: Unusable, Reason: fmt.Sprintf("agent %s: %v", turn.Agent.Name, err)}
		}
		s.url, s.key = route.URL, route.Placeholder
	}
	t := &transcript{cli: cli, emit: turn.Events, mask: turn.Mask}
	var e ending
	if turn.Agent.Login {
		defer p.Permit(cli.traits().login.hosts)()
	}
	e.exit, e.lingered, e.err = turn.execute(ctx, box, cli.launch(s), route, t)
	if route != nil {
		e.spend, e.fault = route.Close()
	}
	e.account, e.cancelled = t.snapshot(), ctx.Err() != nil
	return e.outcome(turn)
}

func (turn *Turn) provider() proxy.Provider {
	a := turn.Agent
	provider := proxy.Provider{Protocol: protocolOf(a), URL: providerURL(a), Key: keyOf(a, turn.Getenv)}
	// A CLI that was left to choose its model may choose any.
	if a.Model != "" {
		provider.Models = slices.DeleteFunc(append(a.Models, a.Model), func(name string) bool { return name == "" })
	}
	return provider
}

func (turn *Turn) setting(box *sandbox.Sandbox) setting {
	a, c := turn.Agent, turn.Command
	s := setting{
		model: a.Model, protocol: protocolOf(a), keyEnv: KeyEnv(a, turn.Getenv),
		dir: box.Inside(c, c.Dir), home: box.Inside(c, c.Home),
		root: !box.Isolated() && os.Geteuid() == 0,
	}
	s.oauth = s.keyEnv == claudeToken || strings.HasPrefix(keyOf(a, turn.Getenv), "sk-ant-oat")
	for _, file := range []string{turn.JobFile, turn.ResultFile} {
		if dir := filepath.Dir(box.Inside(c, file)); !slices.Contains(s.exchange, dir) {
			s.exchange = append(s.exchange, dir)
		}
	}
	if root, err := os.OpenRoot(c.Dir); err == nil {
		defer root.Close()
		info, err := root.Stat("AGENTS.md")
		s.agentsMD = err == nil && info.Mode().IsRegular()
	}
	return s
}

// command returns the sandbox's command for a launch.
func (turn *Turn) command(box *sandbox.Sandbox, l launch) sandbox.Command {
	a, c := turn.Agent, turn.Command
	c.Args = slices.Concat(a.Command, l.args)
	if len(a.Command) == 0 {
		c.Args = slices.Insert(c.Args, 0, Program(a))
	}
	c.Stdin = strings.NewReader(turn.Prompt)
	c.Masks = slices.Concat(c.Masks, l.masks)

	env := map[string]string{"RALPH_JOB": box.Inside(c, turn.JobFile), "RALPH_RESULT": box.Inside(c, turn.ResultFile)}
	maps.Copy(env, a.Env)
	maps.Copy(env, l.env)
	if name := cmp.Or(a.KeyEnv, adapters[a.Kind].traits().login.variable); a.Login && name != "" {
		env[name] = turn.Getenv(name)
	}
	c.Env = slices.Clone(c.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.Env = append(c.Env, name+"="+env[name])
	}
	return c
}

// execute runs the CLI, and reports whether it had to be ended after its result.
func (turn *Turn) execute(ctx context.Context, box *sandbox.Sandbox, l launch, route *proxy.Route, t *transcript) (exit sandbox.Exit, lingered bool, err error) {
	c := turn.command(box, l)
	if l.promptFile != "" {
		l.files = map[string]string{l.promptFile: turn.Prompt}
	}
	if err := proxy.WriteHome(c.Home, l.files); err != nil {
		return exit, false, fmt.Errorf("writing the agent's settings: %w", err)
	}
	if turn.Agent.Login {
		lent, err := lend(t.cli.traits().login, turn.Getenv, c.Home)
		if err != nil {
			return exit, false, err
		}
		look := func() {
			if tokens := lent.newTokens(); len(tokens) > 0 {
				turn.Renewed(tokens...)
			}
		}
		t.mask = func(text string) string { look(); return turn.Mask(text) }
		defer func() {
			look()
			if err := lent.takeBack(); err != nil {
				t.warn(err.Error())
			}
		}()
	}

	stdout, stderr := newStream(t, false), newStream(t, true)
	c.Stdout, c.Stderr = stdout, stderr
	w := watch{turn: turn, transcript: t, route: route}
	c.LastSign = w.lastRequest

	ctx, end := context.WithCancel(ctx)
	watched := make(chan bool)
	go func() {
		lingered := w.run(ctx)
		end()
		watched <- lingered
	}()
	exit, err = box.Run(ctx, c)
	end()
	lingered = <-watched
	stdout.close()
	stderr.close()
	return exit, lingered && exit.Reason == sandbox.Cancelled, err
}
