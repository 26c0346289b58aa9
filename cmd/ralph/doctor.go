package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"ralph/internal/config"
	"ralph/internal/credentials"
	"ralph/internal/doctor"
	"ralph/internal/local"
	"ralph/internal/loop"
)

type doctorCmd struct {
	Config string `placeholder:"FILE" help:"The server's file, as given to ralph serve or ralph run."`
}

func (c doctorCmd) Run(ctx context.Context, con *console) error {
	env, err := config.LoadEnv(con.getenv)
	if err != nil {
		return exitError{exitUsage, err}
	}
	// With no App there is no server, and the settings that matter are ralph run's.
	var server config.Server
	if _, noApp := credentials.Find(env); errors.Is(noApp, credentials.ErrNone) {
		server, err = local.Settings(ctx, ".", c.Config, con.getenv)
	} else {
		server, err = config.LoadServer(c.Config)
	}
	if err != nil {
		return exitError{exitUsage, err}
	}

	report := doctor.Examine(ctx, doctor.Options{Server: server, Env: env, Getenv: con.getenv, Now: time.Now})
	if err := ctx.Err(); err != nil {
		return err
	}
	width := 0
	for _, r := range report {
		width = max(width, len(r.Subject))
	}
	for _, r := range report {
		head := fmt.Sprintf("%-7s  %-*s  ", r.Health, width, r.Subject)
		fmt.Fprintln(con.stdout, head+strings.ReplaceAll(r.Text, "\n", "\n"+strings.Repeat(" ", len(head))))
	}
	if n := report.Failures(); n > 0 {
		return fmt.Errorf("%s failed", loop.Count(n, "check"))
	}
	return nil
}
