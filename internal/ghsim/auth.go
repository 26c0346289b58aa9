package ghsim

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

const (
	tokenPrefix = "ghs_"
	tokenLife   = time.Hour
	maxJWTLife  = 10 * time.Minute
)

// A level is how much of a permission is granted.
type level string

const (
	levelRead  level = "read"
	levelWrite level = "write"
)

type permissions map[string]level

func (p permissions) allow(name string, want level) bool {
	return p[name] == levelWrite || p[name] == levelRead && want == levelRead
}

// A token is an installation's access token.
type token struct {
	installation *installation
	permissions  permissions
	repos        []*repository // nil means all of the installation's.
	expires      time.Time
}

func (t *token) reaches(r *repository) bool {
	return t.installation.covers(r) && (t.repos == nil || slices.Contains(t.repos, r))
}

// A caller is the kind of credential that a route takes.
type caller int

const (
	anyoneButApp caller = iota
	anyone
	onlyApp
	onlyInstallation
	onlyPerson
)

// A need is what a route demands: of an installation, any one of the
// permissions at that level, and of a person, the role.
type need struct {
	caller      caller
	permissions []string
	level       level
	role        Role
}

func reads(anyOf ...string) need { return need{permissions: anyOf, level: levelRead, role: RoleRead} }

func writes(role Role, anyOf ...string) need {
	return need{permissions: anyOf, level: levelWrite, role: role}
}

// credential returns the token of a request, in any scheme that GitHub takes.
func credential(r *http.Request) string {
	if user, password, ok := r.BasicAuth(); ok {
		if password == "" || password == "x-oauth-basic" {
			return user
		}
		return password
	}
	_, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(value)
}

func isAppCredential(secret string) bool {
	return strings.HasPrefix(secret, tokenPrefix) || strings.Count(secret, ".") == 2
}

func (c *call) authenticate() error {
	secret := credential(c.request)
	switch {
	case secret == "":
		return nil
	case !isAppCredential(secret):
		if c.actor = c.account(secret); c.actor == nil || c.actor.kind == kindOrganization {
			return errBadCredentials
		}
		return nil
	case c.app == nil:
		return errBadCredentials
	case !strings.HasPrefix(secret, tokenPrefix):
		c.actor, c.asApp = c.app.bot, true
		return c.verifyJWT(secret)
	}
	t := c.app.tokens[secret]
	if t == nil || !c.now().Before(t.expires) {
		return errBadCredentials
	}
	c.actor, c.token = c.app.bot, t
	return t.installation.active()
}

func (s *Sim) verifyJWT(text string) error {
	claims := jwt.MapClaims{}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation(), jwt.WithJSONNumber())
	if _, err := parser.ParseWithClaims(text, claims, func(*jwt.Token) (any, error) { return &s.app.key.PublicKey, nil }); err != nil {
		return refuse(401, "A JSON web token could not be decoded")
	}
	now := s.now()
	switch issuer := fmt.Sprint(claims["iss"]); {
	case issuer != fmt.Sprint(s.app.id) && issuer != s.app.clientID():
		return refuse(404, "Integration not found")
	case !claims.VerifyIssuedAt(now.Unix(), true):
		return refuse(401, "'Issued at' claim ('iat') must be an Integer representing the time that the assertion was issued")
	case !claims.VerifyExpiresAt(now.Unix(), true):
		return refuse(401, "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires")
	case claims.VerifyExpiresAt(now.Add(maxJWTLife).Unix(), true):
		return refuse(401, "'Expiration time' claim ('exp') is too far in the future")
	}
	return nil
}

func (c *call) authorize(n need) error {
	switch n.caller {
	case anyone:
		return nil
	case onlyApp:
		if !c.asApp {
			return refuse(401, "A JSON web token could not be decoded")
		}
		return nil
	case onlyInstallation:
		if c.token == nil {
			return refuse(403, "You must authenticate with an installation access token in order to use this endpoint.")
		}
	case onlyPerson:
		if c.token != nil {
			return errNotAccessible
		}
	case anyoneButApp:
	}
	switch {
	case c.asApp:
		return errBadCredentials
	case c.actor == nil && (n.caller == onlyPerson || n.level == levelWrite):
		return errAnonymous
	case c.repo == nil:
		return nil
	case c.repo.archived && n.level == levelWrite && n.role != RoleAdmin:
		return refuse(403, "Repository was archived so is read-only.")
	case c.token != nil:
		return c.authorizeToken(n)
	case c.role() == RoleNone:
		return errNotFound
	}
	return c.requireRole(n.role)
}

func (c *call) authorizeToken(n need) error {
	if !c.token.reaches(c.repo) {
		if c.repo.private || n.level == levelRead {
			return errNotFound
		}
		return errNotAccessible
	}
	if !slices.ContainsFunc(n.permissions, func(name string) bool { return c.token.permissions.allow(name, n.level) }) {
		c.header.Set("X-Accepted-GitHub-Permissions", strings.Join(mapped(n.permissions, func(name string) string { return name + "=" + string(n.level) }), "; "))
		return errNotAccessible
	}
	return nil
}

// role is the caller's role. Permissions are what limits an App.
func (c *call) role() Role {
	if c.actor != nil && c.actor.kind == kindBot {
		return RoleWrite
	}
	return c.repo.roleOf(c.actor)
}

func (c *call) requireRole(role Role) error {
	if c.role() < role {
		return refuse(403, "Must have %s access to Repository.", roleNames[role].name)
	}
	return nil
}

func (c *call) requireAuthorOr(author *account, role Role) error {
	if c.actor == author {
		return nil
	}
	return c.requireRole(role)
}

func (c *call) createToken() (any, error) {
	var in struct {
		Repositories []string
		IDs          []int64 `json:"repository_ids"`
		Permissions  permissions
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	inst, err := c.installation()
	if err != nil {
		return nil, err
	}
	if err := inst.active(); err != nil {
		return nil, err
	}
	t := &token{installation: inst, permissions: maps.Clone(inst.permissions), expires: c.now().Add(tokenLife)}
	if len(in.Permissions) > 0 {
		in.Permissions["metadata"] = levelRead
		t.permissions = in.Permissions
	}
	for name, want := range t.permissions {
		if !inst.permissions.allow(name, want) {
			return nil, refuse(422, "The permissions requested are not granted to this installation.")
		}
	}
	for _, name := range in.Repositories {
		r, _ := found(c.repos, func(r *repository) bool { return r.owner == inst.account && strings.EqualFold(r.name, name) })
		t.repos = append(t.repos, r)
	}
	for _, id := range in.IDs {
		r, _ := found(c.repos, func(r *repository) bool { return r.id == id })
		t.repos = append(t.repos, r)
	}
	if slices.ContainsFunc(t.repos, func(r *repository) bool { return r == nil || !inst.covers(r) }) {
		return nil, refuse(422, "There is at least one repository that does not exist or is not accessible to the parent installation.")
	}

	secret := newTokenSecret(c.app.id, inst.id)
	c.app.tokens[secret] = t
	o := object{"token": secret, "expires_at": t.expires, "permissions": t.permissions, "repository_selection": "all"}
	if t.repos != nil {
		o.with(object{"repository_selection": "selected", "repositories": mapped(t.repos, c.repoJSON)})
	}
	return c.created(o)
}

// newTokenSecret has the long form ghs_APPID_JWT, with a JWT's punctuation.
func newTokenSecret(appID, installationID int64) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims, _ := json.Marshal(object{"installation": installationID})
	return fmt.Sprintf("%s%d_%s.%s.%s-%s_%s", tokenPrefix, appID, encode([]byte(`{"alg":"ES256"}`)), encode(claims), rand.Text(), rand.Text(), rand.Text())
}

func (c *call) revokeToken() (any, error) {
	delete(c.app.tokens, credential(c.request))
	return nil, nil
}

// ExpireTokens ends every installation token now, sooner than its holder expects.
func (s *Sim) ExpireTokens() {
	s.update(func() {
		if s.app != nil {
			clear(s.app.tokens)
		}
	})
}
