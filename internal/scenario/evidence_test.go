package scenario

import (
	"fmt"
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/need"
)

// nodeProject sets a stage whose gate runs real tests of shop.js, which exports
// the fields given.
func nodeProject(t *testing.T, settings, fields, tests string) *World {
	need.Program(t, "node")
	return New(t, Options{
		Settings: "gate: [node --test-reporter=tap shop.test.js]\n" + settings,
		Files:    ghsim.Files{"shop.js": shopCode(fields), "shop.test.js": shopTests(tests)},
	})
}

func shopCode(fields string) string { return "module.exports = {" + fields + "};\n" }

func shopTests(tests string) string {
	return "const test = require('node:test');\nconst assert = require('node:assert');\nconst shop = require('./shop.js');\n" + tests
}

func shopTest(field string, want int) string {
	return fmt.Sprintf("\ntest('%s', () => {\n  assert.equal(shop.%[1]s, %d);\n});\n", field, want)
}

// writesShop is a part that leaves the project with these fields and tests.
func writesShop(c *Call, fields, tests string) {
	c.Result = iteration.Result{Status: iteration.Done, Summary: strings.ToLower(c.Task.Title)}
	c.Write("shop.js", shopCode(fields))
	c.Write("shop.test.js", shopTests(tests))
}

func TestARedBaseAsksFirstAndIsMendedTwoTestsATurn(t *testing.T) {
	t.Parallel()
	var tests string
	for i := range 10 {
		tests += shopTest(fmt.Sprint("n", i), i)
	}
	w := nodeProject(t, "limits: {stalls: 1}", "", tests)
	w.Agent.Does(func(c *Call) {
		c.Result.Status = iteration.Done
		c.Sh(fmt.Sprintf("echo 'Object.assign(module.exports, {n%d: %[1]d, n%d: %[2]d});' >>shop.js", 2*c.N-2, 2*c.N-1))
	})
	run := w.Label("- [ ] Make the failing tests pass")
	run.Await(loop.Waiting, "Is mending that the job?")
	Contains(t, run.LastNotice(), "not ok 10 - n9", "/ralph approve")
	Equal(t, "the work before a yes", w.Agent.Work(), nil)

	run.Say("/ralph approve")
	run.Await(loop.Ready, "5 iterations")
	Equal(t, "commits", len(run.Pull().Commits), 1)
	Equal(t, "the turns in that commit", strings.Count(w.Repo.Files(run.Pull().Head)["shop.js"], "Object.assign"), 5)
	Contains(t, w.Agent.Calls()[4].Prompt, "already holds an earlier attempt's change", "n8")
}

func TestProofRequireHoldsWhatIsOnlyGated(t *testing.T) {
	t.Parallel()
	w := nodeProject(t, "proof: require", "size: 1", shopTest("size", 1))
	w.Agent.Does(func(c *Call) {
		tests := shopTest("size", 1) + shopTest("price", 2)
		if c.N == 1 {
			writesShop(c, "size: 1, price: 2", tests)
		} else {
			writesShop(c, "size: 1, price: 2, route: 3", tests+"\ntest('route', () => {\n  assert.ok(shop);\n});\n")
		}
	})
	run := w.Label(twoTasks)
	run.Await(loop.Waiting, "A change is held", "proof: require")
	Equal(t, "commits before a yes", len(run.Pull().Commits), 1)

	run.Say("/ralph approve")
	run.Await(loop.Ready)
	Contains(t, run.Pull().Body, "Add the model: **proved** in", "Add the route: **gated** in", "writer said yes to: A change is held")
}

func TestAChangedExpectationIsMarkedAndNotMergedUnasked(t *testing.T) {
	t.Parallel()
	w := nodeProject(t, "review: {by: agent}\nmerge: {when: clean}", "price: 2", shopTest("price", 3))
	w.Agent.Does(func(c *Call) {
		if c.Role == iteration.Review {
			c.Behave()
		} else {
			writesShop(c, "price: 2", shopTest("price", 2))
		}
	})
	run := w.Label("- [ ] Mend the price")
	run.Await(loop.Waiting, "Is mending that the job?")
	run.Say("/ralph approve")
	run.Await(loop.Ready, "does not merge it unasked", "changed what an existing test expects")
	Contains(t, run.Pull().Body, "Changes to what existing tests expect", "-  assert.equal(shop.price, 3);", "+  assert.equal(shop.price, 2);", "found nothing")
	Lacks(t, run.Pull().Body, "**proved**")
	Equal(t, "merged", run.Pull().Merged, false)
}

func TestFailingTestsLandWithTheTaskThatTurnsThemGreen(t *testing.T) {
	t.Parallel()
	w := nodeProject(t, "", "size: 1", shopTest("size", 1))
	w.Agent.Does(func(c *Call) {
		if c.N == 1 {
			writesShop(c, "size: 1", shopTest("size", 1)+shopTest("price", 2))
			c.Result.Status = iteration.TestFirst
		} else {
			c.Write("shop.js", shopCode("size: 1, price: 2"))
			c.Result.Status = iteration.Done
		}
	})
	second := w.Hold(2)
	run := w.Label("- [ ] Write a failing test of the price\n- [ ] Add the price")
	second.Await()
	Lacks(t, run.Body(), "[x]")
	Equal(t, "branches", w.Repo.Branches(), []string{"main"})

	second.Release()
	run.Await(loop.Ready, "2 of 2 tasks done")
	pull := run.Pull()
	Equal(t, "commits", len(pull.Commits), 1)
	Equal(t, "tasks proved by it", strings.Count(pull.Body, "**proved** in ["+pull.Head[:7]), 2)
	Contains(t, w.Repo.Files(pull.Head)["shop.test.js"], "shop.price")
}

func TestAHeldChangeIsShownAndItsApprovalIsVoidAfterAPush(t *testing.T) {
	t.Parallel()
	w := New(t, Options{Settings: "protect: [migrations/**]"})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.N > 1 {
			c.Write("migrations/1.sql", "DROP TABLE users;\n")
			c.Result.Summary = "the route needs a migration"
		}
	})
	run := w.Label(twoTasks)
	run.Await(loop.Waiting, "A change is held")
	Contains(t, w.Agent.Calls()[2].Prompt, "The guard objected to migrations/1.sql")
	Contains(t, run.LastNotice(), "+DROP TABLE users;", "The agent says: the route needs a migration")

	pushed := run.Writer().Push(run.Pull().Branch, "Add a note", ghsim.Files{"note.txt": "mine\n"})
	run.Say("/ralph approve")
	w.Await("the question to be put again", func() bool { return len(run.Notices()) == 2 })
	run.Await(loop.Waiting, "A change is held")
	Contains(t, run.LastNotice(), "has moved")
	Equal(t, "the head", run.Pull().Head, pushed)

	run.Say("/ralph approve")
	run.Await(loop.Ready, "3 iterations")
	files := w.Repo.Files(run.Pull().Head)
	Equal(t, "the files", files["migrations/1.sql"]+files["note.txt"], "DROP TABLE users;\nmine\n")
}

func TestASecretIsNeitherPushedNorShown(t *testing.T) {
	t.Parallel()
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.N <= 2 {
			c.Write("settings.env", "TOKEN="+token+"\n")
			c.Sh("cat settings.env")
			c.Result.Summary = "use " + token
		}
	})
	run := w.Label(oneTask)
	run.Await(loop.Waiting, "no approval can push it")
	run.Say("/ralph approve")
	Equal(t, "branches", w.Repo.Branches(), []string{"main"})

	run.Say("/ralph resume Read it from the environment")
	run.Await(loop.Ready)
	Equal(t, "the file", w.Repo.Files(run.Pull().Head)["settings.env"], "")
	Lacks(t, fmt.Sprint(w.Sim.Requests(), run.Pull().Commits, w.Agent.Prompts(), w.Log()), token[4:])
}
