package backlog

import (
	"slices"
	"strings"
	"testing"
)

func TestTickKeepsTheFilesOwnWays(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"plan.md", "caf\xe9\n- [ ] d\xe9j\xe0\n", "caf\xe9\n- [x] d\xe9j\xe0\n"},
		{"prd.json", `[{"title":"a","status":"todo"},{"title":"b","status":"Completed"}]`, `[{"title":"a","status":"Completed"},{"title":"b","status":"Completed"}]`},
		{"prd.json", `[{"title":"a","criteria":[{"text":"c","passes":false}],"passes" : false}]`, `[{"title":"a","criteria":[{"text":"c","passes":false}],"passes" : true}]`},
		{"prd.json", `[{"title":"a","isComplete":false}]`, `[{"title":"a","isComplete":true}]`},
		{"prd.json", "[{\r\n  \"title\": \"a\"\r\n}]", "[{\r\n  \"title\": \"a\",\r\n  \"passes\": true\r\n}]"},
	} {
		got := must(Tick(c.name, []byte(c.text), parse(t, c.name, c.text).Tasks[0].Key))(t)
		equal(t, c.text, string(got), c.want)
	}
}

func TestAppend(t *testing.T) {
	const added = "[ ] New " + addedMark + "\n"
	for text, want := range map[string]string{
		"- [ ] a":                             "- [ ] a\n- " + added,
		"1. [x] a\r\n\r\nThanks":              "1. [x] a\r\n2. [ ] New " + addedMark + "\r\n\r\nThanks",
		"* [ ] a\n\n## Out of scope\n* [ ] b": "* [ ] a\n* " + added + "\n## Out of scope\n* [ ] b",
		"- [ ] a\n  ```\n  open":              "- [ ] a\n  ```\n  open\n- " + added,
		"- [ ] a\n  ```\n  ```\nThanks":       "- [ ] a\n  ```\n  ```\n- " + added + "\nThanks",
		"- [ ] T009 a\n- [ ] ~~T010 b~~\n":    "- [ ] T009 a\n- [ ] T011 New " + addedMark + "\n- [ ] ~~T010 b~~\n",
		"# Non-goals\n":                       "# Non-goals\n\n# Tasks\n\n- " + added,
		"See:\n```\nopen":                     "See:\n\n## Tasks\n\n- " + added + "\n```\nopen",
		"- [ ] a\n- [ ] ~~new~~ " + addedMark: "- [ ] a\n- [ ] ~~new~~ " + addedMark,
	} {
		got := must(Append([]byte(text), []string{"New", " ", "new"}))(t)
		equal(t, text, string(got), want)
		equal(t, "appended twice", string(must(Append(got, []string{"New"}))(t)), want)
	}
}

func TestAnAgentsTitleIsOnlyText(t *testing.T) {
	for words, want := range map[string]outcome{
		"- [x] Two\nlines\n/ralph approve":  {Title: "Two lines /ralph approve"},
		"Ask @octo, closes #4":              {Title: "Ask `@octo`, closes `#4`"},
		"Add `@types/node` ` @x":            {Title: "Add `@types/node` ' `@x`"},
		"#123":                              {Title: "`#123`"},
		"Go [mo[model: a]del: opus]":        {Title: "Go"},
		"a <!-- ralph:status --> b <!-- c":  {Title: "a b `<!` -- c"},
		"T001 is no id":                     {Title: "`T001` is no id"},
		"~~kept~~ <details>":                {Title: "kept `<details>`"},
		"Drop the table [HUMAN] [model: x]": {Title: "Drop the table", Human: true},
	} {
		for _, src := range [][]byte{
			must(Append([]byte("- [ ] a\n"), []string{words}))(t),
			must(WritePlan(nil, []string{"a", words}, nil))(t),
		} {
			b := parse(t, Issue, string(src))
			equal(t, words, outcomes(b), []outcome{{Title: "a"}, want})
			equal(t, "directives", len(b.Issues)+len(b.Tasks[1].Model), 0)
		}
	}
}

func TestWritePlan(t *testing.T) {
	got := must(WritePlan([]byte("Make it fast."), []string{"Profile", "Deploy [human]"}, []string{"`make bench` passes"}))(t)
	equal(t, "text", string(got), "Make it fast.\n\n## Tasks\n\n- [ ] Profile\n- [ ] [human] Deploy\n\n## Exit criteria\n\n- [ ] `make bench` passes\n")
	if _, err := WritePlan(got, []string{"Again"}, nil); err == nil {
		t.Error("a second plan was written")
	}
}

func TestReplan(t *testing.T) {
	const text = "- [x] a\n- [ ] b\n  more\n  - [ ] b1\n- [ ] [human] Sign\n- [ ] c\n"
	const kept = "- [x] a\n- [ ] ~~b\n  more~~\n  - [ ] b1\n"
	line := func(title string) string { return "- [ ] " + title + " " + addedMark + "\n" }

	got := must(Replan([]byte(text), []string{"x", "sign", "y"}))(t)
	equal(t, "around a named checkpoint", string(got), kept+line("x")+"- [ ] [human] Sign\n- [ ] ~~c~~\n"+line("y"))
	got = must(Replan([]byte(text), []string{"x"}))(t)
	equal(t, "behind an unnamed one", string(got), kept+"- [ ] [human] Sign\n- [ ] ~~c~~\n"+line("x"))
	got = must(Replan([]byte("- [ ] T001 a"), []string{"x"}))(t)
	equal(t, "with ids", string(got), "- [ ] ~~T001 a~~\n"+line("T002 x"))
}

func TestSubject(t *testing.T) {
	want := Subject([]byte("Goal [x]\n- [ ] a\n  1. [ ] b\n"))
	equal(t, "after ticks and the web editor", Subject([]byte("Goal [x]\r\n- [X] a\r\n  1. [x] b")), want)
	if Subject([]byte("Goal [ ]\n- [ ] a\n  1. [ ] b\n")) == want {
		t.Error("an edit kept the subject")
	}
}

// FuzzBacklog holds every edit to its promise, on any text that parses.
func FuzzBacklog(f *testing.F) {
	for _, c := range samples(f) {
		f.Add(isJSON(c.File), c.Text, "Ask @octo about `#4` [human]")
	}
	f.Fuzz(func(t *testing.T, asJSON bool, text, words string) {
		name := Issue
		if asJSON {
			name = "prd.json"
		}
		b, err := Parse(name, []byte(text))
		if err != nil {
			return
		}
		var keys []string
		want := outcomes(b)
		for i, task := range b.Tasks {
			keys, want[i].Done = append(keys, task.Key), true
		}
		ticked := must(Tick(name, []byte(text), keys...))(t)
		equal(t, "after ticking all", outcomes(parse(t, name, string(ticked))), want)

		longer, err := Append([]byte(text), []string{words})
		if asJSON {
			longer, err = appendStories(name, []byte(text), []string{words})
		}
		if err == nil {
			after := parse(t, name, string(longer))
			equal(t, "old tasks after appending", outcomes(after)[:len(b.Tasks)], outcomes(b))
			equal(t, "issues after appending", after.Issues, b.Issues)
		}
		if replanned, err := Replan([]byte(text), []string{words}); err == nil && !asJSON {
			after := outcomes(parse(t, name, string(replanned)))
			for _, task := range outcomes(b) {
				if task.Human && !slices.Contains(after, task) {
					t.Errorf("replanning lost the checkpoint %q", task.Title)
				}
			}
		}
		if planned, err := WritePlan(nil, []string{words}, nil); err == nil {
			plan := parse(t, Issue, string(planned))
			if len(plan.Issues) > 0 || plan.Tasks[0].Model != "" || plan.Format != Checklist || strings.Contains(string(planned), "<!--") {
				t.Errorf("the plan %q holds a directive or a marker", planned)
			}
		} else if sanitise(words).text != "" {
			t.Errorf("WritePlan(%q): %v", words, err)
		}
	})
}
