package storetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"ralph/internal/need"
)

// nobody is who PostgreSQL runs as under root, which it refuses.
const nobody = 65534

// Server is a PostgreSQL server that belongs to one test, which may stop it.
type Server struct {
	// URL names an empty database.
	URL string

	t        testing.TB
	bin, dir string
	port     int
}

// NewServer starts a server on loopback, and removes it when the test ends.
func NewServer(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t}
	// Debian keeps the server's programs off PATH.
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		s.bin = filepath.Dir(found[len(found)-1])
	} else {
		s.bin = filepath.Dir(need.Program(t, "initdb"))
	}
	// The test's own folder is closed to other users.
	var err error
	s.dir, err = os.MkdirTemp("", "ralph-postgres-")
	s.check(err)
	t.Cleanup(func() {
		if _, err := os.Stat(filepath.Join(s.dir, "data", "postmaster.pid")); err == nil {
			s.Stop()
		}
		s.check(os.RemoveAll(s.dir))
	})
	password := rand.Text()
	s.check(os.WriteFile(filepath.Join(s.dir, "password"), []byte(password), 0o600))
	if os.Geteuid() == 0 {
		s.check(os.Chown(s.dir, nobody, nobody))
		s.check(os.Chown(filepath.Join(s.dir, "password"), nobody, nobody))
	}
	s.run("initdb", "--pgdata=data", "--username=ralph", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")

	free, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	s.check(err)
	s.port = free.Addr().(*net.TCPAddr).Port
	s.check(free.Close())
	s.URL = fmt.Sprintf("postgres://ralph:%s@127.0.0.1:%d/postgres?sslmode=disable", password, s.port)
	s.Start()
	return s
}

// Start starts the server, and waits until it takes connections.
func (s *Server) Start() {
	s.t.Helper()
	s.run("pg_ctl", "start", "--pgdata=data", "--log=log", "--timeout=120", fmt.Sprintf("--options=-h 127.0.0.1 -p %d -k ''", s.port))
}

// Stop ends the server with no warning to its clients, as a crash would.
func (s *Server) Stop() {
	s.t.Helper()
	s.run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")
}

func (s *Server) run(program string, args ...string) {
	s.t.Helper()
	cmd := exec.CommandContext(context.Background(), filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"LC_ALL=C"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		s.t.Fatalf("%s: %v\n%s%s", program, err, out, log)
	}
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
