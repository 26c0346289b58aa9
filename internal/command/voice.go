package command

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// voice is the standing of one byte of a comment.
type voice byte

const (
	own     voice = iota
	code          // part of a command's text, but never the start of one
	foreign       // quoted or hidden
)

var (
	markdown  = goldmark.DefaultParser()
	htmlStart = regexp.MustCompile(`(?i)<!--|<(blockquote|pre|code)[\s>]`)
	htmlTag   = regexp.MustCompile(`(?i)<(/?)(blockquote|pre|code)(?:\s[^<>]*)?>`)
)

type voices []voice

func (v voices) mark(from, to int, as voice) {
	for i := from; i < to; i++ {
		v[i] = max(v[i], as)
	}
}

// voicesOf returns the voice of each byte.
func voicesOf(body string) voices {
	v := make(voices, len(body))
	v.markMarkdown(body, markdown.Parse(text.NewReader([]byte(body))))
	v.markHTML(body)
	return v
}

func (v voices) markMarkdown(body string, parent ast.Node) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n.Kind() {
		case ast.KindBlockquote:
			v.mark(lineStart(body, n), blockEnd(body, n), foreign)
		case ast.KindFencedCodeBlock, ast.KindCodeBlock:
			for i := range n.Lines().Len() {
				v.mark(n.Lines().At(i).Start, n.Lines().At(i).Stop, code)
			}
		case ast.KindCodeSpan:
			for c := n.FirstChild(); c != nil; c = c.NextSibling() {
				if t, ok := c.(*ast.Text); ok {
					v.mark(t.Segment.Start, t.Segment.Stop, code)
				}
			}
		default:
			v.markMarkdown(body, n)
		}
	}
}

func lineStart(body string, n ast.Node) int {
	at := n.Pos()
	if n.Lines().Len() > 0 && n.Kind() != ast.KindFencedCodeBlock {
		at = n.Lines().At(0).Start
	}
	return strings.LastIndexByte(body[:min(max(at, 0), len(body))], '\n') + 1
}

// blockEnd is where the next block starts, so a quote takes in the lines that
// continue it without a ">".
func blockEnd(body string, n ast.Node) int {
	for ; n != nil; n = n.Parent() {
		if next := n.NextSibling(); next != nil {
			return lineStart(body, next)
		}
	}
	return len(body)
}

// markHTML goes by the text, because these elements may span Markdown's blocks.
func (v voices) markHTML(body string) {
	lastClose := strings.LastIndex(body, "-->")
	for _, m := range htmlStart.FindAllStringSubmatchIndex(body, -1) {
		from := m[0]
		if v[from] != own {
			continue
		}
		as, length := foreign, -1
		if m[2] < 0 {
			if from < lastClose {
				length = strings.Index(body[from:], "-->") + len("-->")
			}
		} else {
			name := body[m[2]:m[3]]
			if length = elementLength(body[from:], name); !strings.EqualFold(name, "blockquote") {
				as = code
			}
		}
		if length < 0 {
			// A comment left open within a line is shown as it was typed.
			if before := strings.TrimRight(body[:from], " \t"); m[2] < 0 && before != "" && !strings.HasSuffix(before, "\n") {
				continue
			}
			length = len(body) - from
		}
		v.mark(from, from+length, as)
	}
}

// elementLength returns -1 if the element that html starts with is never closed.
func elementLength(html, name string) int {
	depth := 0
	for at := 0; ; {
		m := htmlTag.FindStringSubmatchIndex(html[at:])
		if m == nil {
			return -1
		}
		closes, same := m[3] > m[2], strings.EqualFold(html[at+m[4]:at+m[5]], name)
		at += m[1]
		switch {
		case same && closes && depth <= 1:
			return at
		case same && closes:
			depth--
		case same:
			depth++
		}
	}
}
