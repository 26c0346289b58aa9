package command

import (
	"slices"
	"strings"
	"testing"
)

func say(verb Verb, text string) Command { return Command{Verb: verb, Text: text} }

func slip(word string, meant Verb) []Command { return []Command{{Slip, word, meant}} }

var cases = map[string][]Command{
	"/ralph stop":                             {say(Stop, "")},
	"\uFEFF  /Ralph STOP!\r\n":                {say(Stop, "")},
	"Thanks.\n@My-Ralph[bot], please approve": {say(Approve, "")},
	"/ralph":                             {say(Help, "")},
	"/ralph status\n---":                 {say(Status, "---")},
	"- a list\n/ralph resume: use v2":    {say(Resume, "use v2")},
	"/ralph skip t3\nWe do not need it.": {say(Skip, "t3")},
	"/ralph fix the name\n\n```\n/ralph stop\n```\n/ralph status": {
		say(Fix, "the name\n\n```\n/ralph stop\n```"), say(Status, ""),
	},
	"/ralph fix this <!-- hidden -->\n> a stranger\nstill the stranger\n\nand that": {say(Fix, "this \nand that")},
	"> quoted\n\n/ralph approve":        {say(Approve, "")},
	"Type `<!--` there.\n/ralph stop":   {say(Stop, "")},
	"<img src=a.png>\n/ralph fix that":  {say(Fix, "that")},
	"/ralph step through the parser":    {say(Plain, "step through the parser")},
	"/ralph ship it":                    {say(Plain, "ship it")},
	"@my-ralph fix-ups go\nin the body": {say(Plain, "fix-ups go\nin the body")},
	"/ralph yes":                        {say(Plain, "yes")},
	"/ralph stpo":                       slip("stpo", Stop),
	"/ralph Aprove.":                    slip("Aprove", Approve),
	"/ralph approved, thanks":           slip("approved", Approve),
	"/ralph fxi the tests":              slip("fxi", Fix),
	"/ralph skp t3":                     slip("skp", Skip),
	"/ralph stats\nThanks":              slip("stats", Status),

	"say /ralph stop":              nil,
	"/ralphs stop":                 nil,
	"@my-ralph-two stop":           nil,
	"> /ralph stop":                nil,
	"> they said\n/ralph stop":     nil,
	"- > they said\n/ralph stop":   nil,
	"    /ralph stop":              nil,
	"~~~\n/ralph stop":             nil,
	"`a\n/ralph stop\nb`":          nil,
	"<!--\n\n/ralph stop":          nil,
	"a <!-- b\n/ralph stop\n-->":   nil,
	"<pre>\n\n/ralph stop\n</pre>": nil,
	"<blockquote><blockquote></blockquote>\n\n/ralph stop\n\n</blockquote>": nil,
}

func TestParse(t *testing.T) {
	for body, want := range cases {
		if got := Parse(body, "my-ralph"); !slices.Equal(got, want) {
			t.Errorf("Parse(%q) = %q, want %q", body, got, want)
		}
	}
}

// FuzzParse checks that no comment keeps a command once it is quoted or fenced.
func FuzzParse(f *testing.F) {
	for body := range cases {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, c := range Parse(body, "my-ralph") {
			if (c.Verb == Slip) != (c.Suggestion != "") || c.Verb == Plain && c.Text == "" {
				t.Errorf("Parse(%q) holds %q", body, c)
			}
		}
		body = newlines.Replace(body)
		fence := strings.Repeat("`", 3+strings.Count(body, "`"))
		for _, inert := range []string{"> " + strings.ReplaceAll(body, "\n", "\n> "), fence + "\n" + body + "\n" + fence} {
			if got := Parse(inert, "my-ralph"); got != nil {
				t.Errorf("Parse(%q) = %q", inert, got)
			}
		}
	})
}
