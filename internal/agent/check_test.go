package agent

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"ralph/internal/config"
)

func onPath(programs ...string) func(string) (string, error) {
	return func(name string) (string, error) {
		if !slices.Contains(programs, name) {
			return "", exec.ErrNotFound
		}
		return "/bin/" + name, nil
	}
}

func environment(t *testing.T, set ...string) func(string) string {
	home := t.TempDir()
	write(t, home, map[string]string{".gemini/oauth_creds.json": "{}"})
	return func(name string) string {
		if slices.Contains(set, name) {
			return "made-up"
		}
		return map[string]string{"HOME": home}[name]
	}
}

func TestDetect(t *testing.T) {
	path := onPath("claude", "codex", "gemini", "opencode")
	for want, set := range map[string][]string{
		"claude codex":                 {claudeToken, "OPENAI_API_KEY"},
		"gemini":                       {"GOOGLE_API_KEY"},
		"gemini claude codex opencode": nil,
	} {
		var names []string
		for _, a := range Detect(path, environment(t, set...)) {
			names = append(names, a.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("with %v: got %q, want %q", set, got, want)
		}
	}
	if got := Detect(onPath(), environment(t, "OPENAI_API_KEY")); len(got) > 0 {
		t.Errorf("found %v on an empty PATH", got)
	}
}

func TestCheckGivesRemedies(t *testing.T) {
	own := []string{"mine"}
	for _, c := range []struct {
		agent config.Agent
		want  string
	}{
		{config.Agent{Kind: config.Codex}, "npm install -g @openai/codex"},
		{config.Agent{Kind: config.Claude}, "set ANTHROPIC_API_KEY"},
		{config.Agent{Kind: config.Claude, KeyEnv: "WORK_KEY", BaseURL: "https://a.test"}, "set WORK_KEY"},
		{config.Agent{Kind: config.Claude, BaseURL: "https://a.test"}, ""},
		{config.Agent{Kind: config.Claude, Protocol: config.ChatAPI}, "cannot speak"},
		{config.Agent{Kind: config.Claude, Login: true}, "claude setup-token"},
		{config.Agent{Kind: config.Gemini}, "`login: true`"},
		{config.Agent{Kind: config.Gemini, Login: true}, ""},
		{config.Agent{Kind: config.OpenCode}, "give it a model"},
		{config.Agent{Kind: config.OpenCode, Model: "m"}, ""},
		{config.Agent{Kind: config.Command}, "give it a command"},
		{config.Agent{Kind: config.Command, Command: own}, ""},
		{config.Agent{Kind: config.Command, Command: own, KeyEnv: "OPENAI_API_KEY"}, "give it a protocol"},
		{config.Agent{Kind: "cursor"}, "no kind"},
	} {
		err := Check(c.agent, onPath("claude", "gemini", "opencode", "mine"), environment(t, "OPENAI_API_KEY"))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.agent, err, c.want)
		}
	}
}
