package gh

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"
)

// The bounds of a log's failing part, in bytes.
const (
	maxLogLine  = 400
	maxLogClues = 1500
	maxLogTail  = 3000
)

var (
	logNoise = regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;]*[A-Za-z]`)
	logClue  = regexp.MustCompile(`FAIL|\b(?:[Ee]rror|ERROR|panic|not ok)\b|Error:`)
)

// step is what is kept of one step's output: its last lines, and the earlier
// ones that look like failures, since a test runner goes on long after them.
type step struct {
	clues    string
	tail     []string
	tailSize int
	cut      bool
}

func (s *step) add(line string) {
	s.tail, s.tailSize = append(s.tail, line), s.tailSize+len(line)+1
	for s.tailSize > maxLogTail {
		old := s.tail[0]
		s.tail, s.tailSize, s.cut = s.tail[1:], s.tailSize-len(old)-1, true
		if len(s.clues)+len(old) < maxLogClues && logClue.MatchString(old) {
			s.clues += old + "\n"
		}
	}
}

func (s *step) String() string {
	text := strings.Join(s.tail, "\n")
	if s.cut {
		text = s.clues + "[…]\n" + text
	}
	return strings.TrimSpace(text)
}

// failingPart returns the last step of an Actions log that reports an error,
// up to that error. If none does, it returns the end of the log.
func failingPart(log io.Reader) (string, error) {
	var current, failed step
	lines := bufio.NewReader(log)
	for {
		line, err := readLogLine(lines)
		if errors.Is(err, io.EOF) {
			if failed.tail == nil {
				failed = current
			}
			return failed.String(), nil
		}
		if err != nil {
			return "", err
		}
		if strings.HasPrefix(line, "##[group]Run ") {
			current = step{}
		}
		if line != "##[endgroup]" {
			current.add(strings.TrimPrefix(line, "##[group]"))
		}
		if strings.HasPrefix(line, "##[error]") {
			failed = current
		}
	}
}

// readLogLine returns the start of the next line, without its time or colours.
func readLogLine(r *bufio.Reader) (string, error) {
	start, more, err := r.ReadLine()
	line := clip(logNoise.ReplaceAllString(string(start), ""), maxLogLine)
	for more && err == nil {
		_, more, err = r.ReadLine()
	}
	return line, err
}
