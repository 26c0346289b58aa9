package secret

import (
	"bytes"
	"regexp"
)

const keyStart = "-----BEGIN "

var (
	keyHeader = regexp.MustCompile(`^-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----`)
	keyFooter = regexp.MustCompile(`^-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----`)
)

const (
	// keyLine is the least base64 that counts as a line of a key.
	keyLine = 40
	// keyGap is the most that may part two lines of a key: indentation, quotes,
	// a log's timestamp, or the headers of an encrypted key.
	keyGap = 256
)

// privateKeys finds PEM and PGP private keys however their lines are wrapped.
// A header with no key after it, as in code that parses keys, is not one.
func privateKeys(text []byte) []span {
	var spans []span
	for start := range occurrences(text, keyStart) {
		if length, _ := measureKey(text[start:]); length > 0 {
			spans = append(spans, span{start, start + length, "private key"})
		}
	}
	return spans
}

// measureKey returns the length of the key that starts text, or 0. One that
// was cut off reaches to its last line. open says that more text could change
// the answer.
func measureKey(text []byte) (length int, open bool) {
	text = text[:min(len(text), longest)]
	last := len(keyHeader.Find(text))
	if last == 0 {
		return 0, len(text) < 64 && !bytes.Contains(text, []byte("\n"))
	}
	run := 0
	for i := last; i < len(text); i++ {
		if b := text[i]; alphanumeric(b) || b == '+' || b == '/' || b == '=' {
			if run++; run >= keyLine {
				length, last = i+1, i+1
			}
			continue
		}
		run = 0
		if text[i] == '-' {
			if footer := keyFooter.Find(text[i:]); footer != nil && length > 0 {
				return i + len(footer), false
			} else if footer != nil || bytes.HasPrefix(text[i:], []byte(keyStart)) {
				return length, false
			}
		}
		if i-last > keyGap {
			return length, false
		}
	}
	return length, len(text) < longest
}
