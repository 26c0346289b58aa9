package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/gh"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/secret"
	"ralph/internal/store"
)

// result is a check on a commit.
type result struct {
	gh.Check
	commit string
}

// sightChecks makes a finding of each check whose newest finished result on the
// run's commits is red, unless that is not the run's doing.
func (t *turn) sightChecks(ctx context.Context) error {
	var sightings []loop.Sighting
	var inherited []string
	for _, name := range t.checkNames() {
		known := t.ledger.Finding(iteration.Check, name)
		newest, found := t.newestResult(name, known)
		switch {
		case found && newest.State == gh.Passed:
			continue
		case found && newest.State == gh.Running:
			t.snap.Pull.Rerunning = append(t.snap.Pull.Rerunning, name)
			fallthrough
		case !found, known != nil && (known.State == loop.Waived || known.State != loop.Gone && known.Version == newest.ID):
			if known != nil && known.State != loop.Gone {
				sightings = append(sightings, known.Sighting)
			}
			continue
		}
		if red, err := t.redOnBase(ctx, newest); err != nil {
			return err
		} else if red {
			inherited = append(inherited, name)
			continue
		}
		if t.rerun(newest) {
			t.snap.Pull.Rerunning = append(t.snap.Pull.Rerunning, name)
			if known != nil && known.State != loop.Gone {
				sightings = append(sightings, known.Sighting)
			}
			continue
		}
		detail, err := t.repo.CheckDetail(ctx, newest.Check)
		if err != nil && !refused(err) {
			return err
		}
		body := fmt.Sprintf("The check “%s” is red on %.7s.\n\n%s", name, newest.commit, cmp.Or(detail.String(), newest.Summary))
		sightings = append(sightings, loop.Sighting{Key: name, Version: newest.ID, Finding: iteration.Finding{Body: secret.NewMasker().Mask(body)}})
	}
	t.ledger.Sight(iteration.Check, sightings)

	for _, c := range t.headChecks() {
		switch {
		case !t.counts(c):
		case c.Skipped && t.rec.Head.Drafted:
			t.snap.Pull.Skipped = append(t.snap.Pull.Skipped, c.Name)
		default:
			t.snap.Pull.Checks = append(t.snap.Pull.Checks, loop.Check{Name: c.Name, State: checkState(c, slices.Contains(inherited, c.Name))})
		}
	}
	if len(inherited) > 0 {
		t.warning = strings.TrimSpace(t.warning + " Red on the base branch too, so not worked on: " + strings.Join(inherited, ", ") + ".")
	}
	return nil
}

func checkState(c gh.Check, inherited bool) loop.CheckState {
	switch c.State {
	case gh.Passed:
		return loop.Passed
	case gh.Red:
		if inherited {
			return loop.RedOnBase
		}
		return loop.Red
	case gh.Cancelled:
		return loop.Cancelled
	case gh.ActionRequired:
		return loop.ActionRequired
	case gh.Running:
	}
	return loop.Running
}

func (t *turn) counts(c gh.Check) bool {
	return c.AppID != t.GitHub.ID() && !t.snap.Config.Checks.Ignores(c.Name)
}

// headChecks leaves out a cancelled run that another of its name has replaced.
func (t *turn) headChecks() []gh.Check {
	for _, commit := range t.pull.Commits {
		if commit.SHA == t.snap.Head {
			return slices.DeleteFunc(slices.Clone(commit.Checks), func(c gh.Check) bool {
				return c.State == gh.Cancelled && slices.ContainsFunc(commit.Checks, func(o gh.Check) bool {
					return o.Name == c.Name && o.State != gh.Cancelled && !o.Started.Before(c.Started)
				})
			})
		}
	}
	return nil
}

func (t *turn) checkNames() []string {
	var names []string
	for _, commit := range t.pull.Commits {
		for _, c := range commit.Checks {
			if t.counts(c) {
				names = append(names, c.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// newestResult returns a check's newest result that is red or passed, or its
// second try if that is running. Results from before its last fix are not news.
func (t *turn) newestResult(name string, known *loop.Finding) (result, bool) {
	for _, commit := range slices.Backward(t.pull.Commits) {
		byState := map[gh.CheckState]gh.Check{}
		for _, c := range commit.Checks {
			if c.Name == name && t.counts(c) {
				byState[c.State] = c
			}
		}
		red, isRed := byState[gh.Red]
		running, isRunning := byState[gh.Running]
		passed, isPassed := byState[gh.Passed]
		switch {
		case isRed:
			return result{red, commit.SHA}, true
		case isRunning && t.rec.Reruns[rerunKey(commit.SHA, name)] != nil:
			return result{running, commit.SHA}, true
		case isPassed && !isRunning:
			return result{passed, commit.SHA}, true
		case known != nil && known.Commit == commit.SHA:
			return result{}, false
		}
	}
	return result{}, false
}

// redOnBase reports whether the base has the same red check: at its head, or where
// the branch left it, since a busy base's head has seldom finished. A result that
// was put down to the base stays so after the base is mended.
func (t *turn) redOnBase(ctx context.Context, r result) (bool, error) {
	key := "inherited " + r.ID
	if t.rec.Once[key] {
		return true, nil
	}
	fork, err := t.repo.MergeBase(ctx, t.snap.BaseHead, r.commit)
	if err != nil && !refused(err) {
		return false, err
	}
	for _, commit := range slices.Compact([]string{t.snap.BaseHead, cmp.Or(fork, t.snap.BaseHead)}) {
		checks, err := t.repo.Checks(ctx, commit)
		if err != nil {
			return false, err
		}
		if hasCheck(checks, r.Name, gh.Red) {
			return t.once(key), nil
		}
	}
	return false, nil
}

func hasCheck(checks []gh.Check, name string, state gh.CheckState) bool {
	return slices.ContainsFunc(checks, func(c gh.Check) bool { return c.Name == name && c.State == state })
}

func rerunKey(commit, name string) string { return commit + " " + name }

// rerun reports whether a red Actions job is being given its one second try. Its
// run on a newer head counts as that, and would be cancelled by another in a
// workflow that allows one run at a time.
func (t *turn) rerun(r result) bool {
	if !r.IsActions {
		return false
	}
	key := rerunKey(r.commit, r.Name)
	if t.rec.Reruns[key] == nil {
		if r.commit != t.snap.Head && hasCheck(t.headChecks(), r.Name, gh.Running) {
			return true
		}
		if t.rec.Reruns == nil {
			t.rec.Reruns = map[string]*store.Rerun{}
		}
		t.rec.Reruns[key] = &store.Rerun{Check: r.ID}
		t.restartClock()
	}
	return t.rec.Reruns[key].Check == r.ID && !t.rec.Reruns[key].Refused
}

// sendReruns asks for the second tries. Once one has begun, the failed check is
// no longer the newest, so it is not asked for twice.
func (t *turn) sendReruns(ctx context.Context) error {
	for _, commit := range t.pull.Commits {
		for _, c := range commit.Checks {
			rerun := t.rec.Reruns[rerunKey(commit.SHA, c.Name)]
			if rerun == nil || rerun.Check != c.ID || rerun.Sent || rerun.Refused || t.ledger.Stopped != "" {
				continue
			}
			switch err := t.repo.Rerun(ctx, c); {
			case errors.Is(err, gh.ErrNotYet):
				t.lookAgain(t.Now().Add(t.Server.Timing.Sweep.Duration))
			case refused(err):
				rerun.Refused = true
				t.lookAgain(t.Now())
			case err != nil:
				return err
			default:
				rerun.Sent = true
			}
		}
	}
	return nil
}
