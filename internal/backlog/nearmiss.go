package backlog

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var (
	// almostBox is brackets around an x, a symbol or nothing, with or without a
	// bullet. A letter or a digit is a label, as in "[P]" and "[1]".
	almostBox = regexp.MustCompile(`^(?:[-*+•–—]|\d+[.)])?[\s\pZ]*` +
		`\\?\[[\s\pZ]*(?:[xX]|[^\pL\pN\s\]]{1,2})?[\s\pZ]*\]`)
	// notBox is a link, a link's definition, or a type such as []string.
	notBox    = regexp.MustCompile(`^[^\]]*(?:\][(\[:]|\[\][a-z*])`)
	listedBox = regexp.MustCompile(`^(?:[-*+]|\d+[.)])[ \t]+\[[ xX]\][ \t]`)
	// invisible is what pasting brings: colour codes and characters of no width.
	invisible = regexp.MustCompile(`\x1b\[[\d;]*m|\p{Cf}`)
)

// findNearMisses looks in a paragraph for lines that were meant as boxes.
func (o *outline) findNearMisses(n ast.Node) {
	opensItem := isParagraph(n) && n.Parent().Kind() == ast.KindListItem && n.PreviousSibling() == nil
	o.eachLine(n, func(i, at int, line string) {
		switch bare := invisible.ReplaceAllString(line, ""); {
		case i == 0 && opensItem && boxMarker.MatchString(line):
		case listedBox.MatchString(line):
			o.nearMiss(at, line, "put an empty line above it, and indent it like its neighbours")
		case almostBox.MatchString(bare) && !notBox.MatchString(bare):
			o.nearMiss(at, line, `start it with "- [ ] " or "- [x] ", typed with plain spaces`)
		}
	})
}

// findHiddenBoxes looks for boxes that a tag such as <details> swallowed.
func (o *outline) findHiddenBoxes(n *ast.HTMLBlock) {
	if n.HTMLBlockType != ast.HTMLBlockType6 && n.HTMLBlockType != ast.HTMLBlockType7 {
		return
	}
	o.eachLine(n, func(_, at int, line string) {
		if listedBox.MatchString(line) {
			o.nearMiss(at, line, "put an empty line between it and the HTML above")
		}
	})
}

// eachLine visits a block's lines, except those that start inside a comment.
func (o *outline) eachLine(n ast.Node, visit func(i, at int, line string)) {
	commented := false
	for i := range n.Lines().Len() {
		segment := n.Lines().At(i)
		line := strings.TrimSpace(o.text[segment.Start:segment.Stop])
		if !commented {
			visit(i, segment.Start, line)
		}
		if opens, closes := strings.LastIndex(line, "<!--"), strings.LastIndex(line, "-->"); opens != closes {
			commented = opens > closes
		}
	}
}

func (o *outline) nearMiss(at int, line, remedy string) {
	if !o.section().leftOut() {
		o.misses = append(o.misses, Warning{NearMiss, o.line(at), fmt.Sprintf("%.60q is not a task; %s", line, remedy)})
	}
}
