package suite

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	declaring = regexp.MustCompile(`^([xf]?)(it|test|specify|describe|suite|context)$`)
	skipping  = regexp.MustCompile(`^(skip|todo|skipIf|runIf|failing|fails|fixme|expectFailure)$`)
	modifier  = regexp.MustCompile(`^(only|each|for|concurrent|sequential|serial|describe)$`)
)

// maxNesting bounds how deep groups of tests are followed.
const maxNesting = 20

// declaration is a call of test, describe or one of their kin.
type declaration struct {
	group, computed, focused bool
	skips                    []string
	// title and body index its first argument and its first statement.
	title, body, end int
}

func (s *source) readJavaScript(name string) {
	s.readAliases()
	s.readGroup(span{0, len(s.tokens)}, nil, nil)
	if len(s.file.Tests) > 0 || strings.Contains(strings.ToLower(name), "setup") { // not a program that tests start
		s.tricks("the test process is made to exit with success",
			"process . exit ( )", "process . exit ( 0 )", "process . exitCode = 0", "process . reallyExit")
	}
	if len(s.file.Tests) == 0 && namedAsTest.MatchString(path.Base(name)) && s.find(span{0, len(s.tokens)}, "assert") >= 0 {
		s.add(Test{Name: path.Base(name), Computed: true}, span{0, len(s.tokens)}, -1, 0)
	}
	// Tests that are made in a loop take their substance from a table nearby.
	table := Set{}
	for i, tok := range s.tokens {
		if !s.inTest[i] && (tok.class == number || tok.class == quoted || isTruth(tok.text)) {
			table[tok.value()] = true
		}
	}
	for _, t := range s.file.Tests {
		if t.Computed && len(table) < 2000 {
			maps.Copy(t.Substance, table)
		}
	}
}

// alias is a constant that stands for test or describe, as in
//
//	const unixTest = windows ? test.skip : test
type alias struct {
	of    string
	skips []string
}

func (s *source) readAliases() {
	s.aliases = map[string]alias{}
	for i := range s.tokens {
		if s.text(i) != "const" || s.text(i+2) != "=" {
			continue
		}
		name, a := s.text(i+1), alias{}
		if declaring.MatchString(name) {
			a.of = name
		}
		for j := i + 3; j < len(s.tokens) && !s.reads(j, ";", "=>", "function", "const"); j = s.after(j) {
			if s.tokens[j].first && s.tokens[j].class == word && s.tokens[j-1].text != "=" {
				break
			}
			if declaring.MatchString(s.text(j)) && s.text(j-1) != "." && s.text(j+1) != "(" {
				a.of = s.text(j)
			}
			if skipping.MatchString(s.text(j)) {
				a.skips = []string{name + ", which may skip it"}
			}
		}
		if a.of != "" {
			s.aliases[name] = a
		}
	}
}

func (s *source) readGroup(in span, scope, skips []string) {
	for i := in.from; i < in.to && len(scope) < maxNesting; i++ {
		d, ok := s.declarationAt(i)
		if !ok {
			continue
		}
		title, inherited := s.tokens[d.title].value(), slices.Concat(skips, d.skips)
		if d.focused {
			s.trick("a test is focused, so that the others do not run", "")
		}
		if !d.group {
			s.add(Test{Scope: strings.Join(scope, " > "), Name: title, Computed: d.computed, Skips: inherited}, span{i, d.end}, d.title, d.body)
		}
		s.readGroup(span{d.body, d.end}, append(slices.Clip(scope), title), inherited)
		i = d.end - 1
	}
}

func (s *source) declarationAt(i int) (d declaration, ok bool) {
	a := s.aliases[s.text(i)]
	d.skips = a.skips
	m := declaring.FindStringSubmatch(cmp.Or(a.of, s.text(i)))
	if m == nil || s.text(i-1) == "function" || s.text(i-1) == "." && s.text(i-2) != "t" {
		return d, false
	}
	d.group, d.focused = m[2] == "describe" || m[2] == "suite" || m[2] == "context", m[1] == "f"
	if m[1] == "x" {
		d.skips = append(d.skips, s.text(i))
	}
	at := i + 1
	for ; s.text(at) == "."; at += 2 {
		switch name := s.text(at + 1); {
		case skipping.MatchString(name):
			d.skips = append(d.skips, "."+name)
		case !modifier.MatchString(name):
			return d, false
		}
		d.group = d.group || s.text(at+1) == "describe"
		d.focused = d.focused || s.text(at+1) == "only"
		if s.reads(at+1, "each", "for", "skipIf", "runIf") { // these take arguments of their own
			d.computed = d.computed || s.reads(at+1, "each", "for")
			at = s.after(at+2) - 2
		}
	}
	if s.text(at) != "(" || s.tokens[at].partner <= at+1 {
		return d, false
	}
	d.title, d.end = at+1, s.after(at)
	title := s.tokens[d.title]
	d.computed = d.computed || title.class != quoted || strings.Contains(title.text, "${") || !s.reads(d.title+1, ",", ")")
	s.readArguments(&d)
	return d, d.body < d.end || !d.computed && (len(d.skips) > 0 || s.text(d.title+1) == ",")
}

// readArguments finds the options and the function after a title.
func (s *source) readArguments(d *declaration) {
	d.body = d.end
	for i := d.title; i < d.end && d.body == d.end; i = s.after(i) {
		switch s.text(i) {
		case "=>":
			d.body = i + 1
		case "function":
			d.body = max(s.find(span{i, d.end}, "{"), i)
		case "{":
			for key := i + 1; key < s.after(i); key = s.after(key) {
				if !s.reads(key-1, "{", ",") || s.reads(key+1, ": false") {
					continue
				}
				if name := s.at(key).value(); skipping.MatchString(name) {
					d.skips = append(d.skips, "the option "+name)
				}
				d.focused = d.focused || s.at(key).value() == "only"
			}
		}
	}
}
