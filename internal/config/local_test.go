package config_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"ralph/internal/config"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func TestLocalOrder(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, config.RepoPath, "label: repo\nbase: repo\nimage: repo\ngate: repo")
	write(t, dir, config.LocalPath, "base: local\nimage: local\ngate: local\nlimits: {stalls: 9}")
	env := environment{
		"RALPH_IMAGE": "env", "RALPH_GATE": "env", "RALPH_SETUP": "echo a,b", "RALPH_PROTECT": "a, b",
		"RALPH_SANDBOX": "podman", "RALPH_MAX_ITERATIONS": "7", "RALPH_TIMING_GRACE": "1s", "RALPH_BASE_SHA": "not a key",
	}
	base := server(t, "limits: {iterations: 5, stalls: 2}")

	s, err := base.Local(dir, env.get, config.Flags{Gate: []string{"flag"}})
	same(t, err, nil)
	same(t, []string{s.Label, s.Base, s.Image, s.Gate[0], s.Setup[0]}, []string{"repo", "local", "env", "flag", "echo a,b"})
	same(t, s.Protect, []string{"a", "b"})
	same(t, s.Sandbox, config.Podman)
	same(t, s.Timing.Grace.String(), "1s")
	same(t, []int{s.Limits.Stalls, s.Limits.Iterations}, []int{2, 7})

	s, err = base.Local(dir, env.get, config.Flags{Sandbox: "none", MaxIterations: new(99)})
	same(t, err, nil)
	same(t, s.Sandbox, config.NoSandbox)
	same(t, s.Limits.Iterations, 99)
}

func TestAgentAndModelFlagsHoldInEveryRole(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, config.RepoPath, "roles: {review: {agent: claude, model: opus, instructions: Be brief}}")
	base := server(t, twoAgents)

	s, err := base.Local(dir, environment{"RALPH_AGENT": "claude"}.get, config.Flags{Agent: "mine"})
	same(t, err, nil)
	same(t, s.Use, []string{"mine"})
	same(t, s.Roles.For("review"), config.Role{Instructions: "Be brief"})

	s, err = base.Local(dir, environment{"RALPH_MODEL": "other"}.get, config.Flags{Model: "new"})
	same(t, err, nil)
	same(t, []string{s.Agents[0].Model, s.Roles.Review.Model}, []string{"new", ""})
	same(t, s.Agents[0].Allows("sonnet"), true)
	same(t, base, server(t, twoAgents))
}

func TestLocalProblems(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, ".github/ralph.yaml", "")
	write(t, dir, config.LocalPath, "sandbox: none")
	_, err := server(t, twoAgents).Local(dir, environment{"RALPH_COMMIT_STYLE": "fancy"}.get,
		config.Flags{Agent: "cluade", Sandbox: "bwarp", MaxIterations: new(0), Model: "--yolo"})
	same(t, fmt.Sprint(err), `.github/ralph.yaml: Ralph does not read a file of this name; rename it to .github/ralph.yml
.github/ralph.local.yml, line 1: "sandbox" reaches the host, so a repository's file may not set it; move it to the server's file, the one given with --config
RALPH_COMMIT_STYLE: commit.style: "fancy" is not one of its values; use conventional, feature or story
--sandbox: sandbox: "bwarp" is not one of its values; did you mean "bwrap"?
--max-iterations: limits.iterations: 0 is too small; use 1 or more
--model or RALPH_MODEL: "--yolo" is not a model's name; write it on one line, with no leading -
--agent: use[0]: the server has no agent called "cluade"; did you mean "claude"?`)
}

func TestUserFile(t *testing.T) {
	home := t.TempDir()
	same(t, config.UserFile(environment{"HOME": home}.get), "")
	path := write(t, home, ".config/ralph/config.yml", "")
	same(t, config.UserFile(environment{"HOME": home}.get), path)
	same(t, config.UserFile(environment{"HOME": home, "RALPH_CONFIG": "x.yml"}.get), "x.yml")

	// With no home, a checkout's own config.yml must not be taken for the user's.
	t.Chdir(home + "/.config/ralph")
	same(t, config.UserFile(environment{}.get), "")
}

func TestEnv(t *testing.T) {
	env, err := config.LoadEnv(environment{"HOME": "/home/a"}.get)
	same(t, err, nil)
	same(t, env, config.Env{DataDir: "/home/a/.local/state/ralph", Listen: ":8080", AdminListen: "127.0.0.1:8081"})

	env, _ = config.LoadEnv(environment{"HOME": "/home/a", "XDG_STATE_HOME": "/state", "RALPH_PUBLIC_URL": "https://a.example/\r"}.get)
	same(t, []string{env.DataDir, env.PublicURL}, []string{"/state/ralph", "https://a.example"})
}

func TestEachVariableFillsTheFieldThatNamesIt(t *testing.T) {
	want := config.Env{
		AppID: 7, PrivateKeyFile: "key.pem", WebhookSecret: "s", GitHubURL: "https://git.example", DataDir: "/data",
		DatabaseURL: "postgres://db", Listen: ":1", AdminListen: "[::1]:0", AdminToken: "t", PublicURL: "http://ralph.example",
	}
	variables := environment{}
	for field, value := range reflect.ValueOf(want).Fields() {
		variables[field.Tag.Get("env")] = fmt.Sprint(value)
	}
	got, err := config.LoadEnv(variables.get)
	same(t, err, nil)
	same(t, got, want)
}

func TestBadVariablesAreNamedAndNotRepeated(t *testing.T) {
	bad := environment{
		"RALPH_APP_ID": "Iv1.hush", "RALPH_PRIVATE_KEY_FILE": "-----BEGIN hush", "RALPH_GITHUB_URL": "hush.example",
		"RALPH_DATABASE_URL": "mysql://a:hush@db", "RALPH_LISTEN": "8080", "RALPH_DATA_DIR": "",
	}
	_, err := config.LoadEnv(bad.get)
	for name := range bad {
		if text := fmt.Sprint(err); !strings.Contains(text, name+":") || strings.Contains(text, "hush") {
			t.Errorf("want %s named and no value shown, got:\n%s", name, text)
		}
	}
}
