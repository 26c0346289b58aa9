package backlog

import (
	"regexp"
	"strings"
	"unicode"
)

type heading struct {
	level int
	text  string
	use   use
}

// use is what the boxes under a heading are.
type use int

const (
	asTasks use = iota
	asCriteria
	asForm   // an issue form's own questions
	asNotYet // wishes that the run must leave alone
)

// section is what the headings above a block say about it.
type section struct {
	heading string // the nearest
	phase   string // the nearest of the first two levels
	use     use
	// governor is the heading that decided the use.
	governor string
}

var (
	formHeading     = regexp.MustCompile(`^(code of conduct|pre ?flight|is there an existing issue)`)
	notYetHeading   = regexp.MustCompile(`^(out of scope|non ?goals?|future|optional|nice to haves?)\b`)
	criteriaHeading = regexp.MustCompile(`^((acceptance|exit|success) criteri(a|on)|definition of done)\b`)
	emojiCode       = regexp.MustCompile(`^(:[a-z0-9_+-]+:\s*)+`)
)

func (o *outline) enter(level int, text string) {
	for len(o.headings) > 0 && o.headings[len(o.headings)-1].level >= level {
		o.headings = o.headings[:len(o.headings)-1]
	}
	o.headings = append(o.headings, heading{level, text, useOf(text)})
	if level == 1 && o.title == "" {
		o.title = text
	}
}

func useOf(heading string) use {
	words := strings.FieldsFunc(emojiCode.ReplaceAllString(strings.ToLower(heading), ""), func(r rune) bool {
		return !unicode.IsLetter(r) || r == 'ℹ' // which Unicode counts as a letter
	})
	switch plain := strings.Join(words, " "); {
	case formHeading.MatchString(plain):
		return asForm
	case notYetHeading.MatchString(plain):
		return asNotYet
	case criteriaHeading.MatchString(plain):
		return asCriteria
	}
	return asTasks
}

func (o *outline) section() section {
	var s section
	for _, h := range o.headings {
		s.heading = h.text
		if h.level <= 2 || s.phase == "" {
			s.phase = h.text
		}
		if h.use != asTasks && !s.leftOut() {
			s.use, s.governor = h.use, h.text
		}
	}
	return s
}

func (s section) leftOut() bool { return s.use == asForm || s.use == asNotYet }
