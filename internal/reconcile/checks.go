package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/gh"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/secret"
)

// triesForDetail is how many turns may fail before a red check is worked on with
// what could be read of it. Logs are on another host, which may be out of reach.
const triesForDetail = 3

// result is a check on a commit.
type result struct {
	gh.Check
	commit string
}

// standing is what a check's newest result means for the run.
type standing int

const (
	passing standing = iota
	noNews           // its finding, if it has one, stays as it is
	secondTry
	inheritedRed
	newlyRed
)

// sightChecks makes a finding of each check whose newest finished result on the
// run's commits is red, unless that is not the run's doing.
func (t *turn) sightChecks(ctx context.Context) error {
	var sightings []loop.Sighting
	var inherited []string
	for _, name := range t.checkNames() {
		known := t.ledger.Finding(iteration.Check, name)
		newest := t.newestResult(name, known)
		standing, err := t.judge(ctx, newest, known)
		if err != nil {
			return err
		}
		switch standing {
		case passing:
		case inheritedRed:
			inherited = append(inherited, name)
		case secondTry:
			t.snap.Pull.Rerunning = append(t.snap.Pull.Rerunning, name)
			fallthrough
		case noNews:
			if known != nil && known.State != loop.Gone {
				sightings = append(sightings, known.Sighting)
			}
		case newlyRed:
			s, err := t.sightRed(ctx, newest)
			if err != nil {
				return err
			}
			sightings = append(sightings, s)
		}
	}
	t.ledger.Sight(iteration.Check, sightings)

	for _, c := range t.headChecks() {
		switch {
		case !t.counts(c):
		case t.skippedTheDraft(c):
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

// skippedTheDraft reports whether a job may have been skipped only because the pull
// request was a draft. Its time alone cannot tell, since the draft's own run often
// reports after the draft has ended. A second skip since then is meant.
func (t *turn) skippedTheDraft(c gh.Check) bool {
	meant := c.Repeated && !t.rec.Draft && !c.Started.Before(t.rec.Head.Readied)
	return c.Skipped && t.rec.Head.Drafted && !meant
}

func (t *turn) judge(ctx context.Context, newest *result, known *loop.Finding) (standing, error) {
	switch {
	case newest == nil:
		return noNews, nil
	case newest.State == gh.Passed:
		return passing, nil
	case newest.State == gh.Running:
		return secondTry, nil
	case known != nil && (known.State == loop.Waived || known.State != loop.Gone && known.Version == newest.ID):
		return noNews, nil
	}
	if red, err := t.redOnBase(ctx, newest); red || err != nil {
		return inheritedRed, err
	}
	if t.rerun(newest) {
		return secondTry, nil
	}
	return newlyRed, nil
}

func (t *turn) sightRed(ctx context.Context, r *result) (loop.Sighting, error) {
	detail, err := t.repo.CheckDetail(ctx, r.Check)
	if err != nil && !refused(err) && t.lease.Failures < triesForDetail {
		return loop.Sighting{}, err
	}
	body := fmt.Sprintf("The check “%s” is red on %.7s.\n\n%s", r.Name, r.commit, cmp.Or(detail.String(), r.Summary))
	return loop.Sighting{Key: r.Name, Version: r.ID, Finding: iteration.Finding{Body: secret.NewMasker().Mask(body)}}, nil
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
// second try if that is running. Results from before its last fix are not news,
// and with no other it returns nil.
func (t *turn) newestResult(name string, known *loop.Finding) *result {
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
			return &result{red, commit.SHA}
		case isRunning && t.rec.Reruns[rerunKey(commit.SHA, name)] != nil:
			return &result{running, commit.SHA}
		case isPassed && !isRunning:
			return &result{passed, commit.SHA}
		case known != nil && known.Commit == commit.SHA:
			return nil
		}
	}
	return nil
}

// redOnBase reports whether the base has the same red check: at its head, or where
// the branch left it, since a busy base's head has seldom finished. A result that
// was put down to the base stays so after the base is mended.
func (t *turn) redOnBase(ctx context.Context, r *result) (bool, error) {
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
