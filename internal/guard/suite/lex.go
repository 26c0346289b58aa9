package suite

import (
	"regexp"
	"strings"

	"ralph/internal/gate"
)

type class int

const (
	mark class = iota // punctuation
	word
	number
	quoted
)

type token struct {
	class class
	text  string
	// line counts from 0, and column is in bytes.
	line, column int
	// first is set for the token that starts a line.
	first bool
	// partner is the index of the bracket that closes this one, or 0.
	partner int
}

// value is the token's text without its quotes, which formatters change.
func (t token) value() string {
	if t.class != quoted || len(t.text) < 2 {
		return t.text
	}
	return unescape.Replace(t.text[1 : len(t.text)-1])
}

var unescape = strings.NewReplacer(`\'`, `'`, `\"`, `"`, `\\`, `\`)

// grammar matches, at the start of a text, what is not a word or a mark.
type grammar struct{ comment, quoted *regexp.Regexp }

const (
	slashComment = `^(?://[^\n]*|/\*(?s:.*?)\*/)`
	oneLine      = `"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\(?s:.))*'`
)

var (
	grammars = map[gate.Language]grammar{
		gate.Go: {regexp.MustCompile(slashComment), regexp.MustCompile("^(?:" + oneLine + "|`[^`]*`)")},
		gate.JavaScript: {regexp.MustCompile(slashComment),
			regexp.MustCompile("^(?:" + oneLine + "|`(?:\\$\\{(?:[^{}`]|`[^`]*`)*\\}|[^`\\\\]|\\\\(?s:.))*`)")},
		gate.Python: {regexp.MustCompile(`^#[^\n]*`),
			regexp.MustCompile(`^(?:"""(?s:[^\\]|\\.)*?"""|'''(?s:[^\\]|\\.)*?'''|` + oneLine + `)`)},
		gate.Rust: {regexp.MustCompile(slashComment),
			regexp.MustCompile(`^(?s:r##".*?"##|r#".*?"#|r"[^"]*"|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\[^']+|\\')')`)},
		"": {regexp.MustCompile(`^(?:#|//)[^\n]*`), regexp.MustCompile(`^(?:` + oneLine + `)`)},
	}
	pattern = regexp.MustCompile(`^/(?:\[(?:[^\]\\\n]|\\.)*\]|[^/\\\n]|\\.)+/`)
	numeral = regexp.MustCompile(`^-?\d\w*(?:\.\d\w*)?`)
)

// maxWasted bounds the bytes that are scanned in vain for the end of a string
// or comment. A file full of openings would otherwise take quadratic time.
const maxWasted = 2 << 20

// lex splits a source into tokens, without its comments.
func lex(language gate.Language, text string) *source {
	s := &source{language: language, lines: strings.SplitAfter(text, "\n")}
	var open []int
	line, start, first := 0, 0, true
	for at := 0; at < len(text); {
		class, size, keep := s.next(text[at:])
		piece := text[at : at+size]
		if keep {
			s.tokens = append(s.tokens, token{class: class, text: piece, line: line, column: at - start, first: first})
			switch piece {
			case "(", "[", "{":
				open = append(open, len(s.tokens)-1)
			case ")", "]", "}":
				if last := len(open) - 1; last >= 0 {
					s.tokens[open[last]].partner, open = len(s.tokens)-1, open[:last]
				}
			}
		}
		breaks := strings.Count(piece, "\n")
		if breaks > 0 {
			line, start = line+breaks, at+strings.LastIndexByte(piece, '\n')+1
		}
		first = !keep && (first || breaks > 0)
		at += size
	}
	s.inTest = make([]bool, len(s.tokens))
	return s
}

// next measures what stands at the start of rest.
func (s *source) next(rest string) (c class, size int, keep bool) {
	g, b := grammars[s.language], rest[0]
	if b <= ' ' {
		return mark, 1, false
	}
	if b == '/' || b == '#' {
		if size = s.measure(g.comment, rest); size > 0 {
			return mark, size, false
		}
	}
	if strings.IndexByte("\"'`", b) >= 0 || b == 'r' && s.language == gate.Rust {
		if size = s.measure(g.quoted, rest); size > 0 {
			return quoted, size, true
		}
	}
	if b == '/' && s.language == gate.JavaScript && s.expectsValue() {
		if size = s.measure(pattern, rest); size > 0 {
			return quoted, size, true
		}
	}
	if b >= '0' && b <= '9' || b == '-' && s.expectsValue() {
		if size = len(numeral.FindString(rest)); size > 0 {
			return number, size, true
		}
	}
	for size < len(rest) && isWordByte(rest[size]) {
		size++
	}
	switch {
	case size > 0:
		return word, size, true
	case strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, "=="):
		return mark, 2, true
	}
	return mark, 1, true
}

// measure returns the length of what matches at the start of rest, or 0.
func (s *source) measure(form *regexp.Regexp, rest string) (size int) {
	if s.wasted > maxWasted {
		return 0
	}
	const lookahead = 16 // what a match of any kind reads past its end
	r := strings.NewReader(rest)
	if found := form.FindReaderIndex(r); found != nil {
		size = found[1]
	}
	s.wasted += max(0, len(rest)-r.Len()-size-lookahead)
	return size
}

// expectsValue tells a pattern from a division, and a sign from a subtraction.
func (s *source) expectsValue() bool {
	last := len(s.tokens) - 1
	return s.at(last).class == mark && !s.reads(last, ")", "]", "}", "<") || s.reads(last, "return")
}

func isWordByte(b byte) bool {
	return b == '_' || b == '$' || b >= 0x80 || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}
