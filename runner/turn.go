package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"ralph/internal/agent"
	"ralph/internal/iteration"
	"ralph/internal/sandbox"
	"ralph/prompts"
)

// jobFile is what an agent finds at RALPH_JOB.
type jobFile struct {
	Role      iteration.Role `json:"role"`
	Iteration int            `json:"iteration"`
	// Task is the first of Tasks, which has more than one only in a batch.
	Task     *iteration.Task       `json:"task,omitempty"`
	Tasks    []iteration.Task      `json:"tasks,omitempty"`
	Findings []iteration.Finding   `json:"findings,omitempty"`
	Criteria []iteration.Criterion `json:"criteria,omitempty"`
}

func (a *attempt) writeJobFile(path string) error {
	o := a.order
	job := jobFile{Role: o.Role, Iteration: o.Number, Tasks: o.Tasks, Findings: o.Findings, Criteria: o.Criteria}
	if len(o.Tasks) > 0 {
		job.Task = &o.Tasks[0]
	}
	content, err := json.Marshal(job)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

// setUp enters the work tree and runs setup for the agent. A failure is the
// agent's to know of, since mending it may be the job.
func (a *attempt) setUp(ctx context.Context) (sandbox.Command, error) {
	if _, ok := a.runner.server.Agent(a.order.Agent); !ok {
		return sandbox.Command{}, stuckError{fmt.Errorf("this server has no agent called %q; add it to `agents` in the server's file", a.order.Agent)}
	}
	c, err := a.enter(ctx, a.tree, a.Parent)
	if err != nil || !a.needsSetup() {
		return c, err
	}
	a.log.say("Running setup.")
	result, err := a.plan.Prepare(ctx, a.shell(c))
	if err == nil && !result.Passed {
		a.log.output(result.Output)
		a.scene.Notes = append(a.scene.Notes, "Setup failed:\n"+result.Digest)
	}
	return c, err
}

func (a *attempt) needsSetup() bool {
	return len(a.plan.Setup) > 0 && a.order.Role != iteration.Plan && a.order.Role != iteration.Curate
}

// takeTurn runs the agent and reads its result. A turn that went wrong ends the attempt.
func (a *attempt) takeTurn(ctx context.Context, c sandbox.Command) error {
	a.scene.Gate, a.scene.Base, a.scene.Owned = a.plan.Gate, cmp.Or(a.fork, a.base), a.owned()
	prompt, err := prompts.Render(a.order, a.scene)
	if err != nil {
		return err
	}
	// As a mount of its own, this folder cannot be swapped for a link.
	exchange := filepath.Join(a.dir, "exchange")
	c.Binds = append(c.Binds, sandbox.Bind{Path: exchange, Writable: true})
	server := a.runner.server
	c.Timeout, c.Silence = a.order.Config.Limits.IterationTime.Duration, server.Caps.Silence.Duration
	turn := agent.Turn{
		Model: a.order.Model, Prompt: prompt, Command: c, Grace: server.Timing.Grace.Duration,
		JobFile: filepath.Join(exchange, "job.json"), ResultFile: filepath.Join(exchange, "result.json"),
		Getenv: a.runner.options.Getenv, Mask: a.log.mask, Renewed: a.addCredentials, Events: a.log.event,
	}
	turn.Agent, _ = server.Agent(a.order.Agent)
	if err := os.Mkdir(exchange, 0o755); err != nil {
		return err
	}
	if err := a.writeJobFile(turn.JobFile); err != nil {
		return err
	}

	a.log.say("Starting %s to %s.", a.order.Agent, a.order.Role)
	outcome := agent.Run(ctx, a.runner.box, a.proxy, turn)
	a.Spend, a.Reset, a.Tail = outcome.Spend, outcome.Reset, a.log.tail()
	a.noteRefusals()
	if a.Result, err = readResult(turn.ResultFile, a.log.mask); err != nil && outcome.Kind == agent.Succeeded {
		a.note("The result in RALPH_RESULT could not be read, so nothing was ticked or closed: %v.", err)
	}

	verdict := iteration.Failed
	switch outcome.Kind {
	case agent.Succeeded:
		a.Verdict = iteration.Unjudged
		return nil
	case agent.Cancelled:
		return context.Canceled
	case agent.Limited:
		verdict = iteration.Limited
	case agent.OverBudget:
		verdict = iteration.OverBudget
	case agent.Unusable:
		verdict = iteration.Stuck
	case agent.Failed:
	}
	return a.end(verdict, "%s", sentence(outcome.Reason))
}

// consult takes the turn of a role that can change nothing.
func (a *attempt) consult(ctx context.Context) (err error) {
	if a.order.Role == iteration.Review && a.fork != "" {
		if a.scene.Diff, err = a.readableDiff(ctx, a.fork, a.tree, maxReviewDiff); err != nil {
			return err
		}
	}
	c, err := a.setUp(ctx)
	if err != nil {
		return err
	}
	if err := a.takeTurn(ctx, c); err != nil || a.Verdict.Final() {
		return err
	}
	if status := a.Result.Status; status == "" || status == iteration.Partial && a.order.Role == iteration.Review {
		return a.end(iteration.Failed, "The agent did not finish its %s: it left no complete result.", a.order.Role)
	}
	return nil
}
