package main

import (
	"context"

	"github.com/rs/zerolog"

	"ralph/internal/demo"
)

type demoCmd struct {
	Watch bool `help:"Play at a human pace, and leave the dashboard open."`
}

func (c demoCmd) Run(ctx context.Context, con *console) error {
	return demo.Play(ctx, demo.Options{
		Out: con.stdout, Log: con.logger().Level(zerolog.ErrorLevel), Watch: c.Watch, Colour: con.colours(con.stdout),
	})
}
