package scenario

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

const rateLimitLogged = "waiting for GitHub's rate limit"

func awaitLogged(w *World, phrase string) {
	w.T.Helper()
	w.Await("the log to say "+phrase, func() bool { return strings.Contains(w.Log(), phrase) })
}

func TestARunGoesOnWhenARateLimitEnds(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]ghsim.RateLimits{
		"primary":   {Requests: 1, Window: 2 * time.Second},
		"secondary": {Writes: 1, WriteWindow: 2 * time.Second, Status: http.StatusTooManyRequests},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			hold := w.Hold(1)
			run := w.Label(oneTask)
			hold.Await()
			w.Sim.SetRateLimits(limits)
			hold.Release()
			awaitLogged(w, rateLimitLogged)
			w.Sim.SetRateLimits(ghsim.RateLimits{})
			run.Await(loop.Ready)
			Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
			Equal(t, "notices", len(run.Notices()), 1)
		})
	}
}

func TestARateLimitHoldsNoWorkerAndIsNotProbed(t *testing.T) {
	t.Parallel()
	for name, limits := range map[string]ghsim.RateLimits{"primary": {Requests: 1}, "secondary": {Writes: 1, WriteWindow: time.Hour}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{Server: func(s *config.Server) { s.Concurrency.Workers = 1 }})
			hold := w.Hold(1)
			limited := w.Label(oneTask)
			hold.Await()
			w.Sim.SetRateLimits(limits)
			hold.Release()
			awaitLogged(w, rateLimitLogged)
			w.Settle() // which no turn that was waiting would allow
			w.Sim.SetRateLimits(ghsim.RateLimits{})

			first := len(w.Sim.Requests())
			limited.Writer().ReplaceInIssue(limited.Number, "- [", "News.\n\n- [")
			other := w.NewRepo("other/site", ghsim.Files{"README.md": "# Site\n"})
			run := w.Run(other, other.As(ghsim.Writer).OpenIssue("Names", oneTask, "ralph"))
			w.Await("another installation's run", func() bool { return run.State() == loop.Ready })
			Equal(t, "writes under the limit", requestsSince(w, first, func(r ghsim.Request) bool {
				return r.Write && strings.Contains(r.Path, "/shop/")
			}), nil)
		})
	}
}

func TestWorkGoesOnUnderALimitOnWritesAndItsEditsCoalesce(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	hold := w.Hold(1)
	run := w.Label(threeTasks + "- [ ] Add tests\n")
	hold.Await()
	w.Sim.SetRateLimits(ghsim.RateLimits{Writes: 1, WriteWindow: time.Hour})
	hold.Release()
	w.Await("every task's commit", func() bool { return len(w.Repo.Commits("ralph/1-names")) == 5 })
	w.Await("the last iteration to end", func() bool {
		queue, err := w.Store().Queue(t.Context())
		return err == nil && queue.Running == 0
	})
	Equal(t, "ticks under the limit", strings.Count(run.Body(), "[x]"), 1)

	// A new process does not know of the limit, which spares the test the hour.
	w.Stop()
	before := len(w.Sim.Requests())
	w.Sim.SetRateLimits(ghsim.RateLimits{})
	w.Start()
	run.Say("/ralph help")
	run.Await(loop.Ready, "4 of 4")
	Equal(t, "edits for three ticks", len(requestsSince(w, before, func(r ghsim.Request) bool { return r.Route == routeEditIssue })), 1)
	Equal(t, "edits of the status that were out of date", requestsSince(w, before, func(r ghsim.Request) bool {
		return r.Route == routeEditComment && strings.Contains(r.Body, "2 of 4")
	}), nil)
}

func TestRepliesDrainWhileTheNextIterationRunsAndAStopPassesThem(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	second, afterFix := w.Hold(2), w.Hold(4)
	run := w.Label(threeTasks)
	second.Await()
	var comments []ghsim.Inline
	for i := range 3 {
		comments = append(comments, ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: fmt.Sprint("Point ", i)})
	}
	run.Writer().Review(run.AwaitPull(1).Number, ghsim.CommentOnly, "", comments...)
	slow, hurry := context.WithCancel(t.Context())
	replying := make(chan struct{})
	begin := sync.OnceFunc(func() { close(replying) })
	w.Sim.Before(func(r ghsim.Request) {
		if r.Field == fieldReply {
			begin()
			<-slow.Done()
		}
	})
	second.Release()
	<-replying
	call := afterFix.Begun()
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route", "fix", "Add docs"})

	run.Writer().Comment(run.Number, "/ralph stop")
	w.Await("the agent to be killed", func() bool { return !call.Alive() })
	hurry()
	run.Await(loop.Stopped)
	for _, thread := range run.Pull().Threads {
		Equal(t, "comments in a thread", len(thread.Comments), 2)
		Equal(t, "resolved", thread.Resolved, true)
	}
}

func TestAStopKillsTheAgentUnderAnyRateLimit(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(Run){
		"comment": func(r Run) { r.Writer().Comment(r.Number, "/ralph stop") },
		"label":   func(r Run) { r.Writer().Unlabel(r.Number, "ralph") },
		"close":   func(r Run) { r.Writer().Close(r.Number) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, Options{})
			hold := w.Hold(1)
			run := w.Label(oneTask)
			call := hold.Await()
			w.Sim.Throttle(time.Hour)
			stop(run)
			w.Await("the agent to be killed", func() bool { return !call.Alive() })
			Equal(t, "branches", w.Repo.Branches(), []string{"main"})
		})
	}
}
