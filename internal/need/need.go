// Package need lets a test say what it needs beyond Go and git, and skips the
// test, naming the thing, where it is missing. Only tests import it.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Slow skips the test unless the slow suites were asked for.
func Slow(t testing.TB) {
	t.Helper()
	Env(t, "RALPH_TEST_SLOW")
}

// Env returns the value of an environment variable.
func Env(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("needs %s, which .ci/run sets", name)
	}
	return value
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("needs the program %s", name)
	}
	return path
}

// NodeModule returns the path of a file that package.json installs, such as
// ".bin/claude".
func NodeModule(t testing.TB, file string) string {
	t.Helper()
	dir := os.Getenv("RALPH_TEST_NODE_MODULES")
	if dir == "" {
		t.Skipf("needs %s from package.json, in the folder named by RALPH_TEST_NODE_MODULES", file)
	}
	path := filepath.Join(dir, file)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("RALPH_TEST_NODE_MODULES lacks a file; run npm install: %v", err)
	}
	return path
}
