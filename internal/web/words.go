package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/report"
)

// A tone is one of the theme's classes. It never carries a meaning alone: a
// badge has its word.
type tone string

const (
	neutral tone = ""
	good    tone = "good"
	bad     tone = "bad"
	warn    tone = "warn"
	busy    tone = "busy"
	final   tone = "final"
)

type badge struct {
	Text string
	Tone tone
}

// words are the functions that templates put things into words with.
func (d *dashboard) words() template.FuncMap {
	return template.FuncMap{
		"state": stateBadge, "grade": gradeBadge, "finding": findingBadge, "fulfillment": fulfillmentBadge, "rule": ruleBadge,
		"heading": heading, "count": loop.Count, "spend": report.Spend, "dollars": dollars, "spans": spans,
		"tokens": func(s iteration.Spend) string { return compact(float64(s.Tokens())) },
		"ago":    func(t time.Time) string { return ago(d.Now().Sub(t)) },
	}
}

func heading(s loop.State) string {
	return map[loop.State]string{
		loop.Waiting: "Waiting for a person", loop.Ready: "Ready to merge", loop.Working: "Working",
		loop.Paused: "Paused by a limit", loop.Stopped: "Stopped", loop.Done: "Done, with nothing to commit", loop.Merged: "Merged",
	}[s]
}

func stateBadge(s loop.State) badge {
	return badge{string(s), map[loop.State]tone{loop.Waiting: warn, loop.Ready: good, loop.Working: busy, loop.Merged: final}[s]}
}

func gradeBadge(g iteration.Grade) badge {
	return badge{string(g), map[iteration.Grade]tone{iteration.Proved: good, iteration.Unverified: warn}[g]}
}

func fulfillmentBadge(f iteration.Fulfillment) badge {
	return badge{strings.ReplaceAll(string(f), "_", " "), map[iteration.Fulfillment]tone{iteration.Met: good, iteration.NotMet: bad}[f]}
}

func ruleBadge(r iteration.Rule) badge { return badge{strings.ReplaceAll(string(r), "_", " "), warn} }

func findingBadge(f *loop.Finding) badge {
	switch f.State {
	case loop.Open:
		return badge{"open", bad}
	case loop.Answered:
		return badge{"answered", warn}
	case loop.Fixed:
		return badge{"fix pushed", busy}
	case loop.Gone:
		if f.Outcome == iteration.Fixed {
			return badge{"fixed", good}
		}
	case loop.Waived:
	}
	return badge{"closed", neutral}
}

func verdictBadge(v iteration.Verdict) badge {
	b := badge{Text: strings.ReplaceAll(string(v), "_", " ")}
	switch v {
	case iteration.Landed:
		b = badge{"pushed", good}
	case iteration.Unchanged:
		b.Text = "done"
	case iteration.GateFailed, iteration.Failed, iteration.Stuck:
		b.Tone = bad
	case iteration.Objected, iteration.Conflicted, iteration.Limited, iteration.OverBudget:
		b.Tone = warn
	case iteration.Unjudged, iteration.Accepted, iteration.Interrupted:
	}
	return b
}

func ago(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 48*time.Hour:
		return loop.Count(int(d.Hours()), "hour") + " ago"
	}
	return loop.Count(int(d.Hours()/24), "day") + " ago"
}

type span struct {
	Text string
	Code bool
}

// spans splits text at its backticks, the only Markdown that the dashboard reads.
func spans(text string) []span {
	parts := strings.Split(text, "`")
	if len(parts)%2 == 0 || strings.Contains(text, "``") {
		return []span{{Text: text}}
	}
	list := make([]span, len(parts))
	for i, part := range parts {
		list[i] = span{part, i%2 == 1}
	}
	return list
}
