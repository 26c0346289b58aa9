package main

import (
	"context"
	"errors"
	"fmt"

	"ralph/internal/scaffold"
)

type initCmd struct {
	Script        bool `help:"Also put the gate's commands in scripts/gate.sh."`
	Hook          bool `help:"Also write a pre-commit hook that runs the gate."`
	Workflow      bool `help:"Also write a GitHub workflow that runs the gate."`
	Containerfile bool `help:"Also write a Containerfile for the podman sandbox."`
	All           bool `help:"Write all four."`
}

func (c initCmd) Run(ctx context.Context, con *console) error {
	report, err := scaffold.Init(ctx, ".", scaffold.Extras{
		Script:        c.Script || c.All,
		Hook:          c.Hook || c.All,
		Workflow:      c.Workflow || c.All,
		Containerfile: c.Containerfile || c.All,
	})
	for _, name := range report.Created {
		fmt.Fprintln(con.stdout, "created", name)
	}
	for _, name := range report.Kept {
		fmt.Fprintln(con.stdout, "kept   ", name, "(it exists, and was not changed)")
	}
	if errors.As(err, &scaffold.Refusal{}) {
		return exitError{exitUsage, err}
	} else if err != nil {
		return err
	}

	if len(report.Gate) > 0 {
		fmt.Fprintln(con.stdout, "\nThe gate is:")
	}
	for _, command := range report.Gate {
		fmt.Fprintln(con.stdout, " ", command)
	}
	fmt.Fprintln(con.stdout)
	for _, advice := range report.Advice {
		fmt.Fprintln(con.stdout, advice)
	}
	fmt.Fprintln(con.stdout, `Commit any new files. Then try "ralph run FILE" on a checklist, or label an issue.`)
	return nil
}
