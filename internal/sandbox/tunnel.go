package sandbox

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// A tunnel is the link with a supervisor in a container. On macOS the container
// is in a virtual machine, which neither a descriptor nor a unix socket can
// enter, so everything shares the engine's standard input and output.
//
// Ralph opens every stream, and so the sandbox decides nothing about their
// number. The first four are [tunnelStreams]. Each later one starts with the
// index of a port, gets a byte back when that port has a caller, and from then
// on is that connection.
type tunnel struct {
	conn    *net.UnixConn
	session *yamux.Session
	streams tunnelStreams
	// std are the command's own streams, as any other kind would inherit them.
	std     streams
	outputs sync.WaitGroup
}

type tunnelStreams struct{ control, in, out, err *yamux.Stream }

// fill takes the streams in the order on which both ends agree.
func (s *tunnelStreams) fill(next func() (*yamux.Stream, error)) (err error) {
	for _, stream := range []**yamux.Stream{&s.control, &s.in, &s.out, &s.err} {
		if *stream, err = next(); err != nil {
			return err
		}
	}
	return nil
}

// tunnelConfig turns off every clock. A command's own caps bound a stall, and a
// laptop that wakes from sleep must find its command still running.
func tunnelConfig() *yamux.Config {
	c := yamux.DefaultConfig()
	c.EnableKeepAlive, c.LogOutput = false, io.Discard
	c.ConnectionWriteTimeout, c.StreamOpenTimeout, c.StreamCloseTimeout = math.MaxInt64, 0, 0
	return c
}

// openTunnel takes over conn, and returns once a supervisor has answered on it.
func openTunnel(ctx context.Context, conn *net.UnixConn, std streams) (*tunnel, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	t := &tunnel{conn: conn, std: std}
	var err error
	if t.session, err = yamux.Client(politeConn{conn}, tunnelConfig()); err == nil {
		_, err = t.session.Ping()
	}
	if err == nil {
		err = t.streams.fill(t.session.OpenStream)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return t, nil
}

// politeConn ends a session without breaking the pipe that the engine writes
// to, which would kill the engine before it had removed the container.
type politeConn struct{ *net.UnixConn }

func (c politeConn) Close() error {
	_ = c.SetDeadline(time.Now())
	return c.CloseWrite()
}

func (t *tunnel) begin(p plan) ([]net.Listener, error) {
	p.OneOutput = t.std.out == t.std.err
	if json.NewEncoder(t.streams.control).Encode(p) != nil || !awaitByte(t.streams.control) {
		return nil, errNotStarted
	}
	go pour(stream{t.streams.in}, t.std.in)
	t.outputs.Go(func() { pour(t.std.out, t.streams.out) })
	t.outputs.Go(func() { pour(t.std.err, t.streams.err) })

	listeners := make([]net.Listener, len(p.Ports))
	for i := range listeners {
		listeners[i] = tunnelPort{t.session, byte(i)}
	}
	return listeners, nil
}

// verdict also waits for the last of the output, and then ends the session,
// which tells the supervisor that all has arrived.
func (t *tunnel) verdict() (verdict, error) {
	defer t.session.Close()
	v, err := readVerdict(t.streams.control)
	t.outputs.Wait()
	return v, err
}

// hangUp does not wait, since an engine that is wedged takes no word.
func (t *tunnel) hangUp() { go t.streams.control.Close() }

func (t *tunnel) close() { _, _ = t.session.Close(), t.conn.Close() }

// A tunnelPort is a listener inside the container. It ends with the session.
type tunnelPort struct {
	*yamux.Session
	index byte
}

func (p tunnelPort) Accept() (net.Conn, error) {
	s, err := p.OpenStream()
	if err != nil {
		return nil, err
	}
	if _, err := s.Write([]byte{p.index}); err != nil || !awaitByte(s) {
		_ = s.Close()
		return nil, net.ErrClosed
	}
	return stream{s}, nil
}

func awaitByte(r io.Reader) bool {
	_, err := io.ReadFull(r, make([]byte, 1))
	return err == nil
}

// A stream closes as a TCP connection does. Yamux's own Close ends only the
// writing, and would leave a peer that is still sending blocked for ever.
type stream struct{ *yamux.Stream }

func (s stream) CloseWrite() error { return s.Stream.Close() }

func (s stream) Close() error {
	go pour(io.Discard, s.Stream)
	return s.Stream.Close()
}
