package scenario

import (
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

func TestFromLabelToMerge(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	body := "Users need names.\r\n\r\n- [ ] Add the model\r\n- [x] Choose a name\r\n* [ ] Add the route  \r\n\r\n1. [ ] Add docs"
	run := w.Label(body)
	run.Await(loop.Ready, "4 of 4 tasks done")

	Equal(t, "the work", w.Agent.Work(), []string{"Add the model", "Add the route", "Add docs"})
	Equal(t, "the body", run.Body(), strings.ReplaceAll(body, "[ ]", "[x]"))
	Equal(t, "pull requests", len(w.Repo.Pulls()), 1)
	Equal(t, "status comments", len(run.Comments())-len(run.Notices()), 1)
	Equal(t, "notices", len(run.Notices()), 1)
	Contains(t, run.LastNotice(), "@writer", "/ralph approve")
	pull := run.Pull()
	Equal(t, "the branch", pull.Branch, "ralph/1-names")
	Equal(t, "draft", pull.Draft, false)
	Equal(t, "commits", len(pull.Commits), 3)
	for _, c := range pull.Commits {
		Equal(t, "the author", c.Author, string(w.Sim.App().Bot))
		Contains(t, c.Message, "Ralph-Iteration: ", "Ralph-Task: ")
		Contains(t, pull.Body, "**gated** in ["+c.SHA[:7])
		var own []ghsim.CheckRun
		for _, check := range w.Repo.Checks(c.SHA) {
			if check.Name == "ralph" {
				own = append(own, check)
				Contains(t, check.Summary, "test ! -e broken")
			}
		}
		Equal(t, "checks named ralph", len(own), 1)
	}

	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Equal(t, "merged by", run.Pull().MergedBy, w.Sim.App().Bot)
	Equal(t, "the issue is open", w.Repo.Issue(run.Number).Open, false)
	Contains(t, w.Repo.Files("main")["add-docs.txt"], "Add docs")
		t.Log(run.Comments(), run.Pull().Body, w.Log())
	}
}
