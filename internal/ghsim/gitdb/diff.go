package gitdb

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// A FileDiff is the change to one file.
type FileDiff struct {
	Path, OldPath        string
	Status               string // In GitHub's words: added, removed, modified, renamed or changed.
	SHA                  string
	Additions, Deletions int
	Patch                string // The hunks, without the file's header.
}

var statusWords = map[byte]string{'A': "added", 'D': "removed", 'M': "modified", 'R': "renamed", 'T': "changed"}

// Diff returns the changes between two commits. A missing commit is empty.
func (db *DB) Diff(from, to string) []FileDiff {
	key := [2]string{db.TreeOf(from), db.TreeOf(to)}
	if files, ok := db.diffs[key]; ok || key[0] == key[1] {
		return files
	}
	trees := key
	for i := range trees {
		if trees[i] == "" {
			trees[i] = db.Edit("", nil)
		}
	}
	out, err := output(db.command(context.Background(), "diff-tree", "-r", "-M", "-z", "--raw", "-p", trees[0], trees[1]), nil)
	if !db.check(err) {
		return nil
	}
	db.diffs[key] = parseDiff(string(out))
	return db.diffs[key]
}

// parseDiff reads a raw record for each file, then the patches in the same order.
func parseDiff(out string) []FileDiff {
	var files []FileDiff
	for strings.HasPrefix(out, ":") {
		var record string
		var f FileDiff
		record, out, _ = strings.Cut(out, "\x00")
		f.Path, out, _ = strings.Cut(out, "\x00")
		words := strings.Fields(record) // two modes, two ids, the status
		f.SHA, f.Status = words[3], statusWords[words[4][0]]
		switch f.Status {
		case "renamed":
			f.OldPath = f.Path
			f.Path, out, _ = strings.Cut(out, "\x00")
		case "removed":
			f.SHA = words[2]
		}
		files = append(files, f)
	}
	patches := strings.Split("\n"+strings.TrimPrefix(out, "\x00"), "\ndiff --git ")[1:]
	for i := range files {
		f := &files[i]
		if f.Status == "changed" { // Git shows a change of type as a removal and an addition.
			patches = patches[1:]
		}
		if _, hunks, ok := strings.Cut(patches[0], "\n@@"); ok {
			f.Patch = "@@" + strings.TrimSuffix(hunks, "\n")
			f.Additions, f.Deletions = strings.Count(f.Patch, "\n+"), strings.Count(f.Patch, "\n-")
		}
		patches = patches[1:]
	}
	return files
}

// A PatchLine is a line of a patch with its numbers in the old and new file.
// A number is 0 on the side that lacks the line, and both are for a header.
type PatchLine struct {
	Text     string
	Old, New int
}

// Lines numbers the lines of the patch.
func (f FileDiff) Lines() []PatchLine {
	var lines []PatchLine
	var before, after int
	for text := range strings.Lines(f.Patch) {
		line := PatchLine{Text: strings.TrimSuffix(text, "\n")}
		if text[0] == '@' {
			words := strings.Fields(text)
			_, _ = fmt.Sscanf(words[1], "-%d", &before)
			_, _ = fmt.Sscanf(words[2], "+%d", &after)
		}
		if text[0] == ' ' || text[0] == '-' {
			line.Old = before
			before++
		}
		if text[0] == ' ' || text[0] == '+' {
			line.New = after
			after++
		}
		lines = append(lines, line)
	}
	return lines
}

// Follow returns the new number of an old line, or 0 if the line was changed.
func (f FileDiff) Follow(line int) int {
	shift := 0
	for _, l := range f.Lines() {
		switch {
		case l.Old == line:
			return l.New
		case l.Old > line:
			return line + shift
		case l.Old == 0 && l.New != 0:
			shift++
		case l.Old != 0 && l.New == 0:
			shift--
		}
	}
	return line + shift
}

// Merge returns the tree that merges two commits, or false if they conflict.
func (db *DB) Merge(ours, theirs string) (tree string, clean bool) {
	switch db.MergeBase(ours, theirs) {
	case "":
		return "", false
	case ours:
		return db.TreeOf(theirs), true
	case theirs:
		return db.TreeOf(ours), true
	}
	key := [2]string{ours, theirs}
	if _, ok := db.merges[key]; !ok {
		out, err := output(db.command(context.Background(), "merge-tree", "--write-tree", ours, theirs), nil)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
			out = nil
		} else if !db.check(err) {
			return "", false
		}
		db.merges[key] = strings.TrimSpace(string(out))
	}
	return db.merges[key], db.merges[key] != ""
}

// Pick returns the tree that applies commit c on top of onto, or false if they conflict.
func (db *DB) Pick(c Commit, onto string) (tree string, clean bool) {
	// Before git 2.40 merge-tree takes no merge base, so give onto's tree c's parent.
	standIn := Commit{Tree: db.TreeOf(onto), Parents: c.Parents, Author: c.Author, Committer: c.Committer}
	return db.Merge(db.WriteCommit(standIn), c.SHA)
}
