package ghsim

import (
	"bytes"
	"cmp"
	"crypto/rand"
	_ "embed" // for go:embed
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"maps"
	"net/url"
	"slices"
	"time"
)

const registrationLife = time.Hour

//go:embed pages.html
var pagesSource string

var pages = template.Must(template.New("").Parse(pagesSource))

// A registration is a manifest on its way to being an App. Whoever browses
// the simulator is signed in as Admin.
type registration struct {
	manifest manifest
	owner    *account
	state    string
	expires  time.Time
	app      *app // Set once confirmed.
}

func render(name string, data object) (any, error) {
	var html bytes.Buffer
	err := pages.ExecuteTemplate(&html, name, data)
	return document{"text/html; charset=utf-8", html.Bytes()}, err
}

func (c *call) form(name string) string {
	c.request.Body = io.NopCloser(bytes.NewReader(c.body))
	return c.request.FormValue(name)
}

// proposeApp shows the page that asks to confirm a posted manifest.
func (c *call) proposeApp() (any, error) {
	var m manifest
	if err := json.Unmarshal([]byte(c.form("manifest")), &m); err != nil {
		return nil, refuse(422, "Invalid GitHub App configuration: the form's manifest is not JSON: %v", err)
	}
	if err := m.validate(); err != nil {
		return nil, refuse(422, "Invalid GitHub App configuration: %v", err)
	}
	if m.Hook.URL == "" && (m.Hook.Active != nil || len(m.Events) > 0) {
		return nil, refuse(422, "Invalid GitHub App configuration: Hook url cannot be blank")
	}
	owner, err := c.owner(cmp.Or(c.params["org"], string(Admin)))
	if err != nil {
		return nil, err
	}
	ticket := rand.Text()
	c.registrations[ticket] = &registration{manifest: m, owner: owner, state: c.form("state"), expires: c.now().Add(registrationLife)}
	return render("propose", object{"Ticket": ticket, "Owner": owner.login, "Name": m.Name, "Permissions": m.Permissions})
}

func (c *call) confirmApp() (any, error) {
	ticket := c.form("ticket")
	r := c.registrations[ticket]
	if r == nil || r.app != nil || c.now().After(r.expires) {
		return nil, refuse(404, "This registration has expired or was already confirmed. Start it again.")
	}
	r.manifest.Name = cmp.Or(c.form("name"), r.manifest.Name)
	if err := c.createApp(r.manifest, r.owner); err != nil {
		return nil, err
	}
	r.app = c.app
	code := rand.Text()
	delete(c.registrations, ticket)
	c.registrations[code] = r
	c.post("ping", "", nil, nil, object{"zen": "Keep it logically awesome.", "hook_id": c.app.id})
	return c.redirectWith(cmp.Or(r.manifest.RedirectURL, "/github-apps/"+c.app.bot.slug()), url.Values{"code": {code}, "state": {r.state}})
}

func (c *call) redirectWith(address string, values url.Values) (any, error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, refuse(422, "The App's address %q is not a URL", address)
	}
	query := target.Query()
	maps.DeleteFunc(values, func(_ string, v []string) bool { return v[0] == "" })
	maps.Copy(query, values)
	target.RawQuery = query.Encode()
	return c.redirect(target.String())
}

func (c *call) convertManifest() (any, error) {
	r := c.registrations[c.params["code"]]
	if r == nil || r.app == nil || r.app != c.app || c.now().After(r.expires) {
		return nil, errNotFound
	}
	delete(c.registrations, c.params["code"])
	return c.created(c.integrationJSON(c.app.bot).with(object{
		"client_secret": rand.Text(), "webhook_secret": c.app.secret, "pem": c.app.pem,
	}))
}

func (c *call) requireAppPage() error {
	if c.app == nil || c.app.bot.slug() != c.params["slug"] {
		return errNotFound
	}
	return nil
}

func (c *call) offerInstallation() (any, error) {
	if err := c.requireAppPage(); err != nil {
		return nil, err
	}
	owners := append(mapped(c.repos, func(r *repository) string { return r.owner.login }), c.app.owner.login)
	slices.Sort(owners)
	return render("install", object{"Name": c.app.Name, "Slug": c.app.bot.slug(), "Owners": slices.Compact(owners), "State": c.query("state")})
}

func (c *call) confirmInstallation() (any, error) {
	if err := c.requireAppPage(); err != nil {
		return nil, err
	}
	owner, err := c.owner(cmp.Or(c.form("account"), c.app.owner.login))
	if err != nil {
		return nil, err
	}
	i := c.install(owner, c.account(string(Admin)))
	if c.app.SetupURL == "" {
		return render("installed", object{"Name": c.app.Name, "Owner": owner.login})
	}
	return c.redirectWith(c.app.SetupURL, url.Values{
		"installation_id": {fmt.Sprint(i.id)}, "setup_action": {"install"}, "state": {c.form("state")},
	})
}
