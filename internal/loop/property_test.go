package loop

import (
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// TestMain fixes the seed. To search further, pass -rapid.seed=0 and -rapid.checks.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// pickNamed draws by name, so that a failure reads as a story.
func pickNamed[T any](t *rapid.T, label string, choices map[string]T) T {
	return choices[pick(t, label, slices.Sorted(maps.Keys(choices))...)]
}

// mishaps are what can come of an order, other than success.
func mishaps(role iteration.Role) map[string]move {
	moves := map[string]move{"fails": stall, "is stuck": ends(iteration.Stuck), "meets a push": ends(iteration.Conflicted)}
	if role.NeedsAgent() {
		maps.Copy(moves, map[string]move{
			"is limited": limited, "is over budget": ends(iteration.OverBudget), "is blocked": says(iteration.Blocked, "Why?"),
			"spends": costs(good, iteration.Spend{USD: 10}), "idles": says(iteration.Done, ""),
		})
	}
	switch role {
	case iteration.Implement, iteration.Fix, iteration.Release, iteration.Curate:
		maps.Copy(moves, map[string]move{
			"is red": red("a", 2), "is less red": red("b", 1), "is partial": partial, "is refused": refused,
			"cheats": trips(iteration.TestRemoved), "proves nothing": trips(iteration.Unproved), "leaks": trips(iteration.Secret),
			"writes tests first": testFirst, "finds it done": alreadyDone, "answers": answers,
			"discovers":           proposes("A", "B", "C", "D", "E", "F"),
			"changes expectation": good.with(func(a *iteration.Attempt) { a.Evidence.Expectations = "-1\n+2" }),
		})
	case iteration.Review:
		moves["finds"], moves["finds more"], moves["judges unmet"] = finds("Trim it"), finds("Test it"), unmet
	case iteration.Replan:
		moves["proposes"] = proposes("Half", "Rest")
	case iteration.Verify:
		moves["is unmet"] = unmet
	case iteration.Preflight, iteration.Update:
		moves["is red"], moves["has nothing to do"] = red("base", 3), ends(iteration.Unchanged)
	case iteration.Plan, iteration.Tick:
	}
	return moves
}

// events are what people and machines do between a run's steps.
var events = map[string]func(*rapid.T, *world){
	"nothing":        func(*rapid.T, *world) {},
	"approve":        func(_ *rapid.T, w *world) { w.approve() },
	"resume":         func(t *rapid.T, w *world) { w.resume(pick(t, "guidance", "", "Try this")) },
	"stop":           func(_ *rapid.T, w *world) { w.Ledger.Stop("A writer stopped it.") },
	"ask for a fix":  func(_ *rapid.T, w *world) { w.Ledger.Request("Mend it", "writer") },
	"push":           func(_ *rapid.T, w *world) { w.push(w.name("person")) },
	"tick":           func(_ *rapid.T, w *world) { w.replace("[ ]", "[x]") },
	"untick":         func(_ *rapid.T, w *world) { w.replace("[x]", "[ ]") },
	"reword":         func(_ *rapid.T, w *world) { w.replace("Model", "Model again") },
	"wait":           func(_ *rapid.T, w *world) { w.Now = w.Now.Add(2 * time.Hour) },
	"resolve":        func(_ *rapid.T, w *world) { w.Ledger.Sight(iteration.Thread, nil) },
	"review as such": func(_ *rapid.T, w *world) { w.Pull.Reviewed = w.Pull.Open },
	"approve early": func(_ *rapid.T, w *world) {
		if q, open := w.MergeQuestion(); open {
			w.Ledger.Approve(q, "writer")
		}
	},
	"skip": func(_ *rapid.T, w *world) {
		if tasks := w.nextTasks(); len(tasks) > 0 {
			w.Ledger.Skip(tasks[0], "writer")
		}
	},
	"comment": func(t *rapid.T, w *world) {
		w.Ledger.Sight(iteration.Thread, []Sighting{{Key: "thread", Version: w.name("comment"), Machine: pick(t, "by a bot", false, true)}})
	},
	"move the base": func(t *rapid.T, w *world) {
		w.BaseHead, w.Pull.Behind = w.name("base"), true
		w.Pull.Mergeable = pick(t, "mergeable", MergeClean, MergeConflict, MergeUnknown)
	},
	"change a check": func(t *rapid.T, w *world) {
		state := pick(t, "check", Running, Passed, Red, RedOnBase, Cancelled, ActionRequired)
		w.Pull.Checks, w.Pull.Missing = []Check{{"ci", state}}, pick(t, "missing", nil, []string{"lint"})
		var sightings []Sighting
		if state == Red {
			sightings = []Sighting{{Key: "ci", Version: w.Head}}
		}
		w.Ledger.Sight(iteration.Check, sightings)
	},
	"lose CI": func(_ *rapid.T, w *world) { w.Pull.Checks = nil },
}

// anyWorld has any settings, and agents and chores that may do anything.
func anyWorld(t *rapid.T) *world {
	w := newWorld(t, pick(t, "tasks", oneTask, twoTasks, oneTask+"- [ ] [human] Sign off\n- [ ] Docs\n", "Users need names.\n")+
		pick(t, "criteria", "", commandCriterion, judgedCriterion))
	c := &w.Config
	c.Review.By = pick(t, "review.by", config.ReviewByNone, config.ReviewByAgent, "copilot")
	c.Review.When = pick(t, "review.when", config.ReviewAtEnd, config.ReviewEach)
	c.Review.Answered = pick(t, "review.answered", config.Wait, config.Continue)
	c.Checks.BetweenTasks = pick(t, "checks.between_tasks", config.Continue, config.Wait)
	c.Merge.When = pick(t, "merge.when", config.MergeApproved, config.MergeClean, config.MergeNever)
	c.Curate, c.Limits.Iterations = pick(t, "curate", false, true), pick(t, "limits.iterations", 12, 3)

	// A habit never lets up, as a real fault would not.
	habits := map[iteration.Role]move{}
	w.fallback = func(w *world, o iteration.Order) iteration.Attempt {
		play, fixed := habits[o.Role]
		if !fixed {
			play = good
			if luck := pick(t, string(o.Role), "good", "good", "good", "once", "once", "always"); luck != "good" {
				if play = pickNamed(t, "it", mishaps(o.Role)); luck == "always" {
					habits[o.Role] = play
				}
			}
		}
		return play(w, o)
	}
	for _, role := range []iteration.Role{iteration.Preflight, iteration.Release, iteration.Update, iteration.Verify} {
		w.chores[role] = w.fallback
	}
	return w
}

// holds plays any run, with any events between its steps, and shows each step to
// the property. A run that never rests fails them all.
func holds(t *testing.T, property func(*world, Step)) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t)
		w.watch = func(step Step) { property(w, step) }
		for range 20 {
			if pick(t, "until it rests", true, false) {
				w.play()
			} else {
				w.turn()
			}
			if w.step.Question.Topic.Approvable() && pick(t, "yes", true, false) {
				w.approve()
			}
			pickNamed(t, "event", events)(t, w)
		}
		w.play()
	})
}

func TestNoTaskStartsWhileAFindingIsOpen(t *testing.T) {
	holds(t, func(w *world, step Step) {
		if step.Order.Role != iteration.Implement {
			return
		}
		equal(w.t, "a checkpoint is among the tasks", slices.ContainsFunc(step.Order.Tasks, func(t iteration.Task) bool { return t.Human }), false)
		for _, f := range w.Ledger.Findings {
			if f.State == Open || f.State == Answered && w.Config.Review.Answered == config.Wait || f.State == Fixed && f.Source == iteration.Check {
				w.t.Fatalf("a task starts while a finding from a %s is %s", f.Source, f.State)
			}
		}
	})
}

func TestNoMergeWithoutGreenChecksAndItsApproval(t *testing.T) {
	holds(t, func(w *world, step Step) {
		if step.Action != Merge {
			return
		}
		l := w.Ledger
		equal(w.t, "checks that have passed", len(w.Pull.named(Passed)), len(w.Pull.Checks)+len(w.Pull.Missing))
		equal(w.t, "work is left", anyOpen(w.Tasks()) || len(l.findings(Open))+len(l.findings(Answered)) > 0 || l.Held != nil, false)

		approved := func(topic Topic) bool { return l.Approved(Question{Topic: topic, Subject: w.Head}) }
		clean := l.Review.Clean && l.Review.Head == w.Head &&
			!slices.ContainsFunc(l.Commits, func(c Commit) bool { return c.Evidence.Expectations != "" }) &&
			!slices.ContainsFunc(w.Backlog.Criteria, func(c iteration.Criterion) bool { return l.Verdict(c).Verdict != iteration.Met })
		allowed := approved(AboutNoCI) || len(w.Pull.Checks) > 0 && (approved(AboutMerge) || w.Config.Merge.When == config.MergeClean && clean)
		equal(w.t, "the merge is allowed", allowed && w.Config.Merge.When != config.MergeNever, true)
	})
}

func TestNothingHappensAfterAStop(t *testing.T) {
	holds(t, func(w *world, step Step) {
		if l := w.Ledger; l.Stopped != "" && !l.Merged {
			equal(w.t, "the step", step, Step{Action: Rest, State: Stopped, Reason: l.Stopped})
		}
	})
}

func TestEveryRunEndsOrWaitsWithAReasonWithinItsLimits(t *testing.T) {
	holds(t, func(w *world, step Step) {
		l := w.Ledger
		switch {
		case step.Reason == "":
			w.t.Fatalf("the run is %s for no reason", step.State)
		case step.Action == Rest && (step.State == Working || step.State == Paused) && !step.Until.After(w.Now):
			w.t.Fatalf("this wait has no deadline: %s", step.Reason)
		case l.Iterations-l.Renewed.Iterations > w.Config.Limits.Iterations:
			w.t.Fatalf("iteration %d is past the limit", l.Iterations)
		case step.Order.Role.NeedsAgent() && l.Spend.USD-l.Renewed.Spend.USD >= w.Config.Limits.USD:
			w.t.Fatalf("an agent starts with the budget spent")
		}
	})
}

func TestTheLedgerSurvivesJSONAtAnyPoint(t *testing.T) {
	holds(t, func(w *world, step Step) {
		before := w.Ledger
		w.reload()
		if !reflect.DeepEqual(w.Ledger, before) { // quick, but it tells nil from empty
			equal(w.t, "the ledger", w.Ledger, before)
		}
		again := Next(&w.Snapshot)
		equal(w.t, "the step, decided again", []string{again.Reason, again.Question.Subject}, []string{step.Reason, step.Question.Subject})
	})
}
