package backlog

import (
	"fmt"
	"regexp"
	"strings"

	"ralph/internal/iteration"
)

// addedMark ends the title of a task that Ralph added.
const addedMark = "_(added by Ralph)_"

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	backticks   = regexp.MustCompile("`+")
	lineBreak   = regexp.MustCompile(`[ \t]*\n\s*`)

	checkpointMarker = regexp.MustCompile(`(?i)^[*_]{0,2}\[humano?\][*_]{0,2}(?:$|:?\s+|\b)|\s*[*_]{0,2}\[humano?\][*_]{0,2}$`)
	modelDirective   = regexp.MustCompile(`(?i)\s*\[model:\s*([^\s\]]+)\s*\]$`)
	struck           = regexp.MustCompile(`(?i)^[*_]*(?:~~|~[^~\s](?:[^~]*[^~\s])?~(?:\W|$)|<(?:s|del|strike)>)`)

	// commandCriterion is a code span alone, or with words that say it succeeds.
	commandCriterion = regexp.MustCompile("(?i)^(?:(?:run|running|the command):? )?`([^`]+)`" +
		`(?:,? (?:and it |still |must |should )?(?:pass(?:es)?|succeeds?|(?:is|be|stays) green|` +
		`(?:exits?|returns?) (?:with )?(?:(?:exit )?(?:code|status) )?(?:0|zero))` +
		`(?: cleanly| (?:with no|without) (?:errors|failures))?)?[.!]?$`)
)

// title is a task's first paragraph, taken apart.
type title struct {
	text, model  string
	human, added bool
}

func readTitle(words string) title {
	t := title{text: oneLine(words)}
	t.cutCheckpoint()
	t.text, t.added = strings.CutSuffix(t.text, " "+addedMark)
	if m := modelDirective.FindStringSubmatch(t.text); m != nil && !t.added && m[0] != t.text {
		t.text, t.model = strings.TrimSuffix(t.text, m[0]), m[1]
	}
	t.cutCheckpoint()
	return t
}

func (t *title) cutCheckpoint() {
	if checkpointMarker.MatchString(t.text) {
		t.text, t.human = strings.TrimSpace(checkpointMarker.ReplaceAllString(t.text, "")), true
	}
}

func oneLine(text string) string {
	return strings.TrimSpace(lineBreak.ReplaceAllString(withoutComments(text), " "))
}

// withoutComments leaves a comment that is quoted in a code span.
func withoutComments(text string) string {
	var out strings.Builder
	for quoted := false; ; {
		before, after, opens := strings.Cut(text, "<!--")
		quoted = quoted != (len(backticks.FindAllStringIndex(before, -1))%2 == 1)
		if opens && quoted && strings.Contains(after, "`") {
			out.WriteString(before + "<!--")
			text = after
			continue
		}
		_, rest, closes := strings.Cut(after, "-->")
		if !closes {
			return out.String() + text
		}
		out.WriteString(before)
		text, quoted = rest, false
	}
}

func (b *Backlog) addCriterion(text string) {
	c := iteration.Criterion{ID: fmt.Sprintf("c%d", len(b.Criteria)+1), Text: text}
	if m := commandCriterion.FindStringSubmatch(text); m != nil {
		c.Command = strings.TrimSpace(m[1])
	}
	b.Criteria = append(b.Criteria, c)
}
