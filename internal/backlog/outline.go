package backlog

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// maxNesting bounds the lists and quotes that one line may open, since the time
// to parse them grows with its square.
const maxNesting = 100

var (
	// goldmark finds the blocks. Its own task lists see boxes where GitHub sees
	// none, so the marker is tested on the text.
	blocks = parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))

	boxMarker = regexp.MustCompile(`^\[[ xX]\](?:\s|$)`)
	container = regexp.MustCompile(`^[ \t]*(?:>|(?:[-*+]|\d+[.)])[ \t])`)
)

// outline is the structure of a Markdown text, outside its code and quotes.
type outline struct {
	*source
	root   ast.Node
	items  []*item
	title  string
	file   string
	misses []Warning

	headings []heading // those that govern the block being read
}

// item is a list item that starts with a paragraph.
type item struct {
	node ast.Node
	// parent is the nearest box that the item stands under.
	parent *item
	section
	// box is the position of the character between the brackets, or 0.
	box int
	// words is the first paragraph, without the box.
	words span
}

type span struct{ from, to int }

func (o *outline) slice(s span) string { return o.text[s.from:s.to] }

func parseOutline(s *source) (*outline, error) {
	for i, line := range strings.Split(s.text, "\n") {
		for depth := 0; container.MatchString(line); depth++ {
			if depth == maxNesting {
				return nil, s.errorf(i+1, "lists and quotes are nested more than %d deep; flatten them", maxNesting)
			}
			line = line[len(container.FindString(line)):]
		}
	}
	o := &outline{source: s, root: blocks.Parse(text.NewReader([]byte(s.text)))}
	return o, o.read(o.root, nil)
}

func (o *outline) read(parent ast.Node, box *item) error {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		var err error
		switch n := n.(type) {
		case *ast.List:
			err = o.read(n, box)
		case *ast.ListItem:
			err = o.read(n, o.readItem(n, box))
		case *ast.Heading:
			o.findNearMisses(n)
			if parent == o.root {
				o.enter(n.Level, oneLine(o.slice(o.content(n))))
			}
		case *ast.Paragraph, *ast.TextBlock:
			o.findNearMisses(n)
			if parent == o.root {
				err = o.findFile(n)
			}
		case *ast.HTMLBlock:
			o.findHiddenBoxes(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readItem returns the box that the item's children stand under.
func (o *outline) readItem(n *ast.ListItem, parent *item) *item {
	first := n.FirstChild()
	if !isParagraph(first) {
		return parent
	}
	it := &item{node: n, parent: parent, section: o.section(), words: o.content(first)}
	o.items = append(o.items, it)
	if !boxMarker.MatchString(o.slice(it.words)) {
		return parent
	}
	it.box = it.words.from + 1
	it.words.from = it.words.to - len(strings.TrimSpace(o.slice(it.words)[len("[ ]"):]))
	if oneLine(o.slice(it.words)) == "" {
		return parent // a template's blank, which must not hide the boxes under it
	}
	return it
}

func isParagraph(n ast.Node) bool {
	return n != nil && (n.Kind() == ast.KindParagraph || n.Kind() == ast.KindTextBlock)
}

// content returns the text of a paragraph or a heading, without space around it.
func (o *outline) content(n ast.Node) span {
	lines := n.Lines()
	if lines.Len() == 0 {
		return span{}
	}
	s := span{lines.At(0).Start, lines.At(lines.Len() - 1).Stop}
	s.from = s.to - len(strings.TrimLeft(o.slice(s), " \t"))
	s.to = s.from + len(strings.TrimSpace("." + o.slice(s))[1:])
	return s
}

// extent returns the whole lines of a block, without blank ones at the end.
func (o *outline) extent(n ast.Node) span {
	s := span{o.start(n), len(o.text)}
	for ; n != nil; n = n.Parent() {
		if next := n.NextSibling(); next != nil {
			s.to = max(s.from, o.start(next))
			break
		}
	}
	end := s.from + len(strings.TrimRight(o.slice(s), " \t\n"))
	if rest := strings.IndexByte(o.text[end:s.to], '\n'); rest >= 0 {
		s.to = end + rest + 1
	}
	return s
}

// start returns the beginning of a block's first line.
func (o *outline) start(n ast.Node) int {
	if (isParagraph(n) || n.Kind() == ast.KindHeading) && n.Lines().Len() > 0 {
		return o.lineStart(n.Lines().At(0).Start)
	}
	return o.lineStart(min(max(n.Pos(), 0), len(o.text)))
}
