package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"ralph/internal/modelsim"
	"ralph/internal/need"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"ralph": main}) }

func TestRun(t *testing.T) { play(t, testscript.Params{Dir: "testdata/run"}) }

func TestRunInBwrap(t *testing.T) {
	bwrap := need.Program(t, "bwrap")
	play(t, testscript.Params{
		Files: []string{"testdata/bwrap.txtar"},
		Setup: func(env *testscript.Env) error { return putOnPath(env, bwrap) },
	})
}

func TestRunWithARealCLI(t *testing.T) {
	need.Slow(t)
	programs := []string{need.Program(t, "bwrap"), need.Program(t, "node"), need.NodeModule(t, ".bin/claude")}
	provider := modelsim.Start(t, modelsim.Run(
		"echo model >model.txt",
		`echo '{"status": "done", "summary": "add the model"}' >"$RALPH_RESULT"`,
	))
	play(t, testscript.Params{
		Files: []string{"testdata/real-cli.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PROVIDER", provider.URL)
			env.Setenv("ANTHROPIC_API_KEY", modelsim.Key)
			return putOnPath(env, programs...)
		},
	})
}

// play runs stories against the real command. Before their own Setup, each gets
// a checkout, made of its files under repo/, and the agent of testdata/agent.sh.
func play(t *testing.T, stories testscript.Params) {
	agent, err := filepath.Abs("testdata/agent.sh")
	if err != nil {
		t.Fatal(err)
	}
	// Under nohup the stories would inherit an ignored signal. A caught one is reset.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	own := stories.Setup
	stories.Setup = func(env *testscript.Env) error {
		if err := setUpCheckout(env, agent); err != nil || own == nil {
			return err
		}
		return own(env)
	}
	stories.RequireExplicitExec = true
	stories.Cmds = map[string]func(*testscript.TestScript, bool, []string){
		"exits": exits, "commit": commit, "start": start, "await": await, "signal": sendSignal, "dead": dead, "ends": ends,
	}
	testscript.Run(t, stories)
}

func setUpCheckout(env *testscript.Env, agent string) error {
	work := env.WorkDir
	env.Cd = filepath.Join(work, "my checkout")
	env.Values[backgroundKey{}] = &background{}
	env.Setenv("HOME", work)
	env.Setenv("RALPH_CONFIG", filepath.Join(work, "server.yml"))
	env.Setenv("RALPH_REVIEW_BY", "none")
	env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	server := fmt.Sprintf("sandbox: none\nagents: [{name: script, kind: command, command: [sh, %q, %q]}]\n", agent, work)
	err := errors.Join(
		os.WriteFile(filepath.Join(work, "server.yml"), []byte(server), 0o644),
		os.WriteFile(filepath.Join(work, ".gitconfig"), []byte("[user]\nname = writer\nemail = writer@example.com\n[maintenance]\nauto = false\n"), 0o644),
		narrowPath(env),
		os.Chmod(filepath.Dir(work), 0o711), // root starts bwrap as another user
		os.Rename(filepath.Join(work, "repo"), env.Cd),
	)
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", "git init -q -b main --template= && git add -A && git commit -qm start")
	cmd.Dir, cmd.Env = env.Cd, env.Vars
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// narrowPath keeps the machine's own agents and package tools out of the stories.
func narrowPath(env *testscript.Env) error {
	bin := filepath.Join(env.WorkDir, "bin")
	env.Setenv("PATH", bin)
	err := os.Mkdir(bin, 0o755)
	for name := range strings.FieldsSeq("ralph git sh cat cut grep head ls mkdir sleep touch tr") {
		path, missing := exec.LookPath(name)
		err = errors.Join(err, missing, putOnPath(env, path))
	}
	return err
}

func putOnPath(env *testscript.Env, programs ...string) (err error) {
	for _, path := range programs {
		err = errors.Join(err, os.Symlink(path, filepath.Join(env.WorkDir, "bin", filepath.Base(path))))
	}
	return err
}

// exits CODE ARGS... runs ralph, which must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	checkCode(ts, ts.Exec("ralph", args[1:]...), args[0])
}

func checkCode(ts *testscript.TestScript, err error, want string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != want {
		ts.Fatalf("ralph exited with %d, want %s", code, want)
	}
}

// commit commits all that has changed, as the person would.
func commit(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("sh", "-c", "git add -A && git commit -qm mine"))
}

// background is the ralph that start left running.
type background struct {
	*exec.Cmd
	output strings.Builder
}

// start ARGS... runs ralph in the background, for signal and ends.
func start(ts *testscript.TestScript, _ bool, args []string) {
	b := ts.Value(backgroundKey{}).(*background)
	b.output.Reset()
	b.Cmd = exec.Command("ralph", args...)
	b.Dir, b.Stdout, b.Stderr = ts.MkAbs("."), &b.output, &b.output
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "GOCOVERDIR", "RALPH_CONFIG", "RALPH_REVIEW_BY", "GIT_CONFIG_NOSYSTEM"} {
		b.Env = append(b.Env, name+"="+ts.Getenv(name))
	}
	ts.Check(b.Start())
	process := b.Process
	ts.Defer(func() { _ = process.Kill() })
}

type backgroundKey struct{}

// signal NAME sends a signal to the ralph in the background.
func sendSignal(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Value(backgroundKey{}).(*background).Process.Signal(unix.SignalNum(args[0])))
}

// ends CODE waits for the ralph in the background, whose output becomes stdout.
func ends(ts *testscript.TestScript, _ bool, args []string) {
	b := ts.Value(backgroundKey{}).(*background)
	err := b.Wait()
	fmt.Fprint(ts.Stdout(), b.output.String())
	checkCode(ts, err, args[0])
}

// await FILE [WORDS...] waits until a file has content, with those words in it.
func await(ts *testscript.TestScript, _ bool, args []string) {
	until(ts, args[0]+" is written", func() bool {
		content, _ := os.ReadFile(ts.MkAbs(args[0]))
		return len(content) > 0 && strings.Contains(string(content), strings.Join(args[1:], " "))
	})
}

// dead FILE waits until the processes listed in a file are gone, and removes it.
func dead(ts *testscript.TestScript, _ bool, args []string) {
	for word := range strings.FieldsSeq(ts.ReadFile(args[0])) {
		pid, err := strconv.Atoi(word)
		ts.Check(err)
		until(ts, "process "+word+" is gone", func() bool { return syscall.Kill(pid, 0) != nil })
	}
	ts.Check(os.Remove(ts.MkAbs(args[0])))
}

func until(ts *testscript.TestScript, what string, holds func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting until %s", what)
		}
	}
}
