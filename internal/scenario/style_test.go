package scenario

import (
	"net/http"
	"strings"
	"testing"

	. "ralph/internal/apptest"
	"ralph/internal/config"
	"ralph/internal/ghsim"
	"ralph/internal/loop"
)

func TestARunFollowsTheHouseStyle(t *testing.T) {
	t.Parallel()
	const template = "## Checklist\n\n- [ ] I have told support\n"
	w := New(t, Options{
		Settings: "base: develop\nbranch: \"bot/{slug}-{issue}\"\ntitle: \"[shop-{issue}] {title}\"\n",
		Files:    ghsim.Files{".github/pull_request_template.md": template},
	})
	main := w.Repo.Commit("main").SHA
	develop := w.Repo.As(ghsim.Writer).Push("develop", "Start on the next release", ghsim.Files{"next": "yes\n"})
	w.Agent.Does(func(c *Call) {
		if c.Behave(); c.N == 1 {
			c.Result.Type, c.Result.Scope = "refactor", "models"
		}
	})
	second := w.Hold(2)
	run := w.Label(twoTasks)
	second.Await()
	pull := run.AwaitPull(1)
	Equal(t, "the pull request", []string{pull.Base, pull.Branch, pull.Title}, []string{"develop", "bot/names-1", "[shop-1] Names"})
	Equal(t, "the parent", pull.Commits[0].Parents, []string{develop})
	Contains(t, pull.Body, strings.TrimSpace(template))

	edited := "Needed by Friday.\n\n" + strings.Replace(pull.Body, "[ ] I have", "[x] I have", 1)
	if err := run.Writer().Do(http.MethodPatch, "/pulls/2", map[string]string{"body": edited, "title": "Better names"}, nil); err != nil {
		t.Fatal(err)
	}
	second.Release()
	run.Await(loop.Ready)
	pull = run.Pull()
	Contains(t, pull.Body, "Needed by Friday.\n\n<!--", "- [x] I have told support", pull.Head[:7])
	Equal(t, "the title", pull.Title, "Better names")
	Contains(t, pull.Commits[0].Message, "refactor(models): add the model\n")
	Contains(t, pull.Commits[1].Message, "feat(ralph): add the route\n")

	run.Say("/ralph approve")
	run.Await(loop.Merged)
	Equal(t, "where it went", []string{w.Repo.Commit("main").SHA, w.Repo.Commit("develop").SHA}, []string{main, run.Pull().MergeCommit})
}

func TestTheOrganisationsSettingsLieUnderTheRepositorys(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	shared := w.Sim.NewRepo("acme/.github", ghsim.Files{config.RepoPath: "label: robot\nbranch: \"acme/{issue}\"\ntitle: \"acme: {title}\"\n"})
	repo := w.NewRepo("acme/till", ghsim.Files{config.RepoPath: "title: \"till: {title}\"\n"})
	run := w.Run(repo, repo.As(ghsim.Writer).OpenIssue("Names", oneTask, "robot"))
	run.Await(loop.Ready)
	Equal(t, "the pull request", []string{run.Pull().Branch, run.Pull().Title}, []string{"acme/1", "till: Names"})

	shared.As(ghsim.Writer).Push("main", "Merge by hand", ghsim.Files{config.RepoPath: "label: robot\nmerge: {when: never}\n"})
	run.Await(loop.Ready, "does not merge here")
}

func TestANewRunLearnsFromTheMergedOnesOfItsRepository(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	w.Agent.Does(func(c *Call) {
		c.Behave()
		for _, heading := range []string{"Codebase Patterns", "Gotchas", "Reusable Commands", "Decisions", "Current Handoff"} {
			c.Result.Memory += "## " + heading + "\n- " + heading + " of " + c.Task.Title + "\n"
		}
	})
	merged := w.Label("- [ ] Apples\n")
	merged.Await(loop.Ready)
	merged.Say("/ralph approve")
	merged.Await(loop.Merged)
	w.Label("- [ ] Pears\n").Await(loop.Ready)

	next, elsewhere := w.Hold(3), w.Hold(4)
	w.Label("- [ ] Plums\n")
	prompt := next.Await().Prompt
	Contains(t, prompt, "Patterns of Apples", "Gotchas of Apples", "Commands of Apples")
	Lacks(t, prompt, "Decisions of Apples", "Handoff of Apples", "of Pears")
	w.NewRepo("till", ghsim.Files{"README.md": "# Till\n"}).As(ghsim.Writer).OpenIssue("Names", oneTask, "ralph")
	Lacks(t, elsewhere.Await().Prompt, "of Apples")
}
