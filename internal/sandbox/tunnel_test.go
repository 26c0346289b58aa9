package sandbox

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"ralph/internal/config"
)

// tunnelled starts a supervisor as an engine would, but on the host, so that the
// tunnel is tested wherever Go runs.
type tunnelled struct{ bare }

func (tunnelled) launch(ctx context.Context, c *Command, std streams) (*process, error) {
	ours, theirs, err := socketPair()
	check(err)
	defer theirs.Close()
	p := newProcess(exec.Command(must(os.Executable()), supervisorArg, tunnelArg), streams{in: theirs, out: theirs})
	var said tail
	p.cmd.Stderr, p.lastWords = &said, func() string { return said.String() }
	check(p.start())
	t := must(openTunnel(ctx, ours, std))
	p.link = forwarding{t, c}
	return p, nil
}

// forwarding asks for ports as an isolated kind would.
type forwarding struct {
	*tunnel
	c *Command
}

func (f forwarding) begin(p plan) ([]net.Listener, error) {
	for _, forward := range f.c.Forwards {
		p.Ports = append(p.Ports, forward.Port)
	}
	return f.tunnel.begin(p)
}

func tunnelBox() *Sandbox {
	s := box(config.NoSandbox, config.Caps{})
	s.launcher = tunnelled{}
	return s
}

// behindTunnel returns the address at which a command would reach a server.
func behindTunnel(t *testing.T, handle func(net.Conn)) string {
	l := must(net.Listen("unix", folder(t)+"/s"))
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	c := script(folder(t), "echo ready; sleep 180")
	c.Forwards = []Forward{{Port: freePort(), Socket: l.Addr().String()}}
	background(t, tunnelBox(), c)
	return c.Forwards[0].inner()
}

func TestATunnelCarriesEveryByteOfEachStream(t *testing.T) {
	input := strings.Repeat("0123456789abcdef", 1<<18)
	var stdout, stderr bytes.Buffer
	c := script(folder(t), "cat; echo last >&2; exit 7")
	c.Stdin, c.Stdout, c.Stderr = strings.NewReader(input), &stdout, &stderr
	equal(t, "the exit", must(tunnelBox().Run(t.Context(), c)), Exit{Code: 7})
	equal(t, "stdout is the input", stdout.String() == input, true)
	equal(t, "stderr", stderr.String(), "last\n")

	out := succeed(t, tunnelBox(), script(folder(t), "for i in 1 2 3; do echo out; echo err >&2; done"))
	equal(t, "one writer's output", out, strings.Repeat("out\nerr\n", 3))
}

func TestAContainerRefusesAWorkTreeThatItCannotWrite(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	// Its mode lets its owner write, and yet not even root can make a folder there.
	_, err := tunnelBox().Run(t.Context(), script("/dev/pts", "true"))
	if err == nil || !strings.Contains(err.Error(), "cannot write to its work tree") {
		t.Errorf("the error is %v", err)
	}

	dir := folder(t)
	equal(t, "what the check leaves", succeed(t, tunnelBox(), script(dir, "ls -A; chmod 555 .")), "")
	succeed(t, tunnelBox(), script(dir, "true"))
}

func TestATunnelHangsUp(t *testing.T) {
	dir := folder(t)
	stop := background(t, tunnelBox(), script(dir, `"$SELF" workload detach lock && echo ready && sleep 180`))
	equal(t, "the exit", stop(), Exit{Code: 137, Reason: Cancelled})
	eventually(t, "the child is dead", func() bool { return !lockHeld(dir) })
}

func TestATunnelKeepsConnectionsApart(t *testing.T) {
	address := behindTunnel(t, func(conn net.Conn) { _, _ = conn.Write(must(io.ReadAll(conn))) })
	var callers sync.WaitGroup
	for i := range 20 {
		callers.Go(func() {
			conn := must(net.Dial("tcp", address)).(*net.TCPConn)
			defer conn.Close()
			said := bytes.Repeat([]byte{byte(i)}, 300<<10)
			must(conn.Write(said))
			check(conn.CloseWrite())
			equal(t, "the echo is what was said", bytes.Equal(must(io.ReadAll(conn)), said), true)
		})
	}
	callers.Wait()
}

func TestAnAbandonedDownloadDoesNotBlockItsServer(t *testing.T) {
	finished := make(chan struct{})
	address := behindTunnel(t, func(conn net.Conn) {
		_, _ = conn.Write(make([]byte, 32<<20))
		close(finished)
	})
	conn := must(net.Dial("tcp", address))
	must(conn.Read(make([]byte, 1)))
	check(conn.Close())
	eventually(t, "the server has finished", func() bool {
		select {
		case <-finished:
			return true
		default:
			return false
		}
	})
}
