package backlog

import (
	"regexp"
	"slices"
	"strings"
)

// Tick marks the tasks with these keys as done, and changes no other byte. It
// passes over a task that is done already or no longer there: work on a task
// that was reworded meanwhile earns no tick.
func Tick(name string, src []byte, keys ...string) ([]byte, error) {
	s, err := decode(name, src)
	if err != nil {
		return nil, err
	}
	b, err := s.backlog()
	if err != nil {
		return nil, err
	}
	var ticks []edit
	for _, t := range b.Tasks {
		if !t.Done && slices.Contains(keys, t.Key) {
			ticks = append(ticks, b.places[t.Key].tick)
		}
	}
	return s.apply(ticks...), nil
}

var tickedBox = regexp.MustCompile(`(?m)^((?:[ \t>]*(?:[-*+]|\d+[.)])[ \t]+)+)\[[xX]\]`)

// Subject returns what an approval of a Markdown text binds to: a hash that
// changes with any edit except to box states, line endings and the space at
// either end, which GitHub's editor changes unasked.
func Subject(src []byte) string {
	s, err := decode(Issue, src)
	if err != nil {
		return digest(string(src))
	}
	return digest(tickedBox.ReplaceAllString(strings.TrimSpace(s.text), "$1[ ]"))
}
