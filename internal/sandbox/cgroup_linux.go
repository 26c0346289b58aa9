package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A cgroupTree is a version 2 cgroup in which Ralph may make one for each
// sandbox. Empty means that there is none.
type cgroupTree string

var delegatedTree = sync.OnceValue(func() cgroupTree {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	own, ok := strings.CutPrefix(strings.TrimSpace(string(membership)), "0::")
	if !ok {
		return ""
	}
	return claimTree(filepath.Join("/sys/fs/cgroup", own), markedDelegated)
})

// markedDelegated looks for the mark of systemd's Delegate=yes. Being able to
// write to a cgroup, as root always is, does not make it Ralph's.
func markedDelegated(dir string) bool {
	return slices.ContainsFunc([]string{"user.delegate", "trusted.delegate"}, func(name string) bool {
		value := make([]byte, 1)
		n, err := unix.Getxattr(dir, name, value)
		return err == nil && n == 1 && value[0] == '1'
	})
}

// claimTree readies Ralph's own cgroup, if it is delegated and Ralph is alone
// in it. A cgroup with controllers for its children may hold no process, so
// Ralph moves into a child.
func claimTree(dir string, delegated func(dir string) bool) cgroupTree {
	self := strconv.Itoa(os.Getpid())
	controllers := cgroupWords(dir, "cgroup.controllers")
	if !delegated(dir) || !slices.Contains(controllers, "memory") || !slices.Contains(controllers, "pids") ||
		!slices.Equal(cgroupWords(dir, "cgroup.procs"), []string{self}) {
		return ""
	}
	leaf := filepath.Join(dir, "ralph")
	if os.MkdirAll(leaf, 0o755) != nil || cgroupSet(leaf, "cgroup.procs", self) != nil ||
		cgroupSet(dir, "cgroup.subtree_control", "+memory +pids") != nil {
		return ""
	}
	return cgroupTree(dir)
}

// confine has p start in a new cgroup that enforces its limits.
func (t cgroupTree) confine(p *process) error {
	if t == "" {
		return nil
	}
	dir, err := os.MkdirTemp(string(t), "sandbox-")
	if err != nil {
		return fmt.Errorf("making a cgroup: %w", err)
	}
	handle, err := os.Open(dir)
	p.release = func() { _, _ = handle.Close(), os.Remove(dir) }
	if p.limits.Memory > 0 {
		err = errors.Join(err, cgroupSet(dir, "memory.max", strconv.FormatInt(p.limits.Memory, 10)), cgroupSet(dir, "memory.oom.group", "1"))
		_ = cgroupSet(dir, "memory.swap.max", "0") // Missing where swap is not accounted.
	}
	if p.limits.Processes > 0 {
		err = errors.Join(err, cgroupSet(dir, "pids.max", strconv.Itoa(p.limits.Processes+spareProcesses)))
	}
	if err != nil {
		return fmt.Errorf("setting up the cgroup %s: %w", dir, err)
	}
	p.cmd.SysProcAttr.UseCgroupFD, p.cmd.SysProcAttr.CgroupFD = true, int(handle.Fd())
	p.passedCap = func() Reason {
		switch {
		case cgroupCounted(dir, "memory.events", "oom_kill"):
			return Memory
		case cgroupCounted(dir, "pids.events", "max"):
			return Processes
		}
		return Exited
	}
	return nil
}

func cgroupSet(dir, file, value string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o644)
}

func cgroupWords(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(text))
}

// cgroupCounted reports whether a counter in a cgroup's file is above zero.
func cgroupCounted(dir, file, counter string) bool {
	words := cgroupWords(dir, file)
	i := slices.Index(words, counter)
	return i >= 0 && i+1 < len(words) && words[i+1] != "0"
}
