package runner

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"ralph/internal/agent"
	"ralph/internal/secret"
)

// The bounds, in bytes, on text that is stored with an attempt.
const (
	maxWord       = 100
	maxLine       = 1000
	maxText       = 4000
	maxTail       = 2000
	maxDiff       = 48 << 10
	maxReviewDiff = 200_000
)

// A journal is an iteration's live log. It knows the secrets to mask, and keeps
// the agent's last words for the next prompt.
type journal struct {
	masker atomic.Pointer[secret.Masker]

	mu     sync.Mutex
	out    io.Writer
	recent string
}

func newJournal(out io.Writer) *journal {
	j := &journal{out: cmp.Or(out, io.Discard)}
	j.masker.Store(secret.NewMasker())
	return j
}

// hide adds secrets. It may run beside the other methods, but not beside itself.
func (j *journal) hide(secrets ...string) { j.masker.Store(j.masker.Load().With(secrets...)) }

func (j *journal) mask(text string) string { return j.masker.Load().Mask(text) }

func (j *journal) masking(w io.Writer) io.WriteCloser { return j.masker.Load().Writer(w) }

// say logs the harness's own words.
func (j *journal) say(format string, args ...any) { j.output("ralph: " + fmt.Sprintf(format, args...)) }

func (j *journal) output(text string) {
	if text = strings.TrimRight(j.mask(printable(text)), "\n"); text != "" {
		j.mu.Lock()
		defer j.mu.Unlock()
		_, _ = io.WriteString(j.out, text+"\n") // a log that fails must not cost the work
	}
}

func (j *journal) event(e agent.Event) {
	line := e.String() + "\n"
	j.mu.Lock()
	defer j.mu.Unlock()
	_, _ = io.WriteString(j.out, line)
	j.recent += line[max(0, len(line)-maxTail):]
	j.recent = j.recent[max(0, len(j.recent)-maxTail):]
}

func (j *journal) tail() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.ToValidUTF8(j.recent, "")
}

// printable drops the characters that a terminal would obey or a database refuse.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// clip returns at most about size bytes of text, as valid UTF-8.
func clip(text string, size int) string {
	if len(text) > size {
		text = text[:size] + "…"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// list names a few items, and counts the rest.
func list(items []string) string {
	const most = 10
	named := strings.Join(first(most, items), ", ")
	if rest := len(items) - most; rest > 0 {
		named += fmt.Sprintf(" and %d more", rest)
	}
	return named
}
