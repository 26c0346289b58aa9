package gate

import (
	"regexp"
	"strings"
)

// maxTests bounds the tests that are remembered from one gate.
const maxTests = 200_000

// Language is that of a test.
type Language string

// The languages whose test tools are understood.
const (
	Go         Language = "go"
	JavaScript Language = "js"
	Python     Language = "python"
	Rust       Language = "rust"
)

// Test is one test, or one case of it, as its tool reported it.
type Test struct {
	Language Language `json:"language"`
	// Scope is its package, file, class or module, if the tool said.
	Scope string `json:"scope,omitempty"`
	// Name is what the source calls it: a function's name, or a title.
	Name string `json:"name"`
	// Case is a subtest or a set of parameters, with its punctuation.
	Case   string `json:"case,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

func (t Test) String() string {
	separator := "::"
	switch {
	case t.Scope == "":
		separator = ""
	case t.Language == Go:
		separator = "."
	case t.Language == JavaScript:
		separator = " > "
	}
	return t.Scope + separator + t.Name + t.Case
}

// reading is what has been learned from a gate's output so far. Every line is
// tried against every tool, since a script or a makefile may run any of them.
type reading struct {
	ran []Test
	// unloaded names the packages and files whose tests could not be run.
	unloaded []string
	// buildError is set by a compiler's or a loader's complaint.
	buildError bool
	coverage   coverage
	golang     goReading
	node       nodeReading
}

var (
	pytestResult   = regexp.MustCompile(`^(PASSED|FAILED|ERROR) (\S+\.py(?:::\w+)*)::(\w+)(\[.*?\])?(?: - .*)?$`)
	pytestUnloaded = regexp.MustCompile(`^ERROR (\S+\.py)(?: - .*)?$`)
	unittestPassed = regexp.MustCompile(`^(\w+) \(([\w.]+)\) \.\.\. ok$`)
	unittestFailed = regexp.MustCompile(`^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)`)
	cargoResult    = regexp.MustCompile(`^test (?:(\S+)::)?(\w+)(?: - should panic)? \.\.\. (ok|FAILED)$`)

	buildError = regexp.MustCompile(`^error: could not compile|\berror TS\d+:|^ImportError while (importing|loading)` +
		`|Test suite failed to run|Failed Suites \d|Exception during run:` +
		`|\bERR_MODULE_NOT_FOUND\b|Cannot find (module|package) '|does not provide an export named|SyntaxError: Named export`)
)

// read takes in a line, and returns those to show in its place.
func (r *reading) read(line string) []string {
	r.coverage.read(line)
	r.buildError = r.buildError || buildError.MatchString(line)
	if shown, ok := r.readGo(line); ok {
		return shown
	}
	if r.readNode(line) || r.readPython(line) || r.readCargo(line) {
		return nil
	}
	return []string{line}
}

// readPython, like its fellows, reports whether the line only told of a pass.
func (r *reading) readPython(line string) bool {
	if m := pytestResult.FindStringSubmatch(line); m != nil {
		return r.add(Test{Language: Python, Scope: m[2], Name: m[3], Case: m[4], Failed: m[1] != "PASSED"})
	}
	if m := pytestUnloaded.FindStringSubmatch(line); m != nil {
		r.addUnloaded(m[1])
	}
	if m := unittestPassed.FindStringSubmatch(line); m != nil {
		return r.add(Test{Language: Python, Scope: strings.TrimSuffix(m[2], "."+m[1]), Name: m[1]})
	}
	switch m := unittestFailed.FindStringSubmatch(line); {
	case m == nil:
	case strings.HasPrefix(m[2], "unittest.loader."):
		r.addUnloaded(m[1])
	default:
		r.add(Test{Language: Python, Scope: strings.TrimSuffix(m[2], "."+m[1]), Name: m[1], Failed: true})
	}
	return false
}

func (r *reading) readCargo(line string) bool {
	m := cargoResult.FindStringSubmatch(line)
	return m != nil && r.add(Test{Language: Rust, Scope: m[1], Name: m[2], Failed: m[3] != "ok"})
}

// add records a test, and reports whether it passed.
func (r *reading) add(t Test) bool {
	if len(r.ran) < maxTests {
		r.ran = append(r.ran, t)
	}
	return !t.Failed
}

func (r *reading) addUnloaded(name string) {
	r.buildError = true
	if len(r.unloaded) < maxFailing {
		r.unloaded = append(r.unloaded, name)
	}
}

func (r *reading) fault() Fault {
	if r.buildError {
		return Unbuilt
	}
	return CheckFailed
}
