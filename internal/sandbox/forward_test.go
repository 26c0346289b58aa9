package sandbox

import (
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"ralph/internal/config"
)

// serve answers each caller, once it has finished, with name and its own words.
func serve(t *testing.T, network, address, name string) string {
	l := must(net.Listen(network, address))
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			said, _ := io.ReadAll(conn)
			_, _ = conn.Write(append([]byte(name+" heard "), said...))
			_ = conn.Close()
		}
	}()
	return l.Addr().String()
}

func freePort() int {
	l := must(net.Listen("tcp4", loopback(0)))
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

func TestForwardsAppearOnLoopback(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		s := box(kind, config.Caps{})
		proxy := Forward{Port: 3128, Socket: serve(t, "unix", filepath.Join(folder(t), "s"), "proxy")}
		address, release, err := s.Reach(proxy)
		check(err)
		defer release()
		service := Forward{Address: serve(t, "tcp4", loopback(0), "database"), Port: freePort()}

		neighbour := script(folder(t), "echo ready; sleep 180")
		neighbour.Forwards = []Forward{proxy, service}
		background(t, s, neighbour)

		c := script(folder(t), `echo a | "$SELF" workload call `+address+`; echo b | "$SELF" workload call `+service.inner())
		c.Forwards = neighbour.Forwards
		equal(t, "the replies", succeed(t, s, c), "proxy heard a\ndatabase heard b\n")
	})
}

func TestAServerThatIsNotForwardedIsOutOfReach(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		address := serve(t, "tcp4", loopback(0), "server")
		exit, out := run(t, box(kind, config.Caps{}), script(folder(t), `"$SELF" workload call `+address))
		if exit.OK() || !strings.Contains(out, "connection refused") {
			t.Errorf("the call %s: %s", exit, out)
		}
	})
}

func TestATakenPortIsNamedWithoutASandbox(t *testing.T) {
	taken := must(net.Listen("tcp4", loopback(0)))
	defer taken.Close()
	c := script(folder(t), "true")
	c.Forwards = []Forward{{Port: taken.Addr().(*net.TCPAddr).Port, Address: serve(t, "tcp4", loopback(0), "database")}}
	if _, err := box(config.NoSandbox, config.Caps{}).Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), "needs a free port") {
		t.Errorf("got %v", err)
	}
}
