package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ralph/internal/config"
)

const bwrapRemedy = "install bubblewrap 0.8 or later (apt install bubblewrap) and let unprivileged users make " +
	"user namespaces, which AppArmor on Ubuntu and a container's default profile forbid; or set sandbox: podman"

// selfFD is the descriptor through which bwrap runs Ralph's binary.
const selfFD = controlFD + 1

// bwrap runs the host's own toolchains in new namespaces.
type bwrap struct {
	program string
	caps    config.Caps
	user    user
	view    *view
	// cgroups is empty where none is delegated.
	cgroups cgroupTree
}

func newBwrap(o Options, u user) (launcher, error) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, fmt.Errorf("the bwrap sandbox is not installed: %s", bwrapRemedy)
	}
	view, err := newView(o, u)
	if err != nil {
		return nil, err
	}
	return &bwrap{program: program, caps: o.Caps, user: u, view: view, cgroups: delegatedTree()}, nil
}

func (b *bwrap) remedy() string { return bwrapRemedy }

func (b *bwrap) describe() []string {
	return append([]string{
		fmt.Sprintf("bwrap runs commands as uid %d, with no network of their own.", b.user.uid),
		describeCaps(b.caps, b.cgroups != ""),
	}, b.view.describe()...)
}

func (b *bwrap) launch(_ context.Context, c *Command, std streams) (*process, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	files, err := b.files()
	files = append([]*os.File{theirs}, files...)
	defer func() {
		for _, f := range files {
			_ = f.Close()
		}
	}()
	if err != nil {
		_ = ours.Close()
		return nil, err
	}

	var st stage
	cmd := exec.Command(b.program, b.args(c, &st)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", []string{}, files
	p := newProcess(cmd, std)
	p.link = socketLink{ours}
	p.env = append(toolchainEnv(), "PATH="+strings.Join(b.view.path, ":"), "TMPDIR=/tmp")
	p.limits = limits{Memory: int64(b.caps.Memory), Processes: b.caps.Processes, Rlimits: b.cgroups == ""}
	if b.user.borrowed {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(b.user.uid), Gid: uint32(b.user.gid)}
	}
	if err = b.cgroups.confine(p); err == nil {
		err = st.start(p)
	}
	if err != nil {
		_ = ours.Close()
		p.release()
		return nil, err
	}
	return p, nil
}

func (b *bwrap) textFiles() []textFile {
	return append(b.user.accounts(), textFile{"/etc/hosts", "127.0.0.1 localhost " + userName + "\n"})
}

// files returns the descriptors from selfFD on: Ralph's binary, which the user
// may be unable to reach by name, and then the text files.
func (b *bwrap) files() ([]*os.File, error) {
	self, err := os.Open("/proc/self/exe")
	if err == nil && !b.user.may(mayRead|mayEnter, self.Name()) {
		defer self.Close()
		self, err = memoryFile(self)
	}
	if err != nil {
		return nil, fmt.Errorf("opening Ralph's own binary: %w", err)
	}
	files := []*os.File{self}
	for _, f := range b.textFiles() {
		file, err := memoryFile(strings.NewReader(f.text))
		if err != nil {
			return files, fmt.Errorf("making %s: %w", f.path, err)
		}
		files = append(files, file)
	}
	return files, nil
}

func memoryFile(content io.Reader) (*os.File, error) {
	fd, err := unix.MemfdCreate("ralph", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "ralph")
	if _, err = io.Copy(file, content); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// args lays the file system out from the bottom up: a later mount covers an
// earlier one.
func (b *bwrap) args(c *Command, st *stage) []string {
	args := []string{
		"--unshare-all", "--unshare-user", "--disable-userns", "--hostname", userName,
		"--die-with-parent", "--new-session", "--as-pid-1", "--proc", "/proc", "--dev", "/dev",
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		if b.caps.Tmp > 0 {
			args = append(args, "--size", strconv.FormatInt(int64(b.caps.Tmp), 10))
		}
		args = append(args, "--perms", "1777", "--tmpfs", dir)
	}
	for _, path := range b.view.shown {
		// A toolchain may be removed while Ralph runs.
		args = append(args, "--ro-bind-try", st.source(path, b.user), path)
	}
	for _, link := range slices.Sorted(maps.Keys(b.view.links)) {
		if !b.view.covers(link) {
			args = append(args, "--symlink", b.view.links[link], link)
		}
	}
	// These hold only mount points. Sealed at the end, they need no size.
	sealed := []string{"/dev", "/"}
	for _, path := range b.view.exposed() {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			args, sealed = append(args, "--tmpfs", path), append(sealed, path)
		} else {
			args = append(args, "--dev-bind", os.DevNull, path)
		}
	}
	for i, f := range b.textFiles() {
		args = append(args, "--perms", "0644", "--ro-bind-data", strconv.Itoa(selfFD+1+i), f.path)
	}
	for _, m := range c.mounts() {
		flag := "--ro-bind"
		if m.writable {
			flag = "--bind"
		}
		args = append(args, flag, st.source(m.source, b.user), m.target)
	}
	for _, path := range sealed {
		args = append(args, "--remount-ro", path)
	}
	return append(args, "--", "/proc/self/fd/"+strconv.Itoa(selfFD), supervisorArg)
}
