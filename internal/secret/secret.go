// Package secret finds credentials in text and masks them.
//
// It knows two kinds: values that Ralph holds, and the shapes of well-known
// tokens and private keys. A shape needs its issuer's prefix and a body that
// looks random, so that documentation's "ghp_xxxx…" raises no alarm. Nothing
// here ever returns a secret's value.
package secret

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
)

// A Match says where a secret is, and not what it is.
type Match struct {
	// Kind names it for people, such as "GitHub token".
	Kind string
	// Line counts from 1.
	Line int
}

// Find returns the well-known tokens and the private keys in text, in order.
func Find(text string) []Match {
	data := []byte(text)
	var matches []Match
	line, counted := 1, 0
	for _, s := range merge(shaped(data)) {
		line += bytes.Count(data[counted:s.start], []byte("\n"))
		counted = s.start
		matches = append(matches, Match{Kind: s.kind, Line: line})
	}
	return matches
}

// A span is the place of a secret in some text.
type span struct {
	start, end int
	kind       string
}

// merge sorts spans and joins those that overlap.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var merged []span
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// occurrences yields every index of needle in text, overlapping ones included.
func occurrences(text []byte, needle string) iter.Seq[int] {
	sep := []byte(needle)
	return func(yield func(int) bool) {
		for from := 0; ; {
			i := bytes.Index(text[from:], sep)
			if i < 0 || !yield(from+i) {
				return
			}
			from += i + 1
		}
	}
}
