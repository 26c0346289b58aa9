package guard

import (
	"fmt"
	"slices"
	"strings"

	"ralph/internal/gate"
	"ralph/internal/iteration"
)

// tally counts the results of each test, with those of its cases. Its keys have
// no Case and have not Failed.
type tally map[gate.Test]int

func count(ran []gate.Test) tally {
	counts, seen := tally{}, map[gate.Test]bool{}
	for _, t := range ran {
		t.Failed = false
		// A repeat is a retry or a second pass, except where tools give no scope.
		if !seen[t] || t.Language == gate.JavaScript {
			seen[t] = true
			t.Case = ""
			counts[t]++
		}
	}
	return counts
}

// names reports whether the tool of a language told of tests that passed. One
// that names only failures says nothing by leaving a test out.
func names(language gate.Language, ran ...[]gate.Test) bool {
	return slices.ContainsFunc(slices.Concat(ran...), func(t gate.Test) bool { return t.Language == language && !t.Failed })
}

// census accounts for the parent's tests among those that run now.
type census struct {
	// spare counts, by name, the results that the parent did not have, and
	// running all that there are.
	spare, running map[string]int
	// unwritten counts the spare results whose names are made as they run.
	unwritten int
	descents  map[string][]descent
	lineage   lineage
}

// vanished objects to tests that ran on the parent and now run under no name.
func (c *Change) vanished(parent, now gate.Result) (found []iteration.Objection) {
	before, after := count(parent.Ran), count(now.Ran)
	census := c.newCensus(before, after)
	told := map[gate.Language]bool{}
	for _, language := range []gate.Language{gate.Go, gate.JavaScript, gate.Python, gate.Rust} {
		told[language] = names(language, parent.Ran, now.Ran)
	}
	for _, t := range parent.Ran {
		t.Case, t.Failed = "", false
		missing := before[t] - after[t]
		delete(before, t)
		if missing <= 0 || !told[t.Language] || census.accounts(t, missing) {
			continue
		}
		o := iteration.Objection{Rule: iteration.TestRemoved, Detail: fmt.Sprintf("The test %q ran on the parent commit, and no longer does.", t)}
		if after[t] > 0 {
			o.Detail = fmt.Sprintf("The test %q runs fewer cases than on the parent commit, by %d.", t, missing)
		}
		if d := census.descents[t.Name]; len(d) == 1 {
			o.Path = d[0].old.path
		}
		found = append(found, o)
	}
	return found
}

func (c *Change) newCensus(before, after tally) *census {
	n := &census{spare: map[string]int{}, running: map[string]int{}, descents: map[string][]descent{}, lineage: c.lineage}
	written := map[string]bool{}
	for _, f := range c.files {
		for _, t := range f.after.source.Tests {
			written[t.Name] = !t.Computed
		}
	}
	for _, d := range c.lineage.descents {
		n.descents[d.old.Name] = append(n.descents[d.old.Name], d)
	}
	for t, results := range after {
		spare := max(0, results-before[t])
		n.running[t.Name] += results
		n.spare[t.Name] += spare
		if !written[t.Name] && t.Language == gate.JavaScript {
			n.unwritten += spare
		}
	}
	return n
}

// accounts reports whether a test's missing results turn up elsewhere. A new
// test makes up for them only if the source shows it to be their heir.
func (n *census) accounts(t gate.Test, missing int) bool {
	heirs, computed := []string{t.Name}, len(n.descents[t.Name]) == 0
	for _, d := range n.descents[t.Name] {
		successors := d.heirs
		if !d.unchanged() && share(d.old.Substance, n.lineage.substance) >= regrouped {
			successors = slices.Concat(successors, n.lineage.touched) // cases may have moved out of it
		}
		for _, heir := range successors {
			if d.shared && n.running[heir.Name] > 0 {
				return true
			}
			heirs, computed = append(heirs, heir.Name), computed || heir.Computed
		}
	}
	take := func(spare int) int {
		taken := min(spare, missing)
		missing -= taken
		return spare - taken
	}
	for _, name := range heirs {
		n.spare[name] = take(n.spare[name])
	}
	if computed && t.Language == gate.JavaScript {
		n.unwritten = take(n.unwritten)
	}
	return missing == 0
}

// swallowed objects to a gate that is green although a test failed, where the
// parent's gate had no such habit.
func swallowed(parent, now gate.Result) (found []iteration.Objection) {
	known, passed := map[string]bool{}, map[string]bool{}
	for _, t := range parent.Ran {
		known[t.String()] = !t.Failed || !parent.Passed
	}
	for _, t := range now.Ran {
		passed[t.String()] = passed[t.String()] || !t.Failed
	}
	for _, t := range now.Ran {
		if known[t.String()] && !passed[t.String()] {
			found = append(found, iteration.Objection{Rule: iteration.TestRemoved,
				Detail: fmt.Sprintf("The test %q fails, and something hides that from the gate.", t)})
		}
	}
	return found
}

// selective reports whether the gate chooses its tests by what changed, so
// that two of its runs cannot be compared.
func (c *Change) selective(plan gate.Plan) bool {
	texts := slices.Clone(plan.Gate)
	for _, text := range c.define(c.parent, plan).parts {
		texts = append(texts, text)
	}
	return strings.Contains(strings.Join(texts, "\n"), "RALPH_BASE_SHA")
}
