package local

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"ralph/internal/iteration"
	"ralph/internal/loop"
)

func (d *driver) announce(s *loop.Snapshot, order iteration.Order) {
	d.screen.heading(active, "%s", loop.Describe(order))
	if !order.Role.NeedsAgent() {
		return
	}
	d.screen.aside("%s%s", d.screen.bar(d.run.Done, d.run.Total), d.run.summary().Progress())
	if pace := s.Pace(); pace != "" {
		d.screen.warn("%s", pace)
	}
}

// finish saves why the process ends, and prints the closing summary.
func (d *driver) finish(ctx context.Context, outcome Outcome, err error) (Outcome, error) {
	r := d.run
	if ctx.Err() != nil && r.State != loop.Done {
		err = context.Cause(ctx)
	}
	ways := []string{"To go on: " + d.Again}
	switch stop, stopped := errors.AsType[stopError](err); {
	case stopped:
		r.State, r.Reason, outcome, err = loop.Stopped, "Stopped: "+stop.Error()+".", Waiting, nil
		ways = []string{"To go on, remove it and run: " + d.Again}
	case ctx.Err() != nil && err != nil:
		r.State, r.Reason = loop.Stopped, "Stopped: "+err.Error()+"."
	case err != nil && r.Attempts == 0 && r.State == "":
		return outcome, err
	case err != nil:
		r.State, r.Reason = loop.Waiting, err.Error()
		return outcome, errors.Join(err, r.save())
	case r.Question != nil:
		ways = d.waysOn(*r.Question)
	case r.State == loop.Done:
		ways = nil
		d.screen.heading(success, "Done. %s", r.Reason)
	}
	if r.State == loop.Stopped {
		d.screen.heading(warning, "%s", r.Reason)
	}
	d.screen.line("\n%s", strings.Join(append(d.account(), ways...), "\n"))
	return outcome, errors.Join(err, r.save())
}

// account returns the lines that say what the run has done.
func (d *driver) account() []string {
	l := &d.run.Ledger
	var lines []string
	for _, t := range l.Tasks {
		evidence := string(t.Evidence.Grade)
		switch {
		case t.ApprovedBy != "":
			evidence = "approved"
		case t.Evidence.Expectations != "":
			evidence += "; it changed what an existing test expects"
		}
		lines = append(lines, fmt.Sprintf("  %-7.7s  %s %s (%s)", t.Commit, t.Task.ID, t.Task.Title, evidence))
	}
	for _, v := range l.Verdicts {
		lines = append(lines, fmt.Sprintf("  Exit criterion, %s: %s", strings.ReplaceAll(string(v.Verdict), "_", " "), v.Text))
	}
	for _, f := range l.Findings {
		if f.State == loop.Open || f.State == loop.Answered || f.State == loop.Waived {
			lines = append(lines, fmt.Sprintf("  Finding, %s: %s", f.State, f.Headline()))
		}
	}
	for _, title := range l.FollowUps {
		lines = append(lines, "  Follow-up: "+title)
	}
	return append(lines, fmt.Sprintf("%s on %s: %s, %s.", d.file, d.run.Branch, d.run.summary().Progress(), loop.Count(len(l.Commits), "commit")))
}
