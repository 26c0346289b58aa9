package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// style is the parameter of an ANSI colour code.
type style string

const (
	plain   style = ""
	faint   style = "2"
	active  style = "1;36"
	warning style = "1;33"
	success style = "1;32"
)

// screen writes whole lines and never moves the cursor, so that a pipe gets the
// same text as a terminal. A failed write is ignored: a run outlives its reader.
type screen struct {
	out    io.Writer
	in     *bufio.Reader
	colour bool
	// interactive is set when a person can be asked.
	interactive bool
}

func newScreen(in io.Reader, out io.Writer, getenv func(string) string) *screen {
	inFile, _ := in.(*os.File)
	outFile, _ := out.(*os.File)
	return &screen{
		out: out, in: bufio.NewReader(in),
		colour:      isTerminal(outFile) && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb",
		interactive: isTerminal(inFile) && isTerminal(outFile),
	}
}

func isTerminal(f *os.File) bool { return f != nil && term.IsTerminal(int(f.Fd())) }

// Printable drops control characters, since titles and diffs are others' words.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func (s *screen) write(as style, text, end string) {
	text = Printable(text)
	if s.colour && as != plain {
		text = "\x1b[" + string(as) + "m" + text + "\x1b[0m"
	}
	_, _ = io.WriteString(s.out, text+end)
}

func (s *screen) line(format string, args ...any) { s.write(plain, fmt.Sprintf(format, args...), "\n") }
func (s *screen) aside(format string, args ...any) {
	s.write(faint, fmt.Sprintf(format, args...), "\n")
}

func (s *screen) warn(format string, args ...any) {
	s.write(warning, "Warning: "+fmt.Sprintf(format, args...), "\n")
}

func (s *screen) heading(as style, format string, args ...any) {
	s.write(as, "\n"+fmt.Sprintf(format, args...), "\n")
}

// bar is drawn only where there is colour.
func (s *screen) bar(done, total int) string {
	const width = 20
	if !s.colour {
		return ""
	}
	full := width * done / total
	return strings.Repeat("█", full) + strings.Repeat("░", width-full) + " "
}

// stream returns a writer for the runner's log, which comes in whole lines.
func (s *screen) stream() io.Writer { return indented{s} }

type indented struct{ *screen }

func (w indented) Write(p []byte) (int, error) {
	w.write(plain, "  "+strings.ReplaceAll(strings.TrimSuffix(string(p), "\n"), "\n", "\n  "), "\n")
	return len(p), nil
}

// ask returns a line of input, which is empty if there is no more.
func (s *screen) ask(ctx context.Context, prompt string) (string, error) {
	s.write(active, prompt, " ")
	answer := make(chan string, 1)
	go func() {
		line, _ := s.in.ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
