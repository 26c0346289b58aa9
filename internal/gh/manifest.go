package gh

import (
	"go.yaml.in/yaml/v4"

	"ralph"
)

// Manifest describes an App for GitHub to create. Its JSON is what the manifest
// flow takes.
type Manifest struct {
	Name        string `json:"name" yaml:"name"`
	Description string `json:"description" yaml:"description"`
	Public      bool   `json:"public" yaml:"public"`
	// Permissions maps each to "read" or "write".
	Permissions map[string]string `json:"default_permissions" yaml:"default_permissions"`
	Events      []string          `json:"default_events" yaml:"default_events"`

	// URL is the App's homepage. The browser goes to RedirectURL once the App
	// exists, and to SetupURL once it is installed.
	URL         string `json:"url" yaml:"-"`
	RedirectURL string `json:"redirect_url" yaml:"-"`
	SetupURL    string `json:"setup_url" yaml:"-"`
	Hook        Hook   `json:"hook_attributes" yaml:"-"`
}

// Hook is where an App's webhooks go.
type Hook struct {
	URL    string `json:"url"`
	Active bool   `json:"active"`
}

// OwnManifest returns app.yml, without the addresses, which differ from one
// server to the next.
func OwnManifest() Manifest {
	var m Manifest
	if err := yaml.Unmarshal(ralph.Manifest, &m); err != nil {
		panic("the embedded app.yml does not parse: " + err.Error())
	}
	return m
}
