package secret

import (
	"bytes"
	"io"
	"slices"
)

// A Writer masks a stream exactly as [Masker.Mask] would mask the whole of it,
// however it is cut into writes. It holds back only an ending that could be the
// start of a secret, so a finished line normally passes at once.
type Writer struct {
	masker *Masker
	to     io.Writer
	// buf[:sent] has been passed on, and is kept because a secret or a word
	// that began there may go on.
	buf  []byte
	sent int
	out  []byte
}

// Writer returns a Writer in front of w. Close it to get the stream's end.
func (m *Masker) Writer(w io.Writer) *Writer {
	return &Writer{masker: m, to: w}
}

// Write passes on as much as is certain.
func (w *Writer) Write(p []byte) (int, error) {
	n := 0
	for chunk := range slices.Chunk(p, 8*longest) {
		w.buf = append(w.buf, chunk...)
		if err := w.pass(w.undecided()); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// Close passes on what was held back. It does not close the other writer.
func (w *Writer) Close() error {
	return w.pass(len(w.buf))
}

// pass sends buf up to end, and forgets what can no longer matter.
func (w *Writer) pass(end int) error {
	if end <= w.sent {
		return nil
	}
	spans := w.masker.spans(w.buf)
	w.out = appendMasked(w.out[:0], w.buf, spans, w.sent, end)

	keep := end
	for _, s := range spans {
		if s.start < end && end < s.end {
			keep = max(s.start, end-w.reach())
		}
	}
	keep = max(0, keep-lookBack)
	w.buf, w.sent = w.buf[:copy(w.buf, w.buf[keep:])], end-keep
	_, err := w.to.Write(w.out)
	return err
}

// reach is the length of the longest secret.
func (w *Writer) reach() int {
	reach := longest
	for _, value := range w.masker.values {
		reach = max(reach, len(value))
	}
	return reach
}

// undecided returns the first place in buf where a secret may start whose end
// has not come yet.
func (w *Writer) undecided() int {
	recent := max(0, len(w.buf)-longest)
	first := len(w.buf)
	for first > recent && tokenByte(w.buf[first-1]) {
		first--
	}
	for i := range occurrences(w.buf[recent:], keyStart) {
		if _, open := measureKey(w.buf[recent+i:]); open {
			first = min(first, recent+i)
		}
	}
	for _, value := range w.masker.values {
		first = min(first, partial(w.buf, value))
	}
	return first
}

// partial returns where text's longest ending that begins value starts.
func partial(text []byte, value string) int {
	for i := max(0, len(text)-len(value)+1); ; i++ {
		next := bytes.IndexByte(text[i:], value[0])
		if next < 0 {
			return len(text)
		}
		if i += next; string(text[i:]) == value[:len(text)-i] {
			return i
		}
	}
}
