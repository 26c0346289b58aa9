// Package gitdb is the bare git repository behind a simulated one.
//
// Hundreds of scenarios share a few cores, so it starts git only for what git
// alone does well: packs, patches and merges. Objects and refs are written
// directly, objects are read through one long-lived `git cat-file`, and
// whatever is computed from object ids is remembered.
//
// A failure of git or of the disk is nothing that a caller could mend. As with
// bufio.Scanner, methods then return zero values and [DB.Err] has the cause.
// A DB is not safe for concurrent use, except where a method says so.
package gitdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Zero is the object id that stands for a missing ref.
const Zero = "0000000000000000000000000000000000000000"

const settings = `[core]
	bare = true
	fsync = none
[uploadpack]
	allowAnySHA1InWant = true
	allowFilter = true
`

// A DB is a bare repository that no other program writes to.
type DB struct {
	dir     string
	err     error
	reader  *reader
	refs    map[string]string
	commits map[string]Commit
	trees   map[string][]Entry
	diffs   map[[2]string][]FileDiff
	merges  map[[2]string]string
}

// Init makes an empty repository in dir whose HEAD is the ref head.
func Init(dir, head string) *DB {
	db := &DB{
		dir:     dir,
		refs:    map[string]string{},
		commits: map[string]Commit{},
		trees:   map[string][]Entry{},
		diffs:   map[[2]string][]FileDiff{},
		merges:  map[[2]string]string{},
	}
	db.check(os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700))
	db.check(os.MkdirAll(filepath.Join(dir, "refs"), 0o700))
	db.writeFile("config", []byte(settings))
	db.SetHead(head)
	return db
}

// Err returns the first failure since the last call.
func (db *DB) Err() error {
	err := db.err
	db.err = nil
	return err
}

// Close ends the process that reads objects.
func (db *DB) Close() {
	if db.reader != nil {
		db.reader.close()
		db.reader = nil
	}
}

// SetHead names the ref that a clone checks out.
func (db *DB) SetHead(ref string) { db.writeFile("HEAD", []byte("ref: "+ref+"\n")) }

// Ref returns the object that a full ref name points at, or "".
func (db *DB) Ref(name string) string { return db.refs[name] }

// Refs returns the sorted names of the refs that start with prefix.
func (db *DB) Refs(prefix string) []string {
	var names []string
	for name := range db.refs {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

var badRef = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$`)

// CanName reports whether name is a well-formed ref that is neither a folder
// of another ref nor inside one.
func (db *DB) CanName(name string) bool {
	if !strings.HasPrefix(name, "refs/") || strings.Count(name, "/") < 2 || len(name) > 255 || badRef.MatchString(name) {
		return false
	}
	for other := range db.refs {
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			return false
		}
	}
	return true
}

// SetRef points a ref at an object, or deletes it if sha is Zero.
func (db *DB) SetRef(name, sha string) {
	if sha != Zero {
		db.refs[name] = sha
		db.writeFile(name, []byte(sha+"\n"))
		return
	}
	delete(db.refs, name)
	db.check(os.Remove(filepath.Join(db.dir, name)))
	// An empty folder left behind would block a ref of the folder's name.
	for dir := filepath.Dir(name); dir != "refs"; dir = filepath.Dir(dir) {
		if os.Remove(filepath.Join(db.dir, dir)) != nil {
			break
		}
	}
}

func (db *DB) check(err error) bool {
	if err != nil && db.err == nil {
		db.err = fmt.Errorf("using the repository in %s: %w", db.dir, err)
	}
	return err == nil
}

// writeFile replaces a file at once, since a fetch may be reading it.
func (db *DB) writeFile(name string, data []byte) {
	path, staged := filepath.Join(db.dir, name), filepath.Join(db.dir, "staged")
	db.check(errors.Join(
		os.MkdirAll(filepath.Dir(path), 0o700),
		os.WriteFile(staged, data, 0o600),
		os.Rename(staged, path),
	))
}

func (db *DB) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = db.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_DIR=.", "LC_ALL=C",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
	}
	return cmd
}

func output(cmd *exec.Cmd, stdin io.Reader) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("git %s: %w: %s", cmd.Args[1], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
