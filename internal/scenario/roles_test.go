package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
)

const mergesWhenClean = "review: {by: agent}\nmerge: {when: clean}\n"

func TestAPlanIsSteeredAndItsApprovalIsVoidAfterAnEdit(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.Role == iteration.Plan && c.N > 1 {
			c.Result.NewTasks, c.Result.ExitCriteria = []string{"Add a field", "[human] Sign off"}, []string{"`test -e add-a-field.txt`"}
		}
	})
	run := w.Label("Users need names.")
	run.Await(loop.Waiting, "here is a plan")
	Contains(t, run.LastNotice(), "- Add the model", "- Add the route")

	run.Say("/ralph resume One task is enough")
	run.Await(loop.Waiting, "2 iterations")
	Contains(t, w.Agent.Calls()[1].Prompt, "One task is enough", "turned this plan down", "Add the route")

	third := w.Hold(3)
	run.Writer().EditIssue(run.Number, "Users need short names.")
	run.Say("/ralph approve")
	Contains(t, third.Await().Prompt, "short names")
	third.Release()
	run.Await(loop.Waiting, "3 iterations")
	Equal(t, "the issue", run.Body(), "Users need short names.")

	run.Say("/ralph approve")
	run.Await(loop.Waiting, "a checkpoint, for a person: Sign off")
	Contains(t, run.Body(), "Users need short names.", "- [x] Add a field", "- [ ] [human] Sign off", "`test -e add-a-field.txt`")
	Equal(t, "the work", w.Agent.Work(), []string{"plan", "plan", "plan", "Add a field"})
}

func TestRalphsReviewerChangesNothingAndItsRoundsAreBounded(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "review: {by: agent, max_rounds: 2}\nmerge: {when: clean}\nroles: {review: {instructions: Mind the spaces}}"})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.Role == iteration.Review && c.N <= 4 {
			c.Write("by-the-reviewer.txt", "mine\n")
			c.Result.Findings = []iteration.Response{{Path: "add-the-model.txt", Line: 1, Body: "Trim the name"}}
		}
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "2 rounds of review")
	Contains(t, w.Agent.Calls()[1].Prompt, "+Add the model, in iteration 1", "Mind the spaces")
	Contains(t, w.Agent.Calls()[2].Prompt, "At add-the-model.txt:1", "Trim the name")

	run.Say("/ralph resume")
	run.Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "review", "fix", "review", "replan", "fix", "review"})
	Equal(t, "the reviewer's file", w.Repo.Files("main")["by-the-reviewer.txt"], "")
	Contains(t, run.Pull().Body, "Trim the name → **fixed** in", "found nothing")
}

func TestAReviewThatFailedIsNotClean(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: mergesWhenClean})
	w.Agent.Does(func(c *Call) {
		if c.Role != iteration.Review {
			c.Behave()
		}
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "The review failed twice")
	run.Say("/ralph approve")
	run.Await(loop.Ready, "It was not reviewed", "no clean review")
	Contains(t, run.Pull().Body, "Not clean: it failed or never came")
}

func TestAReviewerOnGitHubIsRequestedAndAwaited(t *testing.T) {
	t.Parallel()
	const copilot ghsim.Login = "copilot-pull-request-reviewer[bot]"
	w := New(t, Options{Settings: "review: {by: '" + string(copilot) + "'}\nmerge: {when: clean}"})
	run := w.Label(oneTask)
	awaitRequest := func(commits int) ghsim.Pull {
		w.Await("a request for a review", func() bool {
			pull := run.Pull()
			return len(pull.Commits) == commits && slices.Contains(pull.Requested, copilot)
		})
		run.Await(loop.Working, "to review")
		return run.Pull()
	}
	w.Repo.As(copilot).Review(awaitRequest(1).Number, ghsim.CommentOnly, "An overview", ghsim.Inline{Path: "add-the-model.txt", Line: 1, Body: "Trim the name"})
	w.Repo.As(copilot).Review(awaitRequest(2).Number, ghsim.CommentOnly, "No comments")
	run.Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "fix"})
}

func TestAReviewOnGitHubThatNeverComesIsNotClean(t *testing.T) {
	t.Parallel()
	w := New(t, Options{
		Settings: "review: {by: admin}\nmerge: {when: clean}",
		Server:   func(s *config.Server) { s.Timing.ReviewWait.Duration = 100 * time.Millisecond },
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "admin has not reviewed within")
	run.Say("/ralph approve")
	run.Await(loop.Ready, "no clean review")
}

func TestAReplanCannotDropACheckpoint(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "limits: {stalls: 1}"})
	w.Agent.Does(func(c *Call) {
		switch c.Behave(); c.N {
		case 1:
			c.Write("broken", "")
		case 2:
			c.Result.Summary, c.Result.NewTasks = "The model needs a table first.", []string{"Add a table"}
		}
	})
	body := oneTask + "- [ ] [human] Sign off\n"
	run := w.Label(body)
	run.Await(loop.Waiting, "made no progress")
	Contains(t, run.LastNotice(), "Diagnosis: The model needs a table first.", "- Add a table", "/ralph approve")
	Equal(t, "the issue before a yes", run.Body(), body)

	run.Say("/ralph approve")
	run.Await(loop.Waiting, "a checkpoint, for a person: Sign off")
	Contains(t, run.Body(), "~~Add the model~~", "- [x] Add a table", "- [ ] [human] Sign off")
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "replan", "Add a table"})
}

func TestTheCuratorHasACommitOfItsOwn(t *testing.T) {
	t.Parallel()
	const theirs = ".claude/skills/deploy/SKILL.md"
	w := New(t, Options{Settings: mergesWhenClean + "curate: true", Files: ghsim.Files{theirs: "Ask first.\n"}})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.Role == iteration.Curate {
			c.Write("AGENTS.md", "Names may be empty.\n")
			c.Write(".claude/skills/names/SKILL.md", "Trim them.\n")
			c.Sh("rm " + theirs + " add-the-model.txt")
		}
	})
	run := w.Label(oneTask)
	run.Await(loop.Merged)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "review", "curate"})
	Equal(t, "commits", len(run.Pull().Commits), 2)
	files := w.Repo.Files("main")
	Contains(t, files["AGENTS.md"]+files[".claude/skills/names/SKILL.md"], "Names may be empty.", "Trim them.", "Created by Ralph")
	Contains(t, files[theirs]+files["add-the-model.txt"], "Ask first.", "Add the model")
}

func TestExitCriteriaAreRunOrJudgedAndUnmetIsAFinding(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "review: {by: agent}"})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.Role == iteration.Review {
			c.Result.Criteria = []iteration.Assessment{
				{ID: "c2", Verdict: map[bool]iteration.Fulfillment{true: iteration.NotMet, false: iteration.Met}[c.N == 3], Reason: "I read it"},
				{ID: "c3", Verdict: iteration.NotCheckable, Reason: "Only users know"},
			}
		}
	})
	run := w.Label(oneTask + "\n## Exit criteria\n\n- [ ] `test -e fix-2.txt`\n- [ ] The README explains it\n- [ ] Users like it\n")
	run.Await(loop.Ready)
	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "fix", "review", "fix", "review"})
	Contains(t, w.Agent.Calls()[1].Findings[0].Body, "unmet: `test -e fix-2.txt`")
	Contains(t, w.Agent.Calls()[3].Findings[0].Body, "unmet: The README explains it")
	Contains(t, run.Pull().Body, "**met**: `test -e fix-2.txt`", "**met**: The README explains it (I read it)", "**not checkable**: Users like it (Only users know)")
	Equal(t, "stale verdicts", strings.Count(run.Pull().Body, "as of"), 0)
}
