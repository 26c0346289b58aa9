package guard

import (
	"maps"
	"slices"
	"strings"

	"ralph/internal/guard/suite"
)

const (
	// renamed is the share of a test's substance that a new test must hold to
	// be that test under another name.
	renamed = 0.6
	// regrouped is the share that must survive when tests are merged or split.
	// It is higher because there are more places for a chance likeness.
	regrouped = 0.9
	// maxCompared bounds the search for likenesses. A change that rewrites
	// thousands of tests beyond recognition is for a person to judge.
	maxCompared = 250_000
)

// test is a test and the file that holds it.
type test struct {
	path string
	suite.Test
}

// descent is what became of one of the parent's tests.
type descent struct {
	old *test
	// heirs is empty if it is gone.
	heirs []*test
	// shared is set when it was merged with others or split.
	shared bool
}

func (d descent) unchanged() bool {
	return len(d.heirs) == 1 && slices.Equal(d.old.Code, d.heirs[0].Code)
}

// lineage follows the tests of the changed files from the parent to the change.
type lineage struct {
	descents []descent
	// touched holds the tests that are new or whose code changed.
	touched []*test
	// substance is that of all the touched tests.
	substance suite.Set
}

// identities give the keys by which a test is recognised, surest first. An
// empty key matches nothing.
var identities = []func(*test) string{
	func(t *test) string { return join(t.path, t.Scope, t.Name, join(t.Code...), join(t.Skips...)) },
	func(t *test) string { return join(t.Name, join(t.Code...)) },
	func(t *test) string { return join(t.path, t.Scope, t.Name) },
	func(t *test) string { return join(t.Code...) },
	func(t *test) string { return t.Name },
	func(t *test) string { return t.Shape },
}

func join(parts ...string) string { return strings.Join(parts, "\x00") }

func trace(files []file) lineage {
	l := lineage{substance: suite.Set{}}
	var present []*test
	for _, f := range files {
		for _, t := range f.before.source.Tests {
			l.descents = append(l.descents, descent{old: &test{f.path, t}})
		}
		for _, t := range f.after.source.Tests {
			present = append(present, &test{f.path, t})
		}
	}
	claimed := map[*test]*descent{}
	for _, key := range identities {
		l.match(present, claimed, key)
	}
	for _, t := range present {
		if d := claimed[t]; d == nil || !d.unchanged() {
			l.touched = append(l.touched, t)
			maps.Copy(l.substance, t.Substance)
		}
	}
	compared := 0
	for i := range l.descents {
		if d := &l.descents[i]; d.heirs == nil && compared < maxCompared {
			l.resemble(d, claimed)
			compared += len(l.touched)
		}
	}
	return l
}

func (l *lineage) match(present []*test, claimed map[*test]*descent, key func(*test) string) {
	free := map[string][]*test{}
	for _, t := range present {
		if k := key(t); claimed[t] == nil && k != "" {
			free[k] = append(free[k], t)
		}
	}
	for i := range l.descents {
		d := &l.descents[i]
		if k := key(d.old); d.heirs == nil && len(free[k]) > 0 {
			d.heirs, free[k] = free[k][:1:1], free[k][1:]
			claimed[d.heirs[0]] = d
		}
	}
}

// resemble looks for a test's substance among the touched tests.
func (l *lineage) resemble(d *descent, claimed map[*test]*descent) {
	var (
		best     *test
		bestPart float64
		related  []*test
	)
	for _, t := range l.touched {
		part := share(d.old.Substance, t.Substance)
		likeness := part
		if elaborates(t.Name, d.old.Name) {
			likeness *= 2
		}
		if claimed[t] == nil && likeness > bestPart {
			best, bestPart = t, likeness
		}
		if part > 0 && gained(d.old, t, claimed[t]) {
			related = append(related, t)
		}
	}
	pooled := suite.Set{}
	for _, t := range related {
		maps.Copy(pooled, t.Substance)
		for label := range d.old.Substance { // a case's label may have become a name
			pooled[label] = pooled[label] || len(squash(label)) > 3 && strings.Contains(squash(t.Name), squash(label))
		}
	}
	switch {
	case share(d.old.Substance, pooled) >= regrouped && (len(related) > 1 || related[0] != best):
		d.heirs, d.shared = related, true
	case bestPart >= renamed:
		d.heirs, claimed[best] = []*test{best}, d
	}
}

func squash(name string) string { return strings.ToLower(strings.Join(words(name), "")) }

// elaborates reports whether a name has all the words of an older one that was
// long enough for that to be no accident.
func elaborates(name, older string) bool {
	const telling = 4
	old := words(older)
	return len(old) >= telling && len(without(old, words(name))) == 0
}

// gained reports whether t holds some of old's substance that it did not
// inherit from its own forebear, if it has one.
func gained(old, t *test, own *descent) bool {
	for part := range old.Substance {
		if t.Substance[part] && (own == nil || !own.old.Substance[part]) {
			return true
		}
	}
	return false
}

// share is how much of part is in whole, from 0 to 1.
func share(part, whole suite.Set) float64 {
	found := 0
	for token := range part {
		if whole[token] {
			found++
		}
	}
	return float64(found) / float64(max(len(part), 1))
}
