package sandbox

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"ralph/internal/config"
)

func TestACommandGetsItsStreamsAndFolders(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		s := box(kind, config.Defaults().Caps)
		check(s.Check(t.Context()))
		c := script(folder(t), `cat "$HOME/note" "$NOTE"; pwd -P; cat >>prompt; echo oops >/dev/stderr; echo result >"$OUT/result"; exit 7`)
		c.Home = folder(t)
		out := folder(t)
		write(filepath.Join(c.Dir, "prompt"), "")
		c.Binds = append(c.Binds, Bind{Path: out, Writable: true})
		c.Env = append(c.Env, "OUT="+out, "NOTE="+s.Inside(c, write(filepath.Join(c.Home, "note"), "hello\n")))
		var stdout, stderr bytes.Buffer
		c.Stdin, c.Stdout, c.Stderr = strings.NewReader(strings.Repeat("x", 1<<20)), &stdout, &stderr

		equal(t, "the exit", must(s.Run(t.Context(), c)), Exit{Code: 7})
		equal(t, "stdout", stdout.String(), "hello\nhello\n"+s.Inside(c, c.Dir)+"\n")
		equal(t, "stderr", stderr.String(), "oops\n")
		equal(t, "the prompt's length", len(read(filepath.Join(c.Dir, "prompt"))), 1<<20)
		equal(t, "the result", read(filepath.Join(out, "result")), "result\n")
	})
}

func TestCodesAreAsAShellShowsThem(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		s, c := box(kind, config.Caps{}), script(folder(t), "kill -TERM 0; sleep 60")
		c.Stdin = strings.NewReader(strings.Repeat("never read", 1<<16))
		exit, _ := run(t, s, c)
		equal(t, "the exit after SIGTERM to the group", exit, Exit{Code: 143})

		c.Args, c.Stdin = []string{"no-such-agent"}, nil
		exit, out := run(t, s, c)
		equal(t, "the exit of a missing program", exit, Exit{Code: 127})
		equal(t, "the message", out, "ralph: cannot run no-such-agent in the sandbox: executable file not found in $PATH\n")
	})
}

func TestNothingOfRalphsIsInherited(t *testing.T) {
	t.Setenv("RALPH_WEBHOOK_SECRET", "canary")
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		out := succeed(t, box(kind, config.Caps{}), script(folder(t), `env; echo "home:$(ls -A "$HOME"):"`))
		if strings.Contains(out, "canary") || !strings.Contains(out, "home::") {
			t.Errorf("the environment or the home is not clean:\n%s", out)
		}
	})
}

// lockHeld reports whether the detach workload's child is alive.
func lockHeld(dir string) bool {
	file := must(os.Open(filepath.Join(dir, "lock")))
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(time.Minute)
	for tick := time.Tick(5 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestADetachedChildEndsWithTheCommand(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		s, dir := box(kind, config.Caps{}), folder(t)
		succeed(t, s, script(dir, `"$SELF" workload detach lock`))
		equal(t, "alive after the exit", lockHeld(dir), false)

		stop := background(t, s, script(dir, `"$SELF" workload detach lock && echo ready && sleep 180`))
		equal(t, "alive meanwhile", lockHeld(dir), true)
		equal(t, "the exit", stop(), Exit{Code: 137, Reason: Cancelled})
		equal(t, "alive after cancelling", lockHeld(dir), false)
	})
}

func TestEverythingDiesWithRalph(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		ralph := exec.CommandContext(t.Context(), must(os.Executable()), "workload", "ralph", string(kind))
		ralph.Dir, ralph.Env = folder(t), append(os.Environ(), "SANDBOX_TEST_HOME="+folder(t))
		out := must(ralph.StdoutPipe())
		check(ralph.Start())
		equal(t, "the first line", must(bufio.NewReader(out).ReadString('\n')), "ready\n")
		equal(t, "alive meanwhile", lockHeld(ralph.Dir), true)

		check(ralph.Process.Kill())
		_ = ralph.Wait()
		eventually(t, "the child is dead", func() bool { return !lockHeld(ralph.Dir) })
	})
}

func TestAFailingWriterEndsTheCommand(t *testing.T) {
	c := script(folder(t), "echo hello; sleep 180")
	c.Stdout = writerFunc(func([]byte) (int, error) { return 0, syscall.ENOSPC })
	if _, err := box(config.NoSandbox, config.Caps{}).Run(t.Context(), c); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v, want the writer's error", err)
	}
}

func TestBadCommandsAreRefused(t *testing.T) {
	dir := folder(t)
	for want, spoil := range map[string]func(*Command){
		"names no program":       func(c *Command) { c.Args = nil },
		"names no work tree":     func(c *Command) { c.Dir = "" },
		"not absolute":           func(c *Command) { c.Home = "home" },
		"no such file":           func(c *Command) { c.Binds = []Bind{{Path: filepath.Join(dir, "gone")}} },
		"not KEY=value":          func(c *Command) { c.Env = []string{"=x"} },
		"not a name at the top":  func(c *Command) { c.Masks = []Mask{{Name: "../x"}} },
		"from 1024 to 65535":     func(c *Command) { c.Forwards = []Forward{{Port: 80, Socket: dir}} },
		"a socket or an address": func(c *Command) { c.Forwards = []Forward{{Port: 8080}} },
		"forwarded twice":        func(c *Command) { c.Forwards = []Forward{{Port: 8080, Socket: dir}, {Port: 8080, Socket: dir}} },
	} {
		c := script(dir, "true")
		spoil(&c)
		if _, err := box(config.NoSandbox, config.Caps{}).Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestMasksHideFilesAndPutThemBack(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		c := script(folder(t), `cat a.json link.json; ls -A; ls -A .plugins; echo x >a.json; echo x >.plugins/new; chmod 0 .plugins`)
		at := func(name string) string { return filepath.Join(c.Dir, name) }
		write(at("a.json"), "hooks")
		write(at(".plugins/run.js"), "plugin")
		outside := write(filepath.Join(folder(t), "file"), "outside")
		check(os.Symlink(outside, at("link.json")))
		c.Env = append(c.Env, "LC_ALL=C")
		c.Masks = []Mask{{Name: "a.json", Content: "{}"}, {Name: "link.json", Content: "[]\n"}, {Name: "absent.json"}, {Name: ".plugins", Folder: true}}

		equal(t, "what it saw", succeed(t, box(kind, config.Caps{}), c), "{}[]\n.plugins\na.json\nlink.json\n")
		equal(t, "the files afterwards", read(at("a.json"))+read(at(".plugins/run.js"))+read(outside), "hookspluginoutside")
		equal(t, "the link", must(os.Readlink(at("link.json"))), outside)
		equal(t, "the number of plugins", len(must(os.ReadDir(at(".plugins")))), 1)
		equal(t, "the number of folders beside the tree", len(must(os.ReadDir(at("..")))), 1)
	})
}
