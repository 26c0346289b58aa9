// Package doctor examines a set-up, and says what is wrong and how to mend it.
//
// Where it can, it tries the real thing: it starts the sandbox, runs each agent's
// program in it, opens the database and signs in to GitHub. It calls no model,
// and changes nothing on GitHub. What depends on something that has failed is
// left out, so that one fault is one failure.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/web"
)

// Health is how a check came out.
type Health string

// The kinds of health. Only Failed keeps Ralph from working.
const (
	OK      Health = "ok"
	Skipped Health = "skipped"
	Warning Health = "warning"
	Failed  Health = "failed"
)

// Result is what one check found.
type Result struct {
	Subject string
	Health  Health
	// Text says what was found and, if that is bad, what mends it.
	Text string
}

// Report holds results in the order in which to mend them.
type Report []Result

// Failures counts the checks that failed.
func (r Report) Failures() int {
	return len(slices.DeleteFunc(slices.Clone(r), func(result Result) bool { return result.Health != Failed }))
}

func (r *Report) add(subject string, health Health, format string, args ...any) {
	*r = append(*r, Result{subject, health, fmt.Sprintf(format, args...)})
}

// Options are the set-up to examine.
type Options struct {
	Server config.Server
	Env    config.Env
	// Getenv reads model keys.
	Getenv func(string) string
	// Now is this machine's clock.
	Now func() time.Time
}

// Examine checks the machine and, if there is an App, the server too.
func Examine(ctx context.Context, o Options) Report {
	r := Machine(ctx, o.Server, o.Getenv)
	if err := web.CheckAccess(o.Env); err != nil {
		r.add("dashboard", Failed, "%v", err)
	}
	app, err := credentials.Find(o.Env)
	if errors.Is(err, credentials.ErrNone) {
		if o.Env.DatabaseURL != "" {
			r.database(ctx, o)
		}
		r.add("App", Skipped, "none in the environment or in %s; ralph serve creates one, and ralph run needs none", o.Env.DataDir)
		return r
	}
	r.database(ctx, o)
	if err != nil {
		r.add("App", Failed, "%v", err)
		return r
	}
	r.github(ctx, o, app)
	return r
}
