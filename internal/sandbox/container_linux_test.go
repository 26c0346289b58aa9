package sandbox

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	osuser "os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"ralph/internal/config"
	"ralph/internal/need"
)

// podmanUser runs rootless podman when the tests run as root.
const podmanUser = "ralph-test"

// TestRootlessPodman imports an image made of this host's programs, and runs
// all the other tests again, as an ordinary user and with podman among the kinds.
// Then it runs podman's as on macOS: through the remote client, with the paths
// that a virtual machine needs.
func TestRootlessPodman(t *testing.T) {
	need.Slow(t)
	for _, program := range []string{"podman", "runc", "newuidmap", "bwrap"} {
		need.Program(t, program)
	}
	home := folder(t)
	check(os.Chmod(filepath.Dir(home), 0o755))
	self := write(filepath.Join(home, "sandbox.test"), read(must(os.Executable())))
	write(filepath.Join(home, ".config/containers/storage.conf"), "[storage]\ndriver = 'vfs'\n")
	write(filepath.Join(home, ".config/containers/containers.conf"), "[engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'file'\n")
	check(os.Mkdir(filepath.Join(home, "run"), 0o700))

	account, attr := must(osuser.Current()), &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		var err error
		if account, err = osuser.Lookup(podmanUser); err != nil {
			t.Skipf("needs a user for rootless podman: useradd %s", podmanUser)
		}
		u := user{uid: must(strconv.Atoi(account.Uid)), gid: must(strconv.Atoi(account.Gid)), borrowed: true}
		check((&Sandbox{user: u}).Prepare(home))
		attr.Credential = &syscall.Credential{Uid: uint32(u.uid), Gid: uint32(u.gid)}
	}
	if ranges, _ := os.ReadFile("/etc/subuid"); !bytes.Contains(ranges, []byte(account.Username+":")) {
		t.Skipf("needs a range for %s in /etc/subuid and /etc/subgid", account.Username)
	}
	const image = "localhost/ralph-test:latest"
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.SysProcAttr = home, attr
		cmd.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home + "/run", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", imageVar + "=" + image}
		return cmd
	}
	as := func(stdin []byte, args ...string) string {
		t.Helper()
		cmd := command(args...)
		cmd.Stdin = bytes.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v\n%s", args, err, out)
		}
		return string(out)
	}
	// The second ends the process that holds podman's user namespace.
	defer as(nil, "podman", "system", "migrate")
	defer as(nil, "podman", "rmi", "--all", "--force")

	as(imageOf(self, "sh", "cat", "chmod", "env", "head", "id", "ln", "ls", "mkdir", "sleep"), "podman", "import", "--change=ENV PATH=/bin", "-", image)
	if out := as(nil, self, "-test.v", "-test.skip=TestRootlessPodman"); !strings.Contains(out, "--- PASS: TestMemory/podman") {
		t.Error("the tests did not pass under podman")
	}

	socket := home + "/run/podman.sock"
	service := command("podman", "system", "service", "--time=0", "unix://"+socket)
	check(service.Start())
	defer func() { _, _ = service.Process.Signal(syscall.SIGTERM), service.Wait() }()
	eventually(t, "podman serves its socket", func() bool { return command("podman", "--url=unix://"+socket, "version").Run() == nil })
	write(filepath.Join(home, "linux_"+runtime.GOARCH, "ralph"), read(self))
	out := as(nil, "env", "CONTAINER_HOST=unix://"+socket, systemVar+"=darwin", self, "-test.v", "-test.run=/podman", "-test.skip=TestRootlessPodman|TestOnMacOS")
	if !strings.Contains(out, "--- PASS: TestForwardsAppearOnLoopback/podman") {
		t.Error("the tests did not pass as on macOS")
	}
	eventually(t, "no container is left", func() bool { return as(nil, "podman", "ps", "--all", "--quiet") == "" })
}

// imageOf returns a tar file with the programs, and the libraries that they and
// the test binary need.
func imageOf(self string, programs ...string) []byte {
	files, binaries := map[string]string{}, []string{self}
	for _, program := range programs {
		files["/bin/"+program] = must(exec.LookPath(program))
		binaries = append(binaries, files["/bin/"+program])
	}
	listing, _ := exec.Command("ldd", binaries...).Output() // It fails on a static binary.
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(string(listing), -1) {
		files[match[1]] = match[1]
	}
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for name, source := range files {
		content := must(os.ReadFile(source))
		check(archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(content))}))
		must(archive.Write(content))
	}
	check(archive.Close())
	return out.Bytes()
}

func TestOnlyPodmanBuildsAContainerfile(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		s, c := box(kind, config.Caps{}), script(folder(t), `cat /version 2>/dev/null; echo " $FROM_IMAGE"`)
		c.Image = Image{Context: folder(t), Containerfile: "ci/Containerfile"}
		write(filepath.Join(c.Image.Context, "ci/Containerfile"), "FROM "+os.Getenv(imageVar)+"\nCOPY version /version\nENV FROM_IMAGE=yes\n")
		for _, version := range []string{"one", "two"} {
			write(filepath.Join(c.Image.Context, "version"), version)
			want := map[config.SandboxKind]string{config.Podman: version + " yes\n", config.Bwrap: " \n"}[kind]
			equal(t, "the output", succeed(t, s, c), want)
		}
	})
}
