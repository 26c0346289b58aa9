package agent

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"ralph/internal/config"
	"ralph/internal/proxy"
)

// login is how a CLI reaches its provider when the proxy cannot do it for it.
type login struct {
	// file, under the home folder, or else variable holds the credential.
	file, variable string
	// folderEnv names the variable with which a person can move the file's folder.
	folderEnv string
	// renews is set if the CLI replaces the file's tokens as it uses them.
	renews bool
	// hosts are opened to the sandbox for the turn.
	hosts []string
	// how tells a person how to log in.
	how string
}

// HasLogin reports whether a kind's CLI has a stored login that `login: true`
// could use. A login in the system's keychain is of no use in a sandbox.
func HasLogin(kind config.AgentKind, getenv func(string) string) bool {
	cli := adapters[kind]
	if cli == nil {
		return false
	}
	l := cli.traits().login
	if l.variable != "" {
		return getenv(l.variable) != ""
	}
	info, err := os.Stat(l.path(getenv))
	return err == nil && info.Size() > 0
}

// tokenField matches the credentials in a login's JSON or TOML, and not the
// scopes and addresses beside them.
var tokenField = regexp.MustCompile(`(?i)(?:token|key|secret|access|refresh)"?\s*[:=]\s*["']([^"'\s]+)`)

// Credentials returns an agent's key, and the tokens that its login holds now.
func Credentials(a config.Agent, getenv func(string) string) []string {
	values := []string{keyOf(a, getenv)}
	if cli := adapters[a.Kind]; cli != nil && a.Login {
		l := cli.traits().login
		values = append(values, getenv(l.variable))
		content, _ := os.ReadFile(l.path(getenv)) // what cannot be read is not lent
		values = append(values, tokens(content)...)
	}
	return values
}

func tokens(login []byte) (values []string) {
	for _, match := range tokenField.FindAllSubmatch(login, -1) {
		values = append(values, string(match[1]))
	}
	return values
}

func (l login) path(getenv func(string) string) string {
	if l.folderEnv != "" && getenv(l.folderEnv) != "" {
		return filepath.Join(getenv(l.folderEnv), filepath.Base(l.file))
	}
	if l.file == "" || getenv("HOME") == "" {
		return ""
	}
	return filepath.Join(getenv("HOME"), l.file)
}

// loan is a login's copy in a sandbox's home. A copy works where a mount would
// not: the sandbox's user cannot read the original, and CLIs replace the file whole.
type loan struct {
	login
	source, home string
	original     []byte
	// renewed holds the tokens that the copy has been seen to gain, and size their bytes.
	renewed []string
	size    int
}

func lend(l login, getenv func(string) string, home string) (*loan, error) {
	lent := &loan{login: l, source: l.path(getenv), home: home}
	var err error
	if lent.original, err = os.ReadFile(lent.source); err == nil {
		err = proxy.WriteHome(home, map[string]string{l.file: string(lent.original)})
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // the key is then in a variable
		return nil, fmt.Errorf("lending the agent its login: %w", err)
	}
	return lent, nil
}

// The agent can write to the copy, so these bound what it can have masked: no
// ordinary word, and not so much that masking grows slow.
const (
	minRenewed = 16
	maxRenewed = 64 << 10
)

// newTokens returns the tokens that the copy has gained since the last call.
func (l *loan) newTokens() []string {
	if l.original == nil {
		return nil
	}
	content, _, _ := readUntrusted(l.home, l.file)
	known := len(l.renewed)
	for _, token := range tokens(content) {
		if len(token) >= minRenewed && l.size+len(token) <= maxRenewed && !slices.Contains(l.renewed, token) && !bytes.Contains(l.original, []byte(token)) {
			l.renewed, l.size = append(l.renewed, token), l.size+len(token)
		}
	}
	return l.renewed[known:]
}

// takeBack removes the copy before the gate runs. It keeps renewed tokens, since
// the old ones no longer work, unless the original has changed meanwhile.
func (l *loan) takeBack() error {
	if l.original == nil {
		return nil
	}
	left, _, _ := readUntrusted(l.home, l.file)
	err := proxy.WriteHome(l.home, map[string]string{l.file: ""})
	current, _ := os.ReadFile(l.source)
	if l.renews && !bytes.Equal(left, l.original) && bytes.Equal(current, l.original) && sameShape(l.original, left) {
		err = errors.Join(err, replace(l.source, left))
	}
	if err != nil {
		return fmt.Errorf("taking back the agent's login: %w", err)
	}
	return nil
}

// replace swaps a private file's content in one step.
func replace(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	next := path + "." + rand.Text()
	defer os.Remove(next)
	if err := os.WriteFile(next, content, 0o600); err != nil {
		return err
	}
	return os.Rename(next, path)
}

// sameShape reports whether two JSON values have the same fields throughout, so
// that an agent cannot add a setting to a file that the host's own CLI reads.
func sameShape(a, b json.RawMessage) bool {
	var x, y map[string]json.RawMessage
	_, _ = json.Unmarshal(a, &x), json.Unmarshal(b, &y) // any other value has no fields
	return json.Valid(b) && maps.EqualFunc(x, y, sameShape)
}
