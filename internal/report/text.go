// Package report writes what people read on GitHub, for a busy maintainer on a
// phone: the state first, then what to do, with the detail folded away.
//
// Text from agents, logs and issues goes through [Inline], [Quote] or [Block].
// It then mentions nobody, closes no issue, and forges no marker or command.
// Every part is bounded, so that the whole stays within GitHub's limit.
package report

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"ralph/internal/secret"
)

// maxBody is GitHub's limit on a comment or a pull request's body, counted in
// bytes to be safe.
const maxBody = 65536

// A zero-width space after the first group of these takes away their meaning to
// GitHub, and leaves them looking the same. They are applied one after another,
// since matches of one pattern cannot overlap. A command needs no such care: it
// is none in a quote, in code or in the middle of a line.
var (
	liveAnywhere = []*regexp.Regexp{
		regexp.MustCompile(`(?i)(#|GH-|/issues/|/pull/)(\d)`),
		regexp.MustCompile(`(?i)(@)([a-z0-9])`),
		regexp.MustCompile(`(<)(!--)`),
	}
	liveInProse = []*regexp.Regexp{
		regexp.MustCompile(`(<)([a-zA-Z/?!])`), // HTML
		regexp.MustCompile(`(\])([(\[:]|$)`),   // links and images, which Ralph's next word could complete
		regexp.MustCompile(`(&)(#|\w+;)`),      // entities and escapes could spell any of the above
		regexp.MustCompile(`(\\)()`),
		regexp.MustCompile(`(\[)([ xX]\])`), // boxes, which people could tick to no effect
	}
	backticks = regexp.MustCompile("`+")
	diffStart = regexp.MustCompile(`^(diff --git |@@ |--- .*\n(\+\+\+|@@) )`)
	masker    = secret.NewMasker()
)

func defuse(text string, live []*regexp.Regexp) string {
	for _, pattern := range live {
		text = pattern.ReplaceAllString(text, "$1\u200b$2")
	}
	return text
}

// plain masks secrets, and shows up the characters that could hide or reorder
// what a writer is asked to approve.
func plain(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(masker.Mask(text))
	return defuse(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, text), liveAnywhere)
}

// Inline makes text safe within a line, in about limit bytes.
func Inline(text string, limit int) string {
	text = defuse(strings.Join(strings.Fields(plain(text)), " "), liveInProse)
	text = clip(strings.ReplaceAll(text, "~~~", "~~\u200b~"), limit)
	if strings.Count(text, "`")%2 == 1 || strings.Contains(text, "``") {
		return strings.ReplaceAll(text, "`", "'")
	}
	return text
}

// Title makes an issue's title fit for a pull request's, which a squash turns into
// a commit's subject.
func Title(text string) string { return clip(plain(text), 200) }

// Quote makes a block quote of text, in about limit bytes.
func Quote(text string, limit int) string {
	text = defuse(plain(strings.TrimSpace(text)), liveInProse)
	return "> " + clip(strings.ReplaceAll(strings.ReplaceAll(text, "\n", "\n> "), "> \n", ">\n"), limit)
}

// Block makes a code block of text, in about limit bytes. It leaves out the
// middle, since a log's end matters as much as its start.
func Block(text string, limit int) string {
	text = backticks.ReplaceAllStringFunc(strings.Trim(plain(text), "\n"), func(run string) string { return run[:min(len(run), 3)] })
	if len(text) > limit {
		tail := text[len(text)-limit/2:]
		text = fmt.Sprintf("%s\n[%d bytes left out]\n%s", clip(text, limit/2), len(text)-limit, strings.ToValidUTF8(tail, ""))
	}
	language := "text"
	if diffStart.MatchString(text) {
		language = "diff"
	}
	return "````" + language + "\n" + text + "\n````"
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// page builds Markdown, a paragraph at a time.
type page struct{ strings.Builder }

func (p *page) add(paragraphs ...string) {
	for _, text := range paragraphs {
		if text != "" {
			p.WriteString(text + "\n\n")
		}
	}
}

// fold adds content that is hidden until its summary is tapped.
func (p *page) fold(summary, content string) {
	if content != "" {
		p.add("<details><summary>"+summary+"</summary>", content, "</details>")
	}
}

// section adds content under a heading.
func (p *page) section(heading, content string) {
	if content != "" {
		p.add("### "+heading, content)
	}
}

func (p *page) text() string { return strings.TrimSpace(p.String()) }

// list joins as many whole lines as fit in limit bytes, and counts the rest.
func list(lines []string, limit int) string {
	size := 0
	for i, line := range lines {
		if size += len(line) + 1; size > limit {
			return fmt.Sprintf("%s\n\n…and %d more, left out to fit GitHub's limit.", strings.Join(lines[:i], "\n"), len(lines)-i)
		}
	}
	return strings.Join(lines, "\n")
}

// Marked puts a hidden key at the start of one of Ralph's own comments.
func Marked(key, body string) string { return "<!-- ralph:" + key + " -->\n" + body }

// Key returns the key that [Marked] gave a comment, if any.
func Key(body string) string {
	rest, marked := strings.CutPrefix(body, "<!-- ralph:")
	if key, _, closed := strings.Cut(rest, " -->"); marked && closed {
		return key
	}
	return ""
}
