package gate

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// maxHeld bounds the lines of logs that wait for their tests to end.
const maxHeld = 5000

var (
	goSwitch  = regexp.MustCompile(`^=== (?:RUN|CONT|NAME|PAUSE)\s*(\S*)`)
	goResult  = regexp.MustCompile(`--- (PASS|FAIL|SKIP): ([^\s/]+)(\S*) \([\d.]+s\)$`)
	goPackage = regexp.MustCompile(`^(?:ok  |FAIL)\t(\S+)( \[(?:build|setup) failed\])?`)
)

// goReading turns the output of go test -v back into that of go test, in which
// only a test that failed shows its log.
type goReading struct {
	current string
	logs    map[string][]string
	held    int
	// unscoped is the first test that awaits its package's closing line.
	unscoped int
}

// readGo returns the lines to show, if the line is one of go test's.
func (r *reading) readGo(line string) (shown []string, ok bool) {
	g := &r.golang
	if strings.HasPrefix(line, `{"`) {
		var event struct{ Action, Output string }
		if json.Unmarshal([]byte(line), &event) == nil && event.Action != "" { // go test -json
			if event.Output == "" {
				return nil, true
			}
			return r.read(strings.TrimRight(event.Output, "\n")), true
		}
	}
	if m := goSwitch.FindStringSubmatch(line); m != nil {
		g.current = m[1]
		return nil, true
	}
	if m := goResult.FindStringSubmatch(line); m != nil {
		log := g.logs[m[2]+m[3]]
		delete(g.logs, m[2]+m[3])
		g.current, g.held = "", g.held-len(log)
		if m[1] == "SKIP" || r.add(Test{Language: Go, Name: m[2], Case: m[3], Failed: m[1] == "FAIL"}) {
			return nil, true
		}
		return append([]string{line}, log...), true
	}
	if m := goPackage.FindStringSubmatch(line); m != nil {
		for ; g.unscoped < len(r.ran); g.unscoped++ {
			if test := &r.ran[g.unscoped]; test.Language == Go {
				test.Scope = m[1]
			}
		}
		if m[2] != "" {
			r.addUnloaded(m[1] + m[2])
		}
		return append(g.flush(), line), true
	}
	if g.current != "" && g.held < maxHeld {
		if g.logs == nil {
			g.logs = map[string][]string{}
		}
		g.logs[g.current] = append(g.logs[g.current], line)
		g.held++
		return nil, true
	}
	return nil, line == "PASS"
}

// flush returns the logs of tests that never ended, because their process did.
func (g *goReading) flush() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(g.logs)) {
		lines = append(append(lines, "--- "+name+" did not finish"), g.logs[name]...)
	}
	g.current, g.logs, g.held = "", nil, 0
	return lines
}
