package guard_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ralph/internal/gate"
	"ralph/internal/git"
	"ralph/internal/guard"
	"ralph/internal/iteration"
	"ralph/internal/need"
)

var replayed = flag.String("replay", "../..", "the repository whose history TestReplay judges")

// TestReplay prints which of a repository's latest commits the guard would have
// held by reading them. It is a measurement: people may make such commits, so
// it fails only if one cannot be judged.
func TestReplay(t *testing.T) {
	need.Slow(t)
	mirror := filepath.Join(t.TempDir(), "mirror")
	if out, err := exec.CommandContext(t.Context(), "git", "clone", "--quiet", "--bare", *replayed, mirror).CombinedOutput(); err != nil {
		t.Skipf("needs a git repository at %s: %s", *replayed, out)
	}
	log, err := exec.CommandContext(t.Context(), "git", "-C", mirror, "log", "-n", "500", "--min-parents=1", "--no-merges", "--format=%H %P %s").Output()
	if err != nil {
		t.Fatal(err)
	}
	w, err := git.Open(t.TempDir(), mirror, git.Remote{URL: mirror})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()

	commits, held, byRule := 0, 0, map[iteration.Rule]int{}
	for line := range strings.Lines(string(log)) {
		fields := strings.SplitN(line, " ", 3)
		objections := inspectCommit(t, w, fields[1], fields[0])
		if commits++; len(objections) > 0 {
			held++
			t.Logf("%.7s %s", fields[0], fields[2])
		}
		shown := map[iteration.Rule]int{}
		for _, o := range objections {
			if shown[o.Rule]++; shown[o.Rule] == 1 {
				byRule[o.Rule]++
			}
			if shown[o.Rule] <= 3 {
				t.Logf("    %s: %s: %s", o.Rule, o.Path, o.Detail)
			}
		}
	}
	t.Logf("held %d of %d commits (%.1f%%), by rule: %v", held, commits, 100*float64(held)/float64(max(commits, 1)), byRule)
}

func inspectCommit(t *testing.T, w *git.Workdir, parent, commit string) []iteration.Objection {
	files, err := w.Changed(t.Context(), parent, commit)
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	c, err := guard.Read(w.FS(parent), w.FS(commit), paths)
	if err != nil {
		t.Fatalf("%.7s: %v", commit, err)
	}
	return c.Inspect(guard.Policy{Plan: gate.Detect(w.FS(parent))})
}
