package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"
)

const (
	maxForwards = 64
	// maxConnections bounds what one forward can cost Ralph. More wait in the
	// listener's queue.
	maxConnections = 256
)

// A Forward makes a server that the host can reach appear on the sandbox's
// loopback. It has a Socket or an Address.
type Forward struct {
	// Port is where it appears. A sandbox's user cannot listen below 1024.
	Port int
	// Socket is the path of a unix socket, such as the proxy's.
	Socket string
	// Address is a service's host:port.
	Address string
}

func (f Forward) inner() string { return loopback(f.Port) }

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func validateForwards(forwards []Forward) error {
	if len(forwards) > maxForwards {
		return fmt.Errorf("%d forwarded ports are more than the %d allowed", len(forwards), maxForwards)
	}
	taken := map[int]bool{}
	for _, f := range forwards {
		switch {
		case f.Port < 1024 || f.Port > 65535:
			return fmt.Errorf("cannot forward port %d: choose one from 1024 to 65535", f.Port)
		case taken[f.Port]:
			return fmt.Errorf("port %d is forwarded twice: give each service its own", f.Port)
		case (f.Socket == "") == (f.Address == ""):
			return fmt.Errorf("port %d must lead to either a socket or an address", f.Port)
		}
		taken[f.Port] = true
	}
	return nil
}

// Reach returns the host:port at which commands reach f, until release is
// called. That is f.Port on loopback, except for a socket under none: there all
// commands share the host's loopback, so it gets a free port.
func (s *Sandbox) Reach(f Forward) (address string, release func(), err error) {
	if s.Isolated() || f.Socket == "" {
		return f.inner(), func() {}, nil
	}
	l, err := net.Listen("tcp4", loopback(0))
	if err != nil {
		return "", nil, fmt.Errorf("opening a loopback port for %s: %w", f.Socket, err)
	}
	return l.Addr().String(), relay(l, f), nil
}

// relay joins each connection on l to f's server. stop closes l and them all.
func relay(l net.Listener, f Forward) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	slots := make(chan struct{}, maxConnections)
	var wg sync.WaitGroup
	wg.Go(func() {
		for ctx.Err() == nil {
			slots <- struct{}{}
			conn, err := l.Accept()
			if err != nil {
				<-slots
				// Running out of descriptors passes; a closed listener ends the loop.
				select {
				case <-ctx.Done():
				case <-time.After(100 * time.Millisecond):
				}
				continue
			}
			wg.Go(func() {
				defer func() { <-slots }()
				join(ctx, conn, f)
			})
		}
	})
	return func() {
		cancel()
		_ = l.Close()
		wg.Wait()
	}
}

// join connects a client to f's server. A server that is down shows as a
// connection that closes at once.
func join(ctx context.Context, client net.Conn, f Forward) {
	defer client.Close()
	network, address := "tcp", f.Address
	if f.Socket != "" {
		network, address = "unix", f.Socket
	}
	server, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, network, address)
	if err != nil {
		return
	}
	defer server.Close()
	splice(ctx, client, server)
}

// splice copies both ways until both sides have finished, or ctx has.
func splice(ctx context.Context, a, b net.Conn) {
	defer context.AfterFunc(ctx, func() { _, _ = a.Close(), b.Close() })()
	var wg sync.WaitGroup
	wg.Go(func() { pour(a, b) })
	pour(b, a)
	wg.Wait()
}

// pour copies all that it can. However that ended, a connection then reads an end.
func pour(to io.Writer, from io.Reader) {
	_, _ = io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}
