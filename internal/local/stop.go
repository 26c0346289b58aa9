package local

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// stopFiles, from the checkout's root, are how other loops are told to stop.
var stopFiles = []string{"stop.md", ".ralph/stop"}

// poll is how often a file is looked for.
const poll = 100 * time.Millisecond

// A stopError names a stop file that exists.
type stopError string

func (e stopError) Error() string { return string(e) + " exists" }

func (c checkout) stopFile() error {
	for _, name := range stopFiles {
		if _, err := os.Lstat(filepath.Join(c.root, name)); err == nil {
			return stopError(name)
		}
	}
	return nil
}

// watchStopFiles returns a context that a stop file ends, as its cause.
func (c checkout) watchStopFiles(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for sleep(ctx, poll) == nil {
			if stop := c.stopFile(); stop != nil {
				cancel(stop)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
