package scenario

import (
	"strings"
	"sync"
	"testing"
	"time"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

func TestAnApprovalCoversNoCommitPushedAfterItInTheSameTurn(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true})
	run := w.Label(oneTask)
	pull := run.AwaitPull(1)
	w.Repo.Status(pull.Head, "test", ghsim.StateSuccess, "")
	run.Await(loop.Ready)

	// Both come after a turn has read the comments, and before it reads the head.
	var once sync.Once
	w.Sim.Before(func(r ghsim.Request) {
		if strings.Contains(r.Body, "userContentEdits") {
			once.Do(func() {
				run.Writer().Comment(run.Number, "/ralph approve")
				w.Repo.As(ghsim.Admin).Push(pull.Branch, "One more thing", ghsim.Files{"more.txt": "more\n"})
			})
		}
	})
	w.Repo.Status(pull.Head, "lint", ghsim.StateSuccess, "")
	head := run.AwaitPull(2).Head
	w.Settle()
	w.Repo.Status(head, "test", ghsim.StateSuccess, "")
	w.Settle()
	Equal(t, "merged", run.Pull().Merged, false)
	Contains(t, run.LastNotice(), "The approval of "+pull.Head[:7]+" no longer holds")
}

func TestWithNoCITheGateIsCreditedOnlyWithWhatItChecked(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoCI: true, Server: func(s *config.Server) { s.Timing.FirstCheck.Duration = time.Millisecond }})
	run := w.Label(oneTask)
	run.Await(loop.Ready, "only Ralph's own gate has checked it")
	head := run.Writer().Push(run.Pull().Branch, "One more thing", ghsim.Files{"more.txt": "more\n"})
	run.Await(loop.Ready, head[:7]+" within")
	Contains(t, run.LastNotice(), "nothing has checked it")
}
