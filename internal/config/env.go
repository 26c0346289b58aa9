package config

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
)

// Env is what the server takes from its environment: credentials, and the
// addresses that differ from one machine to the next.
type Env struct {
	// AppID is the GitHub App's id.
	AppID int64 `env:"RALPH_APP_ID"`
	// PrivateKeyFile is the path of the App's private key.
	PrivateKeyFile string `env:"RALPH_PRIVATE_KEY_FILE"`
	// WebhookSecret verifies deliveries. With none here or from a first start,
	// /webhook is not served.
	WebhookSecret string `env:"RALPH_WEBHOOK_SECRET"`
	// GitHubURL is the address of GitHub Enterprise. Empty means the one that a
	// first start stored, or else github.com.
	GitHubURL string `env:"RALPH_GITHUB_URL"`
	// DataDir holds stored credentials, the SQLite database, mirrors, caches and
	// workdirs. By default it follows XDG_STATE_HOME.
	DataDir string `env:"RALPH_DATA_DIR"`
	// DatabaseURL names a PostgreSQL database to use in place of SQLite.
	DatabaseURL string `env:"RALPH_DATABASE_URL"`
	// Listen is the address for webhooks and health checks.
	Listen string `env:"RALPH_LISTEN"`
	// AdminListen is the address for the dashboard and metrics.
	AdminListen string `env:"RALPH_ADMIN_LISTEN"`
	// AdminToken guards the admin listener, which needs one anywhere but on loopback.
	AdminToken string `env:"RALPH_ADMIN_TOKEN"`
	// PublicURL is where GitHub can reach the main listener.
	PublicURL string `env:"RALPH_PUBLIC_URL"`
}

// LoadEnv reads the environment through getenv, which is [os.Getenv] outside
// tests. It requires no credential, since a first start has none. DataDir comes
// back absolute, and the URLs with no final slash. An error is [Problems].
func LoadEnv(getenv func(string) string) (Env, error) {
	d := newDecoder()
	read := func(variable, fallback string, f form) string {
		text := cmp.Or(strings.TrimSpace(getenv(variable)), fallback)
		if fault := f.check(text); fault != nil && text != "" {
			d.report(place{source: variable}, "", *fault)
		}
		return text
	}
	listener := form{what: "an address to listen on", remedy: "write :8080 or 127.0.0.1:8080", fits: isAddress}
	id := form{what: "an App's id", remedy: "use the number on the App's page, not its client id", fits: matches(`[1-9]\d{0,17}`), private: true}
	keyFile := form{what: "a path", remedy: "save the key in a file, and give that file's path", fits: isNotPEM, private: true}
	database := form{what: "a PostgreSQL URL", remedy: "write postgres://user:password@host/database, or unset it for SQLite", fits: matches(`postgres(ql)?://.*`), private: true}

	env := Env{
		PrivateKeyFile: read("RALPH_PRIVATE_KEY_FILE", "", keyFile),
		WebhookSecret:  getenv("RALPH_WEBHOOK_SECRET"),
		GitHubURL:      strings.TrimRight(read("RALPH_GITHUB_URL", "", forms["url"]), "/"),
		DataDir:        cmp.Or(getenv("RALPH_DATA_DIR"), userFolder(getenv, "XDG_STATE_HOME", ".local/state")),
		DatabaseURL:    read("RALPH_DATABASE_URL", "", database),
		Listen:         read("RALPH_LISTEN", ":8080", listener),
		AdminListen:    read("RALPH_ADMIN_LISTEN", "127.0.0.1:8081", listener),
		AdminToken:     read("RALPH_ADMIN_TOKEN", "", form{}),
		PublicURL:      strings.TrimRight(read("RALPH_PUBLIC_URL", "", forms["url"]), "/"),
	}
	env.AppID, _ = strconv.ParseInt(read("RALPH_APP_ID", "", id), 10, 64) // its form has been checked

	dir, err := filepath.Abs(env.DataDir)
	if env.DataDir == "" || err != nil {
		d.report(place{source: "RALPH_DATA_DIR"}, "", fault{"there is no folder for Ralph's data", "set it to an absolute path"})
	}
	env.DataDir = dir
	if err := d.problems.err(); err != nil {
		return Env{}, err
	}
	return env, nil
}

func isNotPEM(text string) bool { return !strings.Contains(text, "-----BEGIN") }

// userFolder returns Ralph's folder inside one of the XDG base directories, or
// nothing for a user with no home.
func userFolder(getenv func(string) string, variable, underHome string) string {
	if base := getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "ralph")
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, underHome, "ralph")
	}
	return ""
}
