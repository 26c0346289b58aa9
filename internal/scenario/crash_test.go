package scenario

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"ralph/app"
	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/need"
)

// crashStage has a real process, which is started again whenever it has been
// killed. It fails the test if an agent is asked for a result that was saved.
type crashStage struct {
	*World
	machine *Machine
	// trap, if it exists, holds the id of a process for the gate to kill.
	trap string

	mu      sync.Mutex
	killed  map[string]bool
	saved   map[int]bool // by iteration
	crashes int
}

func newCrashStage(t *testing.T) *crashStage {
	need.Slow(t)
	t.Parallel()
	s := &crashStage{trap: filepath.Join(t.TempDir(), "trap"), killed: map[string]bool{}, saved: map[int]bool{}}
	s.World = New(t, Options{Idle: true, Server: func(server *config.Server) {
		sweepOften(server)
		server.Timing.Lease.Duration = 500 * time.Millisecond
		server.Gate = []string{fmt.Sprintf(`if pid=$(cat '%[1]s'); then rm '%[1]s'; kill -9 "$pid"; fi`, s.trap)}
	}})
	s.machine = s.NewMachine("server", app.All)
	s.Store()
	s.agentDoes(func(*Call) {})
	return s
}

func (s *crashStage) agentDoes(also func(*Call)) {
	s.Agent.Does(func(c *Call) {
		s.mu.Lock()
		if s.saved[c.Iteration] && c.Alive() {
			s.T.Errorf("iteration %d was saved, and is paid for again", c.Iteration)
		}
		s.mu.Unlock()
		c.Behave()
		also(c)
	})
}

// first reports whether the stage has not come to a point before.
func (s *crashStage) first(point ...any) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprint(point...)
	defer func() { s.killed[key] = true }()
	return !s.killed[key]
}

// isNewWrite tells each of Ralph's writes from its repeat after a crash.
func (s *crashStage) isNewWrite(r ghsim.Request) bool {
	if !r.Write || r.Who != s.Sim.App().Bot {
		return false
	}
	s.first(cmp.Or(r.Field, r.Route))
	return s.first(r.Route, r.Path, r.Body, len(s.Agent.Calls()))
}

// play goes through a whole run.
func (s *crashStage) play() {
	over, end := context.WithCancel(context.Background())
	var restarting sync.WaitGroup
	defer restarting.Wait()
	defer end()
	s.machine.Start()
	restarting.Go(func() {
		for {
			select {
			case <-over.Done():
				return
			case <-s.machine.Exited():
			}
			if state := s.machine.Wait(); state.Exited() {
				s.T.Errorf("the server ended by itself: %v", state)
				return
			}
			s.noteCrash()
			s.machine.Start()
		}
	})
	wholeRun(s.World)
	Equal(s.T, "the work", slices.Compact(s.Agent.Work()), wholeRunWork)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.T.Logf("%d crashes, %d calls of the agent", s.crashes, len(s.Agent.Calls()))
	Equal(s.T, "it crashed", s.crashes > 0, true)
}

func (s *crashStage) noteCrash() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crashes++
	run, _ := s.Store().RunAt(context.Background(), s.Repo.ID(), 1)
	attempts, err := s.Store().Attempts(context.Background(), run.ID)
	if err != nil {
		s.T.Error(err)
	}
	for _, a := range attempts {
		if a.Account.Result.Status != "" {
			s.saved[a.Order.Number] = true
		}
	}
}

func (s *crashStage) checkEveryEffectWasHit() {
	for _, effect := range []string{
		ghsim.RoutePush, routeNewPull, routeNewComment, routeEditComment, routeEditIssue, fieldReply, fieldResolve, routeMergePull,
	} {
		if s.first(effect) {
			s.T.Errorf("no crash came at %s", effect)
		}
	}
}

func TestACrashJustBeforeEachWrite(t *testing.T) {
	s := newCrashStage(t)
	s.Sim.FailRequests(func(r ghsim.Request) ghsim.Fault {
		if !s.isNewWrite(r) {
			return ghsim.Fault{}
		}
		s.machine.Kill()
		return ghsim.Fault{HangUp: true}
	})
	s.play()
	s.checkEveryEffectWasHit()
}

func TestACrashJustAfterEachWrite(t *testing.T) {
	s := newCrashStage(t)
	s.Sim.After(func(r ghsim.Request) {
		if s.isNewWrite(r) {
			s.machine.Kill()
		}
	})
	s.play()
	s.checkEveryEffectWasHit()
}

func TestACrashAsEachAgentStartsAndAsItEnds(t *testing.T) {
	s := newCrashStage(t)
	s.agentDoes(func(c *Call) {
		if s.first("start", c.Iteration) {
			s.machine.Kill()
		} else if s.first("end", c.Iteration) {
			c.Sh(fmt.Sprint("kill -9 ", s.machine.PID()))
		}
	})
	s.play()
	Equal(t, "calls of the agent", len(s.Agent.Calls()), 3*len(wholeRunWork))
	for _, c := range s.Agent.Calls() {
		s.Await("each agent to have died with its server", func() bool { return !c.Alive() })
	}
}

func TestACrashJustAfterEachAgentRepeatsNone(t *testing.T) {
	s := newCrashStage(t)
	s.agentDoes(func(*Call) {
		if err := os.WriteFile(s.trap, fmt.Append(nil, s.machine.PID()), 0o600); err != nil {
			t.Error(err)
		}
	})
	s.play()
	Equal(t, "crashes", s.crashes, len(wholeRunWork))
	Equal(t, "the work", s.Agent.Work(), wholeRunWork)
}

func TestCrashesAtRandomMoments(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newCrashStage(t)
			// Counting requests, not time, keeps the run going on a slow machine.
			dice, requests, next, left := rand.New(rand.NewPCG(seed, 0)), 0, 10, 8
			var killers sync.WaitGroup
			var mu sync.Mutex
			stop := s.Sim.Before(func(ghsim.Request) {
				mu.Lock()
				defer mu.Unlock()
				if requests++; requests == next && left > 0 {
					next, left = next+20+dice.IntN(60), left-1
					delay := time.After(time.Duration(dice.Int64N(int64(100 * time.Millisecond))))
					killers.Go(func() { <-delay; s.machine.Kill() })
				}
			})
			s.play()
			stop()
			killers.Wait()
		})
	}
}
