package bench

import (
	"slices"
	"testing"
	"time"

	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

const routeSweepBegins = "GET /app/installations"

// BenchmarkCalls counts the API calls from one push to the next, as the mean of
// twenty iterations. Those answered 304 count too.
func BenchmarkCalls(b *testing.B) {
	const rounds = 20
	s := newStage(b, instant, nil)
	s.serve()
	s.iterate(rounds + 5)
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := slices.Concat(s.calls[3 : 3+rounds]...)
	s.report("calls", float64(len(calls))/rounds, 15)
	writes := slices.DeleteFunc(calls, func(r ghsim.Request) bool { return !r.Write })
	s.report("writes", float64(len(writes))/rounds, 4)
}

// BenchmarkIdle counts what five ready runs in one repository cost in ten sweeps.
func BenchmarkIdle(b *testing.B) {
	const sweeps = 10
	s := newStage(b, instant, nil)
	s.Server.Timing.Sweep.Duration = 500 * time.Millisecond
	s.serve()
	for range 5 {
		s.Label(tasks(1)).Await(loop.Ready)
	}
	// In the first few, the sweep is still catching up with Ralph's own writes.
	const settling = 8
	first := len(s.Sim.Requests())
	var queries, others float64
	s.until("the sweeps", func() bool {
		sweep := 0
		queries, others = 0, 0
		for _, r := range s.Sim.Requests()[first:] {
			if r.Route == routeSweepBegins {
				sweep++
			}
			switch {
			case sweep <= settling || sweep > settling+sweeps || !r.Counted():
			case r.Route == ghsim.RouteGraphQL:
				queries++
			default:
				others++
			}
		}
		return sweep > settling+sweeps
	})
	s.report("queries/sweep", queries/sweeps, 1)
	s.report("other-calls", others, 0)
}
