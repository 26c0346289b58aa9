package ghsim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

var errNoApp = errors.New("there is no App yet")

// step runs a scenario's step under the lock, and reports its failure.
func (s *Sim) step(doing string, f func() error) {
	var err error
	s.update(func() { err = f() })
	s.report(doing, err)
}

func (s *Sim) report(doing string, err error) {
	if err != nil {
		s.fail(fmt.Errorf("ghsim: %s: %w", doing, err))
	}
}

// ask passes a request through the routes without the network.
func (s *Sim) ask(who Login, method, path string, body, into any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	r, err := http.NewRequestWithContext(context.Background(), method, s.url+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", "token "+string(who))
	c, err := s.newCall(r)
	if err != nil {
		return err
	}
	if c.run(); c.status >= http.StatusMultipleChoices {
		return fmt.Errorf("%d %s", c.status, c.reply)
	}
	if into == nil {
		return nil
	}
	return json.Unmarshal(c.reply, into)
}

// Files maps paths to contents.
type Files map[string]string

// Deleted is the content that makes a push remove a file.
const Deleted = "\x00deleted"

// A Repo is a scenario's view of a repository. It follows renames.
type Repo struct {
	sim  *Sim
	repo *repository
}

// NewRepo makes a public repository as POST /user/repos does, with the files as
// its first commit on main, or empty if there are none. The name is
// "OWNER/NAME", or just NAME for one of Admin's. A new OWNER is an organisation.
func (s *Sim) NewRepo(name string, files Files) *Repo {
	owner, name := splitName(name)
	s.report("creating "+name, s.ask(Admin, http.MethodPost, apiRoot+"/orgs/"+owner+"/repos", object{"name": name}, nil))
	r := s.Repo(owner + "/" + name)
	if r != nil && len(files) > 0 {
		r.As(Admin).Push("main", "Initial commit", files)
	}
	return r
}

// Repo returns the repository with a name as NewRepo takes it, or nil.
func (s *Sim) Repo(name string) *Repo {
	r := view(s, func() *repository { return s.repoAt(splitName(name)) })
	if r == nil {
		return nil
	}
	return &Repo{s, r}
}

func splitName(full string) (owner, name string) {
	if owner, name, ok := strings.Cut(full, "/"); ok {
		return owner, name
	}
	return string(Admin), full
}

// ID returns the repository's id.
func (r *Repo) ID() int64 { return r.repo.id }

// Owner returns the login of the repository's owner.
func (r *Repo) Owner() string { return view(r.sim, func() string { return r.repo.owner.login }) }

// Name returns the repository's name, without its owner.
func (r *Repo) Name() string { return view(r.sim, func() string { return r.repo.name }) }

// CloneURL returns the address for git, with no credentials in it.
func (r *Repo) CloneURL() string {
	return view(r.sim, func() string { return r.sim.web(r.repo, ".git") })
}

// InstallationID returns the id of the installation that covers the repository, or 0.
func (r *Repo) InstallationID() int64 {
	return view(r.sim, func() int64 { return cmp.Or(r.sim.installationOn(r.repo.owner), &installation{}).id })
}

// act runs a step that has no route of its own.
func (r *Repo) act(who Login, doing string, f func(*call) error) {
	r.sim.step(fmt.Sprint(who, " ", doing), func() error {
		c := &call{Sim: r.sim, repo: r.repo, actor: r.sim.account(string(who))}
		if c.actor == nil {
			return errBadCredentials
		}
		err := f(c)
		return cmp.Or(r.repo.git.Err(), err)
	})
}

// Check reports a job of GitHub Actions on a commit. It finishes the job of
// that name if one is Running or waiting to run again, and otherwise adds one.
// Without a CI, a job that is run again ends as it did before.
func (r *Repo) Check(sha, name string, conclusion Conclusion, log string, notes ...Annotation) {
	r.act(Actions, "reporting the check "+name, func(c *call) error {
		commit, err := c.commit(sha)
		if err = cmp.Or(err, checkInput{Conclusion: conclusion}.validate()); err == nil {
			c.reportJob(commit.SHA, name, conclusion, log, notes)
		}
		return err
	})
}

// Status reports a commit status, as a CI service outside GitHub does.
func (r *Repo) Status(sha, context string, state State, description string) {
	r.As(peoplesCI).do(http.MethodPost, "/statuses/"+sha, object{"context": context, "state": state, "description": description})
}

// CI calls build, on a goroutine of its own, for each new head of any branch
// and for each job that is run again. It answers with Check or Status.
func (r *Repo) CI(build func(Build)) { r.sim.update(func() { r.repo.ci = build }) }

// Require adds a ruleset for the default branch. Signatures are required on every branch.
func (r *Repo) Require(rules Rules) {
	if rules.Signatures {
		r.As(Admin).do(http.MethodPost, "/rulesets", Rules{Signatures: true}.asRuleset("~ALL"))
		rules.Signatures = false
	}
	r.As(Admin).do(http.MethodPost, "/rulesets", rules.asRuleset("~DEFAULT_BRANCH"))
}

// Protect sets a branch's classic protection, of which the App can read only part.
func (r *Repo) Protect(branch string, rules Rules) {
	rules.noForce, rules.noDeletion, rules.pullRequest = true, true, rules.Approvals > 0
	r.sim.update(func() { r.repo.protections[branch] = rules })
}

// PauseQueue keeps pull requests in the merge queue until resume is called.
func (r *Repo) PauseQueue() (resume func()) {
	r.sim.update(func() { r.repo.queuePaused = true })
	return func() {
		r.sim.update(func() {
			r.repo.queuePaused = false
			r.sim.drainQueue(r.repo)
		})
	}
}

// DisableDrafts makes the repository refuse draft pull requests.
func (r *Repo) DisableDrafts() { r.sim.update(func() { r.repo.noDrafts = true }) }

// SetRole gives a person, who may be new, a role. RoleNone takes it away.
func (r *Repo) SetRole(who Login, role Role) {
	if role == RoleNone {
		r.As(Admin).do(http.MethodDelete, "/collaborators/"+string(who), nil)
		return
	}
	r.As(Admin).do(http.MethodPut, "/collaborators/"+string(who), object{"permission": roleNames[role].grant})
}

// Rename renames the repository. Its old name redirects.
func (r *Repo) Rename(name string) { r.As(Admin).do(http.MethodPatch, "", object{"name": name}) }

// Transfer gives the repository to another owner, who may not have the App.
func (r *Repo) Transfer(owner string) {
	r.As(Admin).do(http.MethodPost, "/transfer", object{"new_owner": owner})
}

// Install installs the App on the repository's owner.
func (r *Repo) Install() {
	r.act(Admin, "installing the App", func(c *call) error {
		if c.app == nil {
			return errNoApp
		}
		c.install(c.repo.owner, c.actor)
		return nil
	})
}

// Uninstall removes the App from the repository's owner.
func (r *Repo) Uninstall() { r.changeInstallation((*Sim).uninstall) }

// Suspend suspends the App on the repository's owner.
func (r *Repo) Suspend() { r.changeInstallation((*Sim).suspend) }

// Unsuspend ends a suspension.
func (r *Repo) Unsuspend() { r.changeInstallation((*Sim).unsuspend) }

// Withhold takes a permission from the installation and not from the App, as
// when an owner has yet to accept it.
func (r *Repo) Withhold(permission string) {
	r.changeInstallation(func(s *Sim, i *installation, _ *account) {
		delete(i.permissions, permission)
		for _, t := range s.app.tokens {
			if t.installation == i {
				delete(t.permissions, permission)
			}
		}
	})
}

func (r *Repo) changeInstallation(change func(*Sim, *installation, *account)) {
	r.act(Admin, "changing the installation", func(c *call) error {
		i := c.installationOn(c.repo.owner)
		if i == nil {
			return errors.New("the App is not installed")
		}
		change(c.Sim, i, c.actor)
		return nil
	})
}
