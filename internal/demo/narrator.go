package demo

import (
	"fmt"
	"io"
	"strings"
)

// width is the column at which the narration wraps.
const width = 80

// A style is the parameter of a terminal's escape sequence.
type style string

const (
	plain style = ""
	bold  style = "1"
	faint style = "2"
	red   style = "31"
	green style = "32"
	blue  style = "34"
	cyan  style = "36"
)

// A voice is who a line of narration is about.
type voice struct {
	name  string
	style style
}

var (
	you        = voice{"you", cyan}
	ralph      = voice{"ralph", blue}
	theAgent   = voice{"agent", plain}
	gatePassed = voice{"gate", green}
	gateFailed = voice{"gate", red}
	evidence   = voice{"evidence", green}
	ciPassed   = voice{"CI", green}
	ciFailed   = voice{"CI", red}
	more       = voice{} // goes on from the line before
)

type narrator struct {
	out    io.Writer
	colour bool
}

func (n narrator) paragraph(s style, text string) {
	for _, line := range wrap(text, width) {
		fmt.Fprintln(n.out, n.paint(s, line))
	}
}

func (n narrator) say(v voice, format string, args ...any) {
	const margin = 12
	for _, line := range wrap(fmt.Sprintf(format, args...), width-margin) {
		fmt.Fprintln(n.out, n.paint(v.style, fmt.Sprintf("%*s", margin-2, v.name))+"  "+line)
		v = more
	}
}

func (n narrator) paint(s style, text string) string {
	if !n.colour || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func wrap(text string, columns int) []string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		for len(line) > columns {
			gap := strings.LastIndexByte(line[:columns+1], ' ')
			if gap <= 0 {
				break
			}
			lines, line = append(lines, line[:gap]), line[gap+1:]
		}
		lines = append(lines, line)
	}
	return lines
}
