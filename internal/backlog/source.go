package backlog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// source is a file's text, and the way back to its bytes.
type source struct {
	name string
	raw  []byte
	// text is UTF-8 with no byte-order mark, and every line ending is "\n".
	text string
	// origin[i] is where text[i] starts in raw. One more entry marks the end.
	origin []int32
	// breaks holds the position in text of each "\n".
	breaks []int

	utf16   byteOrder // nil for an encoding in which ASCII is one byte
	legacy  bool      // Windows-1252, with nothing in UTF-8
	newline string
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// edit replaces text[from:to].
type edit struct {
	from, to int
	text     string
}

func insert(at int, text string) edit { return edit{at, at, text} }

func decode(name string, raw []byte) (*source, error) {
	s := &source{name: name, raw: raw, origin: make([]int32, 0, min(len(raw), maxSize)+1)}
	if len(raw) > maxSize {
		return nil, s.errorf(0, "the file is over %d MB; split it, or move finished tasks elsewhere", maxSize>>20)
	}
	switch {
	case len(raw) < 2:
	case raw[0] == 0xFF && raw[1] == 0xFE, raw[0] != 0 && raw[1] == 0:
		s.utf16 = binary.LittleEndian
	case raw[0] == 0xFE && raw[1] == 0xFF, raw[0] == 0 && raw[1] != 0:
		s.utf16 = binary.BigEndian
	}
	var (
		text          []byte
		invalid, wide bool
	)
	for at := 0; at < len(raw); {
		r, size := s.runeAt(at)
		switch {
		case r == 0:
			return nil, s.errorf(len(s.breaks)+1, "this is not a text file; save it as UTF-8")
		case r == utf8.RuneError && size == 1:
			r, invalid = charmap.Windows1252.DecodeByte(raw[at]), true
		case r >= utf8.RuneSelf:
			wide = true
		case r == '\r' || r == '\n':
			ending := string(r)
			if next, more := s.runeAt(at + size); r == '\r' && next == '\n' {
				ending, size = "\r\n", size+more
			}
			r, s.newline = '\n', cmp.Or(s.newline, ending)
			s.breaks = append(s.breaks, len(text))
		}
		if r != '\uFEFF' || len(text) > 0 {
			for text = utf8.AppendRune(text, r); len(s.origin) < len(text); {
				s.origin = append(s.origin, int32(at))
			}
		}
		at += size
	}
	s.text, s.origin = string(text), append(s.origin, int32(len(raw)))
	s.legacy, s.newline = invalid && !wide, cmp.Or(s.newline, "\n")
	return s, nil
}

// runeAt returns the rune 0 for half a unit of UTF-16.
func (s *source) runeAt(at int) (r rune, size int) {
	rest := s.raw[at:]
	if s.utf16 == nil {
		return utf8.DecodeRune(rest)
	}
	if len(rest) < 2 {
		return 0, len(rest)
	}
	r = rune(s.utf16.Uint16(rest))
	if len(rest) >= 4 {
		if pair := utf16.DecodeRune(r, rune(s.utf16.Uint16(rest[2:]))); pair != utf8.RuneError {
			return pair, 4
		}
	}
	return r, 2
}

// apply returns the file's bytes with the edits made. They must not overlap.
func (s *source) apply(edits ...edit) []byte {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out bytes.Buffer
	var copied int32
	for _, e := range edits {
		out.Write(s.raw[copied:s.origin[e.from]])
		out.Write(s.encode(e.text))
		copied = s.origin[e.to]
	}
	out.Write(s.raw[copied:])
	return out.Bytes()
}

func (s *source) encode(text string) []byte {
	text = strings.ReplaceAll(text, "\n", s.newline)
	if s.utf16 != nil {
		var out []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			out = s.utf16.AppendUint16(out, unit)
		}
		return out
	}
	if s.legacy {
		// What the code page lacks is written as UTF-8, which decode reads too.
		if out, err := charmap.Windows1252.NewEncoder().String(text); err == nil {
			return []byte(out)
		}
	}
	return []byte(text)
}

// line returns the number, from 1, of the line that holds a position.
func (s *source) line(at int) int {
	n, _ := slices.BinarySearch(s.breaks, at)
	return n + 1
}

func (s *source) lineStart(at int) int { return strings.LastIndexByte(s.text[:at], '\n') + 1 }

func (s *source) errorf(line int, format string, args ...any) error {
	where := s.name
	if line > 0 {
		where = fmt.Sprintf("%s: line %d", s.name, line)
	}
	return fmt.Errorf("%s: %s", where, fmt.Sprintf(format, args...))
}
