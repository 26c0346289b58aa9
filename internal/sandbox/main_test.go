package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/need"
)

// imageVar names an image. TestRootlessPodman sets it for a second run of these
// tests, which then cover podman too.
const imageVar = "SANDBOX_TEST_IMAGE"

// systemVar names the system whose paths a third run takes.
const systemVar = "SANDBOX_TEST_OS"

// TestMain lets the test binary play the workloads, none of which runs for ever.
func TestMain(m *testing.M) {
	hostOS = cmp.Or(os.Getenv(systemVar), hostOS)
	if len(os.Args) > 3 && os.Args[1] == "workload" {
		if err := workload(os.Args[2], os.Args[3]); err != nil {
			fmt.Println(err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func workload(name, arg string) error {
	switch name {
	case "touch", "hold": // so many megabytes
		n, _ := strconv.Atoi(arg)
		memory := must(syscall.Mmap(-1, 0, n<<20, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE))
		for i := 0; i < len(memory); i += 4096 {
			memory[i] = 1
		}
		if name == "hold" {
			time.Sleep(time.Minute)
		}
	case "call": // an address, with standard input
		conn, err := net.Dial("tcp", arg)
		if err != nil {
			return err
		}
		must(io.Copy(conn, os.Stdin))
		check(conn.(*net.TCPConn).CloseWrite())
		must(io.Copy(os.Stdout, conn))
	case "detach": // a child that holds a lock, and return once it does
		child := exec.Command(os.Args[0], "workload", "linger", arg)
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: runtime.GOOS == "linux"}
		out := must(child.StdoutPipe())
		check(child.Start())
		must(out.Read(make([]byte, 1)))
	case "linger":
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP)
		check(syscall.Flock(must(syscall.Open(arg, syscall.O_CREAT|syscall.O_RDWR, 0o644)), syscall.LOCK_EX))
		fmt.Println()
		time.Sleep(3 * time.Minute)
	case "ralph": // running a sandbox of that kind in the current folder
		c := script(must(os.Getwd()), `"$SELF" workload detach lock && echo ready && sleep 180`)
		c.Home, c.Stdout, c.Stderr = os.Getenv("SANDBOX_TEST_HOME"), os.Stdout, os.Stdout
		must(must(New(Options{Kind: config.SandboxKind(arg)})).Run(context.Background(), c))
	}
	return nil
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// isolated runs a test under each kind that isolates.
func isolated(t *testing.T, test func(t *testing.T, kind config.SandboxKind)) {
	t.Run("bwrap", func(t *testing.T) {
		need.Program(t, "bwrap")
		test(t, config.Bwrap)
	})
	if os.Getenv(imageVar) != "" {
		t.Run("podman", func(t *testing.T) { test(t, config.Podman) })
	}
}

func everyKind(t *testing.T, test func(t *testing.T, kind config.SandboxKind)) {
	t.Run("none", func(t *testing.T) { test(t, config.NoSandbox) })
	isolated(t, test)
}

func box(kind config.SandboxKind, caps config.Caps) *Sandbox {
	return must(New(Options{Kind: kind, Caps: caps}))
}

// folder returns a folder in a private one, as Ralph's data folder is.
func folder(t *testing.T) string {
	top := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "sandbox-test-"))))
	t.Cleanup(func() { check(Remove(top)) })
	dir := filepath.Join(top, "dir")
	check(os.Mkdir(dir, 0o755))
	return dir
}

func write(path, text string) string {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(text), 0o755))
	return path
}

func read(path string) string { return string(must(os.ReadFile(path))) }

// script returns a shell command in which $SELF is the test binary.
func script(dir, text string) Command {
	self := must(os.Executable())
	return Command{
		Args: []string{"sh", "-c", text}, Dir: dir, Timeout: 2 * time.Minute,
		Env: []string{"SELF=" + self}, Binds: []Bind{{Path: self}}, Image: Image{Name: os.Getenv(imageVar)},
	}
}

func run(t *testing.T, s *Sandbox, c Command) (Exit, string) {
	t.Helper()
	var out bytes.Buffer
	c.Stdout, c.Stderr = &out, &out
	exit, err := s.Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return exit, out.String()
}

// succeed returns the output of a command that must end with code 0.
func succeed(t *testing.T, s *Sandbox, c Command) string {
	t.Helper()
	exit, out := run(t, s, c)
	if !exit.OK() {
		t.Fatalf("the command %s:\n%s", exit, out)
	}
	return out
}

// background starts a command, and returns once it has printed something. stop
// cancels it and returns how it ended.
func background(t *testing.T, s *Sandbox, c Command) (stop func() Exit) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	spoke, ended := make(chan struct{}, 1), make(chan struct{})
	c.Stdout = writerFunc(func(p []byte) (int, error) {
		select {
		case spoke <- struct{}{}:
		default:
		}
		return len(p), nil
	})
	var exit Exit
	var err error
	go func() {
		defer close(ended)
		exit, err = s.Run(ctx, c)
	}()
	stop = func() Exit {
		cancel()
		<-ended
		return exit
	}
	t.Cleanup(func() { stop() })
	select {
	case <-spoke:
	case <-ended:
		t.Fatalf("the command %s before it printed anything: %v", exit, err)
	}
	return stop
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is\n%v\nbut should be\n%v", what, got, want)
	}
}
