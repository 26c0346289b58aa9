package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ralph/deploy"
	"ralph/internal/config"
)

// fakeDocker makes PATH a folder with a docker that records its calls, an
// argument a line, and cannot run a container.
func fakeDocker(t *testing.T) (calls func() []string) {
	bin := folder(t)
	log := write(filepath.Join(bin, "log"), "")
	write(filepath.Join(bin, "docker"), `#!/bin/sh
printf '%s\n' "$@" >>`+log+`
case $1 in
info) echo '{"MemoryLimit": true, "PidsLimit": true}' ;;
image) test -e "`+bin+`/${3#*/}" ;;
build) /bin/cat "${3#--file=}" >"`+bin+`/${2#*/}" ;;
run) echo 'the stand-in runs nothing' >&2; exit 125 ;;
esac`)
	t.Setenv("PATH", bin)
	return func() []string { return strings.Split(read(log), "\n") }
}

// pretend has a test take the paths of another system.
func pretend(t *testing.T, system string) {
	was := hostOS
	hostOS = system
	t.Cleanup(func() { hostOS = was })
}

func TestDockersCommandLine(t *testing.T) {
	pretend(t, "linux")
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
	equal(t, "the number of folders beside the tree", len(must(os.ReadDir(filepath.Dir(c.Dir)))), 1)
}

func TestTheFirstEngineThatAnswersIsUsed(t *testing.T) {
	fakeDocker(t)
	write(filepath.Join(os.Getenv("PATH"), podman), "#!/bin/sh\necho the machine is stopped >&2; exit 125")
	equal(t, "the engine", must(must(findEngines()).running()).name, docker)

	write(filepath.Join(os.Getenv("PATH"), podman), "#!/bin/sh\necho {}")
	equal(t, "the engine once podman runs", must(must(findEngines()).running()).name, podman)
}

func TestImagesAreCheckedAndBuiltOnce(t *testing.T) {
	calls := fakeDocker(t)
	e, context := &must(findEngines()).installed[0], folder(t)
	write(filepath.Join(context, "Containerfile"), "FROM scratch\n")
	check(os.Symlink(write(filepath.Join(folder(t), "private"), ""), filepath.Join(context, "link")))
	for _, bad := range []Image{{Name: "--help"}, {Name: "oci-archive:" + context}, {Context: context, Containerfile: "link"}, {Context: context, Containerfile: "gone"}} {
		if _, err := e.image(t.Context(), bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
	equal(t, "the calls for bad images", strings.Join(calls(), ""), "")

	image := Image{Context: context, Containerfile: "Containerfile"}
	equal(t, "the second name", must(e.image(t.Context(), image)), must(e.image(t.Context(), image)))
	equal(t, "the number of builds", strings.Count(strings.Join(calls(), " "), " build "), 1)
}

func TestTheBaseImageIsBuiltOnceByWhateverNeedsIt(t *testing.T) {
	context := filepath.Dir(write(filepath.Join(folder(t), "Containerfile"), "FROM localhost/ralph-base\n"))
	for name, first := range map[string]Image{
		"no image": {}, "its name": {Name: baseImage}, "a layer on it": {Context: context, Containerfile: "Containerfile"},
	} {
		t.Run(name, func(t *testing.T) {
			calls := fakeDocker(t)
			e := &must(findEngines()).installed[0]
			var said []string
			first.Log = func(line string) { said = append(said, line) }
			must(e.image(t.Context(), first))
			equal(t, "the recipe is the shipped one", read(filepath.Join(os.Getenv("PATH"), "ralph-base")) == deploy.Containerfile(), true)
			equal(t, "the notice", strings.HasPrefix(said[0], "Building localhost/ralph-base, once"), true)

			equal(t, "the default image", must(e.image(t.Context(), Image{})), baseImage)
			equal(t, "the builds of the base", strings.Count(strings.Join(calls(), " "), "--target=base"), 1)
		})
	}
}

func TestOnMacOSEachMissingPieceIsNamed(t *testing.T) {
	pretend(t, "darwin")
	refused := func(want string) {
		t.Helper()
		if _, err := New(Options{Kind: config.Podman}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	t.Setenv("PATH", folder(t))
	refused("podman machine init")
	fakeDocker(t)
	refused(filepath.Join("linux_"+runtime.GOARCH, "ralph") + "' ./cmd/ralph")

	if err := checkTwin(write(filepath.Join(folder(t), "ralph"), "#!/bin/sh")); err == nil || !strings.Contains(err.Error(), "no Go program for Linux") {
		t.Errorf("a script as the Linux program: %v", err)
	}
}

// A virtual machine sees the folder of the work tree, and little else.
func TestOnMacOSAllThatIsMountedLiesBesideTheWorkTree(t *testing.T) {
	pretend(t, "linux")
	calls := fakeDocker(t)
	s := box(config.Podman, config.Caps{})
	pretend(t, "darwin")
	top := folder(t)
	c := Command{Args: []string{"true"}, Dir: filepath.Join(top, "tree"), Home: filepath.Join(top, "home")}
	check(os.Mkdir(c.Dir, 0o755))
	check(os.Mkdir(c.Home, 0o755))
	if _, err := s.Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), "must share the folder "+top) {
		t.Errorf("got %v, want the folder to share", err)
	}
	volumes := slices.DeleteFunc(calls(), func(arg string) bool { return !strings.HasPrefix(arg, "--volume=") })
	equal(t, "the number of mounts", len(volumes), 5)
	for _, volume := range volumes {
		equal(t, volume+" is in "+top, strings.HasPrefix(volume, "--volume="+top+"/"), true)
	}
}
