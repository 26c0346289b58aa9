package ghsim

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

// A manifest describes an App: in YAML as app.yml, or in JSON from a browser.
type manifest struct {
	Name        string      `json:"name" yaml:"name"`
	URL         string      `json:"url" yaml:"url"`
	Description string      `json:"description" yaml:"description"`
	RedirectURL string      `json:"redirect_url" yaml:"redirect_url"`
	SetupURL    string      `json:"setup_url" yaml:"setup_url"`
	Events      []string    `json:"default_events" yaml:"default_events"`
	Permissions permissions `json:"default_permissions" yaml:"default_permissions"`
	Hook        struct {
		URL    string `json:"url" yaml:"url"`
		Active *bool  `json:"active" yaml:"active"`
	} `json:"hook_attributes" yaml:"hook_attributes"`
}

func parseManifest(text []byte) (manifest, error) {
	var m manifest
	if err := yaml.Unmarshal(text, &m); err != nil {
		return m, fmt.Errorf("reading the App's manifest: %w", err)
	}
	return m, m.validate()
}

func (m manifest) validate() error {
	if m.URL == "" {
		return errors.New(`the App's manifest has no "url"`)
	}
	for name, granted := range m.Permissions {
		if granted != levelRead && granted != levelWrite {
			return fmt.Errorf("the App's manifest asks for %s: %s, which is neither read nor write", name, granted)
		}
	}
	for _, event := range m.Events {
		if strings.HasPrefix(event, "installation") {
			return fmt.Errorf("the App's manifest names the event %s, which cannot be subscribed to", event)
		}
		if name, ok := eventPermissions[event]; ok && !m.Permissions.allow(name, levelRead) {
			return fmt.Errorf("the App's manifest names the event %s without the permission %s", event, name)
		}
	}
	return nil
}

// An app is the one GitHub App that holds a key and receives webhooks.
type app struct {
	manifest
	id            int64
	owner, bot    *account
	key           *rsa.PrivateKey
	pem           string
	secret        string
	contentType   string
	installations []*installation
	tokens        map[string]*token
}

// Making a key takes longer than most scenarios, so every App shares one.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// createApp replaces the App, with its installations and tokens.
func (s *Sim) createApp(m manifest, owner *account) error {
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(m.Name), "-"), "-")
	bot := s.account(slug + botSuffix)
	if bot == nil || len(m.Name) > 34 {
		return refuse(422, "The App's name %q must have a letter or digit, and at most 34 characters", m.Name)
	}
	key, err := appKey()
	if err != nil {
		return fmt.Errorf("making the App's key: %w", err)
	}
	if m.Permissions == nil {
		m.Permissions = permissions{}
	}
	m.Permissions["metadata"] = levelRead
	m.Events = append([]string{}, m.Events...)
	s.app = &app{
		manifest: m, id: s.smallID(), owner: owner, bot: bot, key: key,
		pem:    string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		secret: rand.Text(), contentType: "json", tokens: map[string]*token{},
	}
	return nil
}

func (a *app) clientID() string { return fmt.Sprintf("Iv1.%016x", a.id) }

// App holds the App's credentials.
type App struct {
	ID            int64
	Bot           Login // The author of what the App writes, such as "ralph[bot]".
	PrivateKey    []byte
	WebhookSecret string
}

// App returns the App, or the zero value while there is none.
func (s *Sim) App() App {
	return view(s, func() App {
		if s.app == nil {
			return App{}
		}
		return App{s.app.id, Login(s.app.bot.login), []byte(s.app.pem), s.app.secret}
	})
}

// Env writes the App's key to keyFile, and returns Ralph's GitHub variables as
// KEY=value. While there is no App, the address is the only one.
func (s *Sim) Env(keyFile string) ([]string, error) {
	address, a := "RALPH_GITHUB_URL="+s.url, s.App()
	if a.ID == 0 {
		return []string{address}, nil
	}
	if err := os.WriteFile(keyFile, a.PrivateKey, 0o600); err != nil {
		return nil, fmt.Errorf("saving the simulated App's key: %w", err)
	}
	return []string{
		fmt.Sprintf("RALPH_APP_ID=%d", a.ID),
		"RALPH_PRIVATE_KEY_FILE=" + keyFile,
		"RALPH_WEBHOOK_SECRET=" + a.WebhookSecret,
		address,
	}, nil
}

// integrationJSON describes the App behind any bot.
func (s *Sim) integrationJSON(bot *account) object {
	if bot.kind != kindBot {
		return nil
	}
	page := s.url + "/github-apps/" + bot.slug()
	o := object{
		"id": s.appID(bot), "node_id": nodeID("A", s.appID(bot)), "slug": bot.slug(), "name": bot.slug(),
		"owner": s.userJSON(s.account(string(Admin))), "description": "", "external_url": page, "html_url": page,
		"created_at": epoch, "updated_at": epoch, "permissions": permissions{}, "events": []string{},
	}
	if a := s.app; a != nil && a.bot == bot {
		o.with(object{
			"name": a.Name, "owner": s.userJSON(a.owner), "description": a.Description, "external_url": a.URL,
			"client_id": a.clientID(), "permissions": a.Permissions, "events": a.Events,
		})
	}
	return o
}

// appID is the id of the App behind a bot, which is never the bot's own.
func (s *Sim) appID(bot *account) int64 {
	const actionsAppID, otherApps = 15368, 900_000
	switch {
	case s.app != nil && s.app.bot == bot:
		return s.app.id
	case bot.login == string(Actions):
		return actionsAppID
	}
	return otherApps + bot.id
}

func (c *call) getApp() (any, error) {
	return c.integrationJSON(c.app.bot).with(object{"installations_count": len(c.app.installations)}), nil
}

func (c *call) getHookConfig() (any, error) {
	if c.app.Hook.URL == "" {
		return nil, errNotFound
	}
	o := object{"url": c.app.Hook.URL, "content_type": c.app.contentType, "insecure_ssl": "0"}
	if c.app.secret != "" {
		o["secret"] = "********"
	}
	return o, nil
}

func (c *call) updateHookConfig() (any, error) {
	var in struct {
		URL, Secret *string
		ContentType string `json:"content_type"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	set(&c.app.Hook.URL, in.URL)
	set(&c.app.secret, in.Secret)
	c.app.contentType = cmp.Or(in.ContentType, c.app.contentType)
	return c.getHookConfig()
}
