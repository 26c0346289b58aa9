// Package settings reads a repository's configuration from GitHub: always from
// the base, never from a run's branch.
package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"go.yaml.in/yaml/v4"

	"ralph/internal/config"
	"ralph/internal/gh"
)

// Settings is a repository as a run should see it now.
type Settings struct {
	Info gh.Info
	// Base is the branch that runs merge into, and BaseHead its commit.
	Base, BaseHead string
	// Config is the server's defaults, with the repository's label, if there is
	// a Problem.
	Config  config.Repo
	Problem error
}

// Reader reads settings, and remembers them for as long as the base stays put.
type Reader struct {
	server config.Server
	now    func() time.Time

	mu    sync.Mutex
	known map[int64]entry
}

type entry struct {
	Settings
	defaultHead string
	read        time.Time
}

// NewReader returns a Reader of settings that lie over the server's.
func NewReader(server config.Server, now func() time.Time) *Reader {
	return &Reader{server: server, now: now, known: map[int64]entry{}}
}

// Read returns the settings. Those of the organisation, which no commit of the
// repository dates, may be one sweep old.
func (r *Reader) Read(ctx context.Context, repo *gh.Repo) (Settings, error) {
	return r.read(ctx, repo, func(e entry) bool {
		return e.Problem == nil && r.now().Sub(e.read) < r.server.Timing.Sweep.Duration
	})
}

// Glance is Read for a sweep, which must cost no quota while nothing happens.
// The organisation's settings may be an hour old.
func (r *Reader) Glance(ctx context.Context, repo *gh.Repo) (Settings, error) {
	return r.read(ctx, repo, func(e entry) bool { return r.now().Sub(e.read) < time.Hour })
}

// Forget has the settings of an owner's repositories read afresh, as the owner's
// own have changed.
func (r *Reader) Forget(owner string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.known, func(_ int64, e entry) bool { return e.Info.Owner == owner })
}

func (r *Reader) read(ctx context.Context, repo *gh.Repo, fresh func(entry) bool) (Settings, error) {
	info, err := repo.Info(ctx)
	if err != nil {
		return Settings{}, err
	}
	head, err := repo.Branch(ctx, info.DefaultBranch)
	if err != nil {
		return Settings{}, err
	}
	r.mu.Lock()
	e, ok := r.known[info.ID]
	r.mu.Unlock()
	ok = ok && e.Info == info && e.defaultHead == head && fresh(e)
	if ok && e.Base != info.DefaultBranch {
		baseHead, err := repo.Branch(ctx, e.Base)
		ok = err == nil && baseHead == e.BaseHead
	}
	if ok {
		return e.Settings, nil
	}
	e = entry{Settings{Info: info, Base: info.DefaultBranch, BaseHead: head}, head, r.now()}
	if err := r.load(ctx, repo, &e.Settings); err != nil {
		return Settings{}, fmt.Errorf("reading %s: %w", config.RepoPath, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known[info.ID] = e
	return e.Settings, nil
}

// load reads the organisation's file and the default branch's. If they name
// another base, the file there has the last word.
func (r *Reader) load(ctx context.Context, repo *gh.Repo, s *Settings) error {
	var files []config.File
	add := func(name string, data []byte, err error) error {
		if errors.Is(err, gh.ErrUnreadable) {
			s.Problem, err = fmt.Errorf("%s: %w", name, err), nil
		}
		files = append(files, config.File{Name: name, Data: data})
		if s.Problem == nil {
			s.Config, s.Problem = r.server.Resolve(files...)
		}
		if s.Problem != nil {
			s.Config, s.Config.Label = r.server.Repo, r.labelIn(files)
		}
		return err
	}
	addBase := func() error {
		if s.BaseHead == "" {
			s.Problem = fmt.Errorf("the base branch %q does not exist; push a commit to it", s.Base)
			return nil
		}
		data, err := repo.File(ctx, s.BaseHead, config.RepoPath)
		return add(config.RepoPath, data, err)
	}

	data, err := repo.OwnerFile(ctx, config.RepoPath)
	if err := add(s.Info.Owner+"/.github: "+config.RepoPath, data, err); err != nil {
		return err
	}
	if err := addBase(); err != nil || s.Problem != nil || cmp.Or(s.Config.Base, s.Base) == s.Base {
		return err
	}
	s.Base = s.Config.Base
	if s.BaseHead, err = repo.Branch(ctx, s.Base); err != nil {
		return err
	}
	return addBase()
}

// labelIn finds the label in files that have a fault elsewhere, so that the
// issue that gets the label also gets to hear of the fault.
func (r *Reader) labelIn(files []config.File) string {
	label := r.server.Label
	for _, f := range files {
		var loose struct {
			Label string `yaml:"label"`
		}
		if yaml.Unmarshal(f.Data, &loose) == nil {
			label = cmp.Or(loose.Label, label)
		}
	}
	return label
}
