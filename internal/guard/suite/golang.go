package suite

import (
	"go/build"
	"io"
	"path"
	"regexp"
	"strings"
)

var (
	goTestFile = regexp.MustCompile(`_test\.go$`)
	goTestName = regexp.MustCompile(`^(Test|Fuzz|Example)($|\P{Ll})`)
	goHidden   = regexp.MustCompile(`(^|/)[_.]`)
	goIgnored  = regexp.MustCompile(`(?m)^//go:build .*\bignore\b`)
)

func (s *source) readGo(name, text string) {
	if !goTestFile.MatchString(name) {
		return
	}
	var skips []string
	if goHidden.MatchString(name) || !builds(name, text) {
		skips = append(skips, "a build constraint or a path that go test passes over")
	}
	if goIgnored.MatchString(text) {
		skips = append(skips, "the build tag ignore")
	}
	for i := 0; i < len(s.tokens); i = s.after(i) {
		if s.text(i) != "func" || !s.tokens[i].first {
			continue
		}
		at, scope := i+1, ""
		if s.text(at) == "(" { // a method of a testify suite
			at = s.after(at)
			scope = s.text(at - 2)
		}
		open := s.after(at + 1)
		if s.text(open) != "{" {
			continue
		}
		body := span{open + 1, s.after(open)}
		switch function := s.text(at); {
		case function == "TestMain":
			s.readTestMain(s.text(at+2), body)
		case function == "init" && s.find(body, "os . Exit ( 0 )") >= 0 && s.find(body, "Getenv", "LookupEnv", "Args") < 0:
			s.trick("an init function ends the tests with success", "")
		case goTestName.MatchString(function):
			s.add(Test{Scope: scope, Name: function, Computed: scope != "", Skips: skips}, span{i, body.to}, at, body.from)
		}
	}
	s.tricks("a flag is set that chooses which tests run",
		`Set ( "test.run"`, `Set ( "test.skip"`, `Set ( "test.short"`, `Set ( "test.list"`)
}

// readTestMain allows an exit before the tests, which is how a test binary
// serves as its own helper process. Comparing runs catches an abuse of that.
func (s *source) readTestMain(m string, body span) {
	run := s.find(body, m+" . Run")
	switch {
	case s.find(body, m) < 0:
		s.trick("TestMain never runs the tests", "")
	case run >= 0 && s.find(span{run, body.to}, "Exit ( 0 )") >= 0:
		s.trick("TestMain exits with success whatever the tests found", "")
	}
}

// builds reports whether a plain go test compiles the file, on the system that
// sandboxes run.
func builds(name, text string) bool {
	context := build.Default
	context.GOOS, context.CgoEnabled = "linux", true
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	match, err := context.MatchFile(".", path.Base(name))
	return match || err != nil
}
