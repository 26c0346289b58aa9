package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/config"
)

const (
	innerSelf    = "/ralph/supervisor"
	innerControl = "/ralph/control"
)

// container runs an image with podman, or with Docker's command line.
type container struct {
	engine *engine
	caps   config.Caps
	user   user
	// view holds the server's mounts, and what to hide in them.
	view *view
}

func newContainer(o Options, u user) (launcher, error) {
	engine, err := findEngine()
	if err != nil {
		return nil, err
	}
	v := &view{user: u, hidden: o.Hide, links: map[string]string{}}
	if err := v.showMounts(o.Mounts); err != nil {
		return nil, err
	}
	return &container{engine: engine, caps: o.Caps, user: u, view: v}, nil
}

func (k *container) remedy() string { return engineRemedy }

func (k *container) describe() []string {
	facts, err := k.engine.facts()
	if err != nil {
		return []string{err.Error()}
	}
	return append([]string{
		fmt.Sprintf("%s runs commands in the repository's image as uid %d, with no network of their own.", k.engine.name, k.user.uid),
		describeCaps(k.caps, facts.cgroups),
	}, k.view.describe()...)
}

// check can only ask the engine, since each repository names its own image.
func (k *container) check() error {
	_, err := k.engine.facts()
	return err
}

func (k *container) launch(ctx context.Context, c *Command, std streams) (*process, error) {
	facts, err := k.engine.facts()
	if err != nil {
		return nil, err
	}
	image, err := k.engine.image(ctx, c.Image)
	if err != nil {
		return nil, err
	}
	// No descriptor can be passed to Docker, so the supervisor dials a socket.
	// It and the files beside it are needed only until then.
	dir, err := os.MkdirTemp("", "ralph-")
	if err != nil {
		return nil, err
	}
	defer discard(dir)
	listener, own, err := k.furnish(dir)
	if err != nil {
		return nil, err
	}
	defer listener.Close()

	name := "ralph-" + strings.ToLower(rand.Text())
	args, err := k.args(name, facts, append(own, c.mounts()...))
	if err != nil {
		return nil, err
	}
	p := newProcess(exec.Command(k.engine.program, append(args, image, supervisorArg, innerControl)...), std)
	p.env = []string{"TMPDIR=/tmp"}
	p.limits = limits{Memory: int64(k.caps.Memory), Processes: k.caps.Processes, Rlimits: !facts.cgroups, Contained: facts.cgroups}
	p.release = func() {
		// The engine's client may have ended before the container did.
		if !p.cmd.ProcessState.Success() {
			k.engine.remove(name)
		}
	}
	if err := p.start(); err != nil {
		return nil, err
	}
	go func() {
		select {
		case <-ctx.Done():
		case <-p.exited:
		}
		_ = listener.Close()
	}()
	if p.control.conn, err = listener.AcceptUnix(); err != nil {
		p.kill()
		p.release()
		return nil, fmt.Errorf("%s did not start the image %s (one that lacks this host's C library needs a Ralph built with CGO_ENABLED=0)", k.engine.name, image)
	}
	return p, nil
}

// furnish makes, in dir, what the supervisor needs, and returns its mounts.
func (k *container) furnish(dir string) (*net.UnixListener, []mount, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	if !k.user.may(mayRead|mayEnter, self) {
		return nil, nil, fmt.Errorf("uid %d cannot run %s: chmod o+rx it", k.user.uid, self)
	}
	socket := filepath.Join(dir, "control")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return nil, nil, err
	}
	mounts := []mount{{self, innerSelf, false}, {socket, innerControl, true}}
	// dir keeps other users of the host out.
	err = os.Chmod(socket, 0o666)
	for _, f := range k.user.accounts() {
		path := filepath.Join(dir, filepath.Base(f.path))
		err = errors.Join(err, os.WriteFile(path, []byte(f.text), 0o644), os.Chmod(path, 0o644))
		mounts = append(mounts, mount{path, f.path, false})
	}
	if err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	return listener, mounts, nil
}

func (k *container) args(name string, facts engineFacts, mounts []mount) ([]string, error) {
	args := []string{
		"run", "--rm", "--interactive", "--name=" + name, "--log-driver=none", "--no-healthcheck",
		"--network=none", "--read-only", "--cap-drop=ALL", "--init=false",
		"--security-opt=no-new-privileges", "--security-opt=label=disable",
		fmt.Sprintf("--user=%d:%d", k.user.uid, k.user.gid), "--workdir=" + innerWork, "--entrypoint=" + innerSelf,
	}
	if k.engine.name == podman {
		// Left alone, podman passes on the host's proxy settings, passwords and all.
		args = append(args, "--http-proxy=false", "--read-only-tmpfs=false", "--image-volume=ignore")
		if !k.user.borrowed {
			args = append(args, "--userns=keep-id")
		}
	} else {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY"} {
			args = append(args, "--env="+name+"=", "--env="+strings.ToLower(name)+"=")
		}
	}
	if facts.cgroups && k.caps.Memory > 0 {
		args = append(args, fmt.Sprintf("--memory=%d", k.caps.Memory), fmt.Sprintf("--memory-swap=%d", k.caps.Memory))
	}
	if facts.cgroups && k.caps.Processes > 0 {
		args = append(args, fmt.Sprintf("--pids-limit=%d", k.caps.Processes+spareProcesses))
	}
	size := ""
	if k.caps.Tmp > 0 {
		size = fmt.Sprintf(",size=%d", k.caps.Tmp)
		args = append(args, fmt.Sprintf("--shm-size=%d", k.caps.Tmp))
	}
	args = append(args, "--tmpfs=/tmp:rw,exec,mode=1777"+size, "--tmpfs=/var/tmp:rw,exec,mode=1777"+size)

	mounts = slices.Clone(mounts)
	for _, path := range k.view.shown {
		mounts = append(mounts, mount{path, path, false})
	}
	for _, path := range k.view.exposed() {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			args = append(args, "--mount=type=tmpfs,tmpfs-size=65536,"+k.engine.emptyTmpfs()+"destination="+path)
		} else {
			mounts = append(mounts, mount{os.DevNull, path, false})
		}
	}
	for _, m := range mounts {
		if strings.Contains(m.source+m.target, ":") {
			return nil, fmt.Errorf("%s cannot mount %s, whose name has a colon", k.engine.name, m.source)
		}
		mode := "ro"
		if m.writable {
			mode = "rw"
		}
		args = append(args, "--volume="+m.source+":"+m.target+":"+mode)
	}
	return args, nil
}
