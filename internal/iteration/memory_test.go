package iteration

import (
	"strings"
	"testing"
)

func TestMemoryUpdate(t *testing.T) {
	before := Memory{Patterns: "Tables", Handoff: "Next, the route"}
	for name, c := range map[string]struct {
		markdown string
		want     Memory
	}{
		"nothing":                  {" \n", before},
		"one part":                 {"## Gotchas\n\nNames may be empty\n", Memory{Patterns: "Tables", Gotchas: "Names may be empty", Handoff: "Next, the route"}},
		"an empty part clears it":  {"## Current Handoff", Memory{Patterns: "Tables"}},
		"a title, any case, CRLF":  {"# Memory\r\n## codebase PATTERNS \r\na\r\nb\r\n", Memory{Patterns: "a\nb", Handoff: "Next, the route"}},
		"a heading inside a fence": {"## Current Handoff\n```\n## Usage\n```", Memory{Patterns: "Tables", Handoff: "```\n## Usage\n```"}},
		"a part at its limit":      {"## Current Handoff\n" + strings.Repeat("x", MaxMemoryPart), Memory{Patterns: "Tables", Handoff: strings.Repeat("x", MaxMemoryPart)}},
	} {
		if got, err := before.Update(c.markdown); got != c.want || err != nil {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, c.want)
		}
	}
}

func TestMalformedUpdateChangesNothing(t *testing.T) {
	before := Memory{Gotchas: "Kept"}
	for markdown, want := range map[string]string{
		"Just some notes":                                     "before the first",
		"## Gotchas\na\n## Thoughts\nb":                       `"Thoughts" is repeated or not one of the six`,
		"## Gotchas\na\n## Gotchas\nb":                        `"Gotchas" is repeated`,
		"## Gotchas\n" + strings.Repeat("x", MaxMemoryPart+1): `"Gotchas" has 601 bytes; shorten it to 600`,
	} {
		if got, err := before.Update(markdown); got != before || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %+v and %v, want an error with %q", markdown, got, err, want)
		}
	}
}

func TestMemoryReadsItsOwnMarkdown(t *testing.T) {
	want := Memory{Patterns: "a", Decisions: "b\n\nc", Commands: "```\nmake\n```", DoNotRepeat: "### d", Handoff: "e"}
	if got, err := (Memory{Gotchas: "old"}).Update(want.Markdown()); got != want || err != nil {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestLessonsKeepWhatLastsAndFits(t *testing.T) {
	got := Lessons([]Memory{
		{Patterns: "new\nshared", Decisions: "this run's", Handoff: "this run's", Commands: "make"},
		{Patterns: "shared\n" + strings.Repeat("x", MaxMemoryPart) + "\nold", Gotchas: "slow tests"},
	})
	if want := (Memory{Patterns: "new\nshared\nold", Gotchas: "slow tests", Commands: "make"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
