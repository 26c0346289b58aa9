package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTally(t *testing.T) {
	pass := []event{{"output", "p", "TestA", "chatter\n"}, {"pass", "p", "TestA", ""}}
	ok := []event{{"output", "p", "", "ok  \tp\t0.1s\n"}, {"pass", "p", "", ""}}
	skip := func(why string) []event {
		return append([]event{{"output", "p", "TestB", why + "\n"}, {"skip", "p", "TestB", ""}}, ok...)
	}
	for name, c := range map[string]struct {
		rest  []event
		green bool
		want  string
	}{
		"all pass":        {ok, true, "ok  \tp\t0.1s\n1 passed, 0 failed\n"},
		"an allowed skip": {skip("needs SLOW"), true, "ok  \tp\t0.1s\n1 passed, 0 failed, 1 skipped\n"},
		"another skip": {skip("needs helm"), false,
			"needs helm\nFAIL\tp: TestB may not skip here; have .ci/run provide what it needs\nok  \tp\t0.1s\n1 passed, 1 failed\n"},
		"a failure": {[]event{{"output", "p", "TestB", "wrong\n"}, {"fail", "p", "TestB", ""}, {"fail", "p", "", ""}}, false,
			"wrong\n1 passed, 1 failed\n"},
		"a timeout":      {[]event{{"output", "p", "TestB", "panic\n"}, {"fail", "p", "", ""}}, false, "panic\n1 passed, 1 failed\n"},
		"a broken build": {slices.Concat(ok, []event{{"build-output", "", "", "undefined\n"}, {"fail", "q", "", ""}}), false, "ok  \tp\t0.1s\nundefined\n1 passed, 1 failed\n"},
		"cut short":      {nil, false, "1 passed, 1 failed\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var in, out strings.Builder
			for _, e := range slices.Concat(pass, c.rest) {
				if err := json.NewEncoder(&in).Encode(e); err != nil {
					t.Fatal(err)
				}
			}
			green := (&tally{maySkip: regexp.MustCompile("SLOW")}).read(strings.NewReader(in.String()), &out)
			if green != c.green || out.String() != c.want {
				t.Errorf("got %v and %q, want %v and %q", green, out.String(), c.green, c.want)
			}
		})
	}
}

func TestNoTestsIsNoSuccess(t *testing.T) {
	if new(tally).read(strings.NewReader(""), new(strings.Builder)) {
		t.Error("a run of no tests passed")
	}
}
