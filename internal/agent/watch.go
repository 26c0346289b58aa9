package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"ralph/internal/proxy"
)

// watch decides when a CLI that has not exited should be ended.
type watch struct {
	turn       *Turn
	transcript *transcript
	route      *proxy.Route // nil if the agent bypasses the proxy
	// changed is the latest change seen in the work tree.
	changed time.Time
}

// run returns when ctx is done, when the route has ended, or, with true, when
// the agent has outstayed its result.
func (w *watch) run(ctx context.Context) (lingered bool) {
	var (
		routeDone <-chan struct{}
		tick      <-chan time.Time
	)
	if w.route != nil {
		routeDone = w.route.Done()
	}
	if w.turn.Grace > 0 {
		tick = time.Tick(min(w.turn.Grace/4+1, time.Second))
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-routeDone:
			return false
		case <-tick:
			if w.lingering() {
				return true
			}
		}
	}
}

func (w *watch) lastRequest() time.Time {
	if w.route == nil {
		return time.Time{}
	}
	return w.route.LastActive()
}

func (w *watch) lingering() bool {
	past := func(t time.Time) bool { return time.Since(t) >= w.turn.Grace }
	said := w.transcript.snapshot()
	if !w.transcript.cli.traits().plain {
		return !said.ended.IsZero() && past(said.ended) && past(w.lastRequest())
	}
	// With no final event the result file has to do. An agent may write it early,
	// so any other sign of work keeps it alive.
	written, ok := resultTime(w.turn.ResultFile)
	if !ok || !past(written) || !past(said.heard) || !past(w.lastRequest()) || !past(w.changed) || w.route != nil && w.route.Busy() {
		return false
	}
	w.changed = lastChange(w.turn.Command.Dir)
	return past(w.changed)
}

// resultTime returns when the result file was written, if it holds a whole result.
func resultTime(path string) (time.Time, bool) {
	data, info, err := readUntrusted(filepath.Dir(path), filepath.Base(path))
	var result struct{ Status string }
	if err != nil || json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &result) != nil || result.Status == "" {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

// readUntrusted reads the start of a file that an agent may have replaced with a
// link or a pipe.
func readUntrusted(dir, name string) ([]byte, fs.FileInfo, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrInvalid}
	}
	data, err := io.ReadAll(io.LimitReader(file, maxLine))
	return data, info, err
}

// lastChange returns the newest time of change in a tree, leaving out any that
// claims to lie in the future.
func lastChange(dir string) (last time.Time) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.ModTime().After(last) && info.ModTime().Before(time.Now()) {
			last = info.ModTime()
		}
		return nil // the tree is changing, so files come and go
	})
	return last
}
