package loop

import (
	"fmt"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// Decide returns the next step: the first of these rules that has one.
func Decide(s *Snapshot) Step {
	for _, rule := range []func() *Step{
		s.ended,
		s.obstructed,
		s.busy,
		s.amendment,
		s.takeInBacklog,
		s.unclearBacklog,
		s.heldChange,
		s.openFindings,
		s.unacceptedAnswers,
		s.fixAwaitingCheck,
		s.reviewBetweenTasks,
		s.checksBetweenTasks,
		s.nextTask,
		s.surplusTasks,
		s.exitCriteria,
		s.finalReview,
		s.curation,
		s.nothingToMerge,
		s.takeInBase,
		s.checks,
	} {
		if step := rule(); step != nil {
			return *step
		}
	}
	return *s.merge()
}

// Next is [Decide] for drivers. It first brings the ledger up to date with the
// snapshot, and acts on approvals until it has a step for the driver.
func Next(s *Snapshot) Step {
	s.dropMoot()
	s.sightConflict()
	s.noteGitHubReview()
	for {
		step := Decide(s)
		if step.Action != accept {
			if step.State == Ready {
				s.Ledger.ReadyAt = s.Head
			}
			return step
		}
		s.accept(step.Question)
	}
}

func rest(state State, format string, args ...any) *Step {
	return &Step{State: state, Reason: fmt.Sprintf(format, args...)}
}

func restUntil(until time.Time, state State, format string, args ...any) *Step {
	step := rest(state, format, args...)
	step.Until = until
	return step
}

func (s *Snapshot) ended() *Step {
	switch {
	case s.Ledger.Merged:
		return rest(Merged, "The pull request is merged.")
	case s.Ledger.Stopped != "":
		return rest(Stopped, "%s", s.Ledger.Stopped)
	}
	return nil
}

func (s *Snapshot) obstructed() *Step {
	switch stuck := s.Ledger.Stuck; {
	case s.Obstacle != nil:
		return ask(*s.Obstacle)
	case stuck != "":
		return ask(Question{Topic: AboutStuck, Subject: Fingerprint(stuck), Reason: stuck})
	}
	return nil
}

func (s *Snapshot) busy() *Step {
	if s.Busy {
		return rest(Working, "An iteration is under way.")
	}
	return nil
}

// amendment brings the backlog up to date before anything is read from it.
func (s *Snapshot) amendment() *Step {
	if s.Ledger.Amendment != nil {
		return &Step{Action: Amend, State: Working, Reason: "Adding tasks to the checklist."}
	}
	if tasks := s.Ledger.Unticked(); s.File != "" && len(tasks) > 0 {
		return s.iterate(iteration.Order{Role: iteration.Tick, Tasks: tasks})
	}
	return nil
}

func (s *Snapshot) unclearBacklog() *Step {
	if misses := s.nearMisses(); len(misses) > 0 {
		q := Question{
			Topic: AboutNearMiss, Subject: s.Wording, Detail: bullets(misses),
			Reason: "Something in the backlog looks like a task but is not one (" + misses[0] + ").",
		}
		if !s.Ledger.Approved(q) {
			return ask(q)
		}
	}
	switch p := s.Ledger.Proposal; {
	case len(s.Backlog.Tasks) > 0:
		return nil
	case s.File != "":
		return ask(Question{Topic: AboutSettings, Subject: s.Wording, Reason: s.File + ` has no tasks. Add lines such as "- [ ] Do the first thing".`})
	case p != nil && p.Kind == WritePlan:
		return s.askOnce(Question{
			Topic: AboutPlan, Subject: Fingerprint(p.For, p.text()), Detail: p.text(),
			Reason: "The issue has no checklist, so here is a plan for it.",
		})
	}
	return s.iterate(iteration.Order{Role: iteration.Plan})
}

func (s *Snapshot) heldChange() *Step {
	h := s.Ledger.Held
	if h == nil {
		return nil
	}
	if h.Released {
		return s.iterate(iteration.Order{
			Role: iteration.Release, Carry: h.Attempt, Approved: h.Tree,
			Tasks: h.Tasks, Carried: h.Carried, Findings: h.Findings,
		})
	}
	var why []string
	for _, o := range h.Objections[:min(5, len(h.Objections))] {
		why = append(why, strings.TrimPrefix(o.Path+": "+strings.TrimSuffix(o.Detail, "."), ": "))
	}
	if more := len(h.Objections) - len(why); more > 0 {
		why = append(why, fmt.Sprintf("and %d more", more))
	}
	reason := "A change is held, unpushed: " + strings.Join(why, "; ") + "."
	if h.Again {
		reason += " The branch has moved since this was first shown, so the earlier approval does not cover it."
	}
	if h.Summary != "" {
		reason += " The agent says: " + shorten(h.Summary, 600)
	}
	return s.askOnce(Question{Topic: AboutHeld, Subject: h.Tree, Detail: h.Diff, Reason: reason})
}

func (s *Snapshot) openFindings() *Step {
	if open := s.Ledger.findings(Open); len(open) > 0 {
		return s.iterate(iteration.Order{Role: iteration.Fix, Findings: batch(open), Carry: s.Ledger.Unfinished[fixing].Attempt})
	}
	return nil
}

// unacceptedAnswers waits for a writer when the agent answered and changed nothing.
func (s *Snapshot) unacceptedAnswers() *Step {
	var subject, detail []string
	mayGoOn := s.Config.Review.Answered == config.Continue && len(s.nextTasks()) > 0
	for _, f := range s.Ledger.findings(Answered) {
		subject = append(subject, f.ID, f.Version, f.Reply)
		detail = append(detail, fmt.Sprintf("%s: %s\n  Answer: %s", f.ID, f.Headline(), f.Reply))
		mayGoOn = mayGoOn && f.Source != iteration.Check
	}
	if len(detail) == 0 || mayGoOn {
		return nil
	}
	return s.askOnce(Question{
		Topic: AboutAnswer, Subject: Fingerprint(subject...), Detail: bullets(detail),
		Reason: fmt.Sprintf("The agent answered %s without changing the code.", Count(len(detail), "finding")),
	})
}

func (s *Snapshot) nextTask() *Step {
	l := s.Ledger
	tasks := s.nextTasks()
	carried := s.carried()
	if len(tasks) == 0 {
		// No later task turns the failing tests green, so their own must.
		tasks, carried = carried, nil
	}
	switch {
	case len(tasks) == 0:
		return nil
	case tasks[0].Human:
		return s.checkpoint(tasks[0])
	}
	order := iteration.Order{Role: iteration.Implement, Tasks: tasks, Carried: carried, Carry: l.Unfinished[tasks[0].Key].Attempt}
	if order.Carry == 0 && len(s.carried()) > 0 {
		order.Carry = l.TestFirst.Attempt
	}
	return s.iterate(order)
}

func (s *Snapshot) checkpoint(task iteration.Task) *Step {
	q := Question{
		Topic: AboutCheckpoint, Subject: Fingerprint(task.Key, s.Head),
		Reason: "The next task is a checkpoint, for a person: " + task.Title,
	}
	if given := s.Ledger.Approvals; len(given) > 0 {
		if last := given[len(given)-1]; last.Void() && !last.Is(q) && strings.HasPrefix(last.Reason, q.Reason) {
			q.Reason += " (the earlier approval does not hold, as there is a new commit, " + short(s.Head) + ")"
		}
	}
	return s.askOnce(q)
}

func (s *Snapshot) surplusTasks() *Step {
	surplus := s.Ledger.Surplus
	if len(surplus) == 0 {
		return nil
	}
	return s.askOnce(Question{
		Topic: AboutDiscovered, Subject: Fingerprint(surplus...), Detail: bullets(surplus),
		Reason: fmt.Sprintf("Agents found %s beyond the %d that Ralph adds unasked.", Count(len(surplus), "task"), maxDiscovered),
	})
}

func (s *Snapshot) curation() *Step {
	if !s.Config.Curate || s.Ledger.Curated || s.Head == "" || s.outOfIterations() {
		return nil
	}
	return s.iterate(iteration.Order{Role: iteration.Curate})
}

func (s *Snapshot) nothingToMerge() *Step {
	switch {
	case s.Head == "":
		return rest(Done, "No task is left, and there was nothing to commit.")
	case s.Pull == nil:
		return rest(Done, "No task is left.")
	}
	return nil
}

func (s *Snapshot) nearMisses() []string {
	var lines []string
	for _, w := range s.Backlog.NearMisses() {
		lines = append(lines, w.String())
	}
	return lines
}
