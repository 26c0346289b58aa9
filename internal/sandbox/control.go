package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// A plan is what the supervisor is told to do. It travels over the control
// connection, so that no argument or variable shows in the host's process list.
type plan struct {
	Args []string
	Dir  string
	Env  []string
	// Ports are to be listened on, and the listeners sent back in this order.
	Ports  []int
	Limits limits
}

// limits are the caps that the supervisor enforces. A zero is no cap.
type limits struct {
	Memory    int64
	Processes int
	// Rlimits backs the watch with resource limits, where no cgroup does.
	Rlimits bool
	// Contained says that the sandbox sees its own cgroup, and so its kills.
	Contained bool
}

// A verdict is the supervisor's last word, sent when everything else is dead.
type verdict struct {
	Code   int
	Reason Reason
}

var (
	errNotStarted = errors.New("it did not start")
	errNoVerdict  = errors.New("the supervisor was killed")
)

// control is Ralph's end of the connection with a supervisor.
type control struct{ conn *net.UnixConn }

// controlPair returns both ends of a new connection.
func controlPair() (control, *os.File, error) {
	// macOS cannot make a socket close on exec in one step.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return control{}, nil, fmt.Errorf("making a socket pair: %w", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "control")
	ours, err := unixConn(fds[0])
	if err != nil {
		return control{}, nil, errors.Join(err, theirs.Close())
	}
	return control{ours}, theirs, nil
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

// begin sends the plan, and returns a listener for each of its ports.
func (c control) begin(p plan) ([]net.Listener, error) {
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
		return nil, errors.New("its container runtime cannot pass sockets to the host")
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

func (c control) verdict() (verdict, error) {
	var v verdict
	if err := json.NewDecoder(c.conn).Decode(&v); err != nil {
		return verdict{}, errNoVerdict
	}
	return v, nil
}

// hangUp looks to the supervisor exactly as Ralph's death would.
func (c control) hangUp() { _ = c.conn.CloseWrite() }

func (c control) close() { _ = c.conn.Close() }
