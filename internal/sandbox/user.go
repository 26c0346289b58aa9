package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

const (
	// userName is what the sandbox's user is called inside.
	userName = "ralph"
	// borrowedID is the uid and gid of sandboxes when Ralph is root. Neither
	// Debian nor systemd hands it out, and unlike nobody no daemon runs as it.
	borrowedID = 60999
)

// A user is who commands run as, on the host as well as inside.
type user struct {
	uid, gid int
	// borrowed is set when that is not Ralph's own user, so that files have to
	// be handed over.
	borrowed bool
}

func currentUser() user { return user{uid: os.Geteuid(), gid: os.Getegid()} }

// unprivilegedUser is the current user, unless that is root.
func unprivilegedUser() user {
	if os.Geteuid() == 0 {
		return user{uid: borrowedID, gid: borrowedID, borrowed: true}
	}
	return currentUser()
}

func (u user) owns(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == u.uid
}

// The permissions that may asks about.
const (
	mayRead  fs.FileMode = 4
	mayEnter fs.FileMode = 1
)

// may reports whether the mode of path lets a borrowed user do something. For
// Ralph's own user, what Ralph could find is good enough.
func (u user) may(want fs.FileMode, path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	if !u.borrowed || u.owns(info) {
		return true
	}
	return info.Mode()&want == want
}

// accounts returns the files, by path, in which programs look up the user.
func (u user) accounts() []textFile {
	return []textFile{
		{"/etc/passwd", fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", userName, u.uid, u.gid, innerHome)},
		{"/etc/group", fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", userName, u.gid)},
	}
}

// A textFile is made up for the sandbox, in place of the host's.
type textFile struct{ path, text string }
