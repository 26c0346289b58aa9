package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"ralph/internal/backup"
	"ralph/internal/config"
)

type backupCmd struct {
	File string `arg:"" help:"Where to write the backup. It must not exist."`
}

func (c backupCmd) Run(ctx context.Context, con *console) error {
	return transfer(ctx, con, backup.Write, c.File, "Saved %s from %s.\n")
}

type restoreCmd struct {
	File string `arg:"" help:"A file that ralph backup wrote."`
}

func (c restoreCmd) Run(ctx context.Context, con *console) error {
	return transfer(ctx, con, backup.Restore, c.File, "Restored %s to %s.\n")
}

func transfer(ctx context.Context, con *console, move func(context.Context, config.Env, string) ([]string, error), file, report string) error {
	env, err := config.LoadEnv(con.getenv)
	if err != nil {
		return exitError{exitUsage, err}
	}
	names, err := move(ctx, env, file)
	if _, refused := errors.AsType[backup.Refusal](err); refused {
		return exitError{exitUsage, err}
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(con.stdout, report, strings.Join(names, " and "), env.DataDir)
	return err
}
