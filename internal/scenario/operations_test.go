package scenario

import (
	"database/sql"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/backup"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
	"ralph/internal/need"
	"ralph/internal/store"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onSQLite sets a stage on SQLite, whatever the others use.
func onSQLite(t *testing.T, o Options) *World {
	o.Idle = true
	w := New(t, o)
	w.Env.DatabaseURL = ""
	w.Start()
	return w
}

func backUp(w *World) (file string) {
	file = filepath.Join(w.T.TempDir(), "ralph.zip")
	_, err := backup.Write(w.T.Context(), w.Env, file)
	noError(w.T, err)
	return file
}

func restoreElsewhere(w *World, file string) {
	w.Env.DataDir = filepath.Join(w.T.TempDir(), "new")
	_, err := backup.Restore(w.T.Context(), w.Env, file)
	noError(w.T, err)
}

func TestARunGoesOnFromARestoredBackup(t *testing.T) {
	t.Parallel()
	w := onSQLite(t, Options{NoApp: true})
	w.SetUp()
	second := w.Hold(2)
	run := w.Label(twoTasks)
	second.Await()
	w.Restart(func() { restoreElsewhere(w, backUp(w)) })
	run.Await(loop.Ready, "2 of 2 tasks done")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route", "Add the route"})
	Equal(t, "commits", len(run.Pull().Commits), 2)
	Equal(t, "pull requests", len(w.Repo.Pulls()), 1)
	Equal(t, "status comments", len(run.Comments())-len(run.Notices()), 1)
}

func TestABackupThatIsBehindGitHubDoublesNothing(t *testing.T) {
	t.Parallel()
	w := onSQLite(t, Options{})
	first := w.Hold(1)
	run := w.Label(twoTasks)
	first.Await()
	var file string
	w.Restart(func() { file = backUp(w) })
	run.Await(loop.Ready)

	w.Restart(func() { restoreElsewhere(w, file) })
	w.Await("the restored run to be ready", func() bool {
		runs, err := w.Store().Runs(t.Context())
		return err == nil && runs[0].State == loop.Ready
	})
	run.Await(loop.Ready, "2 of 2 tasks done")
	Equal(t, "commits", len(run.Pull().Commits), 2)
	Equal(t, "pull requests", len(w.Repo.Pulls()), 1)
	Equal(t, "status comments", len(run.Comments())-len(run.Notices()), 1)
}

func TestARunGoesOnFromADumpOfPostgreSQL(t *testing.T) {
	t.Parallel()
	dump, restore := need.Program(t, "pg_dump"), need.Program(t, "pg_restore")
	w := New(t, Options{Postgres: true})
	run := w.Label(oneTask)
	run.Await(loop.Ready)

	address, err := url.Parse(w.Env.DatabaseURL)
	noError(w.T, err)
	schema, server := address.Query().Get("search_path"), need.Env(t, "RALPH_TEST_POSTGRES")
	file := filepath.Join(t.TempDir(), "ralph.dump")
	tool := func(program string, args ...string) {
		if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
	}
	tool(dump, "--format=custom", "--file="+file, "--schema="+schema, server)
	w.Restart(func() {
		w.Env.DataDir = t.TempDir()
		tool(restore, "--no-owner", "--clean", "--dbname="+server, file)
	})
	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model"})
}

func TestLogsCarryDeliveryRepositoryIssueAndIteration(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Label(oneTask).Await(loop.Ready)
	deliveries := w.Sim.Deliveries()
	labelled := deliveries[slices.IndexFunc(deliveries, func(d ghsim.Delivery) bool { return d.Action == "labeled" })]
	line := func(text string) string {
		return regexp.MustCompile(`.*` + text + `.*`).FindString(w.Log())
	}
	Contains(t, line("delivery="+labelled.GUID), "event=issues", "repository=admin/shop", "issue=1")
	Contains(t, line("role=implement"), "repository=admin/shop", "issue=1", "iteration=1")
	Contains(t, line("Iteration 1 of"), "state=working", "iteration=1")
	Lacks(t, w.Log(), w.Sim.App().WebhookSecret, "ghs_")
}

func TestAServerWithoutItsDatabaseIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	w := onSQLite(t, Options{})
	probes := func() []int {
		return []int{w.Browser().Open(w.URL + "/healthz").Status, w.Browser().Open(w.URL + "/readyz").Status}
	}
	db, err := sql.Open("sqlite", "file:"+filepath.Join(w.Env.DataDir, store.File)+"?_pragma=busy_timeout(60000)")
	noError(w.T, err)
	defer db.Close()

	_, err = db.Exec("ALTER TABLE turns RENAME TO lost")
	noError(w.T, err)
	Equal(t, "the probes", probes(), []int{http.StatusOK, http.StatusServiceUnavailable})
	_, err = db.Exec("ALTER TABLE lost RENAME TO turns")
	noError(w.T, err)
	Equal(t, "the probes", probes(), []int{http.StatusOK, http.StatusOK})
}

func TestARestartBeforeTheInstallationSaysWhereToInstall(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true})
	w.Browser().Open(w.SetupLink()).Submit(map[string]string{"name": "Mine"}).Submit(nil).Submit(nil)
	w.Stop()
	w.Start()
	w.Await("a reminder", func() bool { return strings.Contains(w.Log(), "/github-apps/mine/installations/new") })
}
