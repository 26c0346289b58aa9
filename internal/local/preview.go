package local

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"ralph/internal/backlog"
	"ralph/internal/config"
)

// Settings returns those that a run in dir would start with, given no flag but
// --config. It writes nothing, and dir need not be in a checkout.
func Settings(ctx context.Context, dir, serverFile string, getenv func(string) string) (config.Server, error) {
	c, err := openCheckout(ctx, dir)
	if err != nil {
		c = checkout{root: dir, state: os.DevNull}
	}
	d := &driver{Options: Options{Config: serverFile, Getenv: getenv}, checkout: c}
	err = d.loadSettings()
	return d.settings.Server, err
}

// Backlog reads a file as a run would. It may also be a pipe, or in no checkout.
func Backlog(ctx context.Context, file string) (backlog.Backlog, error) {
	c, path, err := locate(ctx, file)
	if err == nil {
		return c.backlog(path)
	}
	if info, missing := os.Stat(file); missing != nil || info.IsDir() {
		return backlog.Backlog{}, err
	}
	if filepath.IsLocal(file) {
		return backlog.Load(os.DirFS("."), filepath.Clean(file))
	}
	if path, err = filepath.Abs(file); err != nil {
		return backlog.Backlog{}, err
	}
	// From above its folder, whose name is the feature's.
	root := filepath.Dir(filepath.Dir(path))
	return backlog.Load(os.DirFS(root), strings.TrimLeft(strings.TrimPrefix(path, root), "/"))
}
