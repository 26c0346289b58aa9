package ghsim

import (
	"cmp"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"ralph/internal/ghsim/gitdb"
)

type repository struct {
	timestamps
	id            int64
	owner         *account
	name          string
	description   string
	private       bool
	archived      bool
	defaultBranch string
	pushed        time.Time
	roles         map[*account]Role
	git           *gitdb.DB
	signed        map[string]bool // By commit.

	methods       map[MergeMethod]bool
	deleteOnMerge bool
	noDrafts      bool
	rulesets      []*ruleset
	protections   map[string]Rules // By branch.
	queue         []*pull
	queuePaused   bool

	labels   []*label
	issues   []*issue // Issue N, which may be a pull request, is at N-1.
	comments []*comment
	suites   []*suite
	checks   []*checkRun
	statuses []*status
	ci       func(Build)
}

func (r *repository) fullName() string { return r.owner.login + "/" + r.name }

func (r *repository) nodeID() string { return nodeID("R", r.id) }

// api returns an address in the repository's REST API.
func (s *Sim) api(r *repository, format string, args ...any) string {
	return s.url + apiRoot + "/repos/" + r.fullName() + fmt.Sprintf(format, args...)
}

// web returns the address of one of the repository's web pages.
func (s *Sim) web(r *repository, format string, args ...any) string {
	return s.url + "/" + r.fullName() + fmt.Sprintf(format, args...)
}

func (s *Sim) repoAt(owner, name string) *repository {
	return s.addresses[strings.ToLower(owner+"/"+name)]
}

// findRepo finds the repository in the path, and says if that is a former name.
func (c *call) findRepo() (moved bool, err error) {
	if _, ok := c.params["repository_id"]; ok {
		c.repo, err = found(c.repos, func(r *repository) bool { return r.id == c.id("repository_id") })
		return false, err
	}
	owner, name := c.params["owner"], c.params["repo"]
	if name == "" {
		return false, nil
	}
	if c.route.surface == surfaceGit {
		name = strings.TrimSuffix(name, ".git")
	}
	if c.repo = c.repoAt(owner, name); c.repo == nil {
		return false, errNotFound
	}
	return !strings.EqualFold(c.repo.fullName(), owner+"/"+name), nil
}

var repoPrefix = regexp.MustCompile(`/repos/[^/]+/[^/?]+`)

func (c *call) redirectToRepo() (any, error) {
	c.status = http.StatusTemporaryRedirect
	if c.request.Method == http.MethodGet {
		c.status = http.StatusMovedPermanently
	}
	rest := repoPrefix.Split(c.request.URL.RequestURI(), 2)[1]
	location := fmt.Sprintf("%s%s/repositories/%d%s", c.url, apiRoot, c.repo.id, rest)
	c.header.Set("Location", location)
	return object{"message": "Moved Permanently", "url": location}, nil
}

var validRepoName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,100}$`)

func (s *Sim) checkRepoName(owner *account, name string, self *repository) error {
	if !validRepoName.MatchString(name) || strings.Trim(name, ".") == "" || strings.HasSuffix(name, ".git") {
		return invalid("Repository", "name", "name must be 1 to 100 letters, digits, dots, hyphens or underscores")
	}
	if r := s.repoAt(owner.login, name); r != nil && r != self && strings.EqualFold(r.fullName(), owner.login+"/"+name) {
		return invalid("Repository", "name", "name already exists on this account")
	}
	return nil
}

func (s *Sim) place(r *repository, owner *account, name string) {
	r.owner, r.name = owner, name
	s.addresses[strings.ToLower(r.fullName())] = r
}

type repoSettings struct {
	Description   *string
	Private       *bool
	Archived      *bool
	Squash        *bool `json:"allow_squash_merge"`
	Merge         *bool `json:"allow_merge_commit"`
	Rebase        *bool `json:"allow_rebase_merge"`
	DeleteOnMerge *bool `json:"delete_branch_on_merge"`
}

func (in repoSettings) apply(r *repository) {
	set(&r.description, in.Description)
	set(&r.private, in.Private)
	set(&r.archived, in.Archived)
	set(&r.deleteOnMerge, in.DeleteOnMerge)
	for method, allowed := range map[MergeMethod]*bool{Squash: in.Squash, MergeCommit: in.Merge, Rebase: in.Rebase} {
		if allowed != nil {
			r.methods[method] = *allowed
		}
	}
}

// createRepo also installs the App and gives each person their role.
func (c *call) createRepo() (any, error) {
	var in struct {
		repoSettings
		Name     string
		AutoInit bool `json:"auto_init"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	owner, err := c.owner(cmp.Or(c.params["org"], c.actor.login))
	if err != nil {
		return nil, err
	}
	if err := c.checkRepoName(owner, in.Name, nil); err != nil {
		return nil, err
	}
	r := &repository{
		timestamps: c.stamp(), id: c.smallID(), defaultBranch: "main", pushed: c.now(),
		signed: map[string]bool{}, protections: map[string]Rules{},
		methods: map[MergeMethod]bool{Squash: true, MergeCommit: true, Rebase: true},
		roles: map[*account]Role{
			c.account(string(Admin)): RoleAdmin, c.account(string(Writer)): RoleWrite, c.account(string(Triager)): RoleTriage,
		},
	}
	r.git = gitdb.Init(filepath.Join(c.dir, fmt.Sprint(r.id)), branchRef(r.defaultBranch))
	in.apply(r)
	c.place(r, owner, in.Name)
	c.repo, c.repos = r, append(c.repos, r)
	c.nodes[r.nodeID()] = node{r, r, (*call).repoNode}
	if c.installationOn(owner) != nil {
		c.emitCoverage("added")
	} else if c.app != nil {
		c.install(owner, c.actor)
	}
	if in.AutoInit {
		readme := gitdb.Entry{Path: "README.md", Mode: gitdb.File, SHA: r.git.Write(gitdb.KindBlob, []byte("# "+r.name+"\n"))}
		c.moveRef(branchRef(r.defaultBranch), c.signedCommit(r.git.Edit("", []gitdb.Entry{readme}), "Initial commit"))
	}
	return c.created(c.repoJSON(r))
}

func (c *call) getRepo() (any, error) {
	o := c.repoJSON(c.repo)
	if c.actor != nil {
		o["permissions"] = c.repo.roleOf(c.actor).flags()
	}
	return o, nil
}

func (c *call) listRepos() (any, error) {
	owner := c.params["account"]
	return page(c, filtered(c.repos, func(r *repository) bool {
		return r.roleOf(c.actor) > RoleNone && (owner == "" || r.owner == c.account(owner))
	}), c.repoJSON), nil
}

func (c *call) updateRepo() (any, error) {
	var in struct {
		repoSettings
		Name          string
		DefaultBranch string `json:"default_branch"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, former := c.repo, c.repo.name
	name := cmp.Or(in.Name, former)
	if err := c.checkRepoName(r.owner, name, r); err != nil {
		return nil, err
	}
	if in.DefaultBranch != "" {
		if r.tip(in.DefaultBranch) == "" {
			return nil, invalid("Repository", "default_branch", "The branch %s was not found.", in.DefaultBranch)
		}
		r.setDefaultBranch(in.DefaultBranch)
	}
	in.apply(r)
	r.updated = c.now()
	if name != former {
		c.place(r, r.owner, name)
		c.emit("repository", "renamed", func() object {
			return object{"changes": object{"repository": object{"name": object{"from": former}}}}
		})
	}
	return c.repoJSON(r), nil
}

func (r *repository) setDefaultBranch(branch string) {
	r.defaultBranch = branch
	r.git.SetHead(branchRef(branch))
}

// transferRepo does not install the App on the new owner.
func (c *call) transferRepo() (any, error) {
	var in struct {
		Owner string `json:"new_owner"`
		Name  string `json:"new_name"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	owner, err := c.owner(in.Owner)
	if err != nil || owner == c.repo.owner {
		return nil, invalid("Repository", "new_owner", "Invalid new_owner")
	}
	name, former := cmp.Or(in.Name, c.repo.name), c.repo.owner
	if err := c.checkRepoName(owner, name, c.repo); err != nil {
		return nil, err
	}
	c.emitCoverage("removed")
	c.place(c.repo, owner, name)
	c.emitCoverage("added")
	c.emit("repository", "transferred", func() object {
		return object{"changes": object{"owner": object{"from": object{strings.ToLower(string(former.kind)): c.userJSON(former)}}}}
	})
	return c.accepted(c.repoJSON(c.repo))
}

var repoLinks = strings.Fields(`archive assignees blobs branches collaborators comments commits compare contents
	contributors deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events
	issues keys labels languages merges milestones notifications pulls releases stargazers statuses subscribers
	subscription tags teams trees`)

func (s *Sim) repoJSON(r *repository) object {
	open := len(filtered(r.issues, (*issue).isOpen))
	visibility := "public"
	if r.private {
		visibility = "private"
	}
	host := strings.TrimPrefix(s.url, "http://")
	return repoStubJSON(r).linked(s.api(r, ""), repoLinks...).with(object{
		"owner": s.userJSON(r.owner), "description": orNull(r.description), "default_branch": r.defaultBranch,
		"visibility": visibility, "archived": r.archived, "disabled": false, "fork": false,
		"url": s.api(r, ""), "html_url": s.web(r, ""), "svn_url": s.web(r, ""), "clone_url": s.web(r, ".git"),
		"git_url": "git://" + host + "/" + r.fullName() + ".git", "ssh_url": "ssh://git@" + host + "/" + r.fullName() + ".git",
		"mirror_url": nil, "homepage": nil, "language": nil, "license": nil, "size": 0,
		"has_issues": true, "has_downloads": false, "has_projects": false, "has_wiki": false, "has_pages": false, "has_discussions": false,
		"forks": 0, "forks_count": 0, "stargazers_count": 0, "watchers": 0, "watchers_count": 0, "network_count": 0, "subscribers_count": 0,
		"open_issues": open, "open_issues_count": open,
		"created_at": r.created, "updated_at": r.updated, "pushed_at": r.pushed,
		"allow_squash_merge": r.methods[Squash], "allow_merge_commit": r.methods[MergeCommit], "allow_rebase_merge": r.methods[Rebase],
		"allow_auto_merge": false, "delete_branch_on_merge": r.deleteOnMerge,
	})
}
