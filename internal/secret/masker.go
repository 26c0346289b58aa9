package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const (
	// mask is what a secret becomes.
	mask = "***"
	// shortest is the least length of a value worth masking. A shorter one
	// would also mask ordinary words, and so give itself away.
	shortest = 6
)

// A Masker replaces known values, and whatever [Find] finds, with "***". It is
// safe for concurrent use.
type Masker struct {
	values []string
}

// NewMasker returns a Masker that knows the values, also as they look in a
// JSON string, a URL or base64. It ignores values of fewer than six bytes.
func NewMasker(values ...string) *Masker {
	return new(Masker).With(values...)
}

// With returns a Masker that knows more values.
func (m *Masker) With(values ...string) *Masker {
	forms := slices.Clone(m.values)
	for _, value := range values {
		value = strings.TrimSpace(value)
		if len(value) < shortest {
			continue
		}
		quoted, _ := json.Marshal(value) // A string always marshals.
		forms = append(forms, value, string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
		forms = append(forms, base64Forms(value)...)
		// A log may put something before each line of a key.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= keyLine && !strings.HasPrefix(line, "-----") {
				forms = append(forms, line)
			}
		}
	}
	slices.Sort(forms)
	return &Masker{values: slices.Compact(forms)}
}

// base64Forms returns the characters that depend on value alone, for each of
// the three places where it can start within longer encoded text, such as
// "user:token" in an Authorization header.
func base64Forms(value string) []string {
	var forms []string
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
		forms = append(forms, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
	}
	return forms
}

// Mask returns text with its secrets masked.
func (m *Masker) Mask(text string) string {
	data := []byte(text)
	return string(appendMasked(nil, data, m.spans(data), 0, len(data)))
}

func (m *Masker) spans(text []byte) []span {
	spans := shaped(text)
	for _, value := range m.values {
		for start := range occurrences(text, value) {
			spans = append(spans, span{start: start, end: start + len(value)})
		}
	}
	return merge(spans)
}

// appendMasked appends text[from:to], with one mask for each span that starts
// there and nothing for the rest of a span that started earlier.
func appendMasked(out, text []byte, spans []span, from, to int) []byte {
	for _, s := range spans {
		if s.start >= to {
			break
		}
		if s.start >= from {
			out = append(append(out, text[from:s.start]...), mask...)
		}
		from = min(max(from, s.end), to)
	}
	return append(out, text[from:to]...)
}
