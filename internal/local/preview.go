package local

import (
	"context"
	"os"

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
