package git

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// The modes of a tree's entries.
const (
	modeTree       = "40000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
	modeGitlink    = "160000"
)

// An objectReader reads objects through one long-lived git process, since
// starting one for each would cost more than the rest of an iteration.
type objectReader struct {
	gitDir string

	mu      sync.Mutex
	cmd     *exec.Cmd
	request io.WriteCloser
	reply   *bufio.Reader
	trees   map[string][]treeEntry
}

type treeEntry struct{ mode, name, hash string }

func (r *objectReader) start() (err error) {
	cmd := in(r.gitDir, "cat-file", "--batch-command").command(context.Background())
	if r.request, err = cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.cmd, r.reply = cmd, bufio.NewReader(stdout)
	return nil
}

func (r *objectReader) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cmd != nil {
		_ = r.cmd.Process.Kill() // it only reads
		_ = r.cmd.Wait()
		r.cmd = nil
	}
}

// ask returns the size of an object, and its content unless verb is "info".
func (r *objectReader) ask(verb, object string) (size int64, content []byte, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cmd == nil {
		if err := r.start(); err != nil {
			return 0, nil, fmt.Errorf("starting git cat-file: %w", err)
		}
	}
	if _, err := fmt.Fprintln(r.request, verb, object); err != nil {
		return 0, nil, fmt.Errorf("asking git for %s: %w", object, err)
	}
	header, err := r.reply.ReadString('\n')
	if err != nil {
		return 0, nil, fmt.Errorf("asking git for %s: %w", object, err)
	}
	var hash, kind string
	if _, err := fmt.Sscan(header, &hash, &kind, &size); err != nil {
		return 0, nil, fmt.Errorf("git cat-file: %s", strings.TrimSpace(header))
	}
	if verb == "info" {
		return size, nil, nil
	}
	content = make([]byte, size+1)
	_, err = io.ReadFull(r.reply, content)
	return size, content[:size], err
}

func (r *objectReader) read(object string) ([]byte, error) {
	_, content, err := r.ask("contents", object)
	return content, err
}

// list returns the entries of a tree, or of a commit's tree, sorted by name.
func (r *objectReader) list(tree string) ([]treeEntry, error) {
	r.mu.Lock()
	entries, ok := r.trees[tree]
	r.mu.Unlock()
	if ok {
		return entries, nil
	}
	data, err := r.read(tree + "^{tree}")
	if err != nil {
		return nil, err
	}
	const hashSize = 20
	for len(data) > 0 {
		label, rest, _ := bytes.Cut(data, []byte{0})
		if len(rest) < hashSize {
			return nil, fmt.Errorf("the tree %s is malformed", tree)
		}
		mode, name, _ := strings.Cut(string(label), " ")
		entries = append(entries, treeEntry{strings.TrimLeft(mode, "0"), name, hex.EncodeToString(rest[:hashSize])})
		data = rest[hashSize:]
	}
	slices.SortFunc(entries, func(a, b treeEntry) int { return strings.Compare(a.name, b.name) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trees == nil {
		r.trees = map[string][]treeEntry{}
	}
	r.trees[tree] = entries
	return entries, nil
}

// lookup finds a path in a tree, following no link.
func (r *objectReader) lookup(tree, path string) (treeEntry, error) {
	at := treeEntry{mode: modeTree, name: ".", hash: tree}
	if path == "." {
		return at, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if at.mode != modeTree {
			return treeEntry{}, fs.ErrNotExist
		}
		entries, err := r.list(at.hash)
		if err != nil {
			return treeEntry{}, err
		}
		i, found := slices.BinarySearchFunc(entries, name, func(e treeEntry, name string) int { return strings.Compare(e.name, name) })
		if !found {
			return treeEntry{}, fs.ErrNotExist
		}
		at = entries[i]
	}
	return at, nil
}
