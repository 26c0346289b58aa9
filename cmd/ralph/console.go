package main

import (
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"
)

// console is a command's view of the process that it runs in.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
}

// logger writes lines for a person on a terminal, and JSON anywhere else.
func (con *console) logger() zerolog.Logger {
	out := con.stderr
	if isTerminal(out) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly, NoColor: !con.colours(out)}
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(zerolog.InfoLevel).With().Timestamp().Logger()
}

// colours reports whether what is written to out may be coloured.
func (con *console) colours(out io.Writer) bool {
	return isTerminal(out) && con.getenv("NO_COLOR") == ""
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
