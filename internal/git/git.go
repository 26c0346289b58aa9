// Package git does all of Ralph's work with git, on a work tree that an
// untrusted program writes to.
//
// Three git directories are involved. The mirror is a bare cache of the remote,
// shared by a repository's iterations and only ever added to. The host's
// directory borrows the mirror's objects and holds the index and all that an
// iteration creates. The third is the .git in the work tree, which
// [Workdir.Lend] makes for the agent to read history with; the host deletes it
// unread, so the agent's commits, branches, hooks and settings have no effect.
//
// Git runs with no configuration but this package's, so no hook, filter or
// driver exists for a repository's attributes to name. Everything after
// [Workdir.Snapshot] works on trees and commits, named by their hashes.
package git

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// inherited is what git needs of Ralph's environment to reach a remote.
var inherited = []string{
	"PATH", "TMPDIR", "GIT_EXEC_PATH", "DEVELOPER_DIR",
	"HTTPS_PROXY", "https_proxy", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH",
}

func isolatedEnv() []string {
	env := []string{
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1",
		"GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:file",
		"GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C",
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// A call is one run of git.
type call struct {
	dir   string
	env   []string
	args  []string
	stdin io.Reader
	// limit bounds the output, in bytes. 0 is no bound.
	limit int
	// lock stays held while git lives, even if Ralph is killed.
	lock *os.File
}

// in returns a call on the git directory gitDir.
func in(gitDir string, args ...string) call {
	return call{dir: gitDir, env: append(isolatedEnv(), "GIT_DIR="+gitDir), args: args}
}

func (c call) with(env ...string) call {
	c.env = slices.Concat(c.env, env)
	return c
}

func (c call) reading(input string) call {
	c.stdin = strings.NewReader(input)
	return c
}

func (c call) command(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", c.args...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.dir, c.env, c.stdin
	if c.lock != nil {
		cmd.ExtraFiles = []*os.File{c.lock}
	}
	// Its own group spares git the terminal's Ctrl-C and lets us end its helpers.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// output returns what git printed, even if it failed.
func (c call) output(ctx context.Context) (string, error) {
	var stderr bytes.Buffer
	stdout := boundedBuffer{limit: c.limit}
	cmd := c.command(ctx)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case stdout.full:
		err = UnfitError(fmt.Sprintf("the change is larger than the %d MB that Ralph can keep", c.limit>>20))
	default:
		err = &failure{verb: c.args[0], said: strings.TrimSpace(stderr.String()), err: err}
	}
	return stdout.text.String(), err
}

func (c call) line(ctx context.Context) (string, error) {
	out, err := c.output(ctx)
	return strings.TrimSpace(out), err
}

func (c call) run(ctx context.Context) error {
	_, err := c.output(ctx)
	return err
}

type boundedBuffer struct {
	text  strings.Builder
	limit int
	full  bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.full = b.limit > 0 && b.text.Len()+len(p) > b.limit; b.full {
		return 0, io.ErrShortWrite
	}
	return b.text.Write(p)
}

// A failure is git's own complaint.
type failure struct {
	verb, said string
	err        error
}

func (f *failure) Error() string {
	if f.said == "" {
		return fmt.Sprintf("git %s: %v", f.verb, f.err)
	}
	return fmt.Sprintf("git %s: %.2000s", f.verb, f.said)
}

func (f *failure) Unwrap() error { return f.err }

// An UnfitError says why a change cannot become a commit. Whoever made the
// change can mend it.
type UnfitError string

func (e UnfitError) Error() string { return string(e) }

// A RefusedError says what a person must do before a fetch or a push can succeed.
type RefusedError string

func (e RefusedError) Error() string { return string(e) }

// fields splits the output of a command that was given -z.
func fields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// Check returns an error unless git is installed and can merge without a work tree.
func Check(ctx context.Context) error {
	const remedy = "Ralph needs git 2.38 or later on PATH"
	version, err := call{env: isolatedEnv(), args: []string{"version"}}.line(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", remedy, err)
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil || major*1000+minor < 2038 {
		return fmt.Errorf("%s, and found %s", remedy, version)
	}
	return nil
}
