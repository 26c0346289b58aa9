package gate

import (
	"path"
	"regexp"
	"strings"
)

var (
	tapResult = regexp.MustCompile(`^\s*(not )?ok \d+ (?:- )?(.*?)( # (?i:SKIP|TODO)\b.*| # time=\S+)?$`)
	tapEscape = strings.NewReplacer(`\#`, "#", `\\`, `\`)
	// specResult is a line of mocha or of node:test's spec reporter. Jest and
	// vitest mark a pass with ✓, but only while there is one test file, so their
	// passes would seem to vanish when a second file is added.
	specResult   = regexp.MustCompile(`^\s*([✔✖▶]) (.*?)(?: \([\d.]+m?s\))?( # .*)?$`)
	jestFailure  = regexp.MustCompile(`^  ● (?:(.*) › )?(.+)$`)
	vitestFailed = regexp.MustCompile(`^ FAIL  (.*) > (.+)$`)
	mochaTotal   = regexp.MustCompile(`^  \d+ passing \(`)
	mochaFailure = regexp.MustCompile(`^\s+\d+\) (.+)$`)
	eslintTotal  = regexp.MustCompile(`^\d+ problems? \(`)
	sourceFile   = regexp.MustCompile(`^(/.*|\S+)\.[cm]?[jt]sx?$`)
)

// nodeReading follows the tools of JavaScript.
type nodeReading struct {
	// result is set from a TAP result to the end of the details below it.
	result *tapDetails
	// groups holds the titles that the spec reporter opened as groups.
	groups map[string]bool
	// recap is set while the spec reporter repeats its failures.
	recap bool
	// numbered holds lines like "1) title", which are mocha's failures only if
	// its total follows.
	numbered []string
}

type tapDetails struct {
	passed, open bool
	// before is how many tests had run before this one.
	before int
}

// readNode reports whether the line only told of a pass.
func (r *reading) readNode(line string) bool {
	n, text := &r.node, strings.TrimSpace(line)
	if d := n.result; d != nil && (text == "---" || d.open && (text == "" || line[0] == ' ')) {
		d.open = text != "..."
		if text == "type: 'suite'" {
			r.ran = r.ran[:d.before]
		}
		return d.passed
	}
	n.result = nil
	if m := tapResult.FindStringSubmatch(line); m != nil {
		if m[3] != "" && !strings.HasPrefix(m[3], " # time=") {
			return false
		}
		n.result = &tapDetails{passed: m[1] == "", before: len(r.ran)}
		return r.addScript("", tapEscape.Replace(m[2]), m[1] != "")
	}
	if m := specResult.FindStringSubmatch(line); m != nil {
		return r.readSpec(m[1], m[2], m[3] != "")
	}
	r.readNodeFailure(line)
	return strings.HasPrefix(text, "# Subtest: ")
}

func (r *reading) readSpec(sign, title string, excused bool) bool {
	n := &r.node
	switch {
	case sign == "▶":
		if n.groups == nil || len(n.groups) > maxTests {
			n.groups = map[string]bool{}
		}
		n.groups[title] = true
	case title == "failing tests:":
		n.recap = true
	case excused, n.groups[title], n.recap && sign == "✖", eslintTotal.MatchString(title):
	default:
		return r.addScript("", title, sign == "✖")
	}
	return false
}

func (r *reading) readNodeFailure(line string) {
	n := &r.node
	if m := jestFailure.FindStringSubmatch(line); m != nil && m[2] != "Console" && m[2] != "Test suite failed to run" {
		r.addScript(m[1], m[2], true)
	}
	if m := vitestFailed.FindStringSubmatch(line); m != nil {
		r.addScript(m[1], m[2], true)
	}
	if m := mochaFailure.FindStringSubmatch(line); m != nil && !strings.Contains(line, `" hook`) && len(n.numbered) < maxFailing {
		n.numbered = append(n.numbered, m[1])
	}
	if mochaTotal.MatchString(line) {
		for _, title := range n.numbered {
			r.addScript("", title, true)
		}
		n.numbered = nil
	}
}

// addScript is add, for tools that report a file as if it were a test when it
// has none or does not load.
func (r *reading) addScript(scope, title string, failed bool) bool {
	if !sourceFile.MatchString(title) {
		return r.add(Test{Language: JavaScript, Scope: scope, Name: title, Failed: failed})
	}
	if failed {
		r.addUnloaded(path.Base(title))
	}
	return !failed
}
