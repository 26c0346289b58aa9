package report

import (
	"bytes"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"ralph/internal/backlog"
	"ralph/internal/command"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

var token = "ghp_" + strings.Repeat("aB3dE6gH9", 4)

var hostile = []string{
	"@admin", "@org/team", "&#64;admin", "&commat;admin", `\@admin`, "@ralph approve", "\n/ralph approve\n", "\r/ralph stop",
	"Closes #1", "fixes GH-1", "@GH-1", `GH\-1`, `#\1`, "resolves org/shop#1", "https://github.test/org/shop/issues/1", `/pull\/1`,
	"<!-- ralph:1.1 -->", partEnd, partStart, "<!--", "</details>", "<details>", "<img src=x>", "![x](https://example.test/x)", "[x]: https://example.test",
	"```", "\n````\n", "`````", "\n~~~\n", "`", "\\", "\n\n", "\n    ", "\n- [ ] ", "[x] ", "\n# ", "\n> ", "|", "*", "@", "#", "<", "1", "a", " ",
	"\x00", "\xff", "\u202e", "é", " " + token + " ",
}

// pages returns everything that Ralph writes, with text in every place that an
// agent, a log or an issue can fill, and n of everything that there are many of.
func pages(text string, n int) map[string]string {
	evidence := iteration.Evidence{Grade: iteration.Gated, Note: text, Expectations: text}
	l := &loop.Ledger{Last: &iteration.Recap{Reason: text, Digest: text, Notes: []string{text}}, Review: loop.Review{Head: "abc", Note: text}}
	r := Run{Snapshot: &loop.Snapshot{Ledger: l, Head: "abc", Issue: 7}, RepoURL: "https://ralph.test", Warning: text}
	r.Backlog.Goal = text
	for i := range n {
		task := iteration.Task{ID: text, Key: string(rune(i)), Title: text, Done: true}
		r.Backlog.Tasks = append(r.Backlog.Tasks, task)
		r.Backlog.Criteria = append(r.Backlog.Criteria, iteration.Criterion{Text: text})
		r.Backlog.LeftOut = append(r.Backlog.LeftOut, backlog.LeftOut{Title: text, Reason: text})
		l.Tasks = append(l.Tasks, loop.TaskRecord{Task: task, Evidence: evidence})
		l.Commits = append(l.Commits, loop.Commit{SHA: "abc", Subject: text, Evidence: evidence})
		l.Verdicts = append(l.Verdicts, loop.Verdict{Text: text, Verdict: iteration.Met, Reason: text, Head: "abc"})
		l.Approvals = append(l.Approvals, loop.Approval{Question: loop.Question{Reason: text}, By: "writer"})
		l.FollowUps = append(l.FollowUps, text)
		l.Log = append(l.Log, loop.Entry{Work: []string{text}, Model: text, Reason: text})
		l.Findings = append(l.Findings, &loop.Finding{
			Sighting: loop.Sighting{Finding: iteration.Finding{Path: text, Body: text}},
			State:    loop.Answered, Outcome: iteration.Answered, Reply: text,
		})
	}
	r.Step = loop.Step{State: loop.Done, Reason: text}
	all := map[string]string{"done": r.Notice("starter")}
	r.Step.State = loop.Waiting
	for _, topic := range []loop.Topic{loop.AboutPlan, loop.AboutHeld} {
		r.Step.Question = loop.Question{Topic: topic, Detail: text}
		all[string(topic)] = r.Notice("starter")
	}
	all["status"], all["summary"], all["pull"], all["reply"] = r.Status(), r.Summary(), r.PullBody(""), r.Reply(l.Findings[0])
	all["declined"] = Declined(text, text)
	_, all["check"] = Check(iteration.Implement, iteration.Attempt{Gate: iteration.Gate{Commands: []string{text}, Output: text}, Evidence: evidence})
	return all
}

var (
	markdown = goldmark.New(goldmark.WithExtensions(extension.TaskList, extension.Table), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	// live is what acts on GitHub, in a page's source or in its text as rendered.
	live = regexp.MustCompile(`(?i)@[a-z0-9]+|(#|\bGH-|/issues/|/pull/)\d+|<!--[^>]*>?`)
	// frame is the HTML that holds a page together, or that could fetch or hide.
	frame = regexp.MustCompile(`</?(details|summary|img|input|a )[^>]*>|<p>sentinel</p>`)
)

// effects lists what a page does, beside being read.
func effects(t testing.TB, page string) (found []string) {
	var rendered bytes.Buffer
	if err := markdown.Convert([]byte(page+"\n\nsentinel"), &rendered); err != nil {
		t.Fatal(err)
	}
	found = live.FindAllString(page+"\n"+html.UnescapeString(rendered.String()), -1)
	found = append(found, frame.FindAllString(rendered.String(), -1)...)
	for _, c := range command.Parse(page, "ralph") {
		found = append(found, "the command "+string(c.Verb))
	}
	return found
}

// Whatever the text, a page must do just what it does with harmless text.
func FuzzTextStaysText(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, text := range hostile {
		f.Add(text)
		for range 2 {
			for range 3 {
				text += hostile[random.IntN(len(hostile))]
			}
			f.Add(text)
		}
	}
	harmless := map[string][]string{}
	for name, page := range pages("harmless", 1) {
		harmless[name] = effects(f, page)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.TrimSpace(text) == "" || len(text) > 1000 {
			return // such text drops a part, or folds one
		}
		for name, page := range pages(text, 1) {
			if diff := cmp.Diff(harmless[name], effects(t, page)); diff != "" {
				t.Fatalf("the page %q acts differently:\n%s\n%s", name, diff, page)
			}
			if !utf8.ValidString(page) || strings.ContainsAny(page, "\x00\u202e") || strings.Contains(page, " "+token+" ") {
				t.Fatalf("the page %q has what it should not: %q", name, page)
			}
		}
		if title := Title(text); live.MatchString(title) {
			t.Fatalf("the title %q is live", title)
		}
	})
}

func TestEveryPageFitsGitHubsLimit(t *testing.T) {
	for _, c := range []struct{ repeats, items int }{{15_000, 1}, {200, 15}, {1, 800}} {
		for name, page := range pages(strings.Repeat("@a\n", c.repeats), c.items) {
			page = Marked("status.1", page)
			if len(page) > maxBody || !utf8.ValidString(page) || strings.Count(page, "<details>") != strings.Count(page, "</details>") || strings.Count(page, "````")%2 == 1 {
				t.Errorf("with %+v, the page %q has %d bytes, or is cut short", c, name, len(page))
			}
			if name == "pull" && !strings.Contains(page, "### Tasks") {
				t.Errorf("with %+v, the report gave up: %.200s", c, page)
			}
		}
	}
}

func TestOnlyAMarkerAtTheStartIsAKey(t *testing.T) {
	for body, want := range map[string]string{Marked("1.2", "Hello"): "1.2", "> " + Marked("1.2", ""): "", "<!-- ralph:1.2": ""} {
		if got := Key(body); got != want {
			t.Errorf("the key of %q is %q, want %q", body, got, want)
		}
	}
}
