package sandbox

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	osuser "os/user"
	"path/filepath"
	"regexp"
	"slices"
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
	as := func(stdin []byte, args ...string) string {
		t.Helper()
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.SysProcAttr, cmd.Stdin = home, attr, bytes.NewReader(stdin)
		cmd.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home + "/run", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", imageVar + "=" + image}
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

// fakeDocker puts on PATH a docker that records its calls, an argument a line,
// and cannot run a container.
func fakeDocker(t *testing.T) (calls func() []string) {
	bin := folder(t)
	log := write(filepath.Join(bin, "log"), "")
	write(filepath.Join(bin, "docker"), `#!/bin/sh
printf '%s\n' "$@" >>`+log+`
case $1 in
info) echo '{"MemoryLimit": true, "PidsLimit": true}' ;;
image) test -e `+bin+`/built ;;
build) : >`+bin+`/built ;;
run) echo 'the stand-in runs nothing' >&2; exit 125 ;;
esac`)
	t.Setenv("PATH", bin)
	return func() []string { return strings.Split(read(log), "\n") }
}

func TestDockersCommandLine(t *testing.T) {
	calls := fakeDocker(t)
	s := box(config.Podman, config.Caps{Memory: config.GB, Processes: 100, Tmp: config.MB})
	check(s.Check(t.Context()))
	if said := s.Describe(); !strings.Contains(said, "docker runs") || !strings.Contains(said, "by cgroups") {
		t.Errorf("the description is %q", said)
	}
	c := script(folder(t), "echo canary")
	c.Env, c.Image = []string{"KEY=canary"}, Image{Name: "example.test/tools:1"}
	if _, err := s.Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), "the stand-in runs nothing") {
		t.Errorf("got %v, want the engine's own words", err)
	}

	args, id := calls(), strconv.Itoa(s.user.uid)
	for _, want := range []string{
		"pull", "run", "rm", "example.test/tools:1", "--network=none", "--read-only", "--cap-drop=ALL",
		"--memory=1073741824", "--pids-limit=164", "--tmpfs=/tmp:rw,exec,mode=1777,size=1048576", "--env=https_proxy=",
		"--user=" + id + ":" + strconv.Itoa(s.user.gid), "--volume=" + c.Dir + ":/ralph/work:rw",
	} {
		equal(t, "passing "+want, slices.Contains(args, want), true)
	}
	for _, unwanted := range []string{"canary", "--userns", "--http-proxy", "--read-only-tmpfs", "--image-volume"} {
		equal(t, "passing "+unwanted, strings.Contains(strings.Join(args, " "), unwanted), false)
	}
}

func TestImagesAreCheckedAndBuiltOnce(t *testing.T) {
	calls := fakeDocker(t)
	e, context := must(findEngine()), folder(t)
	write(filepath.Join(context, "Containerfile"), "FROM scratch\n")
	check(os.Symlink(write(filepath.Join(folder(t), "private"), ""), filepath.Join(context, "link")))
	for _, bad := range []Image{{}, {Name: "--help"}, {Name: "oci-archive:" + context}, {Context: context, Containerfile: "link"}, {Context: context, Containerfile: "gone"}} {
		if _, err := e.image(t.Context(), bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
	equal(t, "the calls for bad images", strings.Join(calls(), ""), "")

	image := Image{Context: context, Containerfile: "Containerfile"}
	equal(t, "the second name", must(e.image(t.Context(), image)), must(e.image(t.Context(), image)))
	equal(t, "the number of builds", strings.Count(strings.Join(calls(), " "), " build "), 1)
}
