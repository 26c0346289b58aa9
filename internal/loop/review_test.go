package loop

import (
	"testing"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

const (
	judgedCriterion  = "\n## Exit criteria\n\n- [ ] The README explains it\n"
	commandCriterion = "\n## Exit criteria\n\n- [ ] `make e2e`\n"
)

// reviewed returns a world that merges unasked after a clean review.
func reviewed(t *testing.T, body string) *world {
	w := newWorld(t, body)
	w.Config.Review.By, w.Config.Merge.When = config.ReviewByAgent, config.MergeClean
	return w
}

func (w *world) isMerged() {
	w.t.Helper()
	equal(w.t, "the state ("+w.step.Reason+")", w.step.State, Merged)
}

func TestTheNextReviewClosesAFinding(t *testing.T) {
	again := good.with(func(a *iteration.Attempt) { a.Result.Findings = []iteration.Response{{ID: "f2"}} })
	w := reviewed(t, oneTask).play(good, finds("Trim it", "Test it", "Test it"), good, again)
	w.isMerged()
	w.did("Model", "review", "fix", "review", "fix", "review")
	equal(t, "the findings to look for", len(w.agent(4).Findings), 2)
	equal(t, "the second fix", w.agent(5).Findings, []iteration.Finding{{ID: "f2", Source: iteration.Reviewer, Path: "name.go", Body: "Test it"}})
}

func TestReviewAfterEachTask(t *testing.T) {
	w := reviewed(t, twoTasks)
	w.Config.Review.When = config.ReviewEach
	w.play(good, finds("Trim it")).isMerged()
	w.did("Model", "review", "fix", "review", "Route", "review")
}

func TestAFailedReviewIsNotClean(t *testing.T) {
	for name, failure := range map[string]move{
		"a crash":                stall,
		"another status":         says(iteration.AlreadyDone, "Looks fine"),
		"a finding with no body": finds(""),
	} {
		t.Run(name, func(t *testing.T) {
			reviewed(t, oneTask).play(good, failure).isMerged()

			w := reviewed(t, oneTask+judgedCriterion).play(good, failure, failure)
			w.asks(AboutReview, "failed twice")
			w.resume("").play(failure, failure).asks(AboutReview)
			w.approve().play().asks(AboutMerge, "It was not reviewed", "no clean review")
		})
	}
}

func TestAnAcceptedAnswerToTheReviewerIsNotClean(t *testing.T) {
	w := reviewed(t, oneTask).play(good, finds("Trim it"), answers)
	w.asks(AboutAnswer, "Trim it", "It is meant to be so")
	w.approve().play().asks(AboutMerge, "no clean review")
}

func TestAReviewerOnGitHubIsAskedAndAwaited(t *testing.T) {
	w := reviewed(t, oneTask)
	w.Config.Review.By = "copilot"
	w.play()
	equal(t, "requested at", w.Ledger.Review.Requested, w.Head)
	equal(t, "the deadline", w.step.Until, w.Now.Add(w.Timing.ReviewWait.Duration))

	w.Now = w.step.Until
	w.play().asks(AboutReview, "copilot has not reviewed within")
	w.Pull.Reviewed = true
	w.play().isMerged()
}

func TestAnUnmetCriterionIsAFinding(t *testing.T) {
	w := reviewed(t, oneTask+judgedCriterion).play(good, unmet)
	w.isMerged()
	w.did("Model", "review", "fix", "review")
	contains(t, w.agent(3).Findings[0].Body, "The README explains it", "It is not so")
}

func TestNoReviewerOverrulesACommand(t *testing.T) {
	w := reviewed(t, oneTask+commandCriterion)
	w.chores[iteration.Verify] = unmet
	w.play().asks(AboutBreaker, "survived 3 fixes", "make e2e")

	w.resume("").play(answers).asks(AboutAnswer)
	w.approve().play().asks(AboutMerge, "“`make e2e`” was not verified")
	equal(t, "the verdict", w.Ledger.Verdicts[0].Verdict, iteration.NotMet)
}

func TestADeletedCriterionTakesItsFindingAlong(t *testing.T) {
	w := reviewed(t, oneTask+judgedCriterion).play(good, unmet, answers)
	w.asks(AboutAnswer)
	w.replace(judgedCriterion, "")
	w.play().isMerged()
}

func TestCriteriaAreJudgedThoughTheHeadWasReviewed(t *testing.T) {
	w := reviewed(t, oneTask+"- [ ] [human] Sign off\n"+judgedCriterion)
	w.Config.Review.When = config.ReviewEach
	w.play(good, unmet).approve().play().isMerged()
	w.did("Model", "review", "review")

	w = reviewed(t, oneTask)
	w.Config.Merge.When = config.MergeApproved
	w.play().edit(w.body + judgedCriterion)
	w.play().did("Model", "review", "review")
}

func TestWhatKeepsACleanRunFromMerging(t *testing.T) {
	graded := func(e iteration.Evidence) move { return good.with(func(a *iteration.Attempt) { a.Evidence = e }) }
	for why, moves := range map[string][]move{
		"“Model” was not verified":              {alreadyDone},
		"“Route” was not verified":              {good, graded(iteration.Evidence{Grade: iteration.Unverified})},
		"changed what an existing test expects": {graded(iteration.Evidence{Grade: iteration.Gated, Expectations: "-1\n+2"})},
		"explains it” was not verified":         {good, good, says(iteration.Done, "No verdicts")},
	} {
		reviewed(t, twoTasks+judgedCriterion).play(moves...).asks(AboutMerge, why)
	}
}

func TestCurationComesLastAndOnce(t *testing.T) {
	for _, curator := range []move{good, stall, trips(iteration.Protected), says(iteration.Blocked, "Which file?")} {
		w := reviewed(t, oneTask+judgedCriterion)
		w.Config.Curate = true
		w.play(good, good, curator).isMerged()
		w.did("Model", "review", "curate")
	}
}
