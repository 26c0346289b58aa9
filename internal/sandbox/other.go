//go:build !linux

package sandbox

import "errors"

// A virtual machine's podman could neither run this binary as its supervisor
// nor reach a unix socket of the host.
var errNeedsLinux = errors.New("the bwrap and podman sandboxes need Ralph itself to run on Linux: " +
	"run it in a virtual machine, such as podman machine's, or choose sandbox: none to run with no sandbox")

func newBwrap(Options, user) (launcher, error) { return nil, errNeedsLinux }

func newContainer(Options, user) (launcher, error) { return nil, errNeedsLinux }

// Under none the process group stands in for the rest.

func takeCharge() error { return nil }

func killDescendants() {}

func (limits) impose() (restore func(), err error) { return func() {}, nil }

func (limits) passed() Reason { return Exited }
