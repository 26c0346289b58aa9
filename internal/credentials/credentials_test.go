package credentials_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ralph/internal/config"
	"ralph/internal/credentials"
)

var stored = credentials.App{GitHubURL: "https://github.example.com", ID: 7, PrivateKey: "stored key", WebhookSecret: "stored secret"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheEnvironmentOutranksWhatIsStored(t *testing.T) {
	dir := t.TempDir()
	file, key := filepath.Join(dir, credentials.File), filepath.Join(dir, "key.pem")
	must(t, errors.Join(credentials.Save(dir, stored), os.WriteFile(key, []byte("given key"), 0o600)))
	for name, c := range map[string]struct {
		env    config.Env
		change func(*credentials.App)
	}{
		"nothing":          {config.Env{}, func(*credentials.App) {}},
		"the same id":      {config.Env{AppID: 7}, func(*credentials.App) {}},
		"a public address": {config.Env{PublicURL: "https://ralph.example.com"}, func(a *credentials.App) { a.Reachable = true }},
		"a secret":         {config.Env{WebhookSecret: "new"}, func(a *credentials.App) { a.WebhookSecret, a.Reachable = "new", true }},
		"a key":            {config.Env{PrivateKeyFile: key}, func(a *credentials.App) { a.PrivateKey, a.KeyFile = "given key", key }},
		"an address":       {config.Env{GitHubURL: "https://new.example.com"}, func(a *credentials.App) { a.GitHubURL = "https://new.example.com" }},
		"another App": {config.Env{AppID: 8, PrivateKeyFile: key}, func(a *credentials.App) {
			*a = credentials.App{ID: 8, PrivateKey: "given key", KeyFile: key}
		}},
	} {
		want := stored
		want.KeyFile, c.env.DataDir = file, dir
		c.change(&want)
		got, err := credentials.Find(c.env)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("with %s: %v (-want +got):\n%s", name, err, diff)
		}
	}
	if _, err := credentials.Find(config.Env{DataDir: dir, AppID: 8}); err == nil {
		t.Error("the stored key was used for another App")
	}
}

func TestSaveKeepsTheFirstAppAndLeavesNoCopy(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	must(t, credentials.Save(dir, stored))
	if err := credentials.Save(dir, credentials.App{ID: 8, PrivateKey: "other"}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("saving a second App: %v", err)
	}
	app, err := credentials.Find(config.Env{DataDir: dir})
	if entries, _ := os.ReadDir(dir); err != nil || app.ID != stored.ID || len(entries) != 1 {
		t.Errorf("the folder holds %v, and App %d: %v", entries, app.ID, err)
	}
}

func TestAFileThatCannotBeUsedIsNoFirstStart(t *testing.T) {
	for text, want := range map[string]string{
		``:                                  "does not hold",
		`{"format": 1, "app_id": 7}`:        "does not hold",
		`{"app_id": 7, "private_key": "k"}`: "does not hold",
		`{"format": 2, "app_id": "seven"}`:  "upgrade Ralph",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, credentials.File), []byte(text), 0o600))
		_, err := credentials.Find(config.Env{DataDir: dir})
		if problems, _ := errors.AsType[config.Problems](err); !strings.Contains(problems.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
