package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"ralph/internal/dirlock"
	"ralph/internal/gate"
	"ralph/internal/git"
	"ralph/internal/proxy"
	"ralph/internal/sandbox"
)

// The runner's directory holds work/ID for each attempt under way, and
// repos/KEY for what a repository's attempts share. Both are locked while in
// use, which is how [Runner.Tidy] tells them from orphans.
const (
	workFolder  = "work"
	reposFolder = "repos"

	mirrorFolder   = "mirror"
	packagesFolder = "packages"
	gatesFolder    = "gates"
)

// A workspace is what an attempt holds of the host.
type workspace struct {
	dir, repoDir string
	locks        []*os.File
	git          *git.Workdir
	// proxy is started by the first command.
	proxy *proxy.Proxy
}

func (a *attempt) open(ctx context.Context) (err error) {
	a.dir = filepath.Join(a.runner.dir, workFolder, rand.Text()[:12])
	a.repoDir = filepath.Join(a.runner.dir, reposFolder, fmt.Sprintf("%.10x", sha256.Sum256([]byte(a.job.Repo))))
	for _, dir := range []string{a.dir, a.repoDir} {
		lock, err := dirlock.Share(ctx, dir)
		if err != nil {
			return fmt.Errorf("creating a workdir: %w", err)
		}
		a.locks = append(a.locks, lock)
	}
	now := time.Now()
	if err := os.Chtimes(a.repoDir, now, now); err != nil {
		return err
	}
	a.git, err = git.Open(a.dir, filepath.Join(a.repoDir, mirrorFolder), a.job.Remote)
	return err
}

func (a *attempt) close() {
	if a.proxy != nil {
		a.proxy.Close()
	}
	if a.git != nil {
		a.git.Close()
	}
	if err := sandbox.Remove(a.dir); err != nil {
		a.runner.options.Log.Warn().Err(err).Msg("a workdir is left for the next sweep")
	}
	for _, lock := range a.locks {
		_ = lock.Close()
	}
}

// fetch learns where the branches are, and stands on the head with no change.
func (a *attempt) fetch(ctx context.Context) error {
	heads, err := a.git.Fetch(ctx, a.order.Base, a.order.Branch)
	if err != nil {
		return err
	}
	a.base, a.head, a.unborn = heads.Base, cmp.Or(heads.Branch, heads.Base), heads.Branch == ""
	a.plan = gate.Choose(a.git.FS(a.base), a.order.Config)
	if err := a.standOn(ctx, a.head); err != nil {
		return err
	}
	a.tree = a.ground.tree
	return nil
}

// Tidy removes the workdirs of dead processes, and the mirrors and caches that
// have not been used within their retention. It trims the rest.
func (r *Runner) Tidy(now time.Time) error {
	orphans := r.eachIdle(workFolder, sandbox.Remove)
	return errors.Join(orphans, r.eachIdle(reposFolder, func(dir string) error {
		info, err := os.Stat(dir)
		if err != nil {
			return err
		}
		if keep := r.server.Retention.Mirrors.Duration; keep > 0 && now.Sub(info.ModTime()) > keep {
			return r.discard(dir)
		}
		return git.Compact(context.Background(), filepath.Join(dir, mirrorFolder))
	}), r.each(reposFolder, func(dir string) error {
		if r.boxErr != nil {
			return nil
		}
		return r.box.Trim(filepath.Join(dir, packagesFolder))
	}))
}

// discard moves dir among the workdirs first, so that a crash leaves an orphan
// and not half a mirror.
func (r *Runner) discard(dir string) error {
	trash := filepath.Join(r.dir, workFolder, rand.Text())
	if err := errors.Join(os.MkdirAll(filepath.Dir(trash), 0o755), os.Rename(dir, trash)); err != nil {
		return err
	}
	return sandbox.Remove(trash)
}

func (r *Runner) each(folder string, do func(dir string) error) error {
	entries, err := os.ReadDir(filepath.Join(r.dir, folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, do(filepath.Join(r.dir, folder, entry.Name())))
		}
	}
	return err
}

func (r *Runner) eachIdle(folder string, do func(dir string) error) error {
	return r.each(folder, func(dir string) error {
		return dirlock.IfIdle(dir, func() error { return do(dir) })
	})
}
