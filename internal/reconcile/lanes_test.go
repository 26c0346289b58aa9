package reconcile

import (
	"iter"
	"slices"
	"testing"

	"ralph/internal/store"
)

func TestAFullInstallationHoldsNoMoreWorkersAndLosesNoRun(t *testing.T) {
	var l lanes
	var last func() (store.RunID, bool)
	for range lanesEach {
		next, stop := iter.Pull(l.enter(1, "slow"))
		defer stop()
		next()
		last = next
	}
	for _, id := range []store.RunID{"a", "b", "a"} {
		if got := slices.Collect(l.enter(1, id)); got != nil {
			t.Errorf("a worker past the last lane was given %v", got)
		}
	}
	if got := slices.Collect(l.enter(2, "other")); !slices.Equal(got, []store.RunID{"other"}) {
		t.Errorf("another installation's worker was given %v", got)
	}
	for _, want := range []store.RunID{"a", "b", ""} {
		if got, _ := last(); got != want {
			t.Errorf("a worker with a lane went on to %q, want %q", got, want)
		}
	}
	if got := slices.Collect(l.enter(1, "c")); len(got) != 1 {
		t.Errorf("a worker in the freed lane was given %v", got)
	}
}
