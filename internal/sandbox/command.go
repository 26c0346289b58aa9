package sandbox

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"
)

// The same on every iteration, because Go's build cache is keyed on paths.
const (
	innerWork  = "/ralph/work"
	innerHome  = "/ralph/home"
	innerCache = "/ralph/cache"
)

// A Command is a program to run and all that it may reach. Its paths are
// absolute paths of the host; [Sandbox.Inside] gives them as the program sees
// them, for use in Args and Env.
type Command struct {
	// Args is the program, found on the sandbox's PATH, and its arguments.
	Args []string
	// Dir is the work tree. The program starts there and may write to it.
	Dir string
	// Home is the home folder, which the caller may fill first. Empty means a
	// new one that is removed afterwards.
	Home string
	// Cache is the repository's folder for package caches, made if missing.
	// Empty means that they last only as long as Home.
	Cache string
	// Binds are more paths to show.
	Binds []Bind
	// Masks replace files of the work tree while the program runs.
	Masks []Mask
	// Forwards appear on the sandbox's loopback.
	Forwards []Forward
	// Image is what the podman sandbox runs. The other kinds ignore it.
	Image Image

	// Env holds KEY=value pairs, added to a clean environment. The last wins.
	Env []string
	// Stdin may be nil. The program need not read it.
	Stdin io.Reader
	// Stdout and Stderr may be nil, or the same writer. They are never called
	// at the same time, nor after Run returns.
	Stdout, Stderr io.Writer

	// Timeout bounds the program's time. 0 is no bound.
	Timeout time.Duration
	// Silence is how long it may show no sign of life. 0 is no bound.
	Silence time.Duration
	// LastSign, if set, returns the time of the latest sign of life other than
	// output, such as traffic with the model.
	LastSign func() time.Time
}

// A Bind shows a file or folder of the host at the same path inside. One that
// is not writable must be readable by others if Ralph runs as root.
type Bind struct {
	Path     string
	Writable bool
}

// Inside returns the path at which c's program finds a path of the host. It
// reads only c.Dir and c.Home.
func (s *Sandbox) Inside(c Command, path string) string {
	if !s.Isolated() {
		return path
	}
	for _, m := range []mount{{source: c.Dir, target: innerWork}, {source: c.Home, target: innerHome}} {
		if m.source != "" && within(m.source, path) {
			return filepath.Join(m.target, strings.TrimPrefix(filepath.Clean(path), filepath.Clean(m.source)))
		}
	}
	return path
}

// A mount puts the host's source at target inside.
type mount struct {
	source, target string
	writable       bool
}

func (c *Command) mounts() []mount {
	mounts := []mount{{c.Dir, innerWork, true}, {c.Home, innerHome, true}}
	if c.Cache != "" {
		mounts = append(mounts, mount{cacheData(c.Cache), innerCache, true})
	}
	for _, b := range c.Binds {
		mounts = append(mounts, mount{b.Path, b.Path, b.Writable})
	}
	return mounts
}

func (c *Command) validate() error {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return errors.New("the command names no program")
	}
	if c.Dir == "" {
		return errors.New("the command names no work tree")
	}
	for _, m := range c.mounts() {
		if m.source != "" && !filepath.IsAbs(m.source) {
			return fmt.Errorf("the path %s is not absolute", m.source)
		}
	}
	for _, pair := range c.Env {
		// The pair is not quoted, since it may be a secret.
		if strings.Index(pair, "=") < 1 {
			return errors.New("an entry of the environment is not KEY=value")
		}
	}
	return validateForwards(c.Forwards)
}

// within reports whether path is dir or lies under it, going by names alone.
func within(dir, path string) bool {
	dir = strings.TrimSuffix(filepath.Clean(dir), "/")
	rest, ok := strings.CutPrefix(filepath.Clean(path), dir)
	return ok && (rest == "" || rest[0] == '/')
}
