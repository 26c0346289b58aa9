package main

import (
	"context"
	"os"

	"github.com/rs/zerolog"
	"golang.org/x/term"

	"ralph/internal/demo"
)

type demoCmd struct {
	Watch bool `help:"Play at a human pace, and leave the dashboard open."`
}

func (c demoCmd) Run(ctx context.Context, con *console) error {
	file, ok := con.stdout.(*os.File)
	return demo.Play(ctx, demo.Options{
		Out: con.stdout, Log: con.logger().Level(zerolog.ErrorLevel), Watch: c.Watch,
		Colour: ok && term.IsTerminal(int(file.Fd())) && con.getenv("NO_COLOR") == "",
	})
}
