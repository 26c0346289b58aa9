package gate

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

const (
	maxLine = 4 << 10
	// maxKept bounds each end of the output that is held in memory.
	maxKept = 256 << 10
)

var escapes = regexp.MustCompile(`\x1b(\[[0-9;?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\))|[\x00-\x08\x0b-\x1f\x7f]`)

// transcript is the writer that commands print to. It hands each line to a
// [reading], and keeps those that are worth showing.
type transcript struct {
	reading
	mu      sync.Mutex // a shell may copy its two streams at once
	partial []byte
	all     excerpt
	// last is the output of the latest command alone.
	last excerpt
}

func (t *transcript) begin(command string) {
	t.all.add("$ " + command)
	t.last = excerpt{}
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for piece := range bytes.Lines(p) {
		t.partial = append(t.partial, piece[:min(len(piece), maxLine-len(t.partial))]...)
		if piece[len(piece)-1] == '\n' {
			t.endLine()
		}
	}
	return len(p), nil
}

func (t *transcript) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.partial) > 0 {
		t.endLine()
	}
	t.keep(t.golang.flush())
}

func (t *transcript) endLine() {
	line := strings.TrimRight(string(t.partial), " \r\n")
	t.partial = t.partial[:0]
	line = line[strings.LastIndexByte(line, '\r')+1:] // a progress bar's last state
	t.keep(t.read(escapes.ReplaceAllString(strings.ToValidUTF8(line, "\ufffd"), "")))
}

func (t *transcript) keep(lines []string) {
	for _, line := range lines {
		t.all.add(line)
		t.last.add(line)
	}
}

// excerpt holds the two ends of a text of any length.
type excerpt struct {
	head, tail []byte
	cut        bool
}

func (e *excerpt) add(line string) {
	if len(e.head) < maxKept {
		e.head = append(append(e.head, line...), '\n')
		return
	}
	e.tail = append(append(e.tail, line...), '\n')
	if len(e.tail) > 2*maxKept {
		_, rest, _ := bytes.Cut(e.tail[maxKept:], []byte("\n"))
		e.tail, e.cut = bytes.Clone(rest), true
	}
}

func (e *excerpt) String() string {
	if e.cut {
		return fmt.Sprintf("%s%s%s", e.head, gap, e.tail)
	}
	return string(e.head) + string(e.tail)
}

const gap = "[... output left out ...]\n"

// shorten keeps whole lines from both ends of a text: the first error is
// usually the cause, and the summary comes last.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := text[:limit/3], text[len(text)-(limit-limit/3-len(gap)):]
	head = head[:strings.LastIndexByte(head, '\n')+1]
	_, tail, _ = strings.Cut(tail, "\n")
	return head + gap + tail
}
