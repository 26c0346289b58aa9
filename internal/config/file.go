package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
)

// Where a repository keeps its settings.
const (
	// RepoPath is shared by everyone who works on the repository. The same path
	// in an organisation's .github repository gives the organisation's.
	RepoPath = ".github/ralph.yml"
	// LocalPath is one person's, for ralph run, and is not committed.
	LocalPath = ".github/ralph.local.yml"
)

// MaxFileSize is the most that a file of settings may hold.
const MaxFileSize = 256 * KB

// File is one layer of settings. With no Data it changes nothing.
type File struct {
	// Name is what errors call it.
	Name string
	Data []byte
}

// readFile reads no more than it takes to see that a file is too large.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(MaxFileSize)+1))
}

// pastedSpace matches a no-break space, as copied from a web page, in a line's
// indentation or just after its key.
var pastedSpace = regexp.MustCompile(`^[ -]*(\w+: *)?\x{a0}`)

// parse returns the file's one document, or nil if it has none.
func (f File) parse() (*yaml.Node, *Problem) {
	if Size(len(f.Data)) > MaxFileSize {
		return nil, f.problem(0, "the file is larger than "+MaxFileSize.String(), "move long commands into scripts, and long instructions into AGENTS.md")
	}
	text := toUTF8(f.Data)
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, f.problem(i+1, "this is not UTF-8 text", "save the file as UTF-8")
		}
		if pastedSpace.Match(line) {
			return nil, f.problem(i+1, "this line has a no-break space, which YAML does not take for a space", "type its spaces again")
		}
	}

	var found *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, f.syntaxProblem(err, string(text))
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case found != nil:
			return nil, f.problem(document.Line, "a second YAML document starts here", "remove the --- line")
		default:
			found = document.Content[0]
		}
	}
}

// toUTF8 undoes what Windows' editors and shells do to a file. UTF-16 with no
// byte-order mark is known by its first character, which in YAML is ASCII.
func toUTF8(data []byte) []byte {
	order := unicode.LittleEndian
	switch {
	case len(data) < 2:
		return data
	case data[0] == 0 || data[0] == 0xfe && data[1] == 0xff:
		order = unicode.BigEndian
	case data[1] != 0 && (data[0] != 0xff || data[1] != 0xfe):
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	text, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
	if err != nil {
		return data
	}
	return text
}

func (f File) syntaxProblem(err error, text string) *Problem {
	remedy := "check the indentation, and put a value in quotes if it holds \": \" or starts with a symbol"
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return f.problem(0, "this is not valid YAML: "+clip(err.Error()), remedy)
	}
	lines := strings.Split(text, "\n")
	line := load.Mark.Line
	switch {
	case line == 0:
		line = 1 + strings.Count(text[:min(load.Mark.Index, len(text))], "\n")
	case load.ContextMark.Line > 0 && !strings.Contains(load.ContextMsg, "block"):
		// An unclosed quote or bracket is noticed long after the place to mend.
		if !strings.Contains(load.Message, "tab") {
			line = load.ContextMark.Line
		}
	}
	line = min(line, len(lines))
	if strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t") {
		return f.problem(line, "this line is indented with a tab, which YAML forbids", "indent with spaces")
	}
	if strings.HasPrefix(lines[line-1], "```") {
		return f.problem(line, "this is a Markdown fence, not YAML", "remove the lines of backticks")
	}
	return f.problem(line, fmt.Sprintf("this is not valid YAML (%.120s)", load.Message), remedy)
}

func (f File) problem(line int, cause, remedy string) *Problem {
	return &Problem{Source: f.Name, Line: line, Cause: cause, Remedy: remedy}
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
