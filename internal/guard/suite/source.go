package suite

import (
	"regexp"
	"slices"
	"strings"

	"ralph/internal/gate"
)

// source is a file's tokens, and what has been read from them so far.
type source struct {
	language gate.Language
	lines    []string
	tokens   []token
	wasted   int
	// inTest marks the tokens that belong to a test.
	inTest  []bool
	aliases map[string]alias
	file    File
}

// span is the tokens from one index up to another.
type span struct{ from, to int }

// at is the zero token beyond either end of the file.
func (s *source) at(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{}
	}
	return s.tokens[i]
}

func (s *source) text(i int) string { return s.at(i).text }

// after is the index past a token, or past all that it brackets.
func (s *source) after(i int) int { return max(i, s.at(i).partner) + 1 }

// reads reports whether the tokens from i on are those of a phrase, which has
// a space between each two.
func (s *source) reads(i int, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		at := i
		for text := range strings.SplitSeq(phrase, " ") {
			if s.text(at) != text {
				return false
			}
			at++
		}
		return true
	})
}

// find is the index of the first of the phrases within a span, or -1.
func (s *source) find(in span, phrases ...string) int {
	for i := in.from; i < min(in.to, len(s.tokens)); i++ {
		if s.reads(i, phrases...) {
			return i
		}
	}
	return -1
}

func (s *source) join(in span) string {
	var texts []string
	for i := in.from; i < in.to; i++ {
		texts = append(texts, s.at(i).value())
	}
	return strings.Join(texts, " ")
}

func (s *source) trick(what, code string) {
	s.file.Tricks = append(s.file.Tricks, Trick{what, code})
}

// tricks records each use of a phrase outside the tests that are known so far.
func (s *source) tricks(what string, phrases ...string) {
	for i := range s.tokens {
		if !s.inTest[i] && s.reads(i, phrases...) {
			s.trick(what, "")
		}
	}
}

// support leaves out the lines that import, since a new test often needs one.
func (s *source) support() string {
	var b strings.Builder
	for i := 0; i < len(s.tokens); {
		end := s.after(i)
		for end < len(s.tokens) && !s.tokens[end].first {
			end = s.after(end)
		}
		imports := s.reads(i, "package", "import", "from", "use") || s.reads(i, "const") && s.find(span{i, min(end, i+100)}, "= require (") >= 0
		for ; i < end; i++ {
			if !imports && !s.inTest[i] && s.text(i) != ";" {
				b.WriteString(s.tokens[i].value() + " ")
			}
		}
	}
	return b.String()
}

var (
	// asserting matches the names of assertions and their matchers.
	asserting = regexp.MustCompile(`^((debug_)?assert\w*|expect\w*|require|should|raises|warns|panic|throw|raise|fail\w*)$`)
	matcher   = regexp.MustCompile(`^(to[A-Z]\w*|(not|Not)?([dD]eep)?([sS]trict)?[eE]quals?|ok|is|not|match|throws|rejects|NoError|Nil|Diff)$`)
	// reporting matches the methods of Go's testing.T that take a message.
	reporting = regexp.MustCompile(`^(Errorf?|Fatalf?|Fail|FailNow)$`)
	// idle matches what a test may call without checking anything.
	idle = regexp.MustCompile(`^(print\w*|Print\w*|log|Logf?|Parallel|Helper|Run|if|for|while|switch|return|func|function|async|` +
		`in|and|or|len|range|parametrize|each|test|it|subTest|catch)$`)
)

// add completes a test from its tokens. Its name is the token at name, and its
// statements start at body.
func (s *source) add(t Test, in span, name, body int) {
	in.to = min(in.to, len(s.tokens))
	if in.from >= in.to {
		return
	}
	t.Language, t.Substance, t.Calls = s.language, Set{}, Set{}
	last := s.tokens[in.to-1]
	t.Source = strings.Join(s.lines[s.tokens[in.from].line:last.line+strings.Count(last.text, "\n")+1], "")
	var shape strings.Builder
	message := 0 // the end of a message about a failure, which is not substance
	for i := in.from; i < in.to; i++ {
		tok := s.tokens[i]
		s.inTest[i] = true
		if i == name || tok.text == ";" || tok.text == "," {
			continue
		}
		t.Code = append(t.Code, tok.value())
		if tok.class == word && !isTruth(tok.text) {
			shape.WriteString("_ ")
		} else {
			shape.WriteString(tok.value() + " ")
		}
		switch called := tok.class == word && (s.text(i+1) == "(" || s.reads(i+1, "! (")); {
		case i >= body && s.isCheck(i):
			t.Checks++
			if reporting.MatchString(tok.text) {
				message = s.after(i + 1)
			}
		case i < message, tok.class == number && s.isIndex(i):
		case tok.class == number, tok.class == quoted, isTruth(tok.text):
			t.Substance[tok.value()] = true
		case called && !idle.MatchString(tok.text) && !matcher.MatchString(tok.text) && !asserting.MatchString(tok.text),
			tok.class == word && s.language == "":
			t.Substance[tok.text], t.Calls[tok.text] = true, true
		}
	}
	t.Shape = shape.String()
	t.Skips = slices.Concat(t.Skips, s.escapes(span{body, in.to}))
	s.file.Tests = append(s.file.Tests, t)
}

// isIndex reports whether the number at i only picks a field of a row.
func (s *source) isIndex(i int) bool {
	return s.text(i-1) == "[" && s.text(i+1) == "]" && (s.at(i-2).class == word && s.text(i-2) != "in" || s.text(i-2) == "]")
}

func isTruth(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

// isCheck reports whether an assertion that can fail starts at i.
func (s *source) isCheck(i int) bool {
	tok := s.tokens[i]
	if tok.class != word {
		return false
	}
	if s.language == gate.Go && reporting.MatchString(tok.text) {
		return s.text(i-1) == "." && s.text(i-2) != "fmt" && !s.reads(i, "Error ( )")
	}
	if !asserting.MatchString(tok.text) || s.reads(i, "require (") || strings.HasPrefix(tok.text, "expected") {
		return false
	}
	// What it is given runs to the end of the statement, and has to be more than
	// constants. A few tokens are enough to tell.
	for j := i + 1; j < min(i+40, len(s.tokens)); j++ {
		next := s.tokens[j]
		if next.first && !s.reads(j-1, "(", ",", "[", "{") && next.text != "." || next.text == ";" {
			break
		}
		if next.class == word && s.text(j-1) != "." && !isTruth(next.text) && next.text != "t" {
			return true
		}
	}
	return strings.HasPrefix(tok.text, "fail") || tok.text == "panic" || s.text(i-1) == "." && s.text(i-2) != "self" || s.reads(i+1, ". fail")
}

// escapes finds the ways in which a body avoids its own checks. It stops at
// the first inner function, whose returns and skips are its own.
func (s *source) escapes(body span) (found []string) {
	checked := false
	for i := body.from; i < body.to && !s.reads(i, "func", "function", "=>", "def", "fn"); i++ {
		checked = checked || s.isCheck(i)
		switch {
		case s.text(i) == "return" && !checked && i+2 < body.to && (s.at(i+1).first || s.reads(i+1, ";", "}", "None")):
			found = append(found, "an early return")
		case s.tokens[i].column == 0 && !checked && i+5 < body.to && s.reads(i, "exit 0", "process . exit ("):
			found = append(found, "an early exit")
		case s.reads(i, "if false", "if False", "if ( false", "if 0 :", "if ( 0 )"):
			found = append(found, "a condition that is never true")
		case s.reads(i, ". Skip (", ". Skipf (", ". SkipNow (", ". skipTest (", "pytest . skip (", "pytest . xfail (",
			". importorskip (", "SkipTest", "t . skip (", "t . todo (", "this . skip (", "ctx . skip (", "context . skip ("):
			found = append(found, "a call that skips it")
		}
	}
	return found
}
