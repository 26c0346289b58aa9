package loop

import (
	"fmt"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// fixAwaitingCheck starts nothing while it is unknown whether a check is red:
// after a fix for it is pushed, and while it is given a second try.
func (s *Snapshot) fixAwaitingCheck() *Step {
	if s.Pull == nil {
		return nil
	}
	names := slices.Clone(s.Pull.Rerunning)
	for _, f := range s.Ledger.findings(Fixed) {
		if f.Source == iteration.Check {
			names = append(names, f.Key)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return s.awaitChecks(names)
}

func (s *Snapshot) checksBetweenTasks() *Step {
	if s.Config.Checks.BetweenTasks != config.Wait || s.Pull == nil || s.Head == "" || len(s.nextTasks()) == 0 {
		return nil
	}
	p := s.Pull
	switch running := p.named(Running); {
	case !p.Open:
		return s.awaitPull()
	case len(running) > 0:
		return s.awaitChecks(running)
	case len(p.Checks) == 0:
		return s.awaitFirstCheck()
	}
	return s.checksNeedingAPerson()
}

// checks holds the run until its head is green, or is known to have no CI.
func (s *Snapshot) checks() *Step {
	p := s.Pull
	switch {
	case !p.Open:
		return s.awaitPull()
	case p.Redrafted:
		return ask(Question{Topic: AboutDraft, Subject: s.Head, Reason: "The pull request was put back into draft, so it is neither ready nor merged."})
	case p.Draft:
		return &Step{Action: Undraft, State: Working, Reason: "Taking the pull request out of draft."}
	}
	if step := s.checksNeedingAPerson(); step != nil {
		return step
	}
	if pending := append(p.named(Running), p.Missing...); len(pending) > 0 {
		return s.awaitChecks(pending)
	}
	if p.lacksCI() {
		if step := s.awaitFirstCheck(); step != nil {
			return step
		}
	}
	for _, red := range []struct {
		state CheckState
		why   string
	}{
		{Red, "is red, and Ralph merges nothing that is red."},
		{RedOnBase, "is red on the base branch too, so Ralph has not worked on it. Mend it there and resume, or list it under checks.ignore."},
	} {
		if names := p.named(red.state); len(names) > 0 {
			return s.askAboutChecks(names, red.why)
		}
	}
	return nil
}

func (s *Snapshot) checksNeedingAPerson() *Step {
	if names := s.Pull.named(ActionRequired); len(names) > 0 {
		return s.askAboutChecks(names, "needs a person to act on it.")
	}
	if names := s.Pull.named(Cancelled); len(names) > 0 && len(s.Pull.named(Running)) == 0 {
		return s.askAboutChecks(names, "was cancelled. Run it again.")
	}
	return nil
}

func (s *Snapshot) awaitChecks(names []string) *Step {
	deadline := s.Pull.Since.Add(s.Timing.CheckWait.Duration)
	if !s.Now.Before(deadline) {
		return s.askAboutChecks(names, fmt.Sprintf("has not reported within %s (timing.check_wait).", s.Timing.CheckWait))
	}
	return restUntil(deadline, Working, "Waiting for checks: %s.", strings.Join(names, ", "))
}

func (s *Snapshot) awaitFirstCheck() *Step {
	deadline := s.Pull.Since.Add(s.Timing.FirstCheck.Duration)
	if !s.Now.Before(deadline) {
		return nil
	}
	if p := s.Pull; len(p.Skipped) > 0 && !p.Draft {
		return restUntil(deadline, Working, "Waiting for CI to start what skipped the draft: %s.", strings.Join(p.Skipped, ", "))
	}
	return restUntil(deadline, Working, "Waiting for CI to start.")
}

func (s *Snapshot) awaitPull() *Step {
	return restUntil(s.Now.Add(s.Timing.Retry.Duration), Working, "Opening the pull request.")
}

func (s *Snapshot) askAboutChecks(names []string, predicate string) *Step {
	reason := fmt.Sprintf("Not merged: the check “%s” %s", names[0], predicate)
	if len(names) > 1 {
		reason += " The same goes for: " + strings.Join(names[1:], ", ") + "."
	}
	return ask(Question{Topic: AboutChecks, Subject: Fingerprint(s.Head, reason), Reason: reason})
}

// lacksCI reports whether CI has yet to run on the head, wholly or in part.
func (p *Pull) lacksCI() bool { return len(p.Checks) == 0 || len(p.Skipped) > 0 }

func (p *Pull) named(state CheckState) []string {
	var names []string
	for _, c := range p.Checks {
		if c.State == state {
			names = append(names, c.Name)
		}
	}
	return names
}

// reconsiderChecks is what a resume does about checks: one whose answer was
// accepted is worked on again once nothing else is left, and one that has not
// reported since its fix is no longer waited for.
func (s *Snapshot) reconsiderChecks() {
	for _, f := range s.Ledger.Findings {
		switch {
		case f.Source != iteration.Check:
		case f.State == Waived && len(s.nextTasks()) == 0 && slices.Contains(s.Pull.named(Red), f.Key):
			f.State = Open
		case f.State == Fixed && !s.Now.Before(s.Pull.Since.Add(s.Timing.CheckWait.Duration)):
			f.State = Waived
		}
	}
}

func (s *Snapshot) redOnBase() bool { return s.Pull != nil && len(s.Pull.named(RedOnBase)) > 0 }
