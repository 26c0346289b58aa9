package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// patience is how long one step may take on the slowest of machines.
const patience = 10 * time.Minute

// A turn is what the agent does in one iteration.
type turn struct {
	// name is that of its file in the script.
	name string
	// summary and reply are what the agent claims.
	summary, reply string
	// fails is set if the gate is meant to be red.
	fails bool
}

func (s *story) iterate(ctx context.Context, role iteration.Role, t turn) error {
	if err := s.begin(ctx, role); err != nil {
		return err
	}
	return s.act(ctx, t)
}

// begin waits for Ralph to order the next attempt.
func (s *story) begin(ctx context.Context, role iteration.Role) error {
	if err := s.awaitAttempt(ctx, s.attempt.ID+1, func(store.Attempt) bool { return true }); err != nil {
		return err
	}
	switch order := s.attempt.Order; {
	case order.Role != role:
		return fmt.Errorf("the script has %s next, but Ralph chose otherwise: %s", role, loop.Describe(order))
	case role.NeedsAgent():
		s.say(ralph, "%s", loop.Describe(order))
	}
	return nil
}

// act cues the agent, and tells what came of its turn.
func (s *story) act(ctx context.Context, t turn) error {
	order := s.attempt.Order
	result := iteration.Result{Status: iteration.Done, Summary: t.summary}
	want := iteration.Landed
	switch {
	case order.Role == iteration.Review:
		want = iteration.Unchanged
	case t.fails:
		want = iteration.GateFailed
	case order.Role == iteration.Fix:
		result.Findings = []iteration.Response{{ID: order.Findings[0].ID, Outcome: iteration.Fixed, Reply: t.reply}}
	}
	if err := s.agent.cue(t.name, result); err != nil {
		return err
	}
	words, _ := readScript(t.name)
	s.say(theAgent, "“%s”", words[strings.LastIndexByte(words, '\n')+1:])
	return s.end(ctx, want)
}

// end waits for the attempt's verdict, and tells it.
func (s *story) end(ctx context.Context, want iteration.Verdict) error {
	if err := s.awaitAttempt(ctx, s.attempt.ID, func(a store.Attempt) bool { return a.Stage == store.Recorded }); err != nil {
		return err
	}
	a := s.attempt.Account
	switch {
	case a.Gate.Output != "" && !a.Gate.Passed && want != iteration.GateFailed:
		return fmt.Errorf("the sample project's gate failed:\n%s", a.Gate.Output)
	case a.Verdict != want:
		return fmt.Errorf("an iteration's verdict was %s, not %s. %s", a.Verdict, want, a.Reason)
	case a.Verdict == iteration.GateFailed:
		for line := range strings.Lines(a.Gate.Output) {
			if strings.Contains(line, "_test.go:") {
				s.say(gateFailed, "fails: %s", strings.TrimSpace(line))
			}
		}
		s.say(ralph, "pushes nothing, and hands the failure to the next agent")
	case a.Verdict == iteration.Landed:
		s.say(gatePassed, "passes")
		s.say(evidence, "%s. %s", a.Evidence.Grade, a.Evidence.Note)
		s.say(ralph, "pushes %.7s, %s", a.Change.Commit, a.Change.Subject)
	case a.Gate.Passed:
		s.say(gatePassed, "passes: %s", strings.Join(a.Gate.Commands, "; "))
	}
	return nil
}

func (s *story) awaitAttempt(ctx context.Context, id int, done func(store.Attempt) bool) error {
	return s.await(ctx, "an iteration", func(run store.Run) bool {
		a, err := s.store.Attempt(ctx, run.ID, id)
		if err == nil {
			s.attempt = a
		}
		return err == nil && done(a)
	})
}

// awaitChecks waits for CI to reach a conclusion so many times on the last commit.
func (s *story) awaitChecks(ctx context.Context, conclusion ghsim.Conclusion, times int) error {
	return s.await(ctx, "CI", func(store.Run) bool {
		seen := 0
		for _, check := range s.repo.Checks(s.attempt.Account.Change.Commit) {
			if check.App == ghsim.Actions && check.Conclusion == conclusion {
				seen++
			}
		}
		return seen >= times
	})
}

// await waits for a condition, unless the run comes to need a person first.
func (s *story) await(ctx context.Context, what string, done func(store.Run) bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("gave up waiting for %s", what))
	defer cancel()
	for ; ctx.Err() == nil; sleep(ctx, 50*time.Millisecond) {
		run, err := s.store.RunAt(ctx, s.repo.ID(), s.issue)
		switch {
		case errors.Is(err, store.ErrNotFound), ctx.Err() != nil:
		case err != nil:
			return err
		case done(run):
			return nil
		case run.State == loop.Waiting, run.State == loop.Stopped:
			return fmt.Errorf("the run is %s: %s", run.State, run.Reason)
		}
	}
	return context.Cause(ctx)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
