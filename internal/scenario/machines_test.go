package scenario

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"ralph/app"
	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/need"
	"ralph/internal/storetest"
)

// fleet is a web process and three workers, each with a disk of its own and a
// place for one iteration. Three runs have each got as far as their agent.
type fleet struct {
	*World
	database *storetest.Server
	workers  map[string]*Machine
	runs     []Run
	holds    []*Hold
	calls    []*Call
}

func newFleet(t *testing.T, lease time.Duration) *fleet {
	need.Slow(t)
	t.Parallel()
	f := &fleet{database: storetest.NewServer(t), workers: map[string]*Machine{}}
	f.World = New(t, Options{Idle: true, Server: func(s *config.Server) {
		s.Concurrency.Workers, s.Timing.Lease.Duration, s.Timing.Sweep.Duration = 1, lease, time.Second
	}})
	f.Env.DatabaseURL = f.database.URL
	f.NewMachine("web", app.Web).Start()
	for _, name := range []string{"a", "b", "c"} {
		f.workers[name] = f.NewMachine(name, app.Worker)
		f.workers[name].Start()
	}
	for i := range 3 {
		f.holds = append(f.holds, f.Hold(i+1))
		f.runs = append(f.runs, f.Label(fmt.Sprintf("- [ ] Add model %d\n- [ ] Add route %[1]d\n", i)))
		f.calls = append(f.calls, f.holds[i].Await())
	}
	return f
}

// worker returns the one that has a run's first iteration.
func (f *fleet) worker(run int) *Machine { return f.workers[f.calls[run].Name] }

func (f *fleet) awaitFinished(runs ...Run) {
	f.T.Helper()
	for _, run := range runs {
		run.Await(loop.Ready, "2 of 2")
		Equal(f.T, "commits", len(run.Pull().Commits), 2)
		Equal(f.T, "comments", len(run.Comments()), 2)
	}
	Equal(f.T, "pull requests", len(f.Repo.Pulls()), len(runs))
}

func TestRunsOutliveAKilledWorkerAndAFrozenOne(t *testing.T) {
	f := newFleet(t, 3*time.Second)
	killed, frozen := f.worker(0), f.worker(1)
	f.Agent.Does(func(c *Call) {
		c.Behave()
		c.Write(fmt.Sprintf("by-%s-%d", c.Name, c.N), "")
	})
	killed.Kill()
	frozen.Signal(syscall.SIGSTOP)
	// The frozen worker's agent finishes, so it wakes up with a change in hand.
	f.holds[1].ReleaseNow()
	f.holds[2].ReleaseNow()
	f.awaitFinished(f.runs...)

	before := len(f.Sim.Requests())
	frozen.Signal(syscall.SIGCONT)
	awaitLogged(f.World, "another worker has taken this iteration over")
	f.Await("the woken worker to clear up", func() bool { return len(workdirsIn(frozen.DataDir)) == 0 })
	f.awaitFinished(f.runs...)
	Equal(t, "writes since", requestsSince(f.World, before, func(r ghsim.Request) bool { return r.Write }), nil)
	if _, pushed := f.Repo.Files(f.runs[1].Pull().Head)[fmt.Sprintf("by-%s-2", f.calls[1].Name)]; pushed {
		t.Error("the frozen worker's change is on the branch")
	}

	Equal(t, "workdirs that the killed worker left", len(workdirsIn(killed.DataDir)), 1)
	killed.Start()
	f.Await("its orphan to be removed", func() bool { return len(workdirsIn(killed.DataDir)) == 0 })
}

func TestAWorkerFrozenInMidPushAddsNoCommit(t *testing.T) {
	f := newFleet(t, 3*time.Second)
	frozen, stuck := f.worker(0), make(chan struct{})
	thawed, thaw := context.WithCancel(t.Context())
	var stop func()
	stop = f.Sim.Before(func(r ghsim.Request) {
		if r.Route == ghsim.RoutePush {
			stop()
			frozen.Signal(syscall.SIGSTOP)
			close(stuck)
			<-thawed.Done()
		}
	})
	f.holds[0].Release()
	<-stuck
	f.holds[1].ReleaseNow()
	f.holds[2].ReleaseNow()
	f.awaitFinished(f.runs...)
	head := f.runs[0].Pull().Head

	thaw()
	frozen.Signal(syscall.SIGCONT)
	awaitLogged(f.World, "another worker has taken this iteration over")
	f.awaitFinished(f.runs...)
	Equal(t, "the head", f.runs[0].Pull().Head, head)
	Equal(t, "calls for the task that was saved", len(slices.DeleteFunc(f.Agent.Work(), func(task string) bool { return task != "Add model 0" })), 1)
}

func TestAStopReachesTheRightWorker(t *testing.T) {
	f := newFleet(t, time.Minute)
	f.runs[1].Say("/ralph stop")
	f.runs[1].Await(loop.Stopped)
	for i, call := range f.calls {
		Equal(t, "the agent on "+call.Name+" is alive", call.Alive(), i != 1)
	}
	f.holds[0].Release()
	f.holds[2].Release()
	f.awaitFinished(f.runs[0], f.runs[2])
}

func TestWorkersRideOutARestartOfTheDatabase(t *testing.T) {
	f := newFleet(t, 30*time.Second)
	f.database.Stop()
	f.holds[0].ReleaseNow()
	late := f.Label("- [ ] Add model 3\n- [ ] Add route 3\n")
	f.Await("a delivery to be refused", func() bool {
		return slices.ContainsFunc(f.Sim.Deliveries(), func(d ghsim.Delivery) bool { return d.Status == 503 })
	})
	f.Await("an agent to finish meanwhile", func() bool { return !f.calls[0].Alive() })
	f.database.Start()

	f.holds[1].ReleaseNow()
	f.holds[2].ReleaseNow()
	f.awaitFinished(append(f.runs, late)...)
	Equal(t, "calls of the agent", len(f.Agent.Calls()), 8)
}

func TestSIGTERMHandsAnIterationToAnotherWorker(t *testing.T) {
	f := newFleet(t, time.Hour)
	f.worker(0).Signal(syscall.SIGTERM)
	Equal(t, "the exit code", f.worker(0).Wait().ExitCode(), 128+int(syscall.SIGTERM))
	f.holds[1].Release()
	f.holds[2].Release()
	f.awaitFinished(f.runs...)
}
