package main

import (
	"context"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"ralph/internal/config"
	"ralph/internal/local"
)

type runCmd struct {
	File          string   `arg:"" help:"The backlog: a Markdown checklist, a spec-kit tasks.md or a prd.json."`
	Config        string   `placeholder:"FILE" help:"The server's file, for agents and the sandbox. By default ~/.config/ralph/config.yml."`
	Agent         string   `placeholder:"NAME" help:"Use only this agent."`
	Model         string   `placeholder:"NAME" help:"Use this model."`
	Gate          []string `placeholder:"CMD" sep:"none" help:"A shell command that must pass before each commit. May be repeated."`
	Sandbox       string   `placeholder:"KIND" help:"bwrap, podman or none."`
	MaxIterations *int     `placeholder:"N" help:"Start at most this many more agents."`
	Once          bool     `help:"Stop after one iteration."`
	Approve       bool     `help:"Say yes to the question at which the run last ended."`
	Guidance      string   `placeholder:"TEXT" help:"Tell later iterations this."`
}

func (c runCmd) Run(ctx context.Context, con *console) error {
	// A pipe's reader may go first, as tee does at Ctrl-C, and the run has yet to be saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	unconfined := c
	unconfined.Sandbox = string(config.NoSandbox)
	outcome, err := local.Run(ctx, local.Options{
		File: c.File, Config: c.Config, Once: c.Once, Approve: c.Approve, Guidance: c.Guidance,
		Again: c.again(), Unconfined: unconfined.again(),
		Flags: config.Flags{Agent: c.Agent, Model: c.Model, Gate: c.Gate, Sandbox: c.Sandbox, MaxIterations: c.MaxIterations},
		Stdin: con.stdin, Stdout: con.stdout, Getenv: con.getenv,
	})
	switch outcome {
	case local.Failed:
		return exitError{exitFailed, err}
	case local.Refused:
		return exitError{exitUsage, err}
	case local.Waiting:
		return exitError{exitWaiting, err}
	case local.Finished:
	}
	return nil
}

// again returns the command as a shell needs it, without the answers in it.
func (c runCmd) again() string {
	words := []string{"ralph", "run", shellWord(c.File)}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, shellWord(value))
			}
		}
	}
	add("--config", c.Config)
	add("--agent", c.Agent)
	add("--model", c.Model)
	add("--gate", c.Gate...)
	add("--sandbox", c.Sandbox)
	if c.MaxIterations != nil {
		add("--max-iterations", strconv.Itoa(*c.MaxIterations))
	}
	if c.Once {
		words = append(words, "--once")
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
