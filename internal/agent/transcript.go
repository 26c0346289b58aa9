package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"ralph/internal/iteration"
	"ralph/internal/secret"
)

const (
	// maxLine bounds the memory that a line of output takes. Longer ones carry a
	// tool's output or a file's content, which no event shows.
	maxLine = 1 << 20
	// maxText bounds an event's text, in runes.
	maxText = 16 << 10
)

// transcript gathers what a CLI prints. An adapter's read fills it in.
type transcript struct {
	cli  adapter
	emit func(Event)
	mask func(string) string

	mu sync.Mutex
	account
	pending strings.Builder // text that is arriving in pieces
}

// account is what a CLI has said of its turn so far.
type account struct {
	heard time.Time
	// ended is when the CLI gave its final event, and failure that event's error.
	ended   time.Time
	failure string
	// status is the HTTP status behind the failure, and reset the end of a
	// limit, as the CLI tells them.
	status int
	reset  time.Time
	// spoke is set once the model has said anything. notice is the CLI's last warning.
	spoke  bool
	notice string
	spend  iteration.Spend
}

func (t *transcript) snapshot() account {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.account
}

func (t *transcript) clean(text string) string {
	return shorten(strings.TrimRight(t.mask(printable(text)), " \t\n"), maxText)
}

func (t *transcript) say(text string) {
	if text = t.clean(text); text != "" {
		t.spoke = true
		t.emit(Event{Kind: Text, Text: text})
	}
}

// sayPart collects a piece of text, to be said whole at the next flush, since a
// secret cannot be masked in halves.
func (t *transcript) sayPart(text string) {
	if t.pending.WriteString(text); t.pending.Len() > maxLine {
		t.flush()
	}
}

func (t *transcript) flush() {
	t.say(t.pending.String())
	t.pending.Reset()
}

func (t *transcript) call(tool, gist string) {
	t.emit(Event{Kind: ToolCall, Tool: t.clean(tool), Text: t.clean(gist)})
}

func (t *transcript) warn(text string) {
	text = t.clean(text)
	if text != "" && !slices.ContainsFunc(t.cli.traits().noise, func(start string) bool { return strings.HasPrefix(text, start) }) {
		t.notice = text
		t.emit(Event{Kind: Notice, Text: text})
	}
}

func (t *transcript) succeed() { t.ended, t.failure, t.status = time.Now(), "", 0 }

func (t *transcript) fail(message string, status int) {
	t.ended, t.failure, t.status = time.Now(), cmp.Or(t.clean(message), "it gave no reason"), status
	if t.failure != t.notice {
		t.warn(t.failure)
	}
}

// resume takes back a final event, for a CLI that has gone on working.
func (t *transcript) resume() { t.ended, t.failure, t.status = time.Time{}, "", 0 }

// decode reads an event, passing over any field whose type is not the expected one.
func decode[T any](line []byte, event *T) bool {
	err := json.Unmarshal(line, event)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return bytes.HasPrefix(line, []byte("{")) && (err == nil || mistyped)
}

// stream is an io.Writer that feeds a transcript line by line.
type stream struct {
	t      *transcript
	stderr bool
	// keys masks private keys in plain text, which span lines. It is nil for events.
	keys *secret.Writer
	line []byte
	size int // of the line so far, which is dropped past maxLine
}

func newStream(t *transcript, stderr bool) *stream {
	s := &stream{t: t, stderr: stderr}
	if stderr || t.cli.traits().plain {
		s.keys = secret.NewMasker().Writer(splitter{s})
	}
	return s
}

func (s *stream) Write(p []byte) (int, error) {
	s.t.mu.Lock()
	defer s.t.mu.Unlock()
	s.t.heard = time.Now()
	if s.keys != nil {
		return s.keys.Write(p)
	}
	return splitter{s}.Write(p)
}

// splitter cuts a stream into lines, with the transcript's lock held.
type splitter struct{ *stream }

func (s splitter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if s.size += len(part); s.size <= maxLine {
			s.line = append(s.line, part...)
		}
		if part[len(part)-1] == '\n' {
			s.endLine()
		}
	}
	return len(p), nil
}

func (s *stream) endLine() {
	switch plain := s.t.cli.traits().plain; {
	case s.size > maxLine:
		s.t.warn(fmt.Sprintf("left out a line of %d MB", s.size>>20))
	case !s.stderr && s.t.cli.read(s.line, s.t):
	case plain && !s.stderr:
		s.t.say(string(s.line))
	default:
		s.t.warn(string(s.line))
	}
	s.line, s.size = s.line[:0], 0
}

// close takes a last line that has no newline.
func (s *stream) close() {
	s.t.mu.Lock()
	defer s.t.mu.Unlock()
	if s.keys != nil {
		_ = s.keys.Close() // a splitter never fails
	}
	if s.size > 0 {
		s.endLine()
	}
	s.t.flush()
}
