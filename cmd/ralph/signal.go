package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// echoTime is how long more signals count as part of the first. timeout(1) signals
// a program and then its group, and a closing terminal and its shell each hang up.
const echoTime = time.Second

// signalError is the cause of the context's end when a signal arrives.
type signalError struct{ signal syscall.Signal }

func (e signalError) Error() string { return "ended by " + unix.SignalName(e.signal) }

// untilSignal returns a context that the first signal ends. A later one ends the
// process.
func untilSignal() context.Context {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // catching it would undo nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	return untilFirst(signals, func() { signal.Stop(signals) })
}

// untilFirst calls stopCatching once the first signal's echoes are over.
func untilFirst(signals <-chan os.Signal, stopCatching func()) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		sig, _ := (<-signals).(syscall.Signal)
		cancel(signalError{sig})
		time.AfterFunc(echoTime, stopCatching)
	}()
	return ctx
}
