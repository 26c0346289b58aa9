package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"github.com/hashicorp/yamux"
)

// An uplink is the supervisor's end of a [link].
type uplink interface {
	// Reading gives the plan, and then ends when Ralph hangs up or dies.
	io.Reader
	// ready puts the plan's ports in Ralph's hands, tells it that the sandbox is
	// up, and returns the streams for the command.
	ready(p plan) (streams, error)
	// report is called when nothing that the command started is left.
	report(v verdict)
}

// listen opens the ports on the sandbox's loopback.
func listen(ports []int) ([]*net.TCPListener, error) {
	var listeners []*net.TCPListener
	for _, port := range ports {
		l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err != nil {
			return nil, fmt.Errorf("listening on port %d: %w", port, err)
		}
		listeners = append(listeners, l)
	}
	return listeners, nil
}

// socketUplink is the far end of a [socketLink].
type socketUplink struct{ *net.UnixConn }

func inheritSocket() (uplink, error) {
	conn, err := unixConn(controlFD)
	return socketUplink{conn}, err
}

func (u socketUplink) ready(p plan) (streams, error) {
	listeners, err := listen(p.Ports)
	if err != nil {
		return streams{}, err
	}
	var fds []int
	for _, l := range listeners {
		file, err := l.File()
		if err != nil {
			return streams{}, err
		}
		defer l.Close()
		defer file.Close()
		fds = append(fds, int(file.Fd()))
	}
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	_, _, err = u.WriteMsgUnix([]byte{0}, rights, nil)
	return streams{os.Stdin, os.Stdout, os.Stderr}, err
}

func (u socketUplink) report(v verdict) {
	_ = json.NewEncoder(u).Encode(v) // Ralph may be dead.
}

// tunnelUplink is the far end of a [tunnel].
type tunnelUplink struct {
	session *yamux.Session
	streams tunnelStreams
	// inner are the command's ends of the pipes that feed the streams.
	inner   streams
	outputs sync.WaitGroup
}

func acceptTunnel() (uplink, error) {
	// Closing a session waits for its reader, which only a nonblocking file lets go.
	if err := errors.Join(syscall.SetNonblock(0, true), syscall.SetNonblock(1, true)); err != nil {
		return nil, err
	}
	session, err := yamux.Server(struct {
		io.ReadCloser
		io.Writer
	}{os.NewFile(0, "in"), os.NewFile(1, "out")}, tunnelConfig())
	if err != nil {
		return nil, err
	}
	u := &tunnelUplink{session: session}
	return u, u.streams.fill(session.AcceptStream)
}

func (u *tunnelUplink) Read(p []byte) (int, error) { return u.streams.control.Read(p) }

func (u *tunnelUplink) ready(p plan) (streams, error) {
	listeners, listenErr := listen(p.Ports)
	inner, outer, pipeErr := openPipes(p.OneOutput)
	if err := errors.Join(listenErr, pipeErr); err != nil {
		return streams{}, err
	}
	u.inner = inner
	go func() {
		pour(outer.in, u.streams.in)
		_ = outer.in.Close()
	}()
	// With one output there is no pipe for the first, and its stream just ends.
	u.outputs.Go(func() { pour(stream{u.streams.out}, outer.out) })
	u.outputs.Go(func() { pour(stream{u.streams.err}, outer.err) })
	go func() {
		for {
			s, err := u.session.AcceptStream()
			if err != nil {
				return
			}
			go connect(stream{s}, listeners)
		}
	}()
	_, err := u.streams.control.Write([]byte{0})
	return inner, err
}

// connect joins a stream to the next caller on the port that it names.
func connect(s stream, listeners []*net.TCPListener) {
	defer s.Close()
	var index [1]byte
	if _, err := io.ReadFull(s, index[:]); err != nil {
		return
	}
	caller, err := listeners[index[0]].Accept()
	if err != nil {
		return
	}
	defer caller.Close()
	if _, err := s.Write(index[:]); err == nil {
		splice(context.Background(), caller, s)
	}
}

// report waits for Ralph to end the session, since an engine may drop what a
// container wrote just before it ended.
func (u *tunnelUplink) report(v verdict) {
	u.inner.close()
	u.outputs.Wait()
	if json.NewEncoder(u.streams.control).Encode(v) == nil {
		<-u.session.CloseChan()
	}
}
