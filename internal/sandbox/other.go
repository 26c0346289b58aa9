//go:build !linux

package sandbox

import "errors"

func newBwrap(Options, user) (launcher, error) {
	return nil, errors.New("the bwrap sandbox needs Linux: choose sandbox: podman, which uses podman or Docker")
}

// Under none the process group stands in for the rest.

func takeCharge() error { return nil }

func killDescendants() {}

func (limits) impose() (restore func(), err error) { return func() {}, nil }

func (limits) passed() Reason { return Exited }
