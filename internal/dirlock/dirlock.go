// Package dirlock keeps processes from deleting directories that others are
// using. Its locks are the kernel's, so those of a killed process vanish with
// it and no pid or timestamp has to be believed.
package dirlock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Share creates dir if need be and marks it as in use, by any number of
// holders, until the file is closed.
func Share(ctx context.Context, dir string) (*os.File, error) {
	return wait(ctx, dir, syscall.LOCK_SH)
}

// Own is like [Share] but waits to be the only holder.
func Own(ctx context.Context, dir string) (*os.File, error) {
	return wait(ctx, dir, syscall.LOCK_EX)
}

func wait(ctx context.Context, dir string, how int) (*os.File, error) {
	for {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
		f, err := os.Open(dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		locked := make(chan error, 1)
		go func() { locked <- flock(f, how) }()
		select {
		case err = <-locked:
		case <-ctx.Done():
			go func() { <-locked; _ = f.Close() }()
			return nil, ctx.Err()
		}
		if err == nil && stillAt(f, dir) {
			return f, nil
		}
		_ = f.Close()
		if err != nil {
			return nil, fmt.Errorf("locking %s: %w", dir, err)
		}
	}
}

// stillAt is false if the holder before us deleted the directory.
func stillAt(f *os.File, dir string) bool {
	held, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(dir)
	return err == nil && os.SameFile(held, named)
}

func flock(f *os.File, how int) error {
	for {
		if err := syscall.Flock(int(f.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// IfIdle calls do as the only holder of dir, or not at all if dir is in use or gone.
func IfIdle(dir string, do func() error) error {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	switch err := flock(f, syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return nil
	case err != nil:
		return fmt.Errorf("locking %s: %w", dir, err)
	case !stillAt(f, dir):
		return nil
	}
	return do()
}
