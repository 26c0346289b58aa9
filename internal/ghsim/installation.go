package ghsim

import (
	"fmt"
	"maps"
	"time"
)

// An installation gives the App every repository of one account.
type installation struct {
	id          int64
	account     *account
	permissions permissions
	created     time.Time
	suspended   time.Time
	suspendedBy *account
}

func (i *installation) covers(r *repository) bool { return r.owner == i.account }

func (i *installation) active() error {
	if i.suspendedBy != nil {
		return refuse(403, "This installation has been suspended")
	}
	return nil
}

// installationOn returns nil if the App is not installed on the account.
func (s *Sim) installationOn(owner *account) *installation {
	if s.app == nil {
		return nil
	}
	i, _ := found(s.app.installations, func(i *installation) bool { return i.account == owner })
	return i
}

func (s *Sim) install(owner, sender *account) *installation {
	i := s.installationOn(owner)
	if i == nil {
		i = &installation{id: s.smallID(), account: owner, permissions: maps.Clone(s.app.Permissions), created: s.now()}
		s.app.installations = append(s.app.installations, i)
		s.emitInstallation(i, "created", sender)
	}
	return i
}

func (s *Sim) uninstall(i *installation, sender *account) {
	s.app.installations = without(s.app.installations, i)
	maps.DeleteFunc(s.app.tokens, func(_ string, t *token) bool { return t.installation == i })
	s.emitInstallation(i, "deleted", sender)
}

func (s *Sim) suspend(i *installation, sender *account) {
	i.suspended, i.suspendedBy = s.now(), sender
	s.emitInstallation(i, "suspend", sender)
}

func (s *Sim) unsuspend(i *installation, sender *account) {
	i.suspended, i.suspendedBy = time.Time{}, nil
	s.emitInstallation(i, "unsuspend", sender)
}

func (s *Sim) emitInstallation(i *installation, action string, sender *account) {
	s.post("installation", action, i, nil, object{
		"installation": s.installationJSON(i), "sender": s.userJSON(sender),
		"repositories": mapped(filtered(s.repos, i.covers), repoStubJSON),
	})
}

// emitCoverage reports a repository that its owner gained ("added") or lost ("removed").
func (c *call) emitCoverage(action string) {
	if i := c.installationOn(c.repo.owner); i != nil {
		payload := object{
			"installation": c.installationJSON(i), "sender": c.userJSON(c.actor), "requester": nil,
			"repository_selection": "all", "repositories_added": []object{}, "repositories_removed": []object{},
		}
		payload["repositories_"+action] = []object{repoStubJSON(c.repo)}
		c.post("installation_repositories", action, i, nil, payload)
	}
}

func repoStubJSON(r *repository) object {
	return object{"id": r.id, "node_id": r.nodeID(), "name": r.name, "full_name": r.fullName(), "private": r.private}
}

func (s *Sim) installationJSON(i *installation) object {
	return object{
		"id": i.id, "app_id": s.app.id, "app_slug": s.app.bot.slug(), "account": s.userJSON(i.account),
		"target_id": i.account.id, "target_type": i.account.kind, "repository_selection": "all",
		"permissions": i.permissions, "events": s.app.Events, "single_file_name": nil,
		"access_tokens_url": fmt.Sprintf("%s%s/app/installations/%d/access_tokens", s.url, apiRoot, i.id),
		"repositories_url":  s.url + apiRoot + "/installation/repositories",
		"html_url":          fmt.Sprintf("%s/settings/installations/%d", s.url, i.id),
		"created_at":        i.created, "updated_at": i.created,
		"suspended_at": orNull(i.suspended), "suspended_by": s.userJSON(i.suspendedBy),
	}
}

// installation finds the one that the path names, by id, repository or account.
func (c *call) installation() (*installation, error) {
	return found(c.app.installations, func(i *installation) bool {
		return i.id == c.id("installation_id") || c.repo != nil && i.covers(c.repo) || i.account == c.account(c.params["account"])
	})
}

func (c *call) listInstallations() (any, error) {
	return page(c, c.app.installations, c.installationJSON), nil
}

func (c *call) getInstallation() (any, error) {
	i, err := c.installation()
	if err != nil {
		return nil, err
	}
	return c.installationJSON(i), nil
}

func changeInstallation(change func(*Sim, *installation, *account)) handler {
	return func(c *call) (any, error) {
		i, err := c.installation()
		if err == nil {
			change(c.Sim, i, c.actor)
		}
		return nil, err
	}
}

func (c *call) listInstallationRepos() (any, error) {
	repos := filtered(c.repos, c.token.reaches)
	return object{"total_count": len(repos), "repository_selection": "all", "repositories": page(c, repos, c.repoJSON)}, nil
}
