// Tally reads the output of go test -json for .ci/run. It prints a line for each
// package, the output of whatever failed, and a closing count.
//
// A skipped test counts as failed, because a test skips when a tool is missing,
// and CI that lacks a tool would otherwise stay green while checking less.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
)

func main() {
	var t tally
	flag.Func("may-skip", "allow a skip whose message matches this `pattern`", func(pattern string) (err error) {
		t.maySkip, err = regexp.Compile(pattern)
		return err
	})
	flag.Parse()
	if !t.read(os.Stdin, os.Stdout) {
		os.Exit(1)
	}
}

// event is a line of go test -json. Test is empty for a package's own events.
type event struct {
	Action, Package, Test, Output string
}

type tally struct {
	maySkip                 *regexp.Regexp
	passed, failed, skipped int
	// output holds what each unfinished test has printed, by package.
	output map[string]map[string][]byte
	// blamed holds the packages whose failure a test already accounts for.
	blamed map[string]bool
}

// read reports whether some test ran and none failed.
func (t *tally) read(in io.Reader, out io.Writer) bool {
	t.output, t.blamed = map[string]map[string][]byte{}, map[string]bool{}
	lines := bufio.NewReader(in)
	for {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) == nil {
			t.take(e, out)
		} else {
			fmt.Fprintf(out, "%s", line)
		}
		if err != nil {
			break
		}
	}
	for _, pkg := range slices.Sorted(maps.Keys(t.output)) {
		t.endPackage(event{Action: "fail", Package: pkg}, out) // go test itself died
	}
	fmt.Fprintf(out, "%d passed, %d failed", t.passed, t.failed)
	if t.skipped > 0 {
		fmt.Fprintf(out, ", %d skipped", t.skipped)
	}
	fmt.Fprintln(out)
	return t.passed > 0 && t.failed == 0
}

func (t *tally) take(e event, out io.Writer) {
	switch e.Action {
	case "build-output":
		fmt.Fprint(out, e.Output)
	case "output":
		if t.output[e.Package] == nil {
			t.output[e.Package] = map[string][]byte{}
		}
		t.output[e.Package][e.Test] = append(t.output[e.Package][e.Test], e.Output...)
	case "pass", "fail", "skip":
		if e.Test == "" {
			t.endPackage(e, out)
		} else {
			t.endTest(e, out)
		}
	}
}

func (t *tally) endTest(e event, out io.Writer) {
	output := t.output[e.Package][e.Test]
	delete(t.output[e.Package], e.Test)
	switch {
	case e.Action == "pass":
		t.passed++
	case e.Action == "skip" && t.maySkip != nil && t.maySkip.Match(output):
		t.skipped++
	default:
		t.failed++
		t.blamed[e.Package] = true
		fmt.Fprintf(out, "%s", output)
		if e.Action == "skip" {
			fmt.Fprintf(out, "FAIL\t%s: %s may not skip here; have .ci/run provide what it needs\n", e.Package, e.Test)
		}
	}
}

var verdict = regexp.MustCompile(`(?m)^ok .*\n`)

func (t *tally) endPackage(e event, out io.Writer) {
	unfinished := t.output[e.Package]
	delete(t.output, e.Package)
	if e.Action != "fail" {
		fmt.Fprintf(out, "%s", verdict.Find(unfinished[""]))
		return
	}
	// A timeout or a crash leaves its trace with a test that never ended.
	for _, test := range slices.Backward(slices.Sorted(maps.Keys(unfinished))) {
		fmt.Fprintf(out, "%s", unfinished[test])
	}
	if !t.blamed[e.Package] {
		t.failed++
	}
}
