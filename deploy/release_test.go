package deploy_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"ralph/internal/config"
	"ralph/internal/need"
)

func TestReleaseSettings(t *testing.T) {
	// The check wants a repository with a remote on GitHub, which it does not contact.
	dir := t.TempDir()
	run(t, dir, "git", "init", "--quiet")
	run(t, dir, "git", "remote", "add", "origin", "https://github.com/example/ralph.git")
	write(t, dir, ".goreleaser.yaml", read(t, "../.goreleaser.yaml"))
	run(t, dir, need.Program(t, "goreleaser"), "check")
}

// clone returns a clone of the last commit, so that a file that was never added is missed.
func clone(t *testing.T) string {
	t.Helper()
	root, err := filepath.Abs("..")
	must(t, err)
	dir := t.TempDir()
	run(t, dir, "git", "clone", "--quiet", "--depth", "1", "file://"+root, ".")
	return dir
}

// snapshot builds a release for this machine's architecture alone, with further
// replacements in its settings.
func snapshot(t *testing.T, source string, oldAndNew ...string) {
	t.Helper()
	changes := strings.NewReplacer(append(oldAndNew, "[amd64, arm64]", "["+runtime.GOARCH+"]")...)
	settings := write(t, t.TempDir(), "goreleaser.yaml", changes.Replace(read(t, filepath.Join(source, ".goreleaser.yaml"))))
	run(t, source, need.Program(t, "goreleaser"), "release", "--snapshot", "--config", settings)
}

func TestTheMacOSArchiveHoldsTheLinuxProgramToo(t *testing.T) {
	need.Slow(t)
	source, root := clone(t), t.TempDir()
	// Only the layout is in question, and an empty program compiles far sooner.
	write(t, source, "empty.go", "package main\n\nfunc main() {}\n")
	snapshot(t, source, "main: ./cmd/ralph", "main: ./empty.go")
	archives, _ := filepath.Glob(filepath.Join(source, "dist", "*darwin*.tar.gz"))
	if len(archives) != 1 {
		t.Fatalf("want one archive, got %v", archives)
	}
	run(t, root, "tar", "-xzf", archives[0])

	for path, system := range map[string]string{"ralph": "darwin", "linux_" + runtime.GOARCH + "/ralph": "linux"} {
		mentions(t, run(t, root, "go", "version", "-m", path), "GOOS="+system)
		info, err := os.Stat(filepath.Join(root, path))
		must(t, err)
		same(t, info.Mode()&0o100, 0o100)
	}
}

func TestInstallFromTheDeb(t *testing.T) {
	need.Slow(t)
	dpkg := need.Program(t, "dpkg-deb")
	source, root := clone(t), t.TempDir()

	// Each target takes minutes to compile, so build only the one that can run here,
	// and without the flag that would set aside what is compiled already.
	snapshot(t, source, "id: macos\n    goos:", "id: macos\n    skip: true\n    goos:", "[-trimpath]", "[]")
	debs, _ := filepath.Glob(filepath.Join(source, "dist", "*.deb"))
	if len(debs) != 1 {
		t.Fatalf("want one package, got %v", debs)
	}
	mentions(t, run(t, root, dpkg, "--field", debs[0], "Depends"), "git (>= 1:2.38)")
	run(t, root, dpkg, "--extract", debs[0], ".")
	must(t, os.RemoveAll(source))

	ralph := filepath.Join(root, "usr/bin/ralph")
	binary, err := elf.Open(ralph)
	must(t, err)
	defer binary.Close()
	if binary.Section(".interp") != nil {
		t.Error("the program is not static")
	}
	mentions(t, run(t, root, ralph, "version"), "SNAPSHOT")
	mentions(t, read(t, filepath.Join(root, "usr/lib/systemd/system/ralph.service")), "ExecStart=/usr/bin/ralph ")
	_, err = config.LoadServer(filepath.Join(root, "etc/ralph/server.yml"))
	must(t, err)
	keys, err := os.Stat(filepath.Join(root, "etc/ralph/ralph.env"))
	must(t, err)
	same(t, keys.Mode(), 0o600)
	run(t, t.TempDir(), ralph, "demo")
}

func TestInstallFromAClone(t *testing.T) {
	need.Slow(t)
	source, bin := clone(t), t.TempDir()
	t.Setenv("GOBIN", bin)
	run(t, source, "go", "install", "./cmd/ralph")
	must(t, os.RemoveAll(source))

	ralph := filepath.Join(bin, "ralph")
	mentions(t, run(t, bin, ralph, "version"), runtime.GOOS+"/"+runtime.GOARCH)
	run(t, t.TempDir(), ralph, "demo")
}
