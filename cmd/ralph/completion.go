package main

import (
	"github.com/alecthomas/kong"

	"ralph/internal/completion"
	"ralph/internal/config"
)

type completionCmd struct {
	Shell completion.Shell `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c completionCmd) Run(con *console, command *kong.Context) error {
	return completion.Write(con.stdout, c.Shell, command.Model, map[string][]string{
		"sandbox": config.Bwrap.Choices(),
		"agent":   config.Claude.Choices(),
	})
}
