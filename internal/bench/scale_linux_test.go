package bench

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"ralph/app"
	"ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/storetest"
)

// BenchmarkOpenRuns times a run among others that wait at a checkpoint, all in
// its own repository.
func BenchmarkOpenRuns(b *testing.B) {
	s := newStage(b, instant, project(500))
	server := s.serve()
	var sweeps atomic.Int64
	s.Sim.After(func(r ghsim.Request) {
		if r.Route == routeSweepBegins {
			sweeps.Add(1)
		}
	})
	var times []float64
	open := 0
	for _, runs := range []int{100, 1000} {
		var last apptest.Run
		for ; open < runs; open++ {
			last = s.Label("- [ ] [human] Agree on the design\n" + tasks(10))
		}
		s.until("the runs to wait", func() bool {
			queue, err := s.Store().Queue(b.Context())
			return err == nil && last.State() == loop.Waiting && queue.Deliveries+queue.Turns+queue.Waiting+queue.Running == 0
		})
		// A sweep looks once more at whatever has changed since the one before. The
		// second begins only when the first is over.
		for range 2 {
			before := sweeps.Load()
			s.check(s.Store().SweepSoon(b.Context()))
			s.until("a sweep", func() bool { return sweeps.Load() > before })
		}
		s.Settle()
		times = append(times, median(s.iterate(32)))
		b.ReportMetric(times[len(times)-1], fmt.Sprintf("among-%d-ms", runs))
	}
	s.report("ratio", times[1]/times[0], 1.3)
	s.reportMemory(server)
}

// BenchmarkTasks compares the iterations of a short run and of a long one.
func BenchmarkTasks(b *testing.B) {
	s := newStage(b, instant, project(500))
	server := s.serve()
	short, long := median(s.iterate(20)), median(s.iterate(200))
	b.ReportMetric(short, "of-20-ms")
	b.ReportMetric(long, "of-200-ms")
	s.report("ratio", long/short, 1.3)
	s.reportMemory(server)
}

// reportMemory gives the most that the server's process has had resident.
func (s *stage) reportMemory(server *apptest.Machine) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.PID()))
	s.check(err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kB float64
	_, err = fmt.Sscan(peak, &kB)
	s.check(err)
	s.report("peak-MB", kB*1024/1e6, 150)
}

// BenchmarkWorkers adds worker processes on PostgreSQL, each with its own disk
// and a place for one iteration, to eight runs whose agent sleeps.
func BenchmarkWorkers(b *testing.B) {
	database := storetest.NewServer(b)
	s := newStage(b, instant+"; sleep 3", nil)
	s.Env.DatabaseURL, s.Server.Concurrency.Workers = database.URL, 1
	s.NewMachine("web", app.Web).Start()
	for range 8 {
		s.Label(tasks(50))
	}
	var rates []float64
	started := 0
	for _, workers := range []int{1, 4} {
		for ; started < workers; started++ {
			s.NewMachine(fmt.Sprint("worker", started), app.Worker).Start()
		}
		// The first round is left out, as it makes the mirrors.
		first, rounds := len(s.pushed())+workers, 6
		last := first + rounds*workers
		s.until("the pushes", func() bool { return len(s.pushed()) > last })
		rates = append(rates, float64(last-first)/s.pushed()[last].Sub(s.pushed()[first]).Minutes())
		b.ReportMetric(rates[len(rates)-1], fmt.Sprintf("with-%d-per-min", workers))
	}
	ratio := rates[1] / rates[0]
	if b.ReportMetric(ratio, "ratio"); ratio < 3.5 {
		s.missed(fmt.Sprintf("the ratio is %.3g, and should be at least 3.5", ratio))
	}
}
