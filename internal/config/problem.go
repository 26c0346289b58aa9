package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one thing wrong with the settings.
type Problem struct {
	// Source is the file, variable or flag.
	Source string
	// Line counts from 1. It is 0 where there are no lines.
	Line int
	// Key is the setting's whole name, such as limits.iterations.
	Key    string
	Cause  string
	Remedy string
}

func (p Problem) String() string {
	text := p.Source
	if p.Line > 0 {
		text += ", line " + strconv.Itoa(p.Line)
	}
	if p.Key != "" {
		text += ": " + p.Key
	}
	return text + ": " + p.Cause + "; " + p.Remedy
}

// Problems is the error for settings that cannot be used. It holds all that is
// wrong, so that one edit can mend it.
type Problems []Problem

// mostShown keeps a file that is not a configuration at all from filling a comment.
const mostShown = 30

func (ps Problems) Error() string {
	var lines []string
	for _, p := range ps[:min(len(ps), mostShown)] {
		lines = append(lines, p.String())
	}
	if len(ps) > mostShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(ps)-mostShown))
	}
	return strings.Join(lines, "\n")
}

// err is nil if there are no problems, and otherwise has them in reading order.
func (ps Problems) err() error {
	if len(ps) == 0 {
		return nil
	}
	rank := map[string]int{}
	for _, p := range ps {
		rank[p.Source] = cmp.Or(rank[p.Source], len(rank)+1)
	}
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(rank[a.Source], rank[b.Source]), cmp.Compare(a.Line, b.Line))
	})
	return ps
}

// fault is a problem that has yet to be given its place.
type fault struct{ cause, remedy string }

// quote shows a file's text on one line of bounded length.
func quote(text string) string { return strconv.Quote(clip(text)) }

func clip(text string) string {
	const most = 60
	count := 0
	for i := range text {
		if count++; count > most {
			return text[:i] + "…"
		}
	}
	return text
}

// suggest is the remedy for a word that is not among the valid ones.
func suggest(word string, valid []string) string {
	if near := nearest(word, valid); near != "" {
		return "did you mean " + quote(near) + "?"
	}
	return "use " + either(valid)
}

// nearest returns the valid word that was probably meant, or nothing.
func nearest(word string, valid []string) string {
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	word = plain.Replace(strings.ToLower(clip(word)))
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range valid {
		bare := plain.Replace(strings.ToLower(candidate))
		distance := levenshtein.ComputeDistance(word, bare)
		if min(len(word), len(bare)) >= 4 && (strings.Contains(word, bare) || strings.Contains(bare, word)) {
			distance = min(distance, 2) // max_iterations for iterations
		}
		if distance < least && 2*distance <= len(bare) {
			best, least = candidate, distance
		}
	}
	return best
}

func either(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
