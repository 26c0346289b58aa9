package reconcile

import (
	"context"
	"errors"

	"ralph/internal/gh"
	"ralph/internal/store"
)

func rerunKey(commit, name string) string { return commit + " " + name }

// rerun reports whether a red Actions job is being given its one second try. Its
// run on a newer head counts as that, and would be cancelled by another in a
// workflow that allows one run at a time.
func (t *turn) rerun(r *result) bool {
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
