package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"ralph/internal/backlog"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

// rounds takes steps until one ends the process.
func (d *driver) rounds(ctx context.Context) (Outcome, error) {
	s, err := d.snapshot(ctx)
	if err != nil {
		return Failed, err
	}
	// New words may be a near miss or an exit criterion, which only the loop can tell.
	if r := d.run; r.State == loop.Done && r.Done == r.Total && (r.Wording == s.Wording || r.Wording == "") {
		return Finished, nil
	}
	if err := d.resume(s); err != nil {
		return Failed, err
	}
	for ctx.Err() == nil {
		if s, err = d.snapshot(ctx); err != nil {
			return Failed, err
		}
		step, err := d.next(s)
		if err != nil {
			return Failed, err
		}
		if d.Once && d.agents > 0 && (step.Order.Role.NeedsAgent() || step.State == loop.Paused) {
			return d.afterOnce(), nil
		}
		if err := d.note(s, step); err != nil {
			return Failed, err
		}
		switch {
		case step.Action == loop.Iterate:
			err = d.iterate(ctx, s, step.Order)
		case step.Action == loop.Ask:
			if answered, err := d.ask(ctx, s, step.Question); !answered {
				return outcomeOf(step.Question.Topic), err
			}
		case step.State == loop.Paused:
			d.screen.heading(warning, "%s", step.Reason)
			err = sleep(ctx, time.Until(step.Until))
		case step.State == loop.Done:
			return Finished, nil
		default:
			err = fmt.Errorf("a run in a terminal cannot take this step: %s", step.Reason)
		}
		if err != nil {
			return Failed, err
		}
	}
	return Waiting, context.Cause(ctx)
}

// next puts an attempt that an earlier process saved ahead of the loop's choice.
func (d *driver) next(s *loop.Snapshot) (loop.Step, error) {
	r := d.run
	if r.Pending != nil {
		if saved, err := r.attempt(r.Attempts); err != nil || saved.Verdict != "" {
			order := *r.Pending
			order.Config, order.Base = s.Config, s.Base
			return loop.Step{Action: loop.Iterate, State: loop.Working, Reason: loop.Describe(order), Order: order}, err
		}
	}
	r.Pending = nil
	return loop.Next(s), nil
}

// note saves a step as the run's status.
func (d *driver) note(s *loop.Snapshot, step loop.Step) error {
	r := d.run
	r.State, r.Reason, r.Wording, r.Question = step.State, step.Reason, s.Wording, nil
	if step.Action == loop.Ask {
		r.Question = &step.Question
	}
	return r.save()
}

func (d *driver) afterOnce() Outcome {
	d.run.State, d.run.Reason = loop.Stopped, "One iteration was asked for (--once)."
	if d.lastWentWell {
		return Finished
	}
	return Failed
}

// snapshot reads the settings, the branch and the backlog as they are now.
func (d *driver) snapshot(ctx context.Context) (*loop.Snapshot, error) {
	r := d.run
	d.reloadSettings()
	branch, head, err := d.checkout.position(ctx)
	if err != nil {
		return nil, err
	}
	if branch != r.Branch {
		return nil, refuse("the checkout has left the run's branch; run git switch %s", r.Branch)
	}
	if err := d.requireBacklogCommitted(ctx); err != nil {
		return nil, err
	}
	b, err := d.loadBacklog()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(d.checkout.root, d.file))
	if err != nil {
		return nil, err
	}
	if head != r.Head {
		d.follow(ctx, head, b)
	}
	s := &loop.Snapshot{
		Now: time.Now(), Config: d.settings.Repo, Timing: d.settings.Timing, Ledger: &r.Ledger,
		Issue: issueOf(branch), Title: cmp.Or(b.Title, d.file), Base: r.Base, BaseHead: r.Base, Branch: branch,
		Backlog: b, File: d.file, Wording: backlog.Subject(text),
	}
	if head != r.Base {
		s.Head = head
	}
	for _, a := range d.settings.Agents {
		s.Agents = append(s.Agents, loop.Agent{Agent: a, PausedUntil: r.Paused[a.Name]})
	}
	r.Total = len(b.Tasks)
	r.Done = len(slices.DeleteFunc(s.Tasks(), func(t iteration.Task) bool { return !t.Done }))
	return s, nil
}

// follow takes in a new head. The base moves along until the run has a commit to
// show, and after that it stays behind the run's commits.
func (d *driver) follow(ctx context.Context, head string, b backlog.Backlog) {
	r := d.run
	base := head
	if len(r.Ledger.Commits) > 0 || r.Pending != nil {
		if common, err := d.checkout.git(ctx, "merge-base", r.Base, head); err == nil {
			base = d.checkout.newestBefore(ctx, r.Ledger.Commits, common, head)
		}
	}
	r.Base, r.Head = base, head
	if b.Memory != (iteration.Memory{}) {
		r.Ledger.Memory = b.Memory
	}
}

var numberedBranch = regexp.MustCompile(`(?:^|/)(?:\d{4}-\d\d-\d\d|(\d{1,7})(?:[-_]|$))`)

// issueOf reads the issue's number in a branch such as 069-login. It returns 0
// if there is none, and for a date.
func issueOf(branch string) (number int) {
	if m := numberedBranch.FindStringSubmatch(branch); m != nil {
		number, _ = strconv.Atoi(m[1])
	}
	return number
}
