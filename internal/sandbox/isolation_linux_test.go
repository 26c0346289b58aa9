package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"ralph/internal/config"
	"ralph/internal/need"
)

func TestRalphsFilesAndOtherRunsAreOutOfSight(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		// The worst case: Ralph's own files lie in a folder that is mounted.
		top := folder(t)
		data := filepath.Join(top, "data")
		key := write(filepath.Join(top, "app.pem"), "canary")
		write(filepath.Join(top, "tool"), "visible tool")
		s := must(New(Options{Kind: kind, Mounts: []string{top}, Hide: []string{data, key, ""}}))
		write(filepath.Join(data, "ralph.db"), "canary")
		mirror := filepath.Dir(write(filepath.Join(data, "mirror/object"), "visible object"))
		other := script(filepath.Dir(write(filepath.Join(data, "work/1/file"), "canary")), "echo canary >/tmp/file; echo ready; sleep 180")
		other.Env = append(other.Env, "KEY=canary")
		background(t, s, other)

		c := script(filepath.Dir(write(filepath.Join(data, "work/2/file"), "visible tree")),
			`cat file /tmp/file /proc/[0-9]*/environ /proc/[0-9]*/cmdline `+top+`/* `+data+`/* `+data+`/*/* `+data+`/*/*/* 2>/dev/null; true`)
		c.Binds = append(c.Binds, Bind{Path: mirror})
		out := succeed(t, s, c)
		if strings.Contains(out, "canary") {
			t.Errorf("a secret is in sight:\n%s", out)
		}
		for _, want := range []string{"visible tool", "visible object", "visible tree"} {
			equal(t, "seeing the "+want, strings.Contains(out, want), true)
		}
	})
}

func TestOnlyItsOwnFoldersCanBeWritten(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		mount, bind := folder(t), folder(t)
		check(os.Chmod(mount, 0o777))
		check(os.Chmod(bind, 0o777))
		c := script(folder(t), `for d in / /ralph /etc `+mount+` `+bind+` . "$HOME"; do (echo x >"$d/new") 2>/dev/null && echo "$d"; done`)
		c.Binds = append(c.Binds, Bind{Path: bind})
		equal(t, "the writable folders", succeed(t, must(New(Options{Kind: kind, Mounts: []string{mount}})), c), ".\n/ralph/home\n")
	})
}

func TestCommandsRunAsARealUnprivilegedUser(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		dir := folder(t)
		inherited := must(syscall.Open(write(filepath.Join(folder(t), "log"), ""), syscall.O_RDONLY, 0))
		defer syscall.Close(inherited)
		out := succeed(t, box(kind, config.Caps{}), script(dir, "id -u >file; id -un; ls /proc/self/fd; cat /proc/self/status"))

		uid := must(os.Stat(filepath.Join(dir, "file"))).Sys().(*syscall.Stat_t).Uid
		if inside := read(filepath.Join(dir, "file")); uid == 0 || inside != fmt.Sprintln(uid) {
			t.Errorf("the uid is %d on the host and %s inside", uid, inside)
		}
		// Descriptor 3 is the one through which ls reads the folder.
		for _, want := range []string{"ralph\n0\n1\n2\n3\nName:", "CapEff:\t0000000000000000", "NoNewPrivs:\t1"} {
			if !strings.Contains(out, want) {
				t.Errorf("%q is not in:\n%s", want, out)
			}
		}
	})
}

func TestToolchainsComeFromPathWithoutTheirCredentials(t *testing.T) {
	need.Program(t, "bwrap")
	home := folder(t)
	at := func(path string) string { return filepath.Join(home, path) }
	write(at(".cargo/bin/lone"), "#!/bin/sh\necho lone")
	write(at(".nvm/v20/bin/prefixed"), "#!/bin/sh\ncat "+at(".nvm/v20/lib/data"))
	write(at(".nvm/v20/lib/data"), "prefixed\n")
	write(at("tools/node_modules/cli/main"), "#!/bin/sh\ncat "+at("tools/node_modules/dep/data"))
	write(at("tools/node_modules/dep/data"), "linked\n")
	write(at("bin/keep"), "")
	write(at("lib/keep"), "")
	check(os.Symlink("../tools/node_modules/cli/main", at("bin/linked")))
	extra := write(at("elsewhere/extra"), "#!/bin/sh\necho extra")
	cat := "cat"
	for _, path := range []string{".npmrc", ".ssh/id", ".cargo/credentials.toml", ".nvm/v20/etc/npmrc", "tools/.npmrc", "elsewhere/notes"} {
		cat += " " + write(at(path), "canary")
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", strings.Join([]string{at(".cargo/bin"), at(".nvm/v20/bin"), at("bin"), home, ".", os.Getenv("PATH")}, ":"))

	s := must(New(Options{Kind: config.Bwrap, Programs: []string{extra, "not-installed"}}))
	out := succeed(t, s, script(folder(t), "lone; prefixed; linked; "+extra+"; "+cat+" 2>/dev/null; ! test -e /etc/shadow"))
	equal(t, "the output", out, "lone\nprefixed\nlinked\nextra\n")
}

func TestUnreadableToolchainsAreNamed(t *testing.T) {
	private := filepath.Dir(write(filepath.Join(folder(t), "bin/tool"), ""))
	check(os.Chmod(private, 0o700))
	t.Setenv("PATH", private)
	v := must(newView(Options{}, user{uid: borrowedID, gid: borrowedID, borrowed: true}))
	if said := strings.Join(v.describe(), "\n"); !strings.Contains(said, "uid 60999 cannot read "+private) {
		t.Errorf("the description is %q", said)
	}
}

func TestAMissingOrBrokenSandboxSaysWhatToInstall(t *testing.T) {
	bin := folder(t)
	check(os.Chmod(filepath.Dir(bin), 0o755))
	t.Setenv("PATH", bin)
	for kind, remedy := range map[config.SandboxKind]string{config.Bwrap: "apt install bubblewrap", config.Podman: "install podman"} {
		if _, err := New(Options{Kind: kind}); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("without %s: %v", kind, err)
		}
		write(filepath.Join(bin, string(kind)), "#!/bin/sh\necho no namespaces here >&2; exit 1")
		err := box(kind, config.Caps{}).Check(t.Context())
		if err == nil || !strings.Contains(err.Error(), remedy) || !strings.Contains(err.Error(), "no namespaces here") {
			t.Errorf("with a broken %s: %v", kind, err)
		}
	}
	if _, err := New(Options{Kind: config.Bwrap, Mounts: []string{filepath.Join(bin, "gone")}}); err == nil {
		t.Error("a mount that does not exist was accepted")
	}
}

// A plain folder stands in for the cgroup file system, which tests leave alone.
func TestOnlyADelegatedCgroupIsUsed(t *testing.T) {
	dir, self := folder(t), strconv.Itoa(os.Getpid())
	delegated := func(string) bool { return true }
	write(filepath.Join(dir, "cgroup.controllers"), "cpu memory pids\n")
	write(filepath.Join(dir, "cgroup.procs"), "1\n"+self+"\n")
	equal(t, "a shared cgroup", claimTree(dir, delegated), "")
	write(filepath.Join(dir, "cgroup.procs"), self+"\n")
	equal(t, "an unmarked cgroup", claimTree(dir, markedDelegated), "")
	equal(t, "the number of entries so far", len(must(os.ReadDir(dir))), 2)

	p := newProcess(exec.Command("true"), streams{})
	p.limits = limits{Memory: 1 << 20, Processes: 10}
	check(claimTree(dir, delegated).confine(p))
	defer p.release()
	group := must(filepath.Glob(filepath.Join(dir, "sandbox-*")))[0]
	equal(t, "Ralph's place", read(filepath.Join(dir, "ralph/cgroup.procs")), self)
	equal(t, "the caps", read(filepath.Join(group, "memory.max"))+" "+read(filepath.Join(group, "pids.max")), "1048576 74")
	write(filepath.Join(group, "memory.events"), "max 3\noom_kill 0\n")
	equal(t, "the reason before a kill", p.passedCap(), Exited)
	write(filepath.Join(group, "memory.events"), "max 3\noom_kill 1\n")
	equal(t, "the reason after one", p.passedCap(), Memory)
}
