package web_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

const markup = `<img src=x onerror=alert(1)><script>alert(2)</script>`

var tag = regexp.MustCompile(`<[^>]*>`)

// read returns a page's words, on one line.
func read(page apptest.Page) string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(page.HTML, " "))), " ")
}

func pathOf(run apptest.Run) string { return fmt.Sprintf("/runs/%d-%d-1", run.Repo.ID(), run.Number) }

func inOrder(t *testing.T, text string, phrases ...string) {
	t.Helper()
	rest := text
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", phrase, text)
		}
	}
}

func TestARunIsShownWithItsWordsAsText(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{})
	open := func(path string) apptest.Page { return w.Browser().Open(w.Dashboard() + path) }
	w.Agent.Does(func(c *apptest.Call) {
		c.Sh("echo 'said " + markup + "'; rm -f broken")
		c.Write("page.html", fmt.Sprintln(markup, c.N))
		c.Result = iteration.Result{Status: iteration.Done, Summary: "claimed " + markup}
		c.Respond(iteration.Fixed, "replied "+markup)
		if c.N == 1 {
			c.Write("broken", "")
		}
	})
	run := w.Run(w.Repo, w.Repo.As(ghsim.Writer).OpenIssue("Title "+markup, "- [ ] Escape `"+markup+"`", "ralph"))
	run.Await(loop.Ready)
	run.Writer().Review(run.Pull().Number, ghsim.CommentOnly, "", ghsim.Inline{Path: "page.html", Line: 1, Body: "Remark " + markup})
	head := run.AwaitPull(2).Head
	run.Await(loop.Ready)

	for path, phrases := range map[string][]string{
		"/": {"1 run needs a person", "Ready to merge", "Title " + markup, "admin/shop#1", "1 of 1 task"},
		pathOf(run): {
			"Title " + markup, "pull request #2", "3 iterations", "Review the pull request",
			"Tasks", "gated", "Findings", "f1 · thread · writer fixed",
			"Timeline", "Dealing with 1 finding pushed", head[:7], "Remark " + markup,
			"Escape " + markup + " pushed", "gated", "Escape " + markup + " gate failed", "untouched base done",
		},
		pathOf(run) + "/attempts/2": {"gate failed", "claimed " + markup, "Diff not pushed", "page.html", "+" + markup + " 1", "Gate failed"},
		pathOf(run) + "/attempts/4": {"page.html:1", "Remark " + markup, "fixed replied " + markup, "-" + markup + " 2", "+" + markup + " 3"},
	} {
		page := open(path)
		inOrder(t, read(page), phrases...)
		apptest.Lacks(t, page.HTML, "<img", "<script>", "ZgotmplZ", " style=")
		apptest.Contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';")
	}

	log := open(pathOf(run) + "/attempts/2/log")
	apptest.Contains(t, log.HTML, "said "+markup)
	apptest.Equal(t, "the log's headers",
		[]string{log.Header.Get("Content-Type"), log.Header.Get("X-Content-Type-Options"), log.Header.Get("Ralph-Log-Over")},
		[]string{"text/plain; charset=utf-8", "nosniff", "true"})
	apptest.Equal(t, "the log after its end", open(pathOf(run)+"/attempts/2/log?after="+log.Header.Get("Ralph-Log-After")).HTML, "")
	apptest.Equal(t, "a wrong place in the log", open(pathOf(run)+"/attempts/2/log?after=x").Status, http.StatusNotFound)
	apptest.Equal(t, "an attempt that never was", open(pathOf(run)+"/attempts/9").Status, http.StatusNotFound)

	apptest.Contains(t, open("/metrics").HTML,
		`ralph_runs{state="ready"} 1`, `ralph_runs{state="waiting"} 0`, "ralph_queue_age_seconds 0\n",
		`ralph_attempts_total{role="implement",verdict="gate_failed"} 1`, `ralph_attempts_total{role="fix",verdict="landed"} 1`,
		fmt.Sprintf(`ralph_github_rate_limit_remaining{installation="%d",resource="core"} `, w.Repo.InstallationID()))
}

func TestRunsThatNeedAPersonComeFirst(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{Server: func(s *config.Server) { s.Concurrency.Repository = 1 }})
	open := func(path string) apptest.Page { return w.Browser().Open(w.Dashboard() + path) }
	const waiting = 10
	for range waiting {
		w.Label("- [] Nearly a task").Await(loop.Waiting)
	}
	hold := w.Hold(1)
	working := w.Label("- [ ] Add the model")
	hold.Await()
	queued := w.Label("- [ ] Add the route")
	queued.Await(loop.Working)

	inOrder(t, read(open("/")), "(10) Runs", "Waiting for a person", "looks like a task", "2 more waiting", "Working", "admin/shop#11")
	apptest.Equal(t, "the runs on their state's page", strings.Count(open("/?state=waiting").HTML, `class="run"`), waiting)
	apptest.Equal(t, "the runs after nine", strings.Count(open("/?state=waiting&skip=9").HTML, `class="run"`), 1)
	apptest.Contains(t, read(open("/?state=merged")), "No run is merged")
	inOrder(t, read(open(pathOf(working))), "Live log", "Add the model running")
	apptest.Contains(t, read(open(pathOf(queued))), "queued")

	metrics := open("/metrics").HTML
	apptest.Contains(t, metrics, `ralph_runs{state="waiting"} 10`, `ralph_queue_length{kind="iteration"} 1`, "ralph_iterations_running 1\n")
	age, err := strconv.ParseFloat(regexp.MustCompile(`\nralph_queue_age_seconds (\S+)`).FindStringSubmatch(metrics)[1], 64)
	if err != nil || age <= 0 {
		t.Errorf("the queue's age is %v (%v)", age, err)
	}

	// Another process's handle on the database stands for another worker.
	stored, err := w.Store().RunAt(t.Context(), w.Repo.ID(), working.Number)
	var written strings.Builder
	for i := 0; i < 120 && err == nil; i++ {
		line := fmt.Sprintln("line", i)
		written.WriteString(line)
		err = w.Store().AppendLog(t.Context(), stored.ID, 2, line)
	}
	if err != nil {
		t.Fatal(err)
	}
	log := open(pathOf(working) + "/attempts/2/log")
	inOrder(t, log.HTML, strings.SplitAfter(written.String(), "\n")...)
	apptest.Equal(t, "the log is over", log.Header.Get("Ralph-Log-Over"), "false")
}

func TestAHeldChangeAndExitCriteriaAreShown(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{Settings: "protect: [add-the-model.txt]\n"})
	open := func(path string) string { return read(w.Browser().Open(w.Dashboard() + path)) }
	run := w.Label("- [ ] Add the model\n- [ ] Add the route\n\n## Exit criteria\n\n- [ ] `test -e README.md`\n")
	run.Await(loop.Waiting)
	inOrder(t, open(pathOf(run)), "waiting", "A change is held", "Answer on GitHub", "Timeline", "objected", "protected add-the-model.txt")
	inOrder(t, open(pathOf(run)+"/attempts/2"), "objected", "Diff not pushed", "+Add the model")

	run.Say("/ralph skip t2")
	run.Say("/ralph approve")
	run.Await(loop.Ready)
	inOrder(t, open(pathOf(run)), "Add the route skipped", "Exit criteria test -e README.md met", "Landing the approved change pushed")
}
