package gitdb_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ralph/internal/ghsim/gitdb"
)

func open(t *testing.T) *gitdb.DB {
	db := gitdb.Init(t.TempDir(), "refs/heads/main")
	t.Cleanup(func() {
		if db.Close(); db.Err() != nil {
			t.Error("git or the disk failed")
		}
	})
	return db
}

func file(db *gitdb.DB, path string, mode gitdb.Mode, content string) gitdb.Entry {
	return gitdb.Entry{Path: path, Mode: mode, SHA: db.Write(gitdb.KindBlob, []byte(content))}
}

func commit(db *gitdb.DB, entries ...gitdb.Entry) string {
	return db.WriteCommit(gitdb.Commit{Tree: db.Edit("", entries)})
}

func TestEachFileGetsItsOwnPatch(t *testing.T) {
	db := open(t)
	before := commit(db, file(db, "a", gitdb.File, "plain\n"), file(db, "b", gitdb.File, "mode\n"), file(db, "e", gitdb.File, "gone\n"))
	after := commit(db, file(db, "a", gitdb.Symlink, "b"), file(db, "b", gitdb.Executable, "mode\n"),
		file(db, "c", gitdb.File, "\x00"), file(db, "d/é\n", gitdb.File, "diff --git a b\n@@\n"))
	var got []string
	for _, f := range db.Diff(before, after) {
		got = append(got, fmt.Sprintf("%s %s +%d -%d", f.Path, f.Status, f.Additions, f.Deletions))
	}
	want := []string{"a changed +1 -0", "b modified +0 -0", "c added +0 -0", "d/é\n added +2 -0", "e removed +0 -1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFollowFindsEverySurvivingLine(t *testing.T) {
	db, random := open(t), rand.New(rand.NewPCG(1, 2))
	for range 10 {
		var before, after []string
		for i := range 60 {
			before = append(before, fmt.Sprintln("old", i))
			if random.IntN(15) == 0 {
				after = append(after, fmt.Sprintln("new", i))
			}
			if random.IntN(15) != 0 {
				after = append(after, before[i])
			}
		}
		version := func(lines []string) string { return commit(db, file(db, "f", gitdb.File, strings.Join(lines, ""))) }
		diff := db.Diff(version(before), version(after))[0]
		for i, line := range before {
			if got, want := diff.Follow(i+1), slices.Index(after, line)+1; got != want {
				t.Fatalf("line %d went to %d, want %d, in\n%s", i+1, got, want, diff.Patch)
			}
		}
	}
}
