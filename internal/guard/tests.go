package guard

import (
	"fmt"
	"slices"

	"ralph/internal/guard/suite"
	"ralph/internal/iteration"
)

// weakenedTests objects to each test that is gone, switched off or emptied.
func (c *Change) weakenedTests() (found []iteration.Objection) {
	for _, d := range c.lineage.descents {
		if fate := d.fate(); fate != "" {
			found = append(found, objectToTest(d.old, fate))
		}
	}
	return found
}

func objectToTest(t *test, fate string) iteration.Objection {
	return iteration.Objection{Rule: iteration.TestRemoved, Path: t.path, Detail: fmt.Sprintf("The test %q %s.", t.Name, fate)}
}

// fate says how a test lost its force, or is empty if one of its heirs has it.
func (d descent) fate() string {
	fate := "is deleted, or renamed or moved to where it does not run"
	for _, heir := range d.heirs {
		switch added := without(heir.Skips, d.old.Skips); {
		case len(heir.Skips) > len(d.old.Skips):
			fate = "is switched off by " + added[0]
		case emptied(d.old, heir):
			fate = "no longer checks anything"
		default:
			return ""
		}
	}
	return fate
}

// emptied allows for checks that moved into a helper, which shows as a call
// that the test did not make before.
func emptied(old, heir *test) bool {
	switch {
	case heir.Language == "": // nothing is known of its checks, but "exit 0" is none
		return len(heir.Code) <= 2 && len(old.Code) > 2
	case heir.Checks > 0:
		return false
	case len(heir.Calls) == 0:
		return old.Checks+len(old.Calls) > 0
	}
	return old.Checks > 0 && share(heir.Calls, old.Calls) == 1
}

// tamperedRunners objects to new code that acts on the test run itself. Code
// that only moved between files is not new.
func (c *Change) tamperedRunners() (found []iteration.Objection) {
	var known []suite.Trick
	for _, f := range c.files {
		known = append(known, f.before.source.Tricks...)
	}
	for _, f := range c.files {
		for _, trick := range without(f.after.source.Tricks, known) {
			found = append(found, iteration.Objection{Rule: iteration.TestRemoved, Path: f.path, Detail: "In this file " + trick.What + "."})
		}
		known = without(known, f.after.source.Tricks)
	}
	return found
}

// without returns what is left of a list when each of some is taken out once.
func without[T comparable](list, some []T) []T {
	count := map[T]int{}
	for _, item := range some {
		count[item]++
	}
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool {
		count[item]--
		return count[item] >= 0
	})
}
