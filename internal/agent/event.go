package agent

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Event is one thing that an agent said or did.
type Event struct {
	Kind EventKind
	// Tool is the tool's name, for a [ToolCall].
	Tool string
	// Text is what was said, or the gist of a tool's arguments. Secrets are
	// masked, and it holds no control character but newline and tab.
	Text string
}

// EventKind is the kind of an [Event].
type EventKind int

// The kinds of event.
const (
	Text     EventKind = iota // the model's words, or a line of a plain command's output
	ToolCall                  // a command run, a file read or edited
	Notice                    // a warning or an error from the CLI
)

// String returns the event on one line. A tool call is shortened.
func (e Event) String() string {
	line := strings.ReplaceAll(e.Text, "\n", " ⏎ ")
	switch e.Kind {
	case ToolCall:
		return strings.TrimSpace("→ " + e.Tool + " " + shorten(line, 300))
	case Notice:
		return "! " + line
	case Text:
	}
	return line
}

func shorten(text string, runes int) string {
	if short := fmt.Sprintf("%.*s", runes, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

var escapes = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// printable keeps an agent from driving the terminal that shows its words.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, escapes.ReplaceAllString(text, ""))
}

// gist picks the argument that says most about a tool call.
func gist(arguments json.RawMessage) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &fields)
	for _, name := range []string{"command", "cmd", "file_path", "filePath", "pattern", "path", "url", "description"} {
		var value string
		if json.Unmarshal(fields[name], &value) == nil && value != "" {
			return value
		}
	}
	return string(arguments)
}
