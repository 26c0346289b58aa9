package gh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// Repo is one repository, as the App's installation there sees it. It is safe
// for concurrent use.
type Repo struct {
	app          *App
	installation int64
	id           int64
	given        fullName
	rest         *github.Client
	graph        *githubv4.Client
}

type fullName struct{ owner, repo string }

func (n fullName) String() string { return n.owner + "/" + n.repo }

// Repo makes no request. The id says which repository is meant: the owner and
// name may be stale, and are looked up when GitHub says that they are.
func (a *App) Repo(installationID, repoID int64, owner, name string) *Repo {
	in := a.installation(installationID)
	return &Repo{
		app: a, installation: installationID, id: repoID, given: fullName{owner, name},
		rest: in.rest, graph: in.graph,
	}
}

// Info describes a repository as it is now.
type Info struct {
	ID            int64
	Owner, Name   string
	DefaultBranch string
	CloneURL      string
	URL           string
	// Archived repositories refuse every write.
	Archived bool
}

// Info reads the repository by its id. Later calls use the name that it finds,
// which matters when another repository has taken the old one.
func (r *Repo) Info(ctx context.Context) (Info, error) {
	repo, _, err := r.rest.Repositories.GetByID(ctx, r.id)
	if err != nil {
		return Info{}, explain(fmt.Sprintf("looking up %s", r.name()), err)
	}
	return r.app.learn(repo), nil
}

// Repositories lists those that an installation may work on.
func (a *App) Repositories(ctx context.Context, installationID int64) ([]Info, error) {
	repos, err := allPages(func(o github.ListOptions) ([]*github.Repository, *github.Response, error) {
		list, resp, err := a.installation(installationID).rest.Apps.ListRepos(ctx, &o)
		if err != nil {
			return nil, nil, err
		}
		return list.Repositories, resp, nil
	})
	return each(repos, a.learn), explain(fmt.Sprintf("listing the repositories of installation %d", installationID), err)
}

// learn converts a repository, and remembers its name.
func (a *App) learn(repo *github.Repository) Info {
	info := Info{
		ID: repo.GetID(), Owner: repo.GetOwner().GetLogin(), Name: repo.GetName(),
		DefaultBranch: repo.GetDefaultBranch(), CloneURL: repo.GetCloneURL(), URL: repo.GetHTMLURL(),
		Archived: repo.GetArchived(),
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.names[info.ID] = fullName{info.Owner, info.Name}
	return info
}

func (r *Repo) name() fullName {
	r.app.mu.Lock()
	defer r.app.mu.Unlock()
	if n, ok := r.app.names[r.id]; ok {
		return n
	}
	return r.given
}

// do makes a call under the repository's name, and again if that has changed.
func (r *Repo) do(ctx context.Context, doing string, call func(fullName) error) error {
	name := r.name()
	err := call(name)
	if mayBeRenamed(err) {
		if _, lookup := r.Info(ctx); lookup != nil && !errors.Is(lookup, ErrNotFound) {
			return lookup
		}
		if r.name() != name {
			name = r.name()
			err = call(name)
		}
	}
	return explain(fmt.Sprintf("%s in %s", doing, name), err)
}

func mayBeRenamed(err error) bool {
	return refusedWith(err, http.StatusMovedPermanently, "") ||
		refusedWith(err, http.StatusTemporaryRedirect, "") ||
		refusedWith(err, http.StatusNotFound, "resolve to a repository")
}

// query selects T from the repository.
func query[T any](ctx context.Context, r *Repo, doing string, vars variables) (T, error) {
	var q struct {
		Repository T `graphql:"repository(owner: $owner, name: $name)"`
	}
	err := r.do(ctx, doing, func(n fullName) error {
		all := variables{"owner": githubv4.String(n.owner), "name": githubv4.String(n.repo)}
		maps.Copy(all, vars)
		return r.graph.Query(withEffect(ctx, reads), &q, all)
	})
	return q.Repository, err
}

// mutate runs the mutation M.
func mutate[M any](ctx context.Context, r *Repo, doing string, input githubv4.Input) error {
	return r.do(ctx, doing, func(fullName) error { return r.graph.Mutate(ctx, new(M), input, nil) })
}
