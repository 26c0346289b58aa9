package ghsim

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"ralph/internal/ghsim/gitdb"
)

// A Login names an account, and is also that account's token. Any login that
// ends in "[bot]" is another App, which may write wherever it likes.
type Login string

// The simulator's people, named for their role in every new repository.
const (
	Admin    Login = "admin"
	Writer   Login = "writer"
	Triager  Login = "triager"
	Stranger Login = "stranger"
)

const botSuffix = "[bot]"

type accountKind string

const (
	kindUser         accountKind = "User"
	kindBot          accountKind = "Bot"
	kindOrganization accountKind = "Organization"
)

type account struct {
	id    int64
	login string
	kind  accountKind
}

var validLogin = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,38}(\[bot\])?$`)

func (s *Sim) addAccount(login string, kind accountKind) *account {
	a := &account{s.smallID(), login, kind}
	s.accounts[strings.ToLower(login)] = a
	return a
}

// account returns nil for an unknown login. Bots exist once they are named.
func (s *Sim) account(login string) *account {
	a := s.accounts[strings.ToLower(login)]
	if a == nil && strings.HasSuffix(login, botSuffix) && validLogin.MatchString(login) {
		return s.addAccount(login, kindBot)
	}
	return a
}

// owner returns the account that may own repositories under that login.
// Organisations exist once they are named.
func (s *Sim) owner(login string) (*account, error) {
	if !validLogin.MatchString(login) || strings.HasSuffix(login, botSuffix) {
		return nil, errNotFound
	}
	if a := s.account(login); a != nil {
		return a, nil
	}
	return s.addAccount(login, kindOrganization), nil
}

func (a *account) slug() string { return strings.TrimSuffix(a.login, botSuffix) }

func (a *account) nodeID() string { return nodeID(string(a.kind[:1]), a.id) }

func (a *account) email() string {
	return fmt.Sprintf("%d+%s@users.noreply.github.com", a.id, a.login)
}

func (s *Sim) identity(a *account) gitdb.Identity {
	return gitdb.Identity{Name: a.login, Email: a.email(), Date: s.now()}
}

// accountOf attributes a commit as GitHub does, by its address alone.
func (s *Sim) accountOf(id gitdb.Identity) *account {
	for _, a := range s.accounts {
		if strings.HasPrefix(id.Email, strings.TrimSuffix(a.email(), "github.com")) {
			return a
		}
	}
	return nil
}

func (s *Sim) userJSON(a *account) object {
	if a == nil {
		return nil
	}
	self := s.url + apiRoot + "/users/" + url.PathEscape(a.login)
	o := object{
		"login": a.login, "id": a.id, "node_id": a.nodeID(), "type": a.kind, "site_admin": false,
		"url": self, "html_url": s.url + "/" + a.slug(), "gravatar_id": "",
		"avatar_url":        fmt.Sprintf("%s/avatars/u/%d", s.url, a.id),
		"organizations_url": self + "/orgs",
	}
	return o.linked(self, "events", "followers", "following", "gists", "received_events", "repos", "starred", "subscriptions")
}

func (s *Sim) profileJSON(a *account) object {
	return s.userJSON(a).with(object{
		"name": nil, "bio": nil, "blog": "", "company": nil, "email": nil, "hireable": nil, "location": nil,
		"followers": 0, "following": 0, "public_gists": 0, "public_repos": 0,
		"created_at": epoch, "updated_at": epoch, "user_view_type": "public",
	})
}

func (c *call) getUser() (any, error) {
	a := c.account(c.params["username"])
	if a == nil {
		return nil, errNotFound
	}
	return c.profileJSON(a), nil
}

func (c *call) getViewer() (any, error) { return c.profileJSON(c.actor), nil }

// A Role is what a person may do in a repository.
type Role int

// The roles, least first.
const (
	RoleNone Role = iota
	RoleRead
	RoleTriage
	RoleWrite
	RoleMaintain
	RoleAdmin
)

// roleNames has each role's name, its older name when granted, and the coarse
// permission that it shows as.
var roleNames = [...]struct{ name, grant, permission string }{
	RoleNone:     {"", "", "none"},
	RoleRead:     {"read", "pull", "read"},
	RoleTriage:   {"triage", "triage", "read"},
	RoleWrite:    {"write", "push", "write"},
	RoleMaintain: {"maintain", "maintain", "write"},
	RoleAdmin:    {"admin", "admin", "admin"},
}

func (r Role) flags() object {
	o := object{}
	for role := RoleRead; role <= RoleAdmin; role++ {
		o[roleNames[role].grant] = r >= role
	}
	return o
}

// roleOf is what the permission API says, which for a bot is none.
func (r *repository) roleOf(a *account) Role {
	if r.private || a != nil && a.kind == kindBot {
		return r.roles[a]
	}
	return max(r.roles[a], RoleRead)
}

func (r *repository) association(a *account) string {
	switch {
	case a == r.owner:
		return "OWNER"
	case r.roles[a] != RoleNone:
		return "COLLABORATOR"
	}
	return "NONE"
}

func (c *call) collaboratorJSON(a *account) object {
	role := c.repo.roleOf(a)
	return c.userJSON(a).with(object{"role_name": roleNames[role].name, "permissions": role.flags()})
}

func (c *call) getPermission() (any, error) {
	a := c.account(c.params["username"])
	if a == nil {
		return nil, refuse(404, "%s is not a user", c.params["username"])
	}
	names := roleNames[c.repo.roleOf(a)]
	return object{"permission": names.permission, "role_name": names.name, "user": c.collaboratorJSON(a)}, nil
}

// addCollaborator needs no invitation, and makes the person if they are new.
func (c *call) addCollaborator() (any, error) {
	var in struct{ Permission string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	login, grant := c.params["username"], cmp.Or(in.Permission, "push")
	if !validLogin.MatchString(login) {
		return nil, errNotFound
	}
	for role, names := range roleNames {
		if grant == names.grant || grant == names.name {
			a := c.account(login)
			if a == nil {
				a = c.addAccount(login, kindUser)
			}
			c.repo.roles[a] = Role(role)
			return nil, nil
		}
	}
	return nil, invalid("Repository", "permission", "%s is not a role", grant)
}

func (c *call) removeCollaborator() (any, error) {
	delete(c.repo.roles, c.account(c.params["username"]))
	return nil, nil
}
