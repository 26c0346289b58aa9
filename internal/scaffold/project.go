package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/gate"
)

// project is what is known of a checkout. Templates read its exported parts.
type project struct {
	gate.Plan
	// Base is the branch that runs merge into.
	Base          string
	Containerfile string

	root, gitDir, hooks string
	settings            config.Repo
}

func inspect(ctx context.Context, dir string) (*project, error) {
	paths, err := git(ctx, dir, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-path", "hooks")
	lines := strings.Split(paths, "\n")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("%w; install git", err)
	} else if err != nil || len(lines) != 3 {
		return nil, fmt.Errorf("looking for a git checkout: %w; run this inside one, or run git init first", cmp.Or(err, errors.New("git is older than 2.31")))
	}
	p := &project{root: lines[0], gitDir: lines[1], hooks: lines[2]}
	if p.settings, err = config.Defaults().Shared(p.root); err != nil {
		return nil, err
	}
	p.Plan = gate.Choose(os.DirFS(p.root), p.settings)

	// Either may fail: a new repository has no remote, and a detached one no branch.
	remote, _ := git(ctx, p.root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
	current, _ := git(ctx, p.root, "symbolic-ref", "--short", "HEAD")
	p.Base = cmp.Or(p.settings.Base, strings.TrimPrefix(remote, "origin/"), current, "main")
	return p, nil
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(strings.TrimPrefix(string(exit.Stderr), "fatal: ")))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// Has reports whether any of the files is at the checkout's root.
func (p *project) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(p.root, name))
		return err == nil
	})
}

// Needs reports whether the project's own files call for one of the programs.
func (p *project) Needs(programs ...string) bool {
	// A gate script hides the gate's commands, but not the files behind them.
	detected := gate.Detect(withoutScript{os.DirFS(p.root)})
	words := strings.Fields(strings.Join(slices.Concat(p.Setup, p.Gate, detected.Setup, detected.Gate), " "))
	return slices.ContainsFunc(programs, func(program string) bool { return slices.Contains(words, program) })
}

type withoutScript struct{ fs.FS }

func (w withoutScript) Open(name string) (fs.File, error) {
	if name == gate.Script {
		return nil, fs.ErrNotExist
	}
	return w.FS.Open(name)
}

// hookPath finds the pre-commit hook, unless hooks live outside this repository.
func (p *project) hookPath() (within, name string, ok bool) {
	for _, within := range []string{p.gitDir, p.root} {
		if folder, err := filepath.Rel(within, p.hooks); err == nil && filepath.IsLocal(folder) {
			return within, filepath.Join(folder, "pre-commit"), true
		}
	}
	return "", "", false
}
