// Package gate finds a project's checks, runs them, and says in few words how
// they went. It knows nothing of git or sandboxes: a tree is an [fs.FS], and
// commands run through the caller's [Shell].
//
//	plan := gate.Choose(base, settings)       // from the base branch, never the run's
//	setup, err := plan.Prepare(ctx, shell)    // setup alone, before an agent starts
//	result, ok := cache.Get(tree, plan)
//	if !ok {
//		// Make the workdir hold exactly tree, with no ignored files, and then:
//		result, err = plan.Run(ctx, shell)    // setup and gate
//		err = cache.Put(tree, plan, result)
//	}
//	attempt.Gate = result.Gate
//
// Output is read as it streams, so a gate of any length costs bounded memory.
// Go and pytest are asked, through their environment, to name every test that
// they run; the commands themselves are run as written. What that adds to the
// output is taken out again before anyone reads it.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"ralph/internal/iteration"
)

// Shell runs one command with sh -c at the root of the work tree, and writes
// its standard output and error to out. A command that fails is an exit code.
// An error means that it could not be run, or that ctx ended and it was killed.
type Shell func(ctx context.Context, command string, out io.Writer) (exit int, err error)

// Capped is a [Shell]'s error for a command that was killed at a cap, which
// makes the gate red. It completes a sentence that starts with the command.
type Capped string

func (c Capped) Error() string { return string(c) }

// Plan is how a project is checked.
type Plan struct {
	Setup []string
	// Gate is empty when the project has none.
	Gate []string
	// Coverage is the least percentage that the gate must report, or 0.
	Coverage float64
	// Limit bounds setup, and then the gate. 0 is no bound.
	Limit time.Duration
}

// Result is the outcome of a plan on one tree.
type Result struct {
	iteration.Gate
	Fault Fault `json:"fault,omitempty"`
	// Ran holds the tests that were seen to pass or fail.
	Ran []Test `json:"ran,omitempty"`
}

// Fault is the way in which a red gate failed.
type Fault string

// The faults.
const (
	SetupFailed Fault = "setup"
	Unbuilt     Fault = "build" // code or tests did not compile or load
	CheckFailed Fault = "check" // a test, a linter, or any other command
	Uncovered   Fault = "coverage"
	TimedOut    Fault = "time"
)

// tellTests makes go test and pytest name their tests. Unlike -v, -test.v
// means nothing to go build and go vet, whose output a gate may depend on.
const tellTests = `export GOFLAGS="${GOFLAGS:-} -test.v=true" PYTEST_ADDOPTS="-rfEp ${PYTEST_ADDOPTS:-}"; `

// Prepare runs setup alone.
func (p Plan) Prepare(ctx context.Context, sh Shell) (Result, error) {
	p.Gate = nil
	return p.Run(ctx, sh)
}

// Run runs setup and then the gate, as far as the first command that fails.
// A red gate is a result, and so is one that ran out of time.
func (p Plan) Run(ctx context.Context, sh Shell) (Result, error) {
	var t transcript
	stop, err := p.runAll(ctx, sh, &t, "", p.Setup)
	switch {
	case err != nil:
		return Result{}, err
	case stop != nil:
		stop.fault = SetupFailed
	default:
		t.reading = reading{} // what setup prints is not about tests
		if stop, err = p.runAll(ctx, sh, &t, tellTests, p.Gate); err != nil {
			return Result{}, err
		}
	}
	if stop == nil && len(p.Gate) > 0 {
		stop = t.coverage.check(p.Coverage)
	}
	return t.result(p.Gate, stop), nil
}

// failure is why a plan stopped short of green.
type failure struct {
	fault Fault
	// headline is a sentence for a person.
	headline string
}

func (p Plan) runAll(ctx context.Context, sh Shell, t *transcript, prelude string, commands []string) (*failure, error) {
	limited := ctx
	if p.Limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, p.Limit)
		defer cancel()
	}
	for _, command := range commands {
		t.begin(command)
		exit, err := sh(limited, prelude+command, t)
		t.end()
		switch capped, isCapped := errors.AsType[Capped](err); {
		case ctx.Err() != nil:
			return nil, fmt.Errorf("running %q: %w", command, context.Cause(ctx))
		case err == nil && exit == 0:
			continue
		case limited.Err() != nil:
			return &failure{TimedOut, fmt.Sprintf("`%s` was still running after %s (limits.gate_time).", command, p.Limit)}, nil
		case isCapped:
			return &failure{CheckFailed, fmt.Sprintf("`%s` %s.", command, capped)}, nil
		case err != nil:
			return nil, fmt.Errorf("running %q: %w", command, err)
		}
		return &failure{t.fault(), fmt.Sprintf("`%s` failed with exit code %d.", command, exit)}, nil
	}
	return nil, nil
}
