package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"ralph/internal/config"
	"ralph/internal/gate"
	"ralph/internal/git"
	"ralph/internal/iteration"
	"ralph/internal/proxy"
	"ralph/internal/sandbox"
)

// enter makes the work tree hold exactly tree, with a disposable .git at head,
// and returns where commands run. Each call has a new home, so that nothing
// which the agent left in its own can sway the gate.
func (a *attempt) enter(ctx context.Context, tree, head string) (sandbox.Command, error) {
	if err := a.connect(); err != nil {
		return sandbox.Command{}, err
	}
	if err := a.git.FetchSubmodules(ctx, a.base, a.ground.tree); err != nil {
		a.log.say("%v", err)
		a.scene.Notes = append(a.scene.Notes, a.log.mask(err.Error()))
	}
	if err := a.git.Checkout(ctx, tree); err != nil {
		return sandbox.Command{}, err
	}
	if err := a.git.Lend(a.order.Branch, head, map[string]string{a.order.Base: a.base}, a.job.Author); err != nil {
		return sandbox.Command{}, err
	}
	if err := a.runner.box.Prepare(a.git.Tree); err != nil {
		return sandbox.Command{}, err
	}
	home, err := os.MkdirTemp(a.dir, "home")
	if err != nil {
		return sandbox.Command{}, err
	}
	c := sandbox.Command{
		Dir: a.git.Tree, Home: home, Cache: filepath.Join(a.repoDir, packagesFolder),
		Env: []string{"RALPH_BASE_SHA=" + a.fork},
	}
	for _, path := range a.git.Borrowed() {
		c.Binds = append(c.Binds, sandbox.Bind{Path: path})
	}
	if c.Image, err = a.image(ctx); err != nil {
		return sandbox.Command{}, err
	}
	return a.proxy.Equip(c)
}

// connect starts the proxy, once.
func (a *attempt) connect() error {
	r := a.runner
	if r.boxErr != nil {
		return stuckError{r.boxErr}
	}
	if a.proxy != nil {
		return nil
	}
	p, err := proxy.Start(r.box, proxy.Options{
		Host: r.host, Allow: r.server.Allow, Provision: r.server.Provision(a.job.Name), Getenv: r.options.Getenv,
		Budget: a.budget(), Log: func(line string) { a.log.say("%s", line) },
	})
	if err != nil {
		return stuckError{err}
	}
	a.proxy = p
	a.log.hide(p.Secrets()...)
	return nil
}

// budget holds the proxy to the run's allowance and the day's.
func (a *attempt) budget() proxy.Budget {
	var spent iteration.Spend
	today := true
	return proxy.Budget{
		Prices: a.runner.server.Prices, Requests: a.runner.server.Caps.Requests,
		Allow: func() error {
			switch {
			case !a.order.Allowance.Covers(spent):
				return errors.New("the run's budget is spent")
			case !today:
				return errors.New("the day's budget is spent")
			}
			return nil
		},
		Spent: func(s iteration.Spend) {
			spent = spent.Plus(s)
			today = a.job.Spent == nil || a.job.Spent(s)
		},
	}
}

func (a *attempt) noteRefusals() {
	for _, refusal := range a.proxy.Refused() {
		if refusal = a.log.mask(refusal); !slices.Contains(a.Refused, refusal) {
			a.Refused = append(a.Refused, refusal)
		}
	}
}

// image returns what a container runs. A Containerfile is built from the base
// branch's files, never the run's.
func (a *attempt) image(ctx context.Context) (sandbox.Image, error) {
	settings := a.order.Config
	image := sandbox.Image{Name: settings.Image, Log: func(line string) { a.log.say("%s", line) }}
	if a.runner.server.Sandbox != config.Podman || settings.Image != "" || settings.Containerfile == "" {
		return image, nil
	}
	image.Context, image.Containerfile = filepath.Join(a.dir, "image"), settings.Containerfile
	switch err := os.Mkdir(image.Context, 0o755); {
	case errors.Is(err, os.ErrExist):
		return image, nil
	case err != nil:
		return image, err
	}
	return image, a.git.Extract(ctx, a.base, image.Context)
}

// shell runs commands where c says, with their output masked.
func (a *attempt) shell(c sandbox.Command) gate.Shell {
	return func(ctx context.Context, command string, out io.Writer) (int, error) {
		masked := a.log.masking(out)
		c.Args, c.Stdout, c.Stderr = []string{"sh", "-c", command}, masked, masked
		exit, err := a.runner.box.Run(ctx, c)
		if closeErr := masked.Close(); err == nil && closeErr != nil {
			return 0, closeErr
		}
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case err != nil:
			return 0, a.sandboxTrouble(ctx, err)
		case exit.Reason != sandbox.Exited:
			err = gate.Capped(exit.String())
		}
		return exit.Code, err
	}
}

// sandboxTrouble prefers the sandbox's own diagnosis, which has the remedy.
func (a *attempt) sandboxTrouble(ctx context.Context, err error) error {
	if broken := a.runner.box.Check(ctx); broken != nil {
		return stuckError{broken}
	}
	return stuckError{err}
}

// check runs setup and the gate on a commit, unless they are known to pass on
// its tree.
func (a *attempt) check(ctx context.Context, commit string) (gate.Result, error) {
	tree, err := a.treeOf(commit)
	if err != nil {
		return gate.Result{}, err
	}
	cache, key := a.gateCache(tree)
	if result, ok := cache.Get(key, a.plan); ok {
		return result, nil
	}
	c, err := a.enter(ctx, tree, commit)
	if err != nil {
		return gate.Result{}, err
	}
	result, err := a.plan.Run(ctx, a.shell(c))
	if err != nil {
		return gate.Result{}, err
	}
	if err := cache.Put(key, a.plan, result); err != nil {
		a.runner.options.Log.Warn().Err(err).Msg("the gate will be run again")
	}
	return result, nil
}

// gateCache returns the repository's cache, and the key of a tree in it, which
// covers all else that the gate is given.
func (a *attempt) gateCache(tree string) (gate.Cache, string) {
	server, settings := a.runner.server, a.order.Config
	return gate.Cache{Dir: filepath.Join(a.repoDir, gatesFolder)},
		fmt.Sprintln(tree, a.fork, server.Sandbox, settings.Image, settings.Containerfile, server.Provision(a.job.Name))
}

// checkTree is check for a tree that is no commit's yet.
func (a *attempt) checkTree(ctx context.Context, tree string) (gate.Result, error) {
	cache, key := a.gateCache(tree)
	if result, ok := cache.Get(key, a.plan); ok {
		return result, nil
	}
	commit, err := a.git.Commit(ctx, git.Commit{Message: "trial\n", Parents: a.ground.parents, Tree: tree}, a.job.Author)
	if err != nil {
		return gate.Result{}, err
	}
	return a.check(ctx, commit)
}
