// Package credentials finds out which GitHub App this server is.
//
// There are two sources: the environment, and the file that a first start left
// in the data folder. Each variable outranks the stored value, so a key or a
// secret can be replaced on its own. Another App's id puts the whole file aside,
// since nothing in it fits that App.
package credentials

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"ralph/internal/config"
	"ralph/internal/gh"
)

// ErrNone says that neither source names an App: this is a first start.
var ErrNone = errors.New("there is no GitHub App yet")

// App is what it takes to act as the GitHub App.
type App struct {
	// GitHubURL is empty for github.com.
	GitHubURL  string `json:"github_url"`
	ID         int64  `json:"app_id"`
	PrivateKey string `json:"private_key"`
	// WebhookSecret is empty for an App that gets no webhooks.
	WebhookSecret string `json:"webhook_secret"`

	// KeyFile is where the key was read.
	KeyFile string `json:"-"`
	// Reachable is whether webhooks can be expected. If not, Ralph has to poll.
	Reachable bool `json:"-"`
}

// Find returns the server's App. An error is [ErrNone] or [config.Problems].
func Find(env config.Env) (App, error) {
	var app App
	// An environment that says everything needs no file, nor one that is readable.
	complete := env.AppID != 0 && env.PrivateKeyFile != ""
	path := filepath.Join(env.DataDir, File)
	switch stored, err := Load(path); {
	case err == nil && (env.AppID == 0 || env.AppID == stored.ID):
		app = stored
	case err != nil && !complete && !errors.Is(err, fs.ErrNotExist):
		return App{}, problem(path, err.Error(), "run Ralph as the user who owns this file, or put it back from a backup")
	}

	app.ID = cmp.Or(env.AppID, app.ID)
	app.GitHubURL = cmp.Or(env.GitHubURL, app.GitHubURL)
	app.Reachable = env.WebhookSecret != "" || app.WebhookSecret != "" && env.PublicURL != ""
	app.WebhookSecret = cmp.Or(env.WebhookSecret, app.WebhookSecret)
	app.KeyFile = cmp.Or(env.PrivateKeyFile, app.KeyFile)

	const orCreate = ", or unset RALPH_APP_ID, RALPH_PRIVATE_KEY_FILE and RALPH_WEBHOOK_SECRET to have ralph serve create an App"
	switch {
	case app.ID == 0 && app.KeyFile == "" && app.WebhookSecret == "":
		return App{}, ErrNone
	case app.ID == 0:
		return App{}, problem("RALPH_APP_ID", "it is not set, though another of the App's variables is", "set it to the number on the App's settings page"+orCreate)
	case app.KeyFile == "":
		return App{}, problem("RALPH_PRIVATE_KEY_FILE", "it is not set, though RALPH_APP_ID is", "set it to the path of the App's .pem file"+orCreate)
	case env.PrivateKeyFile != "":
		key, err := os.ReadFile(env.PrivateKeyFile)
		if err != nil {
			return App{}, problem("RALPH_PRIVATE_KEY_FILE", err.Error(), "set it to the path of the App's .pem file, which Ralph's user must be able to read")
		}
		app.PrivateKey = string(key)
	}
	return app, nil
}

// Connect returns the App's client. It makes no request, and an error is
// [config.Problems].
func (a App) Connect(writeGap time.Duration) (*gh.App, error) {
	if _, err := gh.WebURL(a.GitHubURL); err != nil {
		return nil, problem("RALPH_GITHUB_URL", "it is not a plain URL", "write it like https://github.example.com")
	}
	github, err := gh.New(gh.Options{URL: a.GitHubURL, AppID: a.ID, PrivateKey: []byte(a.PrivateKey), WriteGap: writeGap})
	if err != nil {
		return nil, problem(a.KeyFile, "it holds no private key", "generate one on the App's settings page, and set RALPH_PRIVATE_KEY_FILE to the path of that .pem file")
	}
	return github, nil
}

func problem(source, cause, remedy string) error {
	return config.Problems{{Source: source, Cause: cause, Remedy: remedy}}
}
