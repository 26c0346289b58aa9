package agent

import (
	"path"

	"ralph/internal/sandbox"
)

// devin follows the CLI's documentation. It has been run only against a stand-in.
type devin struct{}

func (devin) traits() traits {
	return traits{
		program: "devin", install: "install the Devin CLI", plain: true,
		login: login{
			file: ".local/share/devin/credentials.toml", how: "run `devin auth login`",
			hosts: []string{"*.devin.ai", "*.codeium.com", "*.windsurf.com"},
		},
	}
}

func (devin) launch(s setting) launch {
	const prompt = "prompt.md"
	return launch{
		args:       s.withModel("-p", "--prompt-file", path.Join(s.home, prompt), "--permission-mode", "dangerous", "--respect-workspace-trust=false"),
		promptFile: prompt,
		// It has no known switch for a project's hooks and MCP servers, and may
		// take them from other agents' settings too.
		masks: []sandbox.Mask{
			{Name: ".devin", Folder: true}, {Name: ".windsurf", Folder: true}, {Name: ".claude", Folder: true},
			{Name: ".cursor", Folder: true}, {Name: ".mcp.json", Content: "{}"},
		},
	}
}

func (devin) read([]byte, *transcript) bool { return false }
