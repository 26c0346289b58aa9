package scenario

import (
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

func TestPleasantriesAndBotsStartNoAgent(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	run := w.Label(oneTask)
	run.Await(loop.Ready)
	number := run.Pull().Number
	run.Writer().Review(number, ghsim.CommentOnly, "", ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Trim it"})
	run.AwaitPull(2)
	run.Await(loop.Ready)

	run.Writer().Reply(run.Pull().Threads[0], "thanks")
	run.Writer().Review(number, ghsim.Approve, "LGTM")
	preview := w.Repo.As("preview[bot]")
	preview.Comment(number, "Your preview is ready.\n/ralph fix the colours")
	preview.Review(number, ghsim.CommentOnly, "Deployed", ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "See it live"})
	w.Settle()
	run.Await(loop.Ready)
	Equal(t, "Ralph's comments on the pull request", run.PullComments(), nil)

	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "fix"})
}

func TestPlainWordsAnswerTheQuestionOrAskForAFix(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		if c.N == 1 {
			c.Result = iteration.Result{Status: iteration.Blocked, Summary: "Which database?"}
		} else {
			c.Behave()
		}
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "Which database?")
	hints := func() int { return strings.Count(strings.Join(run.Notices(), "\n"), "If that was meant for Ralph") }

	w.Repo.As(ghsim.Stranger).Comment(run.Number, "Use a spreadsheet")
	w.Settle()
	Equal(t, "hints for a stranger", hints(), 0)
	for _, remark := range []string{"Probably the usual one", "Or ask the team"} {
		run.Writer().Comment(run.Number, remark)
		w.Settle()
	}
	Equal(t, "hints for a writer", hints(), 1)
	Contains(t, run.LastNotice(), "`/ralph resume`")

	run.Say("/ralph stpo")
	Contains(t, run.LastNotice(), "Did you mean `/ralph stop`?")
	Equal(t, "the state", run.State(), loop.Waiting)
	Equal(t, "agents so far", len(w.Agent.Calls()), 1)

	run.Say("@ralph use SQLite")
	run.Await(loop.Ready)
	run.Say("/ralph the name needs trimming")
	run.AwaitPull(2)
	run.Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the model", "fix"})
	calls := w.Agent.Calls()
	Contains(t, calls[1].Prompt, "use SQLite")
	Equal(t, "the finding", calls[2].Findings[0].Body, "the name needs trimming")
	Lacks(t, w.Agent.Prompts(), "spreadsheet", "the usual one", "stpo")
}
