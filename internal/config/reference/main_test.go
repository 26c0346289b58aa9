package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"ralph/internal/config"
)

const root = "../../.."

func generated(t *testing.T) map[string]string {
	t.Helper()
	files, err := generate(root)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestCommittedFilesAreCurrent(t *testing.T) {
	for name, want := range generated(t) {
		got, err := os.ReadFile(filepath.Join(root, name))
		if diff := cmp.Diff(string(got), want); err != nil || diff != "" {
			t.Errorf("%s is stale (%v); run go generate ./internal/config\n%s", name, err, diff)
		}
	}
}

func TestEveryKeyIsExplained(t *testing.T) {
	comments, err := readComments("..")
	if err != nil {
		t.Fatal(err)
	}
	for keys := comments.keys(reflect.ValueOf(config.Defaults())); len(keys) > 0; keys = append(keys[1:], keys[0].members...) {
		if keys[0].doc == "" {
			t.Errorf("the field for %s needs a comment", keys[0].name)
		}
	}
}

// judge returns what the schema and Ralph each make of a file.
func judge(t *testing.T, kind, text string) (settings config.Server, schemaErr, ralphErr error) {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(root, "docs/configuration", kind+".schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	if kind == "server" {
		path := filepath.Join(t.TempDir(), "server.yml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, ralphErr = config.LoadServer(path)
	} else {
		settings = config.Defaults()
		settings.Repo, ralphErr = settings.Resolve(config.File{Name: kind, Data: []byte(text)})
	}
	return settings, schema.Validate(document), ralphErr
}

func TestExamplesAreValidAndShowTheDefaults(t *testing.T) {
	for _, kind := range []string{"ralph", "server"} {
		text := generated(t)["docs/configuration/"+kind+".yml"]
		for name, c := range map[string]struct {
			enable    string
			isDefault bool
		}{
			"as shipped":    {`\A()#(!)`, true},
			"with defaults": {`(?m)^( *)#(\w[^#\n]*)$`, true},
			"with samples":  {`(?m)^( *)#(\w|  )`, false},
		} {
			t.Run(kind+" "+name, func(t *testing.T) {
				got, schemaErr, err := judge(t, kind, regexp.MustCompile(c.enable).ReplaceAllString(text, "$1$2"))
				if schemaErr != nil || err != nil {
					t.Fatalf("the schema says %v; Ralph says %v", schemaErr, err)
				}
				if runtime.GOOS != "linux" && got.Sandbox == config.Bwrap {
					got.Sandbox = config.Podman // The examples show Linux's default.
				}
				if diff := cmp.Diff(config.Defaults(), got, cmpopts.EquateEmpty()); (diff == "") != c.isDefault {
					t.Errorf("want the defaults: %v; the difference:\n%s", c.isDefault, diff)
				}
			})
		}
	}
}

func TestSchemaAgreesWithRalph(t *testing.T) {
	for _, c := range []struct {
		kind, text string
		valid      bool
	}{
		{"ralph", "gate: make test", true},
		{"ralph", "gate: [true]", true},
		{"ralph", "limits: {iteration_time: 1h30m, usd: 0.5}", true},
		{"ralph", "limits: {iterations: 0}", false},
		{"ralph", "limits: {itertions: 5}", false},
		{"ralph", "limits: {usd: 0}", false},
		{"ralph", "limits: {gate_time: 20}", false},
		{"ralph", "commit: {style: fancy}", false},
		{"ralph", "coverage: 101", false},
		{"ralph", "sandbox: none", false},
		{"server", "sandbox: none\nlabel: go\ntiming: {write_gap: 0}\ncaps: {memory: 4GiB}", true},
		{"server", "caps: {memory: lots}", false},
		{"server", "agents: [{name: a}]", false},
		{"server", "repositories: {a/b: {services: [{address: 'db:1'}]}}", false},
	} {
		if _, schemaErr, err := judge(t, c.kind, c.text); (schemaErr == nil) != c.valid || (err == nil) != c.valid {
			t.Errorf("%s: want valid %v; the schema says %v; Ralph says %v", c.text, c.valid, schemaErr, err)
		}
	}
}

func TestThePagesOwnExamplesAreValid(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(generated(t)[page], -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no example")
	}
	for _, block := range blocks {
		kind := "server"
		if strings.HasPrefix(block[1], "# "+config.RepoPath) {
			kind = "ralph"
		}
		if _, schemaErr, err := judge(t, kind, block[1]); schemaErr != nil || err != nil {
			t.Errorf("%s\nthe schema says %v; Ralph says %v", block[1], schemaErr, err)
		}
	}
}
