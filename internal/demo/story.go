package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"ralph/internal/ghsim"
	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/store"
)

const (
	issueTitle = "Make slugs fit for URLs"
	checklist  = "- [ ] Join words with dashes\n- [ ] Drop punctuation\n- [ ] Keep at most five words"
	remark     = `"Don't panic" should become dont-panic, not don-t-panic.`
)

// story is the run, as far as it has been told.
type story struct {
	narrator
	agent agent
	sim   *ghsim.Sim
	store *store.Store
	// pace is the pause between scenes, and dashboard the address to watch at.
	pace      time.Duration
	dashboard string

	repo        *ghsim.Repo
	issue, pull int
	// attempt is the latest that was told of.
	attempt store.Attempt
}

func (s *story) tell(ctx context.Context) error {
	s.paragraph(bold, "Ralph, from a labelled issue to a merged pull request")
	s.paragraph(plain, "GitHub and the agent are simulated, and no sandbox is used. "+
		"Ralph's server, git, and the sample Go project and its tests are real.")
	if s.dashboard != "" {
		s.paragraph(bold, "\nWatch it at "+s.dashboard)
		s.paragraph(faint, "Its links to GitHub lead nowhere, since the simulator has no such pages.")
		sleep(ctx, s.pace)
	}
	for i, scene := range []struct {
		title, lesson string
		play          func(context.Context) error
	}{
		{"Label an issue", "Its checklist becomes the backlog.", s.label},
		{"One task, one commit", "Each iteration starts a fresh agent on one task. Ralph then runs the gate, " +
			"which is the project's own tests, and tries the new tests without the new code.", s.firstTask},
		{"A failed gate", "An agent's word is never enough.", s.failedGate},
		{"A review comment", "It becomes a finding, and findings go ahead of any task.", s.reviewComment},
		{"A red check", "That is a finding too, unless a second try shows it to be flaky.", s.redCheck},
		{"The last task, and Ralph's own review", "A fresh agent reads the whole change before you are asked to.", s.lastTask},
		{"Approve", "The merge waits for a person.", s.approve},
	} {
		sleep(ctx, s.pace)
		s.paragraph(bold, fmt.Sprintf("\n%d. %s", i+1, scene.title))
		s.paragraph(faint, scene.lesson)
		if err := scene.play(ctx); err != nil {
			return fmt.Errorf("the demo ended before the merge: %w", err)
		}
	}
	if s.dashboard == "" {
		s.paragraph(plain, "\nNext: `ralph demo --watch` shows this on the dashboard, `ralph run FILE` "+
			"works on a checkout of yours, and `ralph serve` sets up the GitHub App.")
		return nil
	}
	s.paragraph(bold, "\nThe dashboard stays open at "+s.dashboard+" until you press Ctrl-C.")
	<-ctx.Done()
	return nil
}

func (s *story) writer() ghsim.Person { return s.repo.As(ghsim.Writer) }

func (s *story) label(ctx context.Context) error {
	s.repo = newProject(s.sim)
	s.issue = s.writer().OpenIssue(issueTitle, "Titles reach our URLs as they are.\n\n"+checklist+"\n", "ralph")
	s.say(you, "open %s#%d, %q, labelled ralph:\n%s", repository, s.issue, issueTitle, checklist)
	s.say(ralph, "tries the gate on the untouched project, before any agent runs (slow the first time, while Go compiles)")
	if err := s.begin(ctx, iteration.Preflight); err != nil {
		return err
	}
	return s.end(ctx, iteration.Unchanged)
}

func (s *story) firstTask(ctx context.Context) error {
	if err := s.iterate(ctx, iteration.Implement, turn{name: "dashes", summary: "join words with dashes"}); err != nil {
		return err
	}
	err := s.await(ctx, "the pull request and the tick", func(run store.Run) bool {
		s.pull = run.Pull
		return run.Pull != 0 && strings.Contains(s.repo.Issue(s.issue).Body, "[x]")
	})
	if err == nil {
		s.say(ralph, "ticks the box, and opens draft pull request #%d", s.pull)
	}
	return err
}

func (s *story) failedGate(ctx context.Context) error {
	wrong := turn{name: "punctuation-wrong", summary: "drop punctuation", fails: true}
	if err := s.iterate(ctx, iteration.Implement, wrong); err != nil {
		return err
	}
	if err := s.begin(ctx, iteration.Implement); err != nil {
		return err
	}
	// The comment is for the next scene. Ralph must hear of it before this
	// iteration ends, or the order of the next two would be left to chance.
	s.writer().Review(s.pull, ghsim.CommentOnly, "", ghsim.Inline{Path: "slug.go", Line: 8, Body: remark})
	return s.act(ctx, turn{name: "punctuation", summary: "drop punctuation, and keep digits"})
}

func (s *story) reviewComment(ctx context.Context) error {
	s.say(you, "have meanwhile commented on slug.go, line 8:\n%s", remark)
	fix := turn{name: "apostrophes", summary: "keep words with apostrophes whole", reply: "Apostrophes are now removed first."}
	if err := s.iterate(ctx, iteration.Fix, fix); err != nil {
		return err
	}
	err := s.await(ctx, "the thread to be resolved", func(store.Run) bool {
		return slices.ContainsFunc(s.repo.Pull(s.pull).Threads, func(t ghsim.Thread) bool { return t.Resolved })
	})
	if err == nil {
		s.say(ralph, "replies with a link to the commit, and resolves your thread")
	}
	return err
}

func (s *story) redCheck(ctx context.Context) error {
	if err := s.awaitChecks(ctx, ghsim.Failure, 2); err != nil {
		return err
	}
	s.say(ciFailed, "the Actions job gofmt fails on that commit")
	s.say(ralph, "has the job run once more")
	s.say(ciFailed, "it fails again, so its log goes to the next agent")
	if err := s.iterate(ctx, iteration.Fix, turn{name: "format", summary: "format slug.go", reply: "Formatted."}); err != nil {
		return err
	}
	if err := s.awaitChecks(ctx, ghsim.Success, 1); err != nil {
		return err
	}
	s.say(ciPassed, "gofmt passes, which closes the finding")
	return nil
}

func (s *story) lastTask(ctx context.Context) error {
	if err := s.iterate(ctx, iteration.Implement, turn{name: "length", summary: "keep at most five words"}); err != nil {
		return err
	}
	if err := s.iterate(ctx, iteration.Review, turn{name: "review", summary: "nothing to report"}); err != nil {
		return err
	}
	err := s.await(ctx, "Ralph to ask for the merge", func(run store.Run) bool {
		return run.State == loop.Ready && slices.ContainsFunc(s.repo.Comments(s.issue), func(c ghsim.Comment) bool {
			return strings.Contains(c.Body, "@"+string(ghsim.Writer))
		})
	})
	if err == nil {
		s.say(ralph, "takes #%d out of draft, sees that CI is green, and mentions you", s.pull)
	}
	return err
}

func (s *story) approve(ctx context.Context) error {
	s.writer().Comment(s.issue, "/ralph approve")
	s.say(you, "comment: /ralph approve")
	if err := s.await(ctx, "the merge", func(run store.Run) bool { return run.State == loop.Merged && s.repo.Pull(s.pull).Merged }); err != nil {
		return err
	}
	s.say(ralph, "merges #%d as %.7s, which closes the issue", s.pull, s.repo.Pull(s.pull).MergeCommit)
	record, err := s.store.Record(ctx, s.attempt.Run)
	if err != nil {
		return err
	}
	s.paragraph(bold, "\nMerged. Every tick has evidence behind it:")
	for _, t := range record.Ledger.Tasks {
		s.paragraph(plain, fmt.Sprintf("  [x] %-26s %s in %.7s", t.Task.Title, t.Evidence.Grade, t.Commit))
	}
	return nil
}
