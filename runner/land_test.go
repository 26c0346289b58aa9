package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"ralph/internal/git"
	"ralph/internal/git/gittest"
	"ralph/internal/iteration"
)

var errCrash = errors.New("the worker died")

// crashAt runs a worker that dies once it has saved an attempt with the
// verdict. Its successor has another disk.
func (g *rig) crashAt(verdict iteration.Verdict, script string) iteration.Attempt {
	g.t.Helper()
	g.onSave(verdict, func() error { return errCrash })
	before := g.Head(branch)
	if _, err := g.try(g.t.Context(), script); !errors.Is(err, errCrash) || g.Head(branch) != before {
		g.t.Fatalf("a refused save gave %v, and the branch is at %q", err, g.Head(branch))
	}
	g.job.Saved, g.dir = g.saves[len(g.saves)-1], g.t.TempDir()
	return g.job.Saved
}

func TestASuccessorRepeatsNothing(t *testing.T) {
	for _, verdict := range []iteration.Verdict{iteration.Unjudged, iteration.Accepted} {
		t.Run(string(verdict), func(t *testing.T) {
			g := newRig(t, nil)
			g.job.Order.Config.Gate = []string{`test ! -e new || echo gated >>"$OUT/gate"`}
			saved := g.crashAt(verdict, "touch new"+done)
			g.Push("main", files{"moved": "x"})
			a := g.run(noAgent, iteration.Landed)
			g.equal("the head", g.Head(branch), saved.Change.Commit)
			g.equal("the attempt", fmt.Sprint(a.Finished, a.Evidence.Grade, " ", g.left("gate")), "[k3]gated gated")
		})
	}
}

func TestASavedResultNeedsNoChange(t *testing.T) {
	g := newRig(t, nil)
	g.crashAt(iteration.Unjudged, says(`{"status":"reported","summary":"42"}`))
	a := g.run(noAgent, iteration.Unchanged)
	g.equal("the attempt", fmt.Sprint(a.Finished, a.Evidence.Note), "[k3]42")
}

func TestAPushedCommitIsRecognisedUnderLaterOnes(t *testing.T) {
	g := newRig(t, nil)
	pushed := g.run("touch new"+done, iteration.Landed)
	theirs := g.Push(branch, files{"new": "changed again"})
	g.job.Saved = g.saves[1]
	g.equal("the commit", g.run(noAgent, iteration.Landed).Change.Commit, pushed.Change.Commit)
	g.equal("the head", g.Head(branch), theirs)
}

func TestAPersonsPushSurvives(t *testing.T) {
	g := newRig(t, nil)
	g.job.Order.Config.Gate = []string{`ls | xargs >>"$OUT/gate"`}
	var theirs string
	g.onSave(iteration.Accepted, func() error { theirs = g.Push(branch, files{"theirs": "x"}); return nil })
	a := g.run(`touch mine; echo ran >>"$OUT/agent"`+done, iteration.Landed)
	g.equal("the branch", g.Remote("log", "-1", "--format=%H %P", branch), a.Change.Commit+" "+theirs)
	g.equal("the last save", g.saves[len(g.saves)-1].Change.Commit+" "+a.Parent, a.Change.Commit+" "+theirs)
	g.equal("the agent", g.left("agent"), "ran")
	g.contains("the gate's runs", g.left("gate"), "mine theirs")
}

func TestWhatAPersonsPushCanDoToAChange(t *testing.T) {
	for want, theirs := range map[iteration.Verdict]files{
		iteration.Conflicted: {"shared": "theirs\n"},
		iteration.GateFailed: {"broken": ""},
		iteration.Unchanged:  {"shared": "mine\n"},
	} {
		t.Run(string(want), func(t *testing.T) {
			g := newRig(t, files{"shared": "1\n"})
			g.crashAt(iteration.Accepted, "echo mine >shared"+done)
			g.Push(branch, files{"first": ""})
			head := g.Push(branch, theirs)
			g.run(noAgent, want)
			g.equal("the head", g.Head(branch), head)
		})
	}
}

func TestADeletedBranchStartsAgainFromTheBase(t *testing.T) {
	g := newRig(t, nil)
	g.run("touch first"+done, iteration.Landed)
	g.Remote("branch", "-D", branch)
	g.run("touch second"+done, iteration.Landed)
	g.equal("the branch", g.commits()+" "+g.paths(), "1 second")

	g.crashAt(iteration.Accepted, "touch third"+done)
	g.Remote("branch", "-D", branch)
	g.contains("the reason", g.run(noAgent, iteration.Conflicted).Reason, "no longer fits")
}

func TestARefusedPushNeedsAPersonAndKeepsTheWork(t *testing.T) {
	g := newRig(t, nil)
	gittest.Write(t, g.Origin, files{"hooks/pre-receive": "#!/bin/sh\necho Changes must be made through a pull request.; exit 1"})
	a := g.run("touch new"+done, iteration.Stuck)
	g.contains("the reason", a.Reason, "through a pull request", "change the rule")
	g.equal("the attempt", fmt.Sprint(a.Finished, a.Change.Bundle != nil), "[] true")
}

func TestPublishingMakesTheSameTree(t *testing.T) {
	g := newRig(t, files{"gone": "x"})
	moved := false
	g.job.Publish = func(_ context.Context, c git.Commit) (string, error) {
		if !moved {
			moved = true
			g.Push(branch, files{"theirs": "x"})
			return "", git.ErrMoved
		}
		for _, f := range c.Files {
			switch path := filepath.Join(g.Checkout, f.Path); {
			case f.Deleted:
				g.Git("rm", "-q", f.Path)
			case f.Mode == "120000":
				must(0, os.Symlink(string(f.Content), path))
			default:
				must(0, os.WriteFile(path, f.Content, os.FileMode(must(strconv.ParseUint(f.Mode[3:], 8, 32)))))
			}
		}
		g.equal("the parents", joined(c.Parents), g.Head(branch))
		return g.Push(branch, nil), nil
	}
	a := g.run("rm gone; echo x >run; chmod +x run; ln -s run link"+done, iteration.Landed)
	g.equal("the branch", g.Remote("log", "-1", "--format=%H %T", branch), a.Change.Commit+" "+a.Change.Tree)

	g.job.Saved = g.saves[len(g.saves)-1]
	g.equal("after a crash", g.run(noAgent, iteration.Landed).Change.Commit+" "+g.commits(), a.Change.Commit+" 2")
}

func TestAStopKillsTheAgentAndPushesNothing(t *testing.T) {
	g := newRig(t, nil)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { g.await("pid"); stop() }()
	a, err := g.try(ctx, `touch new; echo $$ >"$OUT/pid"; exec sleep 600`)
	g.equal("the outcome", fmt.Sprint(a.Verdict, err, g.Head(branch), len(g.saves)), "interrupted<nil>0")
	if err := syscall.Kill(must(strconv.Atoi(g.left("pid"))), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the agent lives: %v", err)
	}
}

func TestAShutdownLeavesSavedWorkForLater(t *testing.T) {
	g := newRig(t, nil)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	g.onSave(iteration.Accepted, func() error { stop(); return nil })
	if _, err := g.try(ctx, "touch new"+done); !errors.Is(err, context.Canceled) || g.Head(branch) != "" {
		t.Errorf("got %v, and the branch is at %q", err, g.Head(branch))
	}
}

func TestAFailedFetchIsWorthRetrying(t *testing.T) {
	g := newRig(t, nil)
	g.job.Remote.URL += ".gone"
	if a, err := g.try(t.Context(), noAgent); err == nil || a.Verdict.Final() {
		t.Errorf("got %q, %v", a.Verdict, err)
	}
}

func TestADamagedMirrorMendsItself(t *testing.T) {
	g := newRig(t, files{"a": "1"})
	g.run(done, iteration.Unchanged)
	for _, object := range must(filepath.Glob(filepath.Join(g.dir, reposFolder, "*", mirrorFolder, "objects", "??", "*"))) {
		must(0, errors.Join(os.Remove(object), os.WriteFile(object, nil, 0o644)))
	}
	if _, err := g.try(t.Context(), done); err == nil {
		t.Fatal("the damage went unnoticed")
	}
	g.run("touch new"+done, iteration.Landed)
}

func TestALocalCheckoutIsFastForwarded(t *testing.T) {
	g := newRig(t, files{"shared": "1\n"})
	g.job.Remote.URL, g.job.Order.Branch, g.job.Order.Base = g.Checkout, "main", g.Git("rev-parse", "HEAD")
	g.onSave(iteration.Accepted, func() error { g.Commit(files{"theirs": "x"}); return nil })
	a := g.run("echo 2 >shared"+done, iteration.Landed)
	g.equal("the checkout", g.Git("log", "-1", "--format=%H")+g.Git("status", "--short")+" "+g.Git("ls-files"), a.Change.Commit+" shared\ntheirs")

	gittest.Write(t, g.Checkout, files{"shared": "unsaved thoughts\n"})
	g.contains("the reason", g.run("echo 3 >shared"+done, iteration.Stuck).Reason, "uncommitted", "shared")
	g.contains("their edit", g.Git("diff"), "+unsaved thoughts")
}
