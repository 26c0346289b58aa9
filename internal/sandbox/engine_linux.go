package sandbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	podman = "podman"
	docker = "docker"

	engineRemedy = "install podman with uidmap and give Ralph's user a range in /etc/subuid and /etc/subgid, " +
		"or start Docker and let that user reach it"

	askTime = time.Minute
	// imageTime bounds a pull or a build, which a command's own time leaves out.
	imageTime = 30 * time.Minute
)

// An engine is podman's command line, or else Docker's.
type engine struct {
	name, program string

	mu    sync.Mutex
	known *engineFacts
}

type engineFacts struct {
	// cgroups says that the engine can cap memory and processes.
	cgroups bool
}

func findEngine() (*engine, error) {
	for _, name := range []string{podman, docker} {
		if program, err := exec.LookPath(name); err == nil {
			return &engine{name: name, program: program}, nil
		}
	}
	return nil, fmt.Errorf("neither podman nor docker is on PATH: %s", engineRemedy)
}

// facts asks the engine until it has answered once.
func (e *engine) facts() (engineFacts, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.known != nil {
		return *e.known, nil
	}
	var out bytes.Buffer
	if err := e.call(context.Background(), askTime, &out, "info", "--format={{json .}}"); err != nil {
		return engineFacts{}, err
	}
	var info struct {
		// Docker's.
		MemoryLimit, PidsLimit bool
		ServerErrors           []string
		// Podman's.
		Host struct {
			CgroupVersion     string
			CgroupControllers []string
			Security          struct{ Rootless bool }
		}
	}
	if err := json.Unmarshal(out.Bytes(), &info); err != nil {
		return engineFacts{}, fmt.Errorf("reading %s info: %w", e.name, err)
	}
	if len(info.ServerErrors) > 0 {
		return engineFacts{}, fmt.Errorf("%s info: %s", e.name, info.ServerErrors[0])
	}
	host := info.Host
	delegated := slices.Contains(host.CgroupControllers, "memory") && slices.Contains(host.CgroupControllers, "pids") &&
		(host.CgroupVersion == "v2" || !host.Security.Rootless)
	e.known = &engineFacts{cgroups: delegated || info.MemoryLimit && info.PidsLimit}
	return *e.known, nil
}

// image returns the name of an image that the engine has, pulled or built if
// need be. A built one is named after its context, and so built only once.
func (e *engine) image(ctx context.Context, image Image) (string, error) {
	name, get := image.Name, []string{"pull", "--quiet", image.Name}
	switch {
	case strings.HasPrefix(name, "-") || hostTransport(name):
		return "", fmt.Errorf("%q is not the name of an image in a registry", name)
	case name == "" && image.Containerfile == "":
		return "", errors.New("the repository names no image: set image or containerfile in .github/ralph.yml")
	case name == "":
		digest, err := image.digest()
		if err != nil {
			return "", fmt.Errorf("reading the Containerfile %s and its context: %w", image.Containerfile, err)
		}
		name = fmt.Sprintf("localhost/ralph-built:%x", digest[:16])
		// The default network, unlike the host's, keeps a build off the host's loopback.
		get = []string{"build", "--tag=" + name, "--file=" + filepath.Join(image.Context, image.Containerfile), image.Context}
		if e.name == podman {
			get = slices.Insert(get, 1, "--http-proxy=false", "--layers")
		}
	}
	if e.call(ctx, askTime, io.Discard, "image", "inspect", name) == nil {
		return name, nil
	}
	return name, e.call(ctx, imageTime, io.Discard, get...)
}

// hostTransport reports whether podman would read the name as a path of the
// host, which is not a repository's to choose.
func hostTransport(name string) bool {
	transport, _, _ := strings.Cut(name, ":")
	return slices.Contains([]string{"dir", "oci", "oci-archive", "docker-archive", "docker-daemon", "containers-storage", "sif", "tarball", "ostree"}, transport)
}

func (i Image) digest() ([]byte, error) {
	root, err := os.OpenRoot(i.Context)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Through root, a Containerfile that links out of the context is an error.
	if _, err := root.Stat(i.Containerfile); err != nil {
		return nil, err
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%q\n", i.Containerfile)
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target, _ := root.Readlink(path)
		fmt.Fprintf(hash, "%q %s %d %q\n", path, info.Mode(), info.Size(), target)
		if !info.Mode().IsRegular() {
			return nil
		}
		file, err := root.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(hash, file)
		return err
	})
	return hash.Sum(nil), err
}

// emptyTmpfs is the option that stops podman copying in what a tmpfs covers.
func (e *engine) emptyTmpfs() string {
	if e.name == podman {
		return "notmpcopyup,"
	}
	return ""
}

func (e *engine) remove(container string) {
	// It is an error only when the container is already gone.
	_ = e.call(context.Background(), askTime, io.Discard, "rm", "--force", container)
}

// call runs the engine. Its error ends as the engine's own messages did.
func (e *engine) call(ctx context.Context, limit time.Duration, stdout io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var said tail
	cmd := exec.CommandContext(ctx, e.program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &said, patience
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", e.name, args[0], err, bytes.TrimSpace(said))
	}
	return nil
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-headSize):]
	return len(p), nil
}
