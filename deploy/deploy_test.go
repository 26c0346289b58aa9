// Package deploy_test checks each way to deploy Ralph with that way's own tool.
// None needs an engine or a cluster, and so none shows that Ralph runs there.
package deploy_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ralph/deploy"
	"ralph/internal/config"
	"ralph/internal/need"
)

// try runs a program in dir, and returns all that it printed.
func try(t *testing.T, dir, program string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	out, err := try(t, dir, program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return out
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func mentions(t *testing.T, text, word string) {
	t.Helper()
	if !strings.Contains(text, word) {
		t.Errorf("want %q in:\n%s", word, text)
	}
}

func TestWorkflows(t *testing.T) {
	workflows, _ := filepath.Glob("../.github/workflows/*.yml")
	same(t, len(workflows) > 0, true)
	run(t, ".", need.Program(t, "actionlint"), workflows...)
}

func TestSystemdUnit(t *testing.T) {
	// The check wants the program to exist, and only warns of a key that it does not know.
	unit := strings.Replace(read(t, "systemd/ralph.service"), "=/usr/bin/ralph ", "=/bin/true ", 1)
	out := run(t, ".", need.Program(t, "systemd-analyze"), "verify", "--man=no", write(t, t.TempDir(), "ralph.service", unit))
	if strings.Contains(out, "ralph.service") {
		t.Error(out)
	}
}

func TestCompose(t *testing.T) {
	compose, dir := need.Program(t, "docker-compose"), t.TempDir()
	write(t, dir, "deploy/compose.yaml", read(t, "compose.yaml"))
	t.Setenv("RALPH_ADMIN_TOKEN", "")
	must(t, os.Unsetenv("RALPH_ADMIN_TOKEN"))
	out, _ := try(t, dir, compose, "-f", "deploy/compose.yaml", "config")
	mentions(t, out, "put a long random RALPH_ADMIN_TOKEN")

	write(t, dir, "deploy/.env", "RALPH_ADMIN_TOKEN=token\nMODEL_KEY=made-up\n")
	var project struct {
		Services map[string]struct {
			Build       struct{ Context, Dockerfile, Target string }
			Environment map[string]string
			Volumes     []struct{ Type, Source string }
			Ports       []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	must(t, json.Unmarshal([]byte(run(t, dir, compose, "-f", "deploy/compose.yaml", "config", "--format", "json")), &project))
	ralph, inRepo := project.Services["ralph"], strings.NewReplacer(dir, "..").Replace
	same(t, ralph.Environment, map[string]string{"RALPH_ADMIN_LISTEN": ":8081", "RALPH_ADMIN_TOKEN": "token", "MODEL_KEY": "made-up"})
	mentions(t, read(t, filepath.Join(inRepo(ralph.Build.Context), ralph.Build.Dockerfile)), " AS "+ralph.Build.Target+"\n")
	for _, port := range ralph.Ports {
		same(t, port.HostIP, "127.0.0.1")
	}
	_, err := config.LoadServer(inRepo(ralph.Volumes[1].Source))
	must(t, err)
}

func TestImageInstallsTheAgentsThatAreTested(t *testing.T) {
	var tested struct{ DevDependencies map[string]string }
	must(t, json.Unmarshal([]byte(read(t, "../package.json")), &tested))
	maps.DeleteFunc(tested.DevDependencies, func(name, _ string) bool { return strings.HasPrefix(name, "@octokit/") })

	base, _, _ := strings.Cut(deploy.Containerfile(), " AS build\n")
	installed := map[string]string{}
	for _, pin := range regexp.MustCompile(`(\S+)@(\d\S*)`).FindAllStringSubmatch(base, -1) {
		installed[pin[1]] = pin[2]
	}
	same(t, installed, tested.DevDependencies)
	if strings.Contains(base, "\nCOPY ") {
		t.Error("the base stage reads its context, which an installed Ralph does not have")
	}
}

func TestTheEngineChoosesTheRegistry(t *testing.T) {
	hosted := regexp.MustCompile(`(FROM |--from=)[\w-]+\.[\w.:-]+/\S+`)
	for _, path := range []string{"Containerfile", "../internal/scaffold/templates/Containerfile.tmpl"} {
		for _, image := range hosted.FindAllString(read(t, path), -1) {
			t.Errorf("%s names a registry's host: %s", path, image)
		}
	}
}

func TestOnlyVariablesThatRalphReadsAreSet(t *testing.T) {
	var known []string
	for field := range reflect.TypeFor[config.Env]().Fields() {
		known = append(known, field.Tag.Get("env"))
	}
	variable := regexp.MustCompile(`RALPH_[A-Z_]*[A-Z]\b`)
	must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) == ".go" || entry.Name() == ".env" {
			return err
		}
		for _, name := range variable.FindAllString(read(t, path), -1) {
			if !slices.Contains(known, name) {
				t.Errorf("%s names %s, which Ralph does not read", path, name)
			}
		}
		return nil
	}))
}
