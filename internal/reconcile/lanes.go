package reconcile

import (
	"iter"
	"slices"
	"sync"

	"ralph/internal/store"
)

// lanesEach is how many turns one installation may have under way in a process.
// Its writes go out one a second, so more would only wait.
const lanesEach = 6

// lanes keep one installation's turns from taking every worker. A run that finds
// no lane free is left for a worker that has one. If the process dies first, the
// run is still woken in the store. The zero value is ready to use.
type lanes struct {
	mu    sync.Mutex
	roads map[int64]*road
}

type road struct {
	taken   int
	waiting []store.RunID
}

// enter yields the runs that the caller should give a turn: none if the lanes
// are all taken, and otherwise runs of the installation until none is waiting.
func (l *lanes) enter(installation int64, id store.RunID) iter.Seq[store.RunID] {
	return func(yield func(store.RunID) bool) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.roads == nil {
			l.roads = map[int64]*road{}
		}
		r := l.roads[installation]
		if r == nil {
			r = &road{}
			l.roads[installation] = r
		}
		if !slices.Contains(r.waiting, id) {
			r.waiting = append(r.waiting, id)
		}
		if r.taken == lanesEach {
			return
		}
		r.taken++
		defer func() { r.taken-- }()
		unlocked := func(id store.RunID) bool {
			l.mu.Unlock()
			defer l.mu.Lock()
			return yield(id)
		}
		for more := true; more && len(r.waiting) > 0; {
			id, r.waiting = r.waiting[0], r.waiting[1:]
			more = unlocked(id)
		}
	}
}
