package app_test

import (
	"testing"

	"ralph/internal/apptest"
	"ralph/internal/loop"
)

func TestARunThatWaitsForTheServersSettingsGoesOnAfterARestart(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{Settings: "use: [later]"})
	run := w.Label("- [ ] Add the model")
	run.Await(loop.Waiting, "no agent called")
	w.Settle()
	w.Restart(func() { w.Server.Agents = append(w.Server.Agents, w.Agent.Config("later")) })
	run.Await(loop.Ready)
}
