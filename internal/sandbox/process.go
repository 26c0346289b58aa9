package sandbox

import (
	"os/exec"
	"syscall"
	"time"
)

// patience is how long a supervisor gets to end by itself, and its output to
// drain. Only a stopped or wedged one needs it.
const patience = 10 * time.Second

// A process is a running supervisor, or the program that wraps one.
type process struct {
	link link
	// env is the kind's part of the command's environment.
	env    []string
	limits limits

	cmd    *exec.Cmd
	exited chan struct{}

	// passedCap names a cap that the kernel enforced, after the end.
	passedCap func() Reason
	// lastWords are what a wrapper printed apart from the command, after the end.
	lastWords func() string
	// release frees what the launcher made for this process.
	release func()
}

// newProcess gives cmd a session of its own, so that a terminal's signals
// reach only Ralph and the command cannot type into that terminal.
func newProcess(cmd *exec.Cmd, std streams) *process {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = std.in, std.out, std.err
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return &process{
		cmd:       cmd,
		exited:    make(chan struct{}),
		passedCap: func() Reason { return Exited },
		lastWords: func() string { return "" },
		release:   func() {},
	}
}

func (p *process) start() error {
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.cmd.Wait() // The verdict, not the wrapper's status, says how it ended.
		close(p.exited)
	}()
	return nil
}

// end has the supervisor kill everything, and waits until it has.
func (p *process) end() {
	p.link.hangUp()
	select {
	case <-p.exited:
	case <-time.After(patience):
	}
	p.kill()
	p.link.close()
}

// kill ends the process group, which may outlive a supervisor that was killed.
func (p *process) kill() {
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // It is usually empty.
	<-p.exited
}
