package suite

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	pythonTestFile = regexp.MustCompile(`^test.*\.py$|_test\.py$`)
	pythonSkip     = regexp.MustCompile(`^(skip|skipif|skipIf|skipUnless|xfail|expectedFailure|importorskip|SkipTest)$`)
	// steering matches the hooks that choose tests or decide their outcome.
	steering = regexp.MustCompile(`^(load_tests|pytest_(collection(_modifyitems)?|ignore_collect|pycollect_makeitem|` +
		`runtest_(makereport|call|protocol|setup)|runtestloop|pyfunc_call|cmdline_main|report_teststatus))$`)
)

// block is a statement with all that is indented under it.
type block struct {
	span
	// keyword is the index of its first token after any decorators.
	keyword int
}

func (s *source) readPython(name string) {
	for _, b := range s.blocks(span{0, len(s.tokens)}) {
		hook := s.text(b.keyword) == "def" && steering.MatchString(s.text(b.keyword+1))
		if hook || s.find(b.span, "collect_ignore", "collect_ignore_glob") >= 0 {
			s.trick("a hook or list that chooses tests or decides their outcome is new or changed", s.join(b.span))
		}
	}
	if pythonTestFile.MatchString(path.Base(name)) {
		s.readPythonScope(span{0, len(s.tokens)}, nil, nil)
	}
	if len(s.file.Tests) > 0 || path.Base(name) == "conftest.py" { // not a program that tests start
		s.tricks("the test process is made to exit with success",
			"os . _exit ( 0 )", "sys . exit ( 0 )", "sys . exit ( )", "pytest . exit (", ". exitstatus =")
	}
}

func (s *source) readPythonScope(in span, scope, skips []string) {
	if in.from >= in.to {
		return
	}
	blocks := s.blocks(in)
	last, mentions := map[string]int{}, map[string]int{}
	for _, tok := range s.tokens[in.from:in.to] {
		mentions[tok.text]++
	}
	for _, b := range blocks {
		switch {
		case s.reads(b.keyword, "def", "class"):
			last[s.text(b.keyword+1)] = b.from
		case len(skips) > maxNesting: // each is copied to every test
		case s.find(b.span, "__test__ = False") >= 0:
			skips = append(slices.Clip(skips), "__test__ = False")
		case s.reads(b.keyword, "pytestmark", "pytest", "raise", "if"):
			skips = slices.Concat(skips, s.pythonSkips(b.span))
		}
	}
	for _, b := range blocks {
		if !s.reads(b.keyword, "def", "class") || len(scope) >= maxNesting {
			continue
		}
		name, body := s.text(b.keyword+1), b.keyword
		for body < b.to && s.text(body-1) != ":" || body == b.keyword {
			body = s.after(body)
		}
		own := slices.Concat(skips, s.pythonSkips(span{b.from, b.keyword}))
		if last[name] != b.from {
			own = append(own, "a later definition of the same name")
		}
		switch {
		case s.text(b.keyword) == "class":
			inherited := s.text(b.keyword+2) == "(" || mentions[name] > 1
			if strings.HasPrefix(name, "Test") || inherited {
				s.readPythonScope(span{body, b.to}, append(slices.Clip(scope), name), own)
			}
		case strings.HasPrefix(name, "test") && s.find(span{b.from, b.keyword}, "fixture") < 0:
			s.add(Test{Scope: strings.Join(scope, "."), Name: name, Skips: own}, b.span, b.keyword+1, body)
		}
	}
}

// pythonSkips passes over the marks of single parameters, which may be new.
func (s *source) pythonSkips(in span) (found []string) {
	for i := in.from; i < in.to && len(found) < maxNesting; i++ {
		switch {
		case s.reads(i, "parametrize ("):
			i = s.after(i+1) - 1
		case pythonSkip.MatchString(s.text(i)):
			found = append(found, s.text(i))
		}
	}
	return found
}

// blocks splits a span into the statements at the indentation of its first.
func (s *source) blocks(in span) (list []block) {
	indent, decorated := s.at(in.from).column, false
	for i := in.from; i < in.to; i = s.after(i) {
		tok := s.tokens[i]
		if i > in.from && (!tok.first || tok.column > indent || s.text(i-1) == `\`) {
			continue
		}
		if !decorated {
			if len(list) > 0 {
				list[len(list)-1].to = i
			}
			list = append(list, block{span: span{i, in.to}})
		}
		decorated = tok.text == "@"
		list[len(list)-1].keyword = i
		if tok.text == "async" {
			list[len(list)-1].keyword++
		}
	}
	return list
}
