package proxy

import (
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"

	"ralph/internal/config"
	"ralph/internal/sandbox"
)

// mirrorLoopback deals with registries on the host's loopback. Tools are told to
// use no proxy for loopback, for the sake of the servers that a project's own tests
// start. So such a registry gets its own port in the sandbox, and only where that
// cannot be is its host sent through the proxy.
func (p *Proxy) mirrorLoopback(dir string) error {
	loopback := []string{"localhost", "127.0.0.1", "::1"}
	p.direct = slices.Clone(loopback)
	for _, r := range p.registries {
		host := r.url.Hostname()
		number, _ := strconv.Atoi(r.url.Port())
		switch {
		case r.kind == config.Go || !slices.Contains(loopback, host):
		case !p.box.Isolated() && r.authorization == "":
		case slices.ContainsFunc(p.forwards, func(f sandbox.Forward) bool { return f.Port == number }):
		case !p.box.Isolated() || number < 1024 || host == "::1":
			p.direct = slices.DeleteFunc(p.direct, func(name string) bool { return name == host })
		default:
			f := sandbox.Forward{Port: number, Socket: filepath.Join(dir, fmt.Sprint(number))}
			l, err := net.Listen("unix", f.Socket)
			if err != nil {
				return err
			}
			p.forwards, p.closers = append(p.forwards, f), append(p.closers, func() { _ = l.Close() })
			go func() {
				for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
					go p.intercept(conn, &url.URL{Scheme: r.url.Scheme, Host: r.url.Host})
				}
			}()
		}
	}
	return nil
}
