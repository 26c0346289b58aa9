// Ralph works through a checklist with a coding agent, one task at a time, and
// hands back commits that each have evidence behind them.
//
// Run "ralph --help" for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"
)

// cli lists the commands. Each has a file of its own, and a Run method that
// may ask for a context.Context and a *console.
type cli struct {
	Demo       demoCmd       `cmd:"" help:"See a run from label to merge, with GitHub and the agent simulated."`
	Serve      serveCmd      `cmd:"" help:"Run the GitHub App."`
	Run        runCmd        `cmd:"" help:"Work through a backlog file in this checkout, committing to its branch."`
	Backlog    backlogCmd    `cmd:"" help:"Show the tasks of a backlog file, and which is next."`
	Status     statusCmd     `cmd:"" help:"Report the runs of this checkout, and those of the server."`
	Init       initCmd       `cmd:"" help:"Detect the project and write .github/ralph.yml. Nothing is overwritten."`
	Doctor     doctorCmd     `cmd:"" help:"Check git, the sandbox, the agents, the database and the App, and say how to mend them."`
	Backup     backupCmd     `cmd:"" help:"Copy the server's SQLite database and stored credentials to a file."`
	Restore    restoreCmd    `cmd:"" help:"Put a backup in the data folder. Nothing is overwritten."`
	Completion completionCmd `cmd:"" help:"Print the script that completes ralph's commands in a shell."`
	Version    versionCmd    `cmd:"" help:"Print Ralph's version."`
}

// The exit codes, beside 0 and 128 plus a signal.
const (
	exitFailed  = 1 // failed, or a limit tripped
	exitUsage   = 2 // bad usage, configuration or input
	exitWaiting = 3 // stopped, or waiting for a person
)

// exitError chooses the exit code for an error. With a nil err, the command
// has already said all that there is to say.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }
func (e exitError) Unwrap() error { return e.err }

func main() {
	os.Exit(run(untilSignal(), os.Args[1:], &console{os.Stdin, os.Stdout, os.Stderr, os.Getenv}))
}

func run(ctx context.Context, args []string, con *console) int {
	parser := kong.Must(&cli{},
		kong.Name("ralph"),
		kong.Description("Work through a checklist with a coding agent, one proved commit at a time."),
		kong.Writers(con.stdout, con.stderr),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(con),
	)
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = slices.Concat(args[1:], []string{"--help"})
	case args[0] == "--version":
		args = []string{"version"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(con.stderr, "ralph: %v\nRun \"ralph --help\" for usage.\n", err)
		return exitUsage
	}
	if err = command.Run(); err == nil {
		return 0
	}
	exit := exitError{exitFailed, err}
	errors.As(err, &exit)
	if sig, ok := errors.AsType[signalError](context.Cause(ctx)); ok {
		exit = exitError{128 + int(sig.signal), sig}
	}
	if exit.err != nil {
		fmt.Fprintln(con.stderr, "ralph:", exit.err)
	}
	return exit.code
}
