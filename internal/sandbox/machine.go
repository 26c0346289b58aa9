package sandbox

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
)

// hostOS is a variable so that a test on Linux can take the paths of macOS.
var hostOS = runtime.GOOS

// inVM reports whether containers run in a virtual machine. That cannot run
// Ralph's own binary, and sees only some of the host's folders.
func inVM() bool { return hostOS != "linux" }

// linuxSelf returns the binary to run as a container's supervisor. Off Linux it
// is where `GOOS=linux go install` and the release's archive put it.
func linuxSelf() (string, error) {
	self, err := os.Executable()
	if err != nil || !inVM() {
		return self, err
	}
	if self, err = filepath.EvalSymlinks(self); err != nil {
		return "", err
	}
	twin := filepath.Join(filepath.Dir(self), "linux_"+runtime.GOARCH, "ralph")
	if err := checkTwin(twin); err != nil {
		return "", fmt.Errorf("containers need this same version of Ralph for Linux, at %[1]s, but %[2]w: "+
			"copy it there from the release's archive, or in Ralph's source run: GOOS=linux go build -o '%[1]s' ./cmd/ralph", twin, err)
	}
	return twin, nil
}

// checkTwin insists on one version, since a supervisor of another might pass
// over a part of its plan.
func checkTwin(path string) error {
	theirs, err := buildinfo.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return errors.New("it is not there")
	}
	if err != nil || !slices.Contains(theirs.Settings, debug.BuildSetting{Key: "GOOS", Value: "linux"}) {
		return errors.New("that file is no Go program for Linux")
	}
	if ours, ok := debug.ReadBuildInfo(); ok && ours.Main.Version != theirs.Main.Version {
		return fmt.Errorf("that one is %s and this is %s", theirs.Main.Version, ours.Main.Version)
	}
	return nil
}

// linkOrCopy gives a program a second name.
func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
