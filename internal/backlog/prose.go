package backlog

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// prose returns the text without the given items, its comments, the boxes that
// say nothing about the work, and the headings left with nothing under them.
func (o *outline) prose(without []*item) string {
	cuts := map[ast.Node][]span{}
	for _, it := range o.items {
		words := oneLine(o.slice(it.words))
		if it.box != 0 && (it.use == asForm || words == "" || struck.MatchString(words)) {
			without = append(without, it)
		}
	}
	for _, it := range without {
		list := outermost(it.node).Parent()
		cuts[list] = append(cuts[list], o.extent(it.node))
	}

	// Going backwards, it is known at each heading whether anything is under it.
	var parts []string
	const text = 7 // the level of a block that is no heading
	following := 0
	for n := o.root.LastChild(); n != nil; n = n.PreviousSibling() {
		level := text
		if h, ok := n.(*ast.Heading); ok {
			level = h.Level
		}
		part := o.visible(n, o.except(o.extent(n), cuts[n]))
		if part != "" && (level == text || level < following) {
			parts, following = append(parts, part), level
		}
	}
	slices.Reverse(parts)
	return strings.Join(parts, "\n\n")
}

// outermost returns the item of a top-level list that is or holds n.
func outermost(n ast.Node) ast.Node {
	for n.Parent().Parent().Kind() != ast.KindDocument {
		n = n.Parent()
	}
	return n
}

func (o *outline) except(whole span, cuts []span) string {
	slices.SortFunc(cuts, func(a, b span) int { return a.from - b.from })
	var b strings.Builder
	for _, cut := range append(cuts, span{whole.to, whole.to}) {
		if cut.from > whole.from {
			b.WriteString(o.text[whole.from:cut.from])
		}
		whole.from = max(whole.from, cut.to)
	}
	return b.String()
}

// visible returns a block's text without the comments that a reader of the
// rendered page, such as the writer who started the run, does not see.
func (o *outline) visible(n ast.Node, text string) string {
	switch n.Kind() {
	case ast.KindFencedCodeBlock, ast.KindCodeBlock:
	case ast.KindHTMLBlock:
		text, _, _ = strings.Cut(htmlComment.ReplaceAllString(text, ""), "<!--")
	default:
		text = withoutComments(text)
	}
	return strings.TrimRight(strings.TrimLeft(text, "\n"), " \t\n")
}

// dedent removes the first line's indentation from every line.
func dedent(text string) string {
	indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]
	return strings.ReplaceAll(text[len(indent):], "\n"+indent, "\n")
}
