package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/need"
	"ralph/internal/store"
)

func TestFromFirstStartToMergeInABrowser(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	c := startChromium(t)
	w := apptest.New(t, apptest.Options{NoApp: true})

	c.open(w.SetupLink())
	c.see("h1", "Set up Ralph")
	c.photograph("setup")
	c.choose("Continue")
	c.see("h2", "Its permissions")
	c.photograph("setup-review")
	c.choose("Create it on GitHub")
	c.choose("Create GitHub App for")
	c.choose("Install it on GitHub")
	c.choose("Install on all repositories of admin")
	c.see("h1", "Ralph is installed on admin")
	c.photograph("setup-done")

	c.choose(w.Dashboard())
	c.see("h2", "No runs yet")
	c.photograph("empty")

	// The agent says each line when the test makes a file of that name.
	cues := t.TempDir()
	cue := func(name string) { c.check(os.WriteFile(filepath.Join(cues, name), nil, 0o644)) }
	w.Agent.Does(func(call *apptest.Call) {
		for _, name := range []string{"first", "second", "last"} {
			call.Sh(fmt.Sprintf("until [ -e '%s/%s' ]; do sleep 0.05; done; echo '%[2]s %s'", cues, name, markup))
		}
		call.Behave()
	})
	run := w.Run(w.Repo, w.Repo.As(ghsim.Writer).OpenIssue("Names "+markup, "- [ ] Add the model\n- [ ] Add the route\n", "ralph"))
	c.choose("Names " + markup)
	c.see("#timeline h3", "Add the model running")

	cue("first")
	c.see(".log", "first "+markup)
	apptest.Lacks(t, c.eval(`document.querySelector(".log").innerText`), "second")
	cue("second")
	c.see(".log", "first "+markup+"\nsecond "+markup)
	apptest.Equal(t, "elements made from markup", c.eval(`document.querySelectorAll("img, body script").length`), "0")
	apptest.Equal(t, "everything came from Ralph",
		c.eval(`performance.getEntriesByType("resource").every((r) => r.name.startsWith(location.origin + "/"))`), "true")
	c.photograph("working")

	c.tabTo("Add the model")
	cue("last")
	c.see("h1 .badge", "ready")
	apptest.Equal(t, "the focus stayed through the updates", c.eval(focusOn("Add the model")), "true")
	run.Await(loop.Ready)
	c.see(fmt.Sprintf(`.note a[href$="/pull/%d"]`, run.Pull().Number), "Review the pull request")
	c.photograph("ready")
	run.Say("/ralph approve")
	c.see("h1 .badge", "merged")
	apptest.Equal(t, "merged on GitHub", run.Pull().Merged, true)
	c.photograph("merged")

	c.choose("Add the route")
	c.see("#diff .added", "+Add the route")
	c.see(".log", "last "+markup)
	c.photograph("attempt")

	c.choose("Runs")
	c.see("h2", "Merged")
	w.Stop()
	c.see("#offline", "Not connected")
}

func TestABusyDashboardBehindATokenInABrowser(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	c := startChromium(t)
	w := apptest.New(t, apptest.Options{Idle: true})
	w.Env.AdminToken = "made-up"
	w.Start()
	label := func(title, body string) apptest.Run {
		return w.Run(w.Repo, w.Repo.As(ghsim.Writer).OpenIssue(title, body, "ralph"))
	}
	merged := label("Reject empty names", "- [ ] Add the check")
	merged.Await(loop.Ready)
	merged.Say("/ralph approve")
	label("Export orders as CSV", "- [ ] Add the route\n- [ ] Quote commas").Await(loop.Ready)
	label("Move the invoices to their own table", "- [ ] Add the table\n- [ ] [human] Run `migrate` on staging\n- [ ] Drop the column").Await(loop.Waiting)

	c.open(strings.Replace(w.Dashboard(), "://", "://anyone:made-up@", 1))
	c.see("#head", "2 runs need a person")
	var day time.Time
	past, err := store.Open(t.Context(), store.Options{Dir: w.Env.DataDir, URL: w.Env.DatabaseURL, Now: func() time.Time { return day }})
	c.check(err)
	defer past.Close()
	for ago := range 25 {
		day = time.Now().AddDate(0, 0, -ago)
		size := int64(ago * 5 % 7)
		c.check(past.AddSpend(t.Context(), store.Run{ID: "0-0-0"}, 1, iteration.Spend{Input: size * 400_000, USD: float64(size) * 1.25}))
	}
	c.see("#spend", "$90")
	c.choose("As a table")

	hold := w.Hold(len(w.Agent.Calls()) + 1)
	label("Rename "+strings.Repeat("AVeryLongName", 8), "- [ ] Rename it")
	hold.Await()
	c.see("h2", "Working")
	c.check(past.AddSpend(t.Context(), store.Run{ID: "0-0-0"}, 2, iteration.Spend{Input: 1, USD: 1}))
	c.see("#spend", "$91")
	apptest.Equal(t, "the table stayed open", c.eval(`document.querySelector("#figures").open`), "true")
	c.press("Enter", 13, "\r")
	c.photograph("runs")

	c.choose("Move the invoices")
	c.see(".task", "checkpoint")
	c.photograph("waiting")
}
