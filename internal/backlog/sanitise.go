package backlog

import (
	"regexp"
	"strings"
	"unicode"
)

// maxTitle bounds what an agent may write on one line of a backlog, in runes.
const maxTitle = 400

var (
	leadingMarkup = regexp.MustCompile(`^(?:(?:[-*+]|\d+[.)]|\[[ xX]?\])(?: |$))+`)
	unwanted      = regexp.MustCompile(`(?i)\[model:[^\]]*\]|~~|` + regexp.QuoteMeta(addedMark))
	// activeWord is one that GitHub would act on: a mention, a reference or a tag.
	activeWord = regexp.MustCompile(`(?i)@\w|#\d|\bGH-\d|&commat;|<[a-z/!?]|/(?:issues|pull)/\d`)
)

// sanitise turns an agent's words into a title that is only text: it is one
// line, mentions nobody, and holds no marker or directive but a checkpoint's.
// Words that would do more are quoted as code, which keeps them readable.
func sanitise(words string) title {
	words = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\uFEFF' {
			return ' '
		}
		return r
	}, words)
	if runes := []rune(words); len(runes) > maxTitle {
		words = string(runes[:maxTitle]) + "…"
	}
	t := title{text: words}
	// Taking one thing away can bring the halves of another together.
	for before := ""; t.text != before; {
		before = t.text
		t.text = unwanted.ReplaceAllString(htmlComment.ReplaceAllString(t.text, ""), "")
		t.text = strings.ReplaceAll(t.text, "<!--", "<! --")
		t.text = leadingMarkup.ReplaceAllString(strings.Join(strings.Fields(t.text), " "), "")
		t.cutCheckpoint()
	}
	t.text = quoteActiveWords(t.text)
	return t
}

// quoteActiveWords leaves no backtick that is not one end of a span, so that
// GitHub cannot pair them in another way.
func quoteActiveWords(text string) string {
	var out strings.Builder
	quote := func(code string) {
		if s := out.String(); strings.HasSuffix(s, "`") || strings.HasSuffix(s, `\`) {
			out.WriteByte(' ')
		}
		out.WriteString("`" + code + "`")
	}
	parts := strings.Split(text, "`")
	for i, part := range parts {
		if unpaired := i == len(parts)-1; i%2 == 1 && !unpaired && part != "" {
			quote(part)
			continue
		}
		if i%2 == 1 {
			out.WriteByte('\'')
		}
		for word := range strings.SplitAfterSeq(part, " ") {
			core := strings.TrimRight(word, " .,;:")
			// At the start, an id would change the format and a tilde strike the task.
			opens := out.Len() == 0 && (specKitID.MatchString(core) || strings.HasPrefix(strings.TrimLeft(core, "*_"), "~"))
			if opens || activeWord.MatchString(word) {
				quote(core)
				word = word[len(core):]
			}
			out.WriteString(word)
		}
	}
	return out.String()
}

func sanitiseAll(all []string) []title {
	var titles []title
	for _, words := range all {
		if t := sanitise(words); t.text != "" {
			titles = append(titles, t)
		}
	}
	return titles
}

// String is the inverse of readTitle for a sanitised title.
func (t title) String() string {
	s := t.text
	if t.human {
		s = "[human] " + s
	}
	if t.added {
		s += " " + addedMark
	}
	return s
}
