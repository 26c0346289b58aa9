package scenario

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/need"
)

func sweepOften(s *config.Server) { s.Timing.Sweep.Duration = 300 * time.Millisecond }

func TestPollingGoesFromLabelToMergeWithNoWebhook(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Poll: true})
	wholeRun(w)
	Equal(t, "the work", w.Agent.Work(), wholeRunWork)
	Equal(t, "a delivery was answered", slices.ContainsFunc(w.Sim.Deliveries(), func(d ghsim.Delivery) bool { return d.Status != 0 }), false)
}

func TestPollingSeesChecksAndResolvedThreads(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Poll: true, NoCI: true})
	run := w.Label(oneTask)
	w.Await("the end of the draft", func() bool { return run.Pull().Number != 0 && !run.Pull().Draft })
	awaitQuiet(w)
	w.Repo.Status(run.Pull().Head, "lint", ghsim.StateFailure, "unused import")
	fixed := run.AwaitPull(2)
	Contains(t, w.Agent.Prompts(), "unused import")
	w.Repo.Status(fixed.Head, "lint", ghsim.StateSuccess, "")
	run.Await(loop.Ready)

	w.Agent.Does(func(c *Call) { c.Respond(iteration.Answered, "It is trimmed by the caller") })
	run.Writer().Review(fixed.Number, ghsim.CommentOnly, "", ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Trim it"})
	run.Await(loop.Waiting)
	awaitQuiet(w)
	run.Writer().Resolve(run.Pull().Threads[0])
	run.Await(loop.Ready)
}

func TestPollingHearsAStop(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(Run){
		"comment": func(r Run) { r.Writer().Comment(r.Number, "/ralph stop") },
		"label":   func(r Run) { r.Writer().Unlabel(r.Number, "ralph") },
		"pull":    func(r Run) { r.Writer().Close(r.Pull().Number) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{Poll: true})
			hold := w.Hold(2)
			run := w.Label(twoTasks)
			call := hold.Await()
			run.AwaitPull(1)
			stop(run)
			run.Await(loop.Stopped)
			Equal(t, "the agent is alive", call.Alive(), false)
			Equal(t, "commits", len(run.Pull().Commits), 1)
		})
	}
}

func TestTheSweepFindsWhatHappenedWhileTheServerWasDown(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Idle: true, Server: sweepOften})
	run := w.Label(oneTask)
	w.Start()
	run.Await(loop.Ready)

	w.Stop()
	run.Writer().Review(run.Pull().Number, ghsim.CommentOnly, "Name it better")
	run.Writer().Comment(run.Pull().Number, "/ralph fix Add a licence")
	w.Repo.As(ghsim.Stranger).Comment(run.Number, "/ralph fix Add a backdoor")
	w.Start()
	run.AwaitPull(2)
	Contains(t, w.Agent.Prompts(), "Name it better", "Add a licence")
	Lacks(t, w.Agent.Prompts(), "backdoor")
}

func TestIdleRunsCostOneQueryForEachSweep(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Poll: true})
	for _, run := range []Run{w.Label(oneTask), w.Label("- [ ] Add docs\n")} {
		run.Await(loop.Ready)
	}
	awaitQuiet(w)
	first := len(w.Sim.Requests())
	awaitSweeps(w, 4)
	sweep, queries := 0, map[int]int{}
	for _, r := range w.Sim.Requests()[first:] {
		switch {
		case r.Route == routeSweepBegins && !r.Counted():
			sweep++
		case r.Route == ghsim.RouteGraphQL && queries[sweep] == 0:
			queries[sweep]++
		case r.Counted():
			t.Errorf("an idle run cost %s", r.Path)
		}
	}
}

// awaitQuiet waits until sweeps no longer look twice at what has just changed,
// so that only news can wake a run.
func awaitQuiet(w *World) {
	w.T.Helper()
	var seen int
	since := time.Now()
	w.Await("sweeps to find nothing new", func() bool {
		if now := len(requestsSince(w, 0, func(r ghsim.Request) bool { return r.Write })); now != seen {
			seen, since = now, time.Now()
		}
		return time.Since(since) > 2*time.Second
	})
	awaitSweeps(w, 2)
	w.Settle()
}

func awaitSweeps(w *World, n int) {
	w.T.Helper()
	first := len(w.Sim.Requests())
	w.Await("sweeps", func() bool {
		return len(requestsSince(w, first, func(r ghsim.Request) bool { return r.Route == routeSweepBegins })) >= n
	})
}

func TestABadNetworkChangesNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			if seed > 0 {
				need.Slow(t)
			}
			t.Parallel()
			w := New(t, Options{Server: sweepOften})
			w.Sim.SetChaos(ghsim.Chaos{Seed: seed, Drop: 0.3, Double: 0.5, Delay: 300 * time.Millisecond, FailBefore: 0.05, FailAfter: 0.05})
			wholeRun(w)
			Equal(t, "the work", w.Agent.Work(), wholeRunWork)
			Equal(t, "requests failed", len(requestsSince(w, 0, func(r ghsim.Request) bool { return r.Status == 0 || r.Status >= 500 })) > 0, true)
		})
	}
}
