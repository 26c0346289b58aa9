package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"ralph/internal/agent"
	"ralph/internal/gate"
	"ralph/internal/git"
	"ralph/internal/iteration"
	"ralph/prompts"
)

// An attempt is an [iteration.Attempt] in the making.
type attempt struct {
	iteration.Attempt
	workspace
	runner *Runner
	job    Job
	order  iteration.Order
	log    *journal
	// credentials are read for each attempt, because logins are renewed.
	credentials []string

	// base is the base branch's commit, and head the one that the next commit
	// goes on: the branch's, or base while the branch is unborn.
	base, head string
	unborn     bool
	// fork is the newest commit of the base that the change will contain.
	fork string
	plan gate.Plan

	ground ground
	// tree is the ground's tree with the change made.
	tree string
	// scene collects what the agent will be told about the work tree.
	scene prompts.Scene
	// candidate is the change with the backlog's edits, and gated the gate's
	// result on it. Only an accepted candidate replaces the attempt's Change.
	candidate iteration.Change
	gated     gate.Result
	lastRead  reading

	// moves counts the pushes that found the branch moved.
	moves int
	saved bool
}

func (r *Runner) newAttempt(job Job) *attempt {
	a := &attempt{
		Attempt: job.Saved, saved: job.Saved.Verdict != "",
		runner: r, job: job, order: job.Order, log: newJournal(job.Log),
	}
	a.addCredentials(r.options.Secrets...)
	for _, configured := range r.server.Agents {
		a.addCredentials(agent.Credentials(configured, r.options.Getenv)...)
	}
	return a
}

// addCredentials has values masked from now on, and refused in a change.
func (a *attempt) addCredentials(values ...string) {
	a.credentials = append(a.credentials, values...)
	a.log.hide(values...)
}

// iterate is one iteration, from top to bottom.
func (a *attempt) iterate(ctx context.Context) error {
	err := a.through(ctx, a.open, a.fetch)
	if err == nil && a.saved {
		err = a.resume(ctx)
	}
	for err == nil && !a.Verdict.Final() {
		switch a.Verdict { //nolint:exhaustive // the final verdicts end the loop
		default:
			err = a.propose(ctx)
		case iteration.Unjudged:
			err = a.through(ctx, a.inspect, a.compose, a.runGate, a.weigh, a.accept)
		case iteration.Accepted:
			err = a.through(ctx, a.save, a.push)
		}
	}
	return err
}

// A step may end the attempt, by giving it a final verdict.
type step func(context.Context) error

// through takes steps in order until one fails or ends the attempt.
func (a *attempt) through(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(ctx); err != nil || a.Verdict.Final() {
			return err
		}
	}
	return nil
}

// propose leaves the attempt with a change to judge, or with a final verdict.
func (a *attempt) propose(ctx context.Context) error {
	switch a.order.Role {
	case iteration.Implement, iteration.Fix, iteration.Curate:
		if err := a.through(ctx, a.mergeBase, a.carry, a.spareAgent); err != nil || a.Verdict != "" {
			return err
		}
		return a.through(ctx, a.work, a.save)
	case iteration.Plan, iteration.Review, iteration.Replan:
		return a.through(ctx, a.consult, a.save)
	case iteration.Preflight:
		return a.preflight(ctx)
	case iteration.Release:
		return a.release(ctx)
	case iteration.Update:
		return a.through(ctx, a.mergeBase, a.update)
	case iteration.Verify:
		return a.verify(ctx)
	case iteration.Tick:
		return a.tick()
	}
	return a.end(iteration.Stuck, "This version of Ralph has no role %q. Upgrade it.", a.order.Role)
}

// end gives the attempt its final verdict. It returns nil, for a step to return.
func (a *attempt) end(verdict iteration.Verdict, format string, args ...any) error {
	a.Verdict, a.Reason = verdict, clip(a.log.mask(fmt.Sprintf(format, args...)), maxText)
	return nil
}

// note tells the next iteration of something.
func (a *attempt) note(format string, args ...any) {
	note := clip(a.log.mask(fmt.Sprintf(format, args...)), maxLine)
	a.Notes = append(a.Notes, note)
	a.log.say("%s", note)
}

func (a *attempt) save(ctx context.Context) error {
	if a.job.Save == nil {
		return nil
	}
	if err := a.job.Save(ctx, a.Attempt); err != nil {
		return fmt.Errorf("saving the attempt: %w", err)
	}
	a.saved = true
	return nil
}

// A stuckError needs a person, and says what they must do.
type stuckError struct{ error }

// conclude turns the errors that no retry would mend into verdicts.
func (a *attempt) conclude(ctx context.Context, err error) (iteration.Attempt, error) {
	switch {
	case err == nil:
	case ctx.Err() != nil && a.saved:
		err = ctx.Err()
	case ctx.Err() != nil:
		a.Attempt = iteration.Attempt{Parent: a.Parent, Spend: a.Spend, Tail: a.Tail}
		err = a.end(iteration.Interrupted, "The iteration was interrupted.")
	case errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("the disk that holds %s is full: %w", a.runner.dir, err)
	case is[git.RefusedError](err), is[stuckError](err):
		err = a.end(iteration.Stuck, "%s", sentence(err.Error()))
	case is[git.UnfitError](err):
		if !a.Verdict.Final() {
			a.Verdict = iteration.Failed
		}
		a.Change = iteration.Change{}
		err = a.end(a.Verdict, "%s", strings.TrimSpace(a.Reason+" The change was thrown away. "+sentence(err.Error())))
	case errors.Is(err, git.ErrLost):
		a.Change = iteration.Change{}
		err = a.end(iteration.Conflicted, "%s", sentence(git.ErrLost.Error()))
	}
	if err != nil {
		a.log.say("Broke off: %v", err)
		if git.IsCorrupt(err) {
			err = errors.Join(err, a.git.DropMirror(ctx))
		}
		return a.Attempt, err
	}
	if a.Verdict == iteration.Landed {
		a.Change.Bundle = nil
	} else if a.Verdict != iteration.Unchanged {
		a.Finished = nil
	}
	if a.proxy != nil {
		a.noteRefusals()
	}
	a.log.say("%s", a.Reason)
	return a.Attempt, nil
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// sentence makes one of a clause, such as an error's text.
func sentence(clause string) string {
	if clause = strings.TrimRight(clause, ". \n"); clause == "" {
		return ""
	}
	if c := clause[0]; 'a' <= c && c <= 'z' {
		clause = string(c-'a'+'A') + clause[1:]
	}
	return clause + "."
}
