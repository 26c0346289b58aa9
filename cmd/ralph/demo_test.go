package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"ralph/internal/apptest"
	"ralph/internal/need"
)

// showing is a demo in a process group of its own, as a shell would start it.
type showing struct {
	t     *testing.T
	cmd   *exec.Cmd
	lines *bufio.Scanner
	said  strings.Builder
	// bin is all of its PATH, and tmp its TMPDIR and working directory.
	bin, tmp string
}

// newShowing gives the demo only the programs that it needs, and settings that
// would break it if they were read.
func newShowing(t *testing.T, args ...string) *showing {
	s := &showing{t: t, cmd: exec.Command("ralph", append([]string{"demo"}, args...)...), bin: t.TempDir(), tmp: t.TempDir()}
	for _, program := range []string{"go", "git", "sh", "cat", "cp", "rm", "sleep"} {
		s.check(os.Symlink(need.Program(t, program), filepath.Join(s.bin, program)))
	}
	gitconfig := filepath.Join(t.TempDir(), "gitconfig")
	s.check(os.WriteFile(gitconfig, []byte("[this is no configuration\n"), 0o644))
	s.cmd.Env = append(os.Environ(), "PATH="+s.bin, "TMPDIR="+s.tmp,
		"GIT_CONFIG_GLOBAL="+gitconfig, "GIT_CONFIG_COUNT=many", "GIT_DIR="+s.bin, "GOFLAGS=-run=None",
		"RALPH_APP_ID=wrong", "RALPH_DATABASE_URL=wrong", "RALPH_GITHUB_URL=wrong", "RALPH_LISTEN=wrong", "RALPH_ADMIN_LISTEN=wrong",
		"RALPH_ADMIN_TOKEN=made-up", "RALPH_GATE=false", "RALPH_CONFIG="+gitconfig, "RALPH_DATA_DIR="+filepath.Join(s.tmp, "mine"))
	s.cmd.Dir, s.cmd.SysProcAttr = s.tmp, &syscall.SysProcAttr{Setpgid: true}
	return s
}

func (s *showing) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *showing) start() *showing {
	out, err := s.cmd.StdoutPipe()
	s.check(err)
	s.cmd.Stderr, s.lines = s.cmd.Stdout, bufio.NewScanner(out)
	s.check(s.cmd.Start())
	s.t.Cleanup(func() { _ = s.cmd.Process.Kill() })
	return s
}

// hear reads as far as a line with the phrase, or to the end.
func (s *showing) hear(phrase string) bool {
	for s.lines.Scan() {
		s.said.WriteString(s.lines.Text() + "\n")
		if strings.Contains(s.lines.Text(), phrase) {
			return true
		}
	}
	return false
}

func (s *showing) await(phrase string) {
	s.t.Helper()
	if !s.hear(phrase) {
		s.t.Fatalf("the demo never said %q:\n%s", phrase, &s.said)
	}
}

func (s *showing) pressCtrlC() { s.check(syscall.Kill(-s.cmd.Process.Pid, syscall.SIGINT)) }

// ends checks the exit code and that nothing is left, and returns all that was
// said, on one line.
func (s *showing) ends(code int) string {
	s.t.Helper()
	s.hear("\n")
	_ = s.cmd.Wait()
	if got := s.cmd.ProcessState.ExitCode(); got != code {
		s.t.Errorf("the demo exited with %d, want %d:\n%s", got, code, &s.said)
	}
	left, err := filepath.Glob(filepath.Join(s.tmp, "*"))
	s.check(err)
	apptest.Equal(s.t, "what is left behind", left, nil)
	return strings.Join(strings.Fields(s.said.String()), " ")
}

func TestDemoGoesFromLabelToMerge(t *testing.T) {
	said := newShowing(t).start().ends(0)
	apptest.Lacks(t, said, `"level"`, "\x1b")
	rest := said
	for _, phrase := range []string{
		"GitHub and the agent are simulated, and no sandbox is used",
		"proved. Failed on the parent commit and passed on this one: TestDashes", "opens draft pull request #2",
		`Make("Top 10?") = "top", want "top-10"`, "pushes nothing",
		"resolves your thread", "has the job run once more", "it fails again", "gofmt passes",
		"reviewing the changes", "/ralph approve", "merges #2", "[x] Keep at most five words proved",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", phrase, said)
		}
	}
}

func TestDemoCleansUpAfterCtrlC(t *testing.T) {
	for _, moment := range []string{"tries the gate", "Iteration 1"} {
		s := newShowing(t).start()
		s.await(moment)
		s.pressCtrlC()
		apptest.Lacks(t, s.ends(130), "Merged")
	}
}

func TestDemoFailsIfNothingIsMerged(t *testing.T) {
	s := newShowing(t)
	broken := "#!/bin/sh\n[ \"$1\" = env ] && echo '{}' && exit\necho 'the compiler is broken'; exit 1\n"
	s.check(os.Remove(filepath.Join(s.bin, "go")))
	s.check(os.WriteFile(filepath.Join(s.bin, "go"), []byte(broken), 0o755))
	said := s.start().ends(1)
	apptest.Contains(t, said, "the demo ended before the merge", "the compiler is broken")
	apptest.Lacks(t, said, "Merged")
}

func TestDemoNamesAMissingProgram(t *testing.T) {
	for _, program := range []string{"go", "git"} {
		s := newShowing(t)
		s.check(os.Remove(filepath.Join(s.bin, program)))
		apptest.Contains(t, s.start().ends(1), "the demo needs "+program+" on PATH")
	}
}

func TestDemoLeavesTheDashboardOpenToWatch(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	s := newShowing(t, "--watch").start()
	s.await("The dashboard stays open")
	reply, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(s.said.String()))
	s.check(err)
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	s.check(err)
	apptest.Contains(t, string(page), "<h2>Merged</h2>", "Make slugs fit for URLs", "3 of 3 tasks")
	s.pressCtrlC()
	s.ends(0)
}
