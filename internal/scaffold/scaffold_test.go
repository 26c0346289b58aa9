package scaffold_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ralph/internal/config"
	"ralph/internal/gate"
	"ralph/internal/need"
	"ralph/internal/scaffold"
)

var everything = scaffold.Extras{Script: true, Hook: true, Workflow: true, Containerfile: true}

var allFiles = []string{
	"scripts/gate.sh", ".git/hooks/pre-commit", ".github/workflows/gate.yml", ".github/ralph.Containerfile", config.RepoPath,
}

type files map[string]string

// projects each have a word that their workflow and their Containerfile need.
var projects = map[string]struct {
	files
	workflow, containerfile string
}{
	"go":     {files{"go.mod": "module m", "go.sum": ""}, "setup-go", "golang"},
	"pnpm":   {files{"package.json": `{"scripts":{"test":"node --test","lint":"eslint"}}`, "pnpm-lock.yaml": ""}, "corepack", "pnpm"},
	"cargo":  {files{"Cargo.toml": ""}, "cargo fetch", "rust"},
	"pip":    {files{"test_a.py": "", "requirements.txt": ""}, "venv", "ralph-base"},
	"pytest": {files{"test_a.py": ""}, "install pytest", "ralph-base"},
	"uv":     {files{"test_a.py": "", "uv.lock": ""}, "install uv", " uv"},
	"work":   {files{"go.work": ""}, "go.work", "golang"},
}

// checkout is a git repository, with a space in its path.
type checkout struct {
	*testing.T
	dir string
}

func newCheckout(t *testing.T, content files) checkout {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	c := checkout{t, filepath.Join(t.TempDir(), "my project")}
	c.must(os.Mkdir(c.dir, 0o755))
	c.must(c.run("git", "init", "--quiet", "--initial-branch", "trunk"))
	for name, text := range content {
		c.write(name, text)
	}
	return c
}

func (c checkout) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c checkout) run(args ...string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = c.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", args, err, out)
	}
	return nil
}

func (c checkout) write(name, text string) {
	path := filepath.Join(c.dir, name)
	c.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

func (c checkout) read(name string) string {
	c.Helper()
	text, err := os.ReadFile(filepath.Join(c.dir, name))
	c.must(err)
	return string(text)
}

func (c checkout) init(extras scaffold.Extras) scaffold.Report {
	c.Helper()
	report, err := scaffold.Init(c.Context(), c.dir, extras)
	c.must(err)
	return report
}

func (c checkout) settings() config.Repo {
	c.Helper()
	settings, err := config.Defaults().Shared(c.dir)
	c.must(err)
	return settings
}

func (c checkout) same(got, want []string) {
	c.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		c.Errorf("(-want +got):\n%s", diff)
	}
}

func (c checkout) mentions(text, word string) {
	c.Helper()
	if !strings.Contains(text, word) {
		c.Errorf("want %q in:\n%s", word, text)
	}
}

func TestSettingsSayWhatWasDetected(t *testing.T) {
	for name, project := range projects {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, project.files)
			c.write("sub/file", "")
			report, err := scaffold.Init(t.Context(), filepath.Join(c.dir, "sub"), scaffold.Extras{})
			c.must(err)

			detected := gate.Detect(os.DirFS(c.dir))
			c.same(report.Created, []string{config.RepoPath})
			c.same(c.settings().Gate, detected.Gate)
			c.same(c.settings().Setup, detected.Setup)
		})
	}
}

func TestExtrasAllRunTheScript(t *testing.T) {
	for name, project := range projects {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, project.files)
			c.same(c.init(everything).Created, allFiles)
			c.same(c.settings().Gate, []string{gate.Script})
			c.mentions(c.read(allFiles[1]), "\nscripts/gate.sh\n")
			for _, word := range []string{"- run: scripts/gate.sh\n", "- trunk\n", project.workflow} {
				c.mentions(c.read(allFiles[2]), word)
			}
			c.mentions(c.read(c.settings().Containerfile), project.containerfile)
		})
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	args := []string{need.Program(t, "actionlint"), "-shellcheck="}
	var c checkout
	for _, project := range projects {
		c = newCheckout(t, project.files)
		c.init(scaffold.Extras{Workflow: true})
		args = append(args, filepath.Join(c.dir, allFiles[2]))
	}
	c.must(c.run(args...))
}

func TestScriptAndHookJudgeAsTheGateDoes(t *testing.T) {
	c := newCheckout(t, files{
		config.RepoPath: `gate: [cd sub, "test -f 'is ok' && true", 'test -z "$GIT_INDEX_FILE"']`,
		"sub/file":      "",
	})
	report := c.init(everything)
	c.same(report.Kept, []string{config.RepoPath})
	c.mentions(strings.Join(report.Advice, "\n"), `"gate: scripts/gate.sh"`)
	c.mentions(strings.Join(report.Advice, "\n"), `"containerfile: `)

	commit := []string{"git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "a"}
	if c.run("./scripts/gate.sh") == nil || c.run(commit...) == nil {
		t.Error("a red gate passed")
	}
	c.write("is ok", "")
	c.must(c.run("./scripts/gate.sh"))
	c.must(c.run(commit...))
}

func TestNothingIsOverwritten(t *testing.T) {
	c := newCheckout(t, projects["go"].files)
	for _, name := range allFiles {
		c.write(name, "# mine")
	}
	target := filepath.Join(c.dir, "target")
	link := filepath.Join(c.dir, allFiles[3])
	c.must(errors.Join(os.Remove(link), os.Symlink("../target", link)))

	report := c.init(everything)
	c.same(report.Created, nil)
	c.same(report.Kept, allFiles)
	for _, name := range slices.Delete(slices.Clone(allFiles), 3, 4) {
		c.same([]string{c.read(name)}, []string{"# mine"})
	}
	if _, err := os.Stat(target); err == nil {
		t.Error("a dangling link was written through")
	}
}

func TestNothingIsWrittenOutsideTheCheckout(t *testing.T) {
	c, outside := newCheckout(t, projects["go"].files), t.TempDir()
	c.must(c.run("git", "config", "core.hooksPath", outside))
	c.mentions(strings.Join(c.init(scaffold.Extras{Hook: true}).Advice, "\n"), "core.hooksPath")

	c.must(os.Symlink(outside, filepath.Join(c.dir, "scripts")))
	_, err := scaffold.Init(t.Context(), c.dir, scaffold.Extras{Script: true})
	c.mentions(fmt.Sprint(err), "creating scripts/gate.sh")
	if entries, _ := os.ReadDir(outside); len(entries) > 0 {
		t.Errorf("wrote %v outside", entries)
	}
}

func TestHooksFolderOfTheRepositorysOwn(t *testing.T) {
	c := newCheckout(t, projects["go"].files)
	c.must(c.run("git", "config", "core.hooksPath", ".githooks"))
	c.same(c.init(scaffold.Extras{Hook: true}).Created, []string{".githooks/pre-commit", config.RepoPath})
}

func TestUnknownProjectIsLeftToDetection(t *testing.T) {
	c := newCheckout(t, nil)
	c.mentions(strings.Join(c.init(scaffold.Extras{}).Advice, "\n"), "unverified")
	c.same(c.settings().Gate, nil)
}

func TestRefusals(t *testing.T) {
	for want, content := range map[string]files{
		"there is no gate":      nil,
		"line 1":                {config.RepoPath: "gaet: make"},
		"rename it":             {".github/ralph.yaml": ""},
		"would then run itself": {config.RepoPath: "gate: sh scripts/gate.sh"},
		"run git init":          {".git/HEAD": "not a repository"},
	} {
		c := newCheckout(t, content)
		t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(c.dir))
		report, err := scaffold.Init(t.Context(), c.dir, everything)
		c.mentions(fmt.Sprint(err), want)
		if !errors.As(err, &scaffold.Refusal{}) || report.Created != nil {
			t.Errorf("want a refusal, got %T after creating %v", err, report.Created)
		}
	}
}
