package scenario

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

func TestAShutdownLetsAnIterationFinishAndStartsNoOther(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Server: func(s *config.Server) { s.Timing.Shutdown.Duration = time.Hour }})
	hold := w.Hold(1)
	run := w.Label(twoTasks)
	hold.Await()
	var stopping sync.WaitGroup
	stopping.Go(w.Stop)
	w.Await("the listener to close", func() bool {
		reply, err := http.Get(w.URL + "/healthz")
		return err != nil || reply.Body.Close() != nil
	})
	hold.ReleaseNow()
	stopping.Wait()
	Equal(t, "commits on the branch", len(w.Repo.Commits("ralph/1-names")), 2)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})

	w.Server.Timing.Shutdown.Duration = 0
	w.Start()
	run.Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route"})
}

func TestAnIterationPastItsGraceEndsAtNoCostToTheLimits(t *testing.T) {
	t.Parallel()
	w := New(t, Options{
		Settings: "limits: {iterations: 1, stalls: 1}",
		Server:   func(s *config.Server) { s.Timing.Shutdown.Duration = 100 * time.Millisecond },
	})
	hold := w.Hold(1)
	run := w.Label(oneTask)
	call := hold.Await()
	w.Stop()
	Equal(t, "the agent is alive", call.Alive(), false)
	Equal(t, "workdirs", workdirsIn(w.Env.DataDir), nil)

	w.Start()
	run.Await(loop.Ready)
	Equal(t, "the second call's iteration", w.Agent.Calls()[1].Iteration, 1)
}

func workdirsIn(dataDir string) []string {
	found, _ := filepath.Glob(filepath.Join(dataDir, "runner", "work", "*"))
	return found
}

func TestOrphanedWorkdirsAndOldMirrorsAreRemoved(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Idle: true})
	orphan := filepath.Join(w.Env.DataDir, "runner", "work", "orphan", "tree")
	old, recent := filepath.Join(w.Env.DataDir, "runner", "repos", "old"), filepath.Join(w.Env.DataDir, "runner", "repos", "recent")
	for _, dir := range []string{orphan, old, recent} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Chtimes(old, time.Time{}, time.Now().Add(-w.Server.Retention.Mirrors.Duration-time.Hour)); err != nil {
		t.Fatal(err)
	}
	w.Start()
	w.Await("the disk to be tidied", func() bool {
		_, err := os.Stat(old)
		return err != nil && len(workdirsIn(w.Env.DataDir)) == 0
	})
	if _, err := os.Stat(recent); err != nil {
		t.Error(err)
	}
}

func retryAtOnce(s *config.Server) { s.Timing.Retry.Duration = 2 * time.Millisecond }

func TestAnIterationThatKeepsFailingEndsAsAComment(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Server: retryAtOnce})
	mend := w.Sim.FailRequests(func(r ghsim.Request) (f ghsim.Fault) {
		if r.IsGit() {
			f.Status = http.StatusBadGateway
		}
		return f
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting)
	Contains(t, run.LastNotice(), "@writer", "keeps failing", "502", "/ralph resume")

	mend()
	run.Say("/ralph resume")
	run.Await(loop.Ready)
}

func TestATurnThatKeepsFailingSaysSoOnceEvenIfThatFailsToo(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Server: retryAtOnce})
	var alarms, pulls atomic.Int64
	mend := w.Sim.FailRequests(func(r ghsim.Request) ghsim.Fault {
		switch {
		case r.Route == routeNewPull:
			pulls.Add(1)
			return ghsim.Fault{Status: http.StatusBadGateway}
		case strings.Contains(r.Body, "keeps failing"):
			return ghsim.Fault{Status: http.StatusBadGateway, After: alarms.Add(1) > 1}
		}
		return ghsim.Fault{}
	})
	run := w.Label(oneTask)
	w.Await("two more failures after the comment", func() bool { return len(run.Notices()) > 0 && pulls.Load() >= 13 })
	Equal(t, "notices", len(run.Notices()), 1)
	Contains(t, run.LastNotice(), "@writer", "keeps failing", "502")

	mend()
	run.Say("/ralph resume")
	run.Await(loop.Ready)
}
