package config_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"ralph/internal/config"
)

var update = flag.Bool("update", false, "rewrite the errors in testdata")

func TestProblems(t *testing.T) {
	const path = "testdata/problems.txtar"
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	got := txtar.Archive{Comment: archive.Comment}
	for _, file := range slices.DeleteFunc(slices.Clone(archive.Files), func(f txtar.File) bool { return f.Name == "error" }) {
		dir := t.TempDir()
		if strings.HasPrefix(file.Name, "server-") {
			_, err = config.LoadServer(write(t, dir, file.Name, string(file.Data)))
		} else {
			_, err = server(t, twoAgents).Resolve(config.File(file))
		}
		message := strings.ReplaceAll(fmt.Sprintln(err), dir+string(filepath.Separator), "")
		got.Files = append(got.Files, file, txtar.File{Name: "error", Data: []byte(message)})
	}
	if *update {
		same(t, os.WriteFile(path, txtar.Format(&got), 0o644), nil)
		return
	}
	same(t, string(txtar.Format(&got)), string(txtar.Format(archive)))
}

func TestProblemsOfEveryLayerComeTogether(t *testing.T) {
	_, err := config.Defaults().Resolve(
		config.File{Name: "organisation", Data: []byte("\r\n\r\n# caf\xe9\r\n")},
		config.File{Name: "repository", Data: []byte("\ufefflabel: a\r\nproof: of\r\n")},
	)
	same(t, fmt.Sprint(err), `organisation, line 3: this is not UTF-8 text; save the file as UTF-8
repository, line 2: proof: "of" is not one of its values; did you mean "off"?`)
}

func TestTheServersChoicesAreCheckedOnceAgentsAreFound(t *testing.T) {
	s := server(t, "use: [codex]")
	s.Agents = []config.Agent{{Name: "claude", Kind: config.Claude}}
	_, err := s.Resolve()
	same(t, fmt.Sprint(err), `the server's file: use[0]: the server has no agent called "codex"; use claude`)
}
