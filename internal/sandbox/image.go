package sandbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ralph/deploy"
)

const (
	// baseImage is the first stage of deploy/Containerfile.
	baseImage = "localhost/ralph-base"
	// imageTime bounds a pull or a build, which a command's own time leaves out.
	imageTime = 30 * time.Minute
)

// An Image is named, or else built, or else Ralph's own base image.
type Image struct {
	// Name is an image that the engine has or can pull.
	Name string
	// Context is a folder that holds the base branch's files.
	Context string
	// Containerfile is a path within Context.
	Containerfile string
	// Log, if set, is told of a pull or a build before it starts.
	Log func(line string)
}

// image returns the name of an image that the engine has, pulled or built if
// need be.
func (e *engine) image(ctx context.Context, image Image) (string, error) {
	name := image.Name
	switch {
	case strings.HasPrefix(name, "-") || hostTransport(name):
		return "", fmt.Errorf("%q is not the name of an image in a registry", name)
	case name == "" && image.Containerfile != "":
		return e.ownImage(ctx, image)
	case name == "" || name == baseImage:
		return baseImage, e.needBase(ctx, image)
	case e.has(ctx, name):
		return name, nil
	}
	image.say("Pulling the image %s.", name)
	return name, e.call(ctx, imageTime, io.Discard, "pull", "--quiet", name)
}

// ownImage is named after its context, and so built only once.
func (e *engine) ownImage(ctx context.Context, image Image) (string, error) {
	recipe, digest, err := image.read()
	if err != nil {
		return "", fmt.Errorf("reading the Containerfile %s and its context: %w", image.Containerfile, err)
	}
	name := fmt.Sprintf("localhost/ralph-built:%x", digest[:16])
	if e.has(ctx, name) {
		return name, nil
	}
	if bytes.Contains(recipe, []byte(baseImage)) {
		if err := e.needBase(ctx, image); err != nil {
			return "", err
		}
	}
	image.say("Building the image of %s.", image.Containerfile)
	return name, e.build(ctx, name, image.Context, image.Containerfile)
}

func (e *engine) needBase(ctx context.Context, image Image) error {
	if e.has(ctx, baseImage) {
		return nil
	}
	image.say("Building %s, once, which takes some minutes. It has the agents, Node, Python and a C compiler; "+
		"for other tools, run `ralph init --containerfile`.", baseImage)
	dir, err := os.MkdirTemp("", "ralph-base-")
	if err != nil {
		return err
	}
	defer discard(dir)
	const file = "Containerfile"
	if err := os.WriteFile(filepath.Join(dir, file), []byte(deploy.Containerfile()), 0o644); err != nil {
		return err
	}
	return e.build(ctx, baseImage, dir, file, "--target=base")
}

func (e *engine) has(ctx context.Context, name string) bool {
	return e.call(ctx, askTime, io.Discard, "image", "inspect", name) == nil
}

// build uses the default network, which keeps it off the host's loopback.
func (e *engine) build(ctx context.Context, name, dir, file string, flags ...string) error {
	if e.name == podman {
		flags = append(flags, "--http-proxy=false", "--layers")
	}
	args := slices.Concat([]string{"build", "--tag=" + name, "--file=" + filepath.Join(dir, file)}, flags, []string{dir})
	return e.call(ctx, imageTime, io.Discard, args...)
}

func (i Image) say(format string, args ...any) {
	if i.Log != nil {
		i.Log(fmt.Sprintf(format, args...))
	}
}

// hostTransport reports whether podman would read the name as a path of the
// host, which is not a repository's to choose.
func hostTransport(name string) bool {
	transport, _, _ := strings.Cut(name, ":")
	return slices.Contains([]string{"dir", "oci", "oci-archive", "docker-archive", "docker-daemon", "containers-storage", "sif", "tarball", "ostree"}, transport)
}

// read returns the Containerfile, and a digest of all its context.
func (i Image) read() (recipe, digest []byte, err error) {
	root, err := os.OpenRoot(i.Context)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	// Through root, a Containerfile that links out of the context is an error.
	if recipe, err = root.ReadFile(i.Containerfile); err != nil {
		return nil, nil, err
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
	return recipe, hash.Sum(nil), err
}
