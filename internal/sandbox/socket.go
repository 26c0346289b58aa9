package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// A socketLink is the link with a supervisor that inherits its end. Listeners
// come back over it as descriptors, so Ralph accepts on them itself.
type socketLink struct{ conn *net.UnixConn }

// socketPair returns both ends of a new connection.
func socketPair() (*net.UnixConn, *os.File, error) {
	// macOS cannot make a socket close on exec in one step.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, fmt.Errorf("making a socket pair: %w", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "control")
	ours, err := unixConn(fds[0])
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// unixConn takes over a descriptor.
func unixConn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, fmt.Errorf("descriptor %d is not a unix socket", fd)
	}
	return unix, nil
}

func (c socketLink) begin(p plan) ([]net.Listener, error) {
	if err := json.NewEncoder(c.conn).Encode(p); err != nil {
		return nil, errNotStarted
	}
	oob := make([]byte, syscall.CmsgSpace(4*len(p.Ports)))
	n, oobn, _, _, err := c.conn.ReadMsgUnix(make([]byte, 1), oob)
	if err != nil || n == 0 {
		return nil, errNotStarted
	}
	if len(p.Ports) == 0 {
		return nil, nil
	}
	messages, err := syscall.ParseSocketControlMessage(oob[:oobn])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("it did not hand over its ports")
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	var listeners []net.Listener
	for _, fd := range fds {
		file := os.NewFile(uintptr(fd), "forward")
		l, listenErr := net.FileListener(file)
		if listenErr == nil {
			listeners = append(listeners, l)
		}
		err = errors.Join(err, listenErr, file.Close())
	}
	if err != nil {
		for _, l := range listeners {
			_ = l.Close()
		}
		return nil, fmt.Errorf("taking over its ports: %w", err)
	}
	return listeners, nil
}

func (c socketLink) verdict() (verdict, error) { return readVerdict(c.conn) }

func (c socketLink) hangUp() { _ = c.conn.CloseWrite() }

func (c socketLink) close() { _ = c.conn.Close() }
