package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/config"
)

const innerSelf = "/ralph/supervisor"

// container runs an image with podman, or with Docker's command line.
type container struct {
	engines *engines
	// supervisor is a Ralph for Linux.
	supervisor string
	caps       config.Caps
	user       user
	// view holds the server's mounts, and what to hide in them.
	view *view
}

func newContainer(o Options, u user) (launcher, error) {
	engines, err := findEngines()
	if err != nil {
		return nil, err
	}
	supervisor, err := linuxSelf()
	if err != nil {
		return nil, err
	}
	v := &view{user: u, hidden: o.Hide, links: map[string]string{}}
	if err := v.showMounts(o.Mounts); err != nil {
		return nil, err
	}
	return &container{engines: engines, supervisor: supervisor, caps: o.Caps, user: u, view: v}, nil
}

func (k *container) remedy() string { return engineRemedy() }

func (k *container) describe() []string {
	e, err := k.engines.running()
	if err != nil {
		return []string{err.Error()}
	}
	return append([]string{
		fmt.Sprintf("%s runs commands in the repository's image as uid %d, with no network of their own.", e.name, k.user.uid),
		describeCaps(k.caps, e.cgroups),
	}, k.view.describe()...)
}

// check can only ask the engine, since each repository names its own image.
func (k *container) check() error {
	_, err := k.engines.running()
	return err
}

func (k *container) launch(ctx context.Context, c *Command, std streams) (*process, error) {
	e, err := k.engines.running()
	if err != nil {
		return nil, err
	}
	image, err := e.image(ctx, c.Image)
	if err != nil {
		return nil, err
	}
	// Beside the work tree, since a virtual machine that sees one sees the other.
	dir, err := os.MkdirTemp(filepath.Dir(filepath.Clean(c.Dir)), ".container-")
	if err != nil {
		return nil, err
	}
	p, err := k.start(ctx, e, image, dir, c, std)
	if err != nil {
		discard(dir)
	}
	return p, err
}

// start runs the image, and waits for its supervisor to answer. The process's
// release removes dir.
func (k *container) start(ctx context.Context, e *engine, image, dir string, c *Command, std streams) (*process, error) {
	own, err := k.furnish(dir)
	if err != nil {
		return nil, err
	}
	name := "ralph-" + strings.ToLower(rand.Text())
	args, err := k.args(e, name, append(own, c.mounts()...))
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	p := newProcess(exec.Command(e.program, append(args, image, supervisorArg, tunnelArg)...), streams{in: theirs, out: theirs})
	var said tail
	p.cmd.Stderr, p.cmd.WaitDelay = &said, patience
	p.env = []string{"TMPDIR=/tmp"}
	p.limits = limits{Memory: int64(k.caps.Memory), Processes: k.caps.Processes, Rlimits: !e.cgroups, Contained: e.cgroups}
	p.lastWords = func() string { return said.String() }
	p.release = func() {
		// The engine's client may have ended before the container did.
		if !p.cmd.ProcessState.Success() {
			e.remove(name)
		}
		discard(dir)
	}
	err = p.start()
	_ = theirs.Close()
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	if p.link, err = openTunnel(ctx, ours, std); err != nil {
		p.kill()
		p.release()
		return nil, fmt.Errorf("%s did not start the image %s (%s): %s", e.name, image, startHint(dir), said)
	}
	return p, nil
}

// startHint names the likeliest reason why a supervisor could not be run.
func startHint(dir string) string {
	if inVM() {
		return "its virtual machine must share the folder " + filepath.Dir(dir)
	}
	return "one that lacks this host's C library needs a Ralph built with CGO_ENABLED=0"
}

// furnish makes, in dir, what the supervisor needs, and returns its mounts.
func (k *container) furnish(dir string) ([]mount, error) {
	self := k.supervisor
	if !k.user.may(mayRead|mayEnter, self) {
		return nil, fmt.Errorf("uid %d cannot run %s: chmod o+rx it", k.user.uid, self)
	}
	var err error
	if inVM() {
		// The machine does not see where programs are installed.
		self = filepath.Join(dir, "ralph")
		err = linkOrCopy(k.supervisor, self)
	}
	mounts := []mount{{self, innerSelf, false}}
	for _, f := range k.user.accounts() {
		path := filepath.Join(dir, filepath.Base(f.path))
		err = errors.Join(err, os.WriteFile(path, []byte(f.text), 0o644), os.Chmod(path, 0o644))
		mounts = append(mounts, mount{path, f.path, false})
	}
	return mounts, err
}

func (k *container) args(e *engine, name string, mounts []mount) ([]string, error) {
	args := []string{
		"run", "--rm", "--interactive", "--name=" + name, "--log-driver=none", "--no-healthcheck",
		"--network=none", "--read-only", "--cap-drop=ALL", "--init=false",
		"--security-opt=no-new-privileges", "--security-opt=label=disable",
		fmt.Sprintf("--user=%d:%d", k.user.uid, k.user.gid), "--workdir=" + innerWork, "--entrypoint=" + innerSelf,
	}
	if e.name == podman {
		// Left alone, podman passes on the host's proxy settings, passwords and all.
		args = append(args, "--http-proxy=false", "--read-only-tmpfs=false", "--image-volume=ignore")
		switch {
		case e.rootless && inVM():
			// The machine's user need not have the ids of Ralph's.
			args = append(args, fmt.Sprintf("--userns=keep-id:uid=%d,gid=%d", k.user.uid, k.user.gid))
		case e.rootless:
			args = append(args, "--userns=keep-id")
		}
	} else {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY"} {
			args = append(args, "--env="+name+"=", "--env="+strings.ToLower(name)+"=")
		}
	}
	if e.cgroups && k.caps.Memory > 0 {
		args = append(args, fmt.Sprintf("--memory=%d", k.caps.Memory), fmt.Sprintf("--memory-swap=%d", k.caps.Memory))
	}
	if e.cgroups && k.caps.Processes > 0 {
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
			args = append(args, "--mount=type=tmpfs,tmpfs-size=65536,"+e.emptyTmpfs()+"destination="+path)
		} else {
			mounts = append(mounts, mount{os.DevNull, path, false})
		}
	}
	for _, m := range mounts {
		if strings.Contains(m.source+m.target, ":") {
			return nil, fmt.Errorf("%s cannot mount %s, whose name has a colon", e.name, m.source)
		}
		mode := "ro"
		if m.writable {
			mode = "rw"
		}
		args = append(args, "--volume="+m.source+":"+m.target+":"+mode)
	}
	return args, nil
}
