package main

import (
	"cmp"
	"context"
	"errors"

	"ralph/app"
	"ralph/internal/config"
)

type serveCmd struct {
	Config string   `placeholder:"FILE" help:"The server's file."`
	Poll   bool     `help:"Ask GitHub for news, for a server that it cannot reach."`
	Role   app.Role `enum:"all,web,worker" default:"all" help:"The part that this process plays: all, web or worker."`
}

func (c serveCmd) Run(ctx context.Context, con *console) error {
	server, serverErr := config.LoadServer(c.Config)
	env, envErr := config.LoadEnv(con.getenv)
	if err := errors.Join(serverErr, envErr); err != nil {
		return exitError{exitUsage, err}
	}
	err := app.Serve(ctx, app.Options{
		Server: server, Env: env, ConfigFile: c.Config, Role: c.Role, Poll: c.Poll,
		Getenv: con.getenv, Log: con.logger(), Stdout: con.stdout,
	})
	if _, bad := errors.AsType[config.Problems](err); bad {
		return exitError{exitUsage, err}
	}
	// A server ends only by failing or by a signal, which the exit code shows.
	return cmp.Or(err, context.Cause(ctx))
}
