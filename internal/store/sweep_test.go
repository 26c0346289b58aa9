package store

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

const aDay = 24 * time.Hour

var retention = config.Retention{Deliveries: config.Duration{Duration: aDay}, Logs: config.Duration{Duration: 3 * aDay}}

func TestADeliveryIsRememberedUntilItsRetentionEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		handled, unhandled := Delivery{ID: "a", Event: "push", Payload: []byte("{}")}, Delivery{ID: "b", Event: "push"}
		r.ok(errors.Join(r.AddDelivery(r.ctx, handled), r.AddDelivery(r.ctx, unhandled), r.EndDelivery(r.ctx, "a")))
		r.pass(aDay - time.Second)
		r.ok(errors.Join(r.Prune(r.ctx, retention), r.AddDelivery(r.ctx, handled)))
		r.fails("a redelivery", errorOf(r.Delivery(r.ctx, "a")), ErrNotFound)

		r.pass(2 * time.Second)
		r.ok(errors.Join(r.Prune(r.ctx, retention), r.AddDelivery(r.ctx, handled)))
		equal(t, "one that was forgotten", must(r.Delivery(r.ctx, "a")), handled)
		equal(t, "one that was never handled", must(r.Delivery(r.ctx, "b")), unhandled)
	})
}

func TestRetentionSparesTheChangesOfRunsThatMayGoOn(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		held := saved
		held.Verdict = iteration.Objected
		runs := map[loop.State]RunID{}
		for issue, state := range []loop.State{loop.Merged, loop.Stopped, loop.Waiting} {
			runs[state] = r.order(shop, issue+1).ID
			r.ok(r.claim().End(r.ctx, held))
			turn := r.turn(shop, issue+1)
			turn.Run.State = state
			r.ok(turn.Save(r.ctx, Progress{Recorded: 1}))
		}
		id := runs[loop.Waiting]
		r.ok(r.AppendLog(r.ctx, id, 1, "old"))
		r.pass(3*aDay + time.Second)
		r.ok(r.AppendLog(r.ctx, id, 1, "new\x00"))
		r.ok(r.Prune(r.ctx, retention))

		equal(t, "the log", must(r.Log(r.ctx, id, 1, 0)), []LogChunk{{2, "new"}})
		for state, id := range runs {
			equal(t, "a change is kept when "+string(state), must(r.Attempt(r.ctx, id, 1)).Account.Change.Bundle != nil, state != loop.Merged)
		}
	})
}

func TestAFullDiskSaysSoAndLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Store = r.open()
	large := Delivery{ID: "large", Event: "push", Payload: make([]byte, 1<<20)}
	r.ok(r.AddDelivery(r.ctx, Delivery{ID: "small"}))
	must(exec(r.ctx, r.db, `PRAGMA max_page_count = 1`)) // no larger than it is
	if err := r.AddDelivery(r.ctx, large); err == nil || strings.Count(err.Error(), "free some space") != 1 {
		t.Errorf("storing on a full disk gave %v", err)
	}
	equal(t, "deliveries", must(r.Queue(r.ctx)).Deliveries, 1)
	must(exec(r.ctx, r.db, `PRAGMA max_page_count = 1000000`))
	r.ok(r.AddDelivery(r.ctx, large))
	equal(t, "deliveries", must(r.Queue(r.ctx)).Deliveries, 2)
}

func TestABackupOfADatabaseInUseOpens(t *testing.T) {
	t.Parallel()
	r, restored := newRig(t), newRig(t)
	r.Store = r.open()
	run := r.order(shop, 1)
	r.ok(r.Backup(r.ctx, filepath.Join(restored.options.Dir, File)))
	restored.Store = restored.open()
	equal(t, "the attempt's run", restored.claim().Run, run.ID)
}
