package dirlock_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"ralph/internal/dirlock"
)

func TestADirectoryInUseIsNotRemoved(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "work")
	user, err := dirlock.Share(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	removed := func() bool {
		if err := dirlock.IfIdle(dir, func() error { return os.Remove(dir) }); err != nil {
			t.Fatal(err)
		}
		_, err := os.Stat(dir)
		return errors.Is(err, fs.ErrNotExist)
	}
	if removed() {
		t.Fatal("it was removed while in use")
	}
	_ = user.Close()
	if !removed() {
		t.Fatal("it stayed once idle")
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	dir := t.TempDir()
	owner, err := dirlock.Own(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer owner.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := dirlock.Own(ctx, dir); !errors.Is(err, context.Canceled) {
		t.Errorf("a second owner got %v", err)
	}
}
