package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"ralph/internal/loop"
	"ralph/internal/store"
)

func TestStatusOfTheServer(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	t.Chdir(dir)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	status := func(args ...string) string {
		var out strings.Builder
		getenv := func(name string) string { return map[string]string{"RALPH_DATA_DIR": dir}[name] }
		if code := run(ctx, append([]string{"status"}, args...), &console{stdout: &out, stderr: &out, getenv: getenv}); code != 0 {
			t.Fatalf("exit %d: %s", code, &out)
		}
		return out.String()
	}

	out := status()
	if _, err := os.Stat(store.File); err == nil || !strings.Contains(out, "no runs") {
		t.Fatalf("with no database, status must say so and create none: %s", out)
	}

	db, err := store.Open(ctx, store.Options{Dir: dir, Lease: time.Hour})
	check(err)
	defer db.Close()
	row, err := db.EnsureRun(ctx, store.Repo{ID: 1, Owner: "admin", Name: "shop"}, 7, 1)
	check(err)
	check(db.Wake(ctx, row.ID))
	turn, err := db.TakeTurn(ctx, row.ID)
	check(err)
	turn.Run.State, turn.Run.Title, turn.Run.Reason = loop.Waiting, "Add names", "A change is held."
	check(turn.Save(ctx, store.Progress{}))

	if out := status(); !strings.Contains(out, `admin/shop#7 "Add names": waiting`) || !strings.Contains(out, "A change is held.") {
		t.Errorf("the run is not listed:\n%s", out)
	}
	var report statusReport
	check(json.Unmarshal([]byte(status("--json")), &report))
	if len(report.Server) != 1 || report.Server[0].Issue != 7 || report.Local == nil {
		t.Errorf("the JSON holds %+v", report)
	}
}
