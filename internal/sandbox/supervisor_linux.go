package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// takeCharge makes orphans the supervisor's children, and keeps the command,
// which runs as the same user, out of its memory and descriptors.
func takeCharge() error {
	// Whatever Ralph's own parent left open has come down to here.
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= controlFD {
			unix.CloseOnExec(fd)
		}
	}
	err = errors.Join(err, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	if err != nil {
		return fmt.Errorf("becoming the supervisor: %w", err)
	}
	return nil
}

// killDescendants returns when the supervisor has no child left. Each round's
// orphans become its children for the next.
func killDescendants() {
	self := os.Getpid()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return
		case pid > 0:
			continue
		case self == 1:
			_ = unix.Kill(-1, unix.SIGKILL) // Everything else in the namespace.
		default:
			for _, pid := range otherProcesses() {
				if procNumber(procFile(pid, "status"), "PPid") == int64(self) {
					_ = unix.Kill(pid, unix.SIGKILL)
				}
			}
		}
		time.Sleep(time.Millisecond)
	}
}

// impose sets the resource limits for the next child. The kernel counts
// processes per user namespace, so one sandbox cannot use up another's.
func (l limits) impose() (restore func(), err error) {
	restore = func() {}
	if l.Rlimits && l.Memory > 0 {
		data := uint64(l.Memory + spareMemory)
		err = lower(unix.RLIMIT_DATA, data, data)
	}
	if l.Rlimits && l.Processes > 0 {
		// The supervisor keeps more, since Go dies when it cannot start a thread.
		theirs := uint64(l.Processes + spareProcesses)
		ours := theirs + spareProcesses
		err = errors.Join(err, lower(unix.RLIMIT_NPROC, theirs, ours))
		restore = func() { _ = lower(unix.RLIMIT_NPROC, ours, ours) }
	}
	if err != nil {
		return nil, fmt.Errorf("setting resource limits: %w", err)
	}
	return restore, nil
}

// lower sets a resource limit, no higher than the host already allows.
func lower(resource int, soft, hard uint64) error {
	var now unix.Rlimit
	if err := unix.Getrlimit(resource, &now); err != nil {
		return err
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: min(soft, now.Max), Max: min(hard, now.Max)})
}

// passed adds up the sandbox's processes and names a cap that they are past.
func (l limits) passed() Reason {
	if l.Memory == 0 && l.Processes == 0 {
		return Exited
	}
	const own = "/sys/fs/cgroup"
	if l.Contained && (cgroupCounted(own, "memory.events", "oom_kill") || cgroupCounted(own, "memory/memory.oom_control", "oom_kill")) {
		return Memory
	}
	var threads, memory int64
	resident := map[int]int64{}
	for _, pid := range otherProcesses() {
		status := procFile(pid, "status")
		threads += procNumber(status, "Threads")
		resident[pid] = (procNumber(status, "RssAnon") + procNumber(status, "RssShmem")) << 10
		memory += resident[pid]
	}
	if l.Processes > 0 && threads > int64(l.Processes) {
		return Processes
	}
	if l.Memory == 0 || memory <= l.Memory {
		return Exited
	}
	// That sum counts a page once for each process that shares it. The exact
	// figure is slow to get, so it is asked for only now.
	for pid, rough := range resident {
		rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if !errors.Is(err, os.ErrPermission) {
			memory += (procNumber(rollup, "Pss_Anon")+procNumber(rollup, "Pss_Shmem"))<<10 - rough
		}
	}
	if memory > l.Memory {
		return Memory
	}
	return Exited
}

func otherProcesses() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

// procFile is empty for a process that has just ended.
func procFile(pid int, name string) []byte {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return text
}

// procNumber returns the number on a line such as "RssAnon:  512 kB", or 0.
func procNumber(text []byte, key string) int64 {
	_, rest, _ := bytes.Cut(text, []byte("\n"+key+":"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.Trim(line, " \tkB")), 10, 64)
	return n
}
