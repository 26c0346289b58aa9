package gate

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/config"
)

// Script is the gate of any project that has such a file.
const Script = "scripts/gate.sh"

const (
	goTest = "go test ./..."
	// goTestCovered reports one figure for the whole module.
	goTestCovered = `profile=$(mktemp) && go test -coverprofile="$profile" ./... && go tool cover -func="$profile" | tail -n 1`
)

// Choose returns the plan that the settings give, with what they leave out
// detected from the base branch. An empty list is not left out.
func Choose(base fs.FS, settings config.Repo) Plan {
	p := Detect(base)
	if i := slices.Index(p.Gate, goTest); i >= 0 && settings.Coverage > 0 {
		p.Gate[i] = goTestCovered
	}
	if settings.Gate != nil {
		p.Gate = settings.Gate
	}
	if settings.Setup != nil {
		p.Setup = settings.Setup
	}
	p.Coverage, p.Limit = settings.Coverage, settings.Limits.GateTime.Duration
	return p
}

// Detect returns the setup and gate that a project's root suggests. A project
// in several languages gets the checks of each. [Script] outranks them all,
// and a makefile is used when nothing else gives a gate.
func Detect(base fs.FS) Plan {
	root := project{base}
	var p Plan
	for _, part := range []Plan{root.golang(), root.node(), root.cargo(), root.python()} {
		p.Setup = append(p.Setup, part.Setup...)
		p.Gate = append(p.Gate, part.Gate...)
	}
	switch {
	case root.has(Script):
		p.Gate = []string{root.script()}
	case len(p.Gate) == 0:
		p.Gate = root.makefile()
	}
	return p
}

type project struct{ fs.FS }

func (p project) has(patterns ...string) bool {
	for _, pattern := range patterns {
		if found, _ := fs.Glob(p.FS, pattern); len(found) > 0 {
			return true
		}
	}
	return false
}

// text is empty for a file that cannot be read, which then suggests nothing.
func (p project) text(name string) string {
	content, _ := fs.ReadFile(p.FS, name)
	return strings.TrimPrefix(string(content), "\ufeff")
}

func (p project) script() string {
	if info, err := fs.Stat(p.FS, Script); err == nil && info.Mode()&0o100 != 0 {
		return Script
	}
	if first, _, _ := strings.Cut(p.text(Script), "\n"); strings.Contains(first, "bash") {
		return "bash " + Script
	}
	return "sh " + Script
}

func (p project) golang() (plan Plan) {
	switch {
	case p.has("go.work"):
		plan.Gate = []string{`go test $(go list -m -f '{{.Path}}/...')`}
	case p.has("go.mod"):
		plan.Gate = []string{goTest}
	}
	if plan.Gate != nil && p.has("go.sum", "go.work.sum") && !p.has("vendor/modules.txt") {
		plan.Setup = []string{"go mod download"}
	}
	return plan
}

func (p project) node() (plan Plan) {
	var manifest struct {
		Scripts                       map[string]string
		Dependencies, DevDependencies map[string]string
		Workspaces                    json.RawMessage
		PackageManager                string
	}
	if json.Unmarshal([]byte(p.text("package.json")), &manifest) != nil {
		return Plan{}
	}
	tool, test := "npm", manifest.Scripts["test"]
	tested := !placeholder.MatchString(test)
	switch {
	case p.has("pnpm-lock.yaml"):
		tool, plan.Setup = "pnpm", []string{"pnpm install --frozen-lockfile"}
	case p.has("yarn.lock") && p.has(".yarnrc.yml"):
		tool, plan.Setup = "yarn", []string{"yarn install --immutable"}
	case p.has("yarn.lock"):
		tool, plan.Setup = "yarn", []string{"yarn install --frozen-lockfile"}
	case p.has("package-lock.json", "npm-shrinkwrap.json"):
		plan.Setup = []string{"npm ci"}
	case strings.HasPrefix(manifest.PackageManager, "pnpm@"), strings.HasPrefix(manifest.PackageManager, "yarn@"):
		tool, _, _ = strings.Cut(manifest.PackageManager, "@")
		plan.Setup = []string{tool + " install"}
	case tested, len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.Workspaces) > 0:
		// Even with no dependency yet, since a change may bring the first.
		plan.Setup = []string{"npm install --no-package-lock"}
	}
	if !tested {
		return plan
	}
	for _, script := range []string{"lint", "typecheck"} {
		if manifest.Scripts[script] != "" {
			plan.Gate = append(plan.Gate, tool+" run "+script)
		}
	}
	if watches.MatchString(test) {
		tool = "CI=true " + tool
	}
	plan.Gate = append(plan.Gate, tool+" test")
	return plan
}

// watches matches a test script that waits for edits unless CI is set.
var watches = regexp.MustCompile(`\b(react-scripts|react-app-rewired|craco) test\b`)

// placeholder matches a test script that runs nothing, as npm init writes.
var placeholder = regexp.MustCompile(`^\s*((echo\b[^&|;]*|exit \d+|true|:)\s*(&&|;)?\s*)*$`)

func (p project) cargo() Plan {
	if !p.has("Cargo.toml") {
		return Plan{}
	}
	// Without --no-fail-fast, cargo names the failures of one target only.
	return Plan{Setup: []string{"cargo fetch"}, Gate: []string{"cargo test --workspace --no-fail-fast"}}
}

func (p project) python() Plan {
	settings := p.text("pyproject.toml") + p.text("setup.cfg") + p.text("tox.ini")
	if !strings.Contains(settings, "pytest") && !p.has("pytest.ini", "conftest.py", "test_*.py", "*_test.py",
		"tests/test_*.py", "tests/*_test.py", "tests/*/test_*.py", "test/test_*.py") {
		return Plan{}
	}
	switch {
	case p.has("uv.lock"):
		return Plan{Setup: []string{"uv sync --frozen"}, Gate: []string{"uv run --frozen pytest"}}
	case p.has("poetry.lock"):
		return Plan{Setup: []string{"poetry install"}, Gate: []string{"poetry run pytest"}}
	}
	var install string
	for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"} {
		if p.has(name) {
			install += " -r " + name
		}
	}
	if p.has("setup.py") || strings.Contains(settings, "[build-system]") {
		install += " -e ."
	}
	if install == "" {
		return Plan{Gate: []string{"PYTHONPATH=. pytest"}}
	}
	return Plan{
		Setup: []string{"python3 -m venv .venv && echo '*' >.venv/.gitignore", ".venv/bin/pip install pytest" + install},
		Gate:  []string{".venv/bin/python -m pytest"},
	}
}

func (p project) makefile() []string {
	rules := p.text("GNUmakefile") + "\n" + p.text("makefile") + "\n" + p.text("Makefile")
	for _, target := range []string{"test", "check"} {
		if regexp.MustCompile(`(?m)^([\w.-]+ +)*` + target + `( +[\w.-]+)* *:([^=]|$)`).MatchString(rules) {
			return []string{"make " + target}
		}
	}
	return nil
}
