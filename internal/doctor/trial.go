package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"ralph/internal/sandbox"
)

var errNoImage = errors.New("the image would have to be pulled or built")

// A trial runs short commands in a sandbox.
type trial struct {
	box *sandbox.Sandbox
	// image is for podman. Empty means Ralph's base image.
	image string
}

func (t *trial) imageName() string {
	if t.image == "" {
		return "Ralph's base image"
	}
	return "the image " + t.image
}

// run returns the first line that a command prints. It gives up with errNoImage
// rather than fetch an image, which takes minutes.
func (t *trial) run(ctx context.Context, args []string, env map[string]string) (said string, err error) {
	dir, err := trialFolder()
	if err != nil {
		return "", err
	}
	defer func() { _ = sandbox.Remove(dir) }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var stdout, stderr bytes.Buffer
	command := sandbox.Command{
		Args: args, Dir: filepath.Join(dir, "work"), Home: filepath.Join(dir, "home"), Stdout: &stdout, Stderr: &stderr, Timeout: time.Minute,
		Image: sandbox.Image{Name: t.image, Log: func(string) { cancel(errNoImage) }},
	}
	for name, value := range env {
		command.Env = append(command.Env, name+"="+value)
	}
	if err := errors.Join(os.Mkdir(command.Dir, 0o700), os.Mkdir(command.Home, 0o700)); err != nil {
		return "", err
	}
	switch exit, err := t.box.Run(ctx, command); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", err
	case !exit.OK():
		return "", fmt.Errorf("it %s %.200q", exit, strings.TrimSpace(stderr.String()))
	}
	said, _, _ = strings.Cut(strings.TrimSpace(stdout.String()), "\n")
	return said, nil
}

// trialFolder is under the home folder on macOS, where the containers' virtual
// machine may see nothing else.
func trialFolder() (string, error) {
	var parent string
	if runtime.GOOS == "darwin" {
		parent, _ = os.UserCacheDir() // with none, the temporary folder is worth a try
	}
	return os.MkdirTemp(parent, "ralph-doctor-")
}
