package scenario

import (
	"net/http"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"ralph/app"
	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/need"
)

func TestAFullDiskRefusesDeliveriesAndSaysWhy(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	w := New(t, Options{Idle: true, Server: sweepOften})
	w.Env.DatabaseURL = ""
	server := w.NewMachine("server", app.All)
	server.Start()
	// With a limit on the size of its files, the server can write to none.
	limitFiles := func(size uint64) {
		if err := unix.Prlimit(server.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
			t.Fatal(err)
		}
	}
	awaitSweeps(w, 1)
	w.Settle()
	limitFiles(0)
	before := len(w.Sim.Deliveries())
	run := w.Label(oneTask)
	w.Await("the labelling's delivery", func() bool {
		return slices.ContainsFunc(w.Sim.Deliveries(), func(d ghsim.Delivery) bool { return d.Action == "labeled" })
	})
	for _, d := range w.Sim.Deliveries()[before:] {
		Equal(t, "the answer to "+d.Action, d.Status, http.StatusServiceUnavailable)
	}
	awaitLogged(w, "the database's disk is full or cannot be written; free some space")

	limitFiles(unix.RLIM_INFINITY)
	run.Await(loop.Ready)
}
