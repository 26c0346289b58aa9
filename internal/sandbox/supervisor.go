package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// supervisorArg, as the first argument, makes any binary that links this
	// package a supervisor, test binaries included.
	supervisorArg = "__sandbox-supervisor"
	// tunnelArg, as the second, says that its link is a tunnel. Otherwise that is
	// the socket at controlFD.
	tunnelArg = "tunnel"
	controlFD = 3

	watchInterval = 50 * time.Millisecond
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != supervisorArg {
		return
	}
	if err := supervisorMain(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "ralph:", err)
		syscall.Exit(1)
	}
	// Not os.Exit, whose hooks for coverage would print into the command's log.
	syscall.Exit(0)
}

func supervisorMain(args []string) error {
	// Caught and not ignored, since the command would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1),
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT, syscall.SIGPIPE)
	if err := takeCharge(); err != nil {
		return err
	}
	reach, inContainer := inheritSocket, slices.Contains(args, tunnelArg)
	if inContainer {
		reach = acceptTunnel
	}
	ralph, err := reach()
	if err != nil {
		return fmt.Errorf("reaching Ralph from the sandbox: %w", err)
	}
	var p plan
	if err := json.NewDecoder(ralph).Decode(&p); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the plan: %w", err)
	}
	if err := os.Chdir(p.Dir); err != nil {
		return err
	}
	if inContainer {
		if err := checkSharing(); err != nil {
			return err
		}
	}
	std, err := ralph.ready(p)
	if err != nil {
		return err
	}

	hungUp := make(chan struct{})
	go func() {
		pour(io.Discard, ralph)
		close(hungUp)
	}()
	v := execute(p, std, hungUp)
	killDescendants()
	ralph.report(v)
	if os.Getpid() != 1 {
		// With no process namespace, the group is all that macOS can find.
		return syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	}
	return nil
}

// checkSharing finds an engine that shares the work tree read-only, or as another
// user's. An agent would spend its turn there and leave nothing.
func checkSharing() error {
	info, err := os.Stat(".")
	if err != nil || info.Mode()&0o200 == 0 {
		return err // An earlier command made it read-only, which is not the engine's doing.
	}
	// Only a write tells, since a virtual machine's file system may make up its owners.
	probe, err := os.MkdirTemp(".", ".probe-")
	if err != nil {
		return fmt.Errorf("the container cannot write to its work tree (%w): Docker must not be rootless, "+
			"and a virtual machine must share Ralph's folders as writable", errors.Unwrap(err))
	}
	return os.Remove(probe)
}

// CannotRun starts what standard error says of a program that did not start. It
// tells that from a script which ends with the same code.
const CannotRun = "ralph: cannot run "

// execute runs the command until it ends or passes a cap, or Ralph hangs up.
func execute(p plan, std streams, hungUp <-chan struct{}) verdict {
	pid, err := spawn(p, std)
	if err != nil {
		fmt.Fprintf(std.err, CannotRun+"%s in the sandbox: %v\n", p.Args[0], err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return verdict{Code: 127}
		}
		return verdict{Code: 126}
	}
	ended := make(chan verdict, 1)
	go func() { ended <- reap(pid, p.Limits) }()
	watch := time.Tick(watchInterval)
	for {
		select {
		case v := <-ended:
			if v.Reason == Exited {
				v.Reason = p.Limits.passed()
			}
			return v
		case <-watch:
			if reason := p.Limits.passed(); reason != Exited {
				return verdict{Code: killed, Reason: reason}
			}
		case <-hungUp:
			return verdict{Code: killed}
		}
	}
}

func spawn(p plan, std streams) (pid int, err error) {
	// The supervisor's own environment is empty, or what the image sets.
	for _, pair := range p.Env {
		key, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(key, value); err != nil {
			return 0, fmt.Errorf("setting %s: %w", key, err)
		}
	}
	path, err := exec.LookPath(p.Args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, errors.Unwrap(err)
	}
	restore, err := p.Limits.impose()
	if err != nil {
		return 0, err
	}
	defer restore()
	return syscall.ForkExec(path, p.Args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{std.in.Fd(), std.out.Fd(), std.err.Fd()}})
}

// reap collects every child, orphans included, until pid ends or one of them
// turns out to have passed the memory cap between two looks.
func reap(pid int, l limits) verdict {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		ended, err := syscall.Wait4(-1, &status, 0, &usage)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return verdict{Code: killed}
		case l.Memory > 0 && int64(usage.Maxrss)<<10 > l.Memory: //nolint:unconvert // It is an int32 on 32-bit machines.
			return verdict{Code: killed, Reason: Memory}
		case ended == pid && status.Signaled():
			return verdict{Code: 128 + int(status.Signal())}
		case ended == pid:
			return verdict{Code: status.ExitStatus()}
		}
	}
}
