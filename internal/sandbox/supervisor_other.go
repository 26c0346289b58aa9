//go:build !linux

package sandbox

// Elsewhere the only kind is none, and the process group stands in for all this.

func takeCharge() error { return nil }

func killDescendants() {}

func (limits) impose() (restore func(), err error) { return func() {}, nil }

func (limits) passed() Reason { return Exited }
