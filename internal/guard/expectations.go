package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"ralph/internal/gate"
	"ralph/internal/guard/suite"
	"ralph/internal/iteration"
)

const (
	maxShownLines = 60
	maxShownLine  = 200
)

// expectations returns the lines of existing tests that the change had to
// alter, which it did if the tests as they were fail on the new code. It
// objects where a test that failed there was mended by deleting checks from it.
func (w *weighing) expectations(ctx context.Context) (lines string, dropped []iteration.Objection, err error) {
	var altered, inline []descent
	for _, d := range w.lineage.descents {
		switch {
		case len(d.heirs) == 0 || d.unchanged():
		case suite.KindOf(d.old.path) == suite.Tests:
			altered = append(altered, d)
		case share(d.old.Substance, d.heirs[0].Substance) < 1:
			inline = append(inline, d) // it cannot be tried apart from its code
		}
	}
	support := slices.DeleteFunc(slices.Clone(w.files), func(f file) bool { return !f.altersSupport() })
	if len(altered)+len(support) == 0 {
		return w.show(inline, nil), nil, nil
	}
	old, err := w.try(ctx, w.paths(suite.Code, suite.Docs, suite.Vendored))
	if err != nil || old.Passed || old.Fault == gate.Uncovered {
		return w.show(inline, nil), nil, err
	}
	failed := map[string]bool{}
	for _, t := range old.Ran {
		if t.Failed {
			failed[t.Name] = true
		}
	}
	culprits := slices.DeleteFunc(slices.Clone(altered), func(d descent) bool { return !failed[d.old.Name] })
	for _, d := range culprits {
		if d.onlyLostChecks(w.lineage.substance) {
			dropped = append(dropped, objectToTest(d.old, "fails as it was, and passes because checks were deleted from it"))
		}
	}
	// If the tests that failed are all accounted for, the other edits are noise.
	if len(culprits) > 0 && len(culprits) == len(failed) && old.Fault == gate.CheckFailed {
		altered, support = culprits, slices.DeleteFunc(support, func(f file) bool { return f.kind == suite.Tests })
	}
	return w.show(append(altered, inline...), support), dropped, nil
}

// onlyLostChecks reports whether a test's heir is the test with parts left out,
// checks among them, that did not move to another test.
func (d descent) onlyLostChecks(elsewhere suite.Set) bool {
	heir := d.heirs[0]
	return !d.shared && heir.Checks < d.old.Checks && len(without(heir.Code, d.old.Code)) == 0 && share(d.old.Substance, elsewhere) < 1
}

// show renders changed lines as a diff with a heading for each test or file.
func (c *Change) show(tests []descent, files []file) string {
	var lines []string
	for _, d := range tests {
		if slices.ContainsFunc(files, func(f file) bool { return f.path == d.old.path }) {
			continue
		}
		var after strings.Builder
		for _, heir := range d.heirs {
			after.WriteString(heir.Source)
		}
		lines = append(lines, fmt.Sprintf("@@ %s: %s", d.old.path, d.old.Name))
		lines = append(lines, changedLines(d.old.Source, after.String())...)
	}
	for _, f := range files {
		if f.before.isText && (f.after.isText || !f.after.exists) {
			lines = append(append(lines, "@@ "+f.path), changedLines(c.texts(f))...)
		} else {
			lines = append(lines, "@@ "+f.path+" (binary)")
		}
	}
	if more := len(lines) - maxShownLines; more > 0 {
		lines = append(lines[:maxShownLines], fmt.Sprintf("@@ and %d more lines", more))
	}
	return strings.Join(lines, "\n")
}

func changedLines(before, after string) (lines []string) {
	_, hunks, _ := strings.Cut(string(diff.Diff("a", []byte(mask(before)), "b", []byte(mask(after)))), "\n@@")
	for line := range strings.SplitSeq(hunks, "\n") {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
			lines = append(lines, strings.ToValidUTF8(line[:min(len(line), maxShownLine)], ""))
		}
	}
	return lines
}
