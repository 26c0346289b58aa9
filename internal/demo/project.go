package demo

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"go/format"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"ralph/internal/ghsim"
)

const repository = "acme/slug"

// script holds the sample project and the agent's turns. A turn's comment is
// what the agent says, and its files are what the agent writes.
//
//go:embed script
var script embed.FS

func readScript(name string) (comment string, files ghsim.Files) {
	data, err := script.ReadFile("script/" + name + ".txtar")
	if err != nil {
		panic(err) // the names are constants
	}
	archive, files := txtar.Parse(data), ghsim.Files{}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	return strings.TrimSpace(string(archive.Comment)), files
}

// newProject makes the sample repository. Its CI checks formatting, which its
// gate does not, so that a commit can pass one and fail the other.
func newProject(sim *ghsim.Sim) *ghsim.Repo {
	_, files := readScript("project")
	repo := sim.NewRepo(repository, files)
	repo.CI(func(b ghsim.Build) {
		verdict, log := ghsim.Success, ""
		files := repo.Files(b.SHA)
		for _, path := range slices.Sorted(maps.Keys(files)) {
			source := []byte(files[path])
			if formatted, _ := format.Source(source); filepath.Ext(path) == ".go" && !bytes.Equal(formatted, source) {
				verdict, log = ghsim.Failure, log+path+" is not formatted\n"
			}
		}
		repo.Check(b.SHA, "gofmt", verdict, log)
	})
	return repo
}

// toolchain returns the environment in which the sample project is tested, with
// dir for temporary files.
func toolchain(ctx context.Context, dir string) (map[string]string, error) {
	for _, program := range []string{"git", "go"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("the demo needs %s on PATH: install it, and try again", program)
		}
	}
	// A version manager's shim would not find Go from the gate's empty home.
	var host struct{ GOROOT, GOCACHE string }
	ask := exec.CommandContext(ctx, "go", "env", "-json", "GOROOT", "GOCACHE")
	ask.Dir = dir
	out, err := ask.Output()
	if err == nil {
		err = json.Unmarshal(out, &host)
	}
	if err != nil {
		return nil, fmt.Errorf("the demo needs a Go that works, and `go env` failed: %w", err)
	}
	if !filepath.IsAbs(host.GOCACHE) { // it is "off"
		host.GOCACHE = filepath.Join(dir, "go-build")
	}
	return map[string]string{
		"PATH":    filepath.Join(host.GOROOT, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"GOCACHE": host.GOCACHE, "TMPDIR": dir, "GOTOOLCHAIN": "local", "CGO_ENABLED": "0",
		// With an empty cache, most of the demo's time goes on compiling the
		// standard library, so that is done without optimising it.
		"GOFLAGS": "-buildvcs=false '-gcflags=all=-N -l -dwarf=false'",
	}, nil
}
