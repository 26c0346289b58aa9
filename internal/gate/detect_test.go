package gate_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"ralph/internal/config"
	"ralph/internal/gate"
)

// project takes names and contents in turn.
func project(files ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		tree[files[i]] = &fstest.MapFile{Data: []byte(files[i+1]), Mode: 0o644}
	}
	return tree
}

func describe(p gate.Plan) string {
	return strings.Join(p.Setup, "; ") + " => " + strings.Join(p.Gate, "; ")
}

func TestDetect(t *testing.T) {
	const tested = `{"scripts": {"test": "jest"}}`
	for _, c := range []struct {
		tree fstest.MapFS
		want string
	}{
		{project("README.md", ""), " => "},
		{project("go.mod", "", "go.sum", ""), "go mod download => go test ./..."},
		{project("go.mod", "", "go.sum", "", "vendor/modules.txt", "", "Makefile", "test:"), " => go test ./..."},
		{project("go.mod", "", "go.sum", "", gate.Script, "#!/usr/bin/env bash"), "go mod download => bash scripts/gate.sh"},
		{fstest.MapFS{gate.Script: {Mode: 0o755}}, " => scripts/gate.sh"},
		{project("package.json", tested), "npm install --no-package-lock => npm test"},
		{project("package.json", `{"scripts": {"test": "react-scripts test"}}`, "package-lock.json", ""), "npm ci => CI=true npm test"},
		{project("package.json", `{"scripts": {"test": "echo go && jest", "lint": "eslint"}}`, "package-lock.json", ""), "npm ci => npm run lint; npm test"},
		{project("package.json", `{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}`), "npm install --no-package-lock => npm test"},
		{project("package.json", `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`), " => "},
		{project("package.json", `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "Makefile", "check: all"), " => make check"},
		{project("package.json", `{"scripts":`), " => "},
		{project("package.json", tested, "pnpm-lock.yaml", ""), "pnpm install --frozen-lockfile => pnpm test"},
		{project("package.json", tested, "yarn.lock", ""), "yarn install --frozen-lockfile => yarn test"},
		{project("package.json", tested, "yarn.lock", "", ".yarnrc.yml", ""), "yarn install --immutable => yarn test"},
		{project("package.json", tested, "go.mod", ""), "npm install --no-package-lock => go test ./...; npm test"},
		{project("Cargo.toml", ""), "cargo fetch => cargo test --workspace --no-fail-fast"},
		{project("tests/test_a.py", ""), " => PYTHONPATH=. pytest"},
		{project("pyproject.toml", "[tool.pytest.ini_options]", "uv.lock", ""), "uv sync --frozen => uv run --frozen pytest"},
		{project("pytest.ini", "", "requirements.txt", ""),
			"python3 -m venv .venv && echo '*' >.venv/.gitignore; .venv/bin/pip install pytest -r requirements.txt => .venv/bin/python -m pytest"},
		{project("pyproject.toml", "[project]"), " => "},
		{project("Makefile", "all test: app\n\t./app"), " => make test"},
		{project("Makefile", "test := 1\nretest:\n.PHONY: check"), " => "},
	} {
		if got := describe(gate.Detect(c.tree)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestChoosePrefersTheSettings(t *testing.T) {
	tree := project("go.mod", "", "go.sum", "")
	for want, settings := range map[string]config.Repo{
		"go mod download => go test ./...": {},
		"mine => go test ./...":            {Setup: []string{"mine"}},
		"go mod download => mine":          {Gate: []string{"mine"}},
		" => ":                             {Setup: []string{}, Gate: []string{}},
	} {
		if got := describe(gate.Choose(tree, settings)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDetectedGoGateReportsCoverage(t *testing.T) {
	t.Parallel()
	tree, dir := project(
		"go.mod", "module half",
		"half.go", "package half\nfunc A() int { return 1 }\nfunc B() int { return 2 }",
		"half_test.go", "package half\nimport \"testing\"\nfunc TestA(t *testing.T) { A() }",
	), t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	r := run(t, gate.Choose(tree, config.Repo{Coverage: 60}), shellIn(dir))
	if want := "Coverage is 50%, below the floor of 60%."; r.Digest != want {
		t.Errorf("digest = %q, want %q\n%s", r.Digest, want, r.Output)
	}
}
