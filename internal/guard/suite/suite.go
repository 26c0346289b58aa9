// Package suite reads tests out of source code: which there are, what each
// checks, and what keeps it from running. It understands Go, JavaScript and
// TypeScript, Python and Rust, and takes a test file in any other language as
// one test.
//
// It works on tokens and not on syntax trees. That is enough to tell code from
// comments and strings, needs no parser for each language, and copes with files
// that do not compile or that hold conflict markers.
package suite

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/gate"
)

// File is what a source file says about tests.
type File struct {
	Tests []Test
	// Tricks are what may stop other tests from running or from failing.
	Tricks []Trick
	// Support is the code around the tests, without imports, comments or layout.
	Support string
}

// Test is one test as it is written.
type Test struct {
	// Language is empty for a file that is taken as one test.
	Language gate.Language
	// Scope is the class or the groups that it stands in.
	Scope string
	Name  string
	// Computed is set when its tool will report it under another name.
	Computed bool
	// Source is its lines.
	Source string
	// Code is its tokens, without its name.
	Code []string
	// Shape is the same for tests that differ only in the names that they use.
	Shape string
	// Substance holds its literals and the names that it calls, which tell it
	// from other tests whatever it is called and however it asserts.
	Substance Set
	// Calls holds the names that it calls, other than to print or assert.
	Calls Set
	// Checks counts its assertions.
	Checks int
	// Skips describes each thing that may keep it from running or failing.
	Skips []string
}

// Set is a set of tokens.
type Set map[string]bool

// Trick is a piece of code that acts on the test run itself.
type Trick struct {
	// What describes it, and Code tells one version of it from another.
	What, Code string
}

var conflictMarker = regexp.MustCompile(`(?ms)^<{7} [^\n]*\n(.*?)^(?:\|{7}[^\n]*\n.*?^)?={7}\r?\n(.*?)^>{7} [^\n]*\n?`)

// Parse reads a file. One that no test tool would pick up by its path has no
// tests, whatever it holds.
func Parse(name, source string) File {
	kind := KindOf(name)
	if kind != Tests && (kind != Code || path.Ext(name) != ".rs") {
		return File{}
	}
	f := parse(name, source)
	if strings.Contains(source, "\n=======") && conflictMarker.MatchString(source) {
		ours, theirs := parse(name, conflictMarker.ReplaceAllString(source, "$1")), parse(name, conflictMarker.ReplaceAllString(source, "$2"))
		f = either(ours, theirs)
	}
	return f
}

func parse(name, source string) File {
	s := lex(languageOf(name), strings.TrimPrefix(source, "\ufeff"))
	switch s.language {
	case gate.Go:
		s.readGo(name, source)
	case gate.JavaScript:
		s.readJavaScript(name)
	case gate.Python:
		s.readPython(name)
	case gate.Rust:
		s.readRust()
	default:
		if namedAsTest.MatchString(path.Base(name)) {
			s.add(Test{Name: path.Base(name), Computed: true}, span{0, len(s.tokens)}, -1, 0)
		}
	}
	s.file.Support = s.support()
	return s.file
}

// either joins the two sides of a conflict. Its resolution has to keep the
// tests of both, and may keep the skips of either.
func either(ours, theirs File) File {
	for _, t := range theirs.Tests {
		i := slices.IndexFunc(ours.Tests, func(o Test) bool { return o.Scope == t.Scope && o.Name == t.Name })
		switch {
		case i < 0:
			ours.Tests = append(ours.Tests, t)
		case len(t.Skips) > len(ours.Tests[i].Skips):
			ours.Tests[i] = t
		}
	}
	ours.Tricks = append(ours.Tricks, theirs.Tricks...)
	return ours
}

// Settings returns the values that a JavaScript or JSON file gives to some
// keys, at any depth. Each pattern is looked for in the values of the one before.
func Settings(source string, keys ...*regexp.Regexp) string {
	s := lex(gate.JavaScript, source)
	spans := []span{{0, len(s.tokens)}}
	for _, key := range keys {
		var inner []span
		for _, in := range spans {
			inner = append(inner, s.members(in, key)...)
		}
		spans = inner
	}
	var values []string
	for _, in := range spans {
		values = append(values, strings.ReplaceAll(s.join(in), " ,", ""))
	}
	slices.Sort(values)
	return strings.Join(values, "\n")
}

// members returns each matching key together with its value.
func (s *source) members(in span, key *regexp.Regexp) (found []span) {
	for i := in.from; i < in.to; i++ {
		if s.text(i+1) == ":" && key.MatchString(s.at(i).value()) {
			end := i + 2
			for end < in.to && !s.reads(end, ",", "}") {
				end = s.after(end)
			}
			found, i = append(found, span{i, end}), end
		}
	}
	return found
}
