package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"ralph/internal/dirlock"
)

// settings is the whole configuration of the mirror and of the host's
// directory. Nothing collects garbage unasked, because workdirs borrow objects,
// and the sandbox's user can read them whatever Ralph's umask is.
const settings = `[core]
	bare = true
	hooksPath = /dev/null
	fsmonitor = false
	quotePath = false
	logAllRefUpdates = false
	sharedRepository = 0644
[gc]
	auto = 0
	autoDetach = false
[maintenance]
	auto = false
[checkout]
	workers = 0
	thresholdForParallelism = 2000
[http]
	lowSpeedLimit = 1
	lowSpeedTime = 120
`

// initDir lays out a git directory with the given files, without the cost of
// running git. HEAD comes last, so a directory that has one is whole.
func initDir(dir, head string, files map[string]string) error {
	for _, sub := range []string{"refs", "objects", "objects/info", "objects/pack"} {
		path := filepath.Join(dir, sub)
		if err := errors.Join(os.MkdirAll(path, 0o755), os.Chmod(path, 0o755)); err != nil {
			return err
		}
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := errors.Join(os.WriteFile(path, []byte(content), 0o644), os.Chmod(path, 0o644)); err != nil {
			return err
		}
	}
	draft := filepath.Join(dir, "HEAD.new")
	if err := os.WriteFile(draft, []byte("ref: refs/heads/"+head+"\n"), 0o644); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(dir, "HEAD"))
}

// Heads are the commits that a remote's branches were at.
type Heads struct {
	Base string
	// Branch is empty if the branch does not exist.
	Branch string
}

var (
	hashPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)
	badBranch   = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^[-/]|[./]$|^@?$`)
)

// Fetch brings the mirror up to date with two branches. The base may also be a
// commit's hash.
func (w *Workdir) Fetch(ctx context.Context, base, branch string) (Heads, error) {
	baseRef, baseSpec, err := tracking(base)
	if err != nil {
		return Heads{}, err
	}
	branchRef, branchSpec, err := tracking(branch)
	if err != nil {
		return Heads{}, err
	}
	var heads Heads
	err = w.withMirror(ctx, func(lock *os.File) error {
		if err := w.fetch(ctx, lock, w.remote, baseSpec, branchSpec); err != nil {
			return fmt.Errorf("fetching %s: %w", w.remote.URL, err)
		}
		refs, err := in(w.mirror, "for-each-ref", "--format=%(refname) %(objectname)", baseRef, branchRef).output(ctx)
		at := map[string]string{}
		for line := range strings.Lines(refs) {
			ref, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
			at[ref] = commit
		}
		heads = Heads{Base: at[baseRef], Branch: at[branchRef]}
		return err
	})
	if err != nil {
		return Heads{}, err
	}
	if heads.Base == "" {
		return Heads{}, RefusedError(fmt.Sprintf("the base branch %s does not exist; push it, or set `base` to one that does", base))
	}
	return heads, copyShallow(w.mirror, w.gitDir)
}

// tracking returns the mirror's ref for a branch or commit, and the refspec
// that updates it. A pattern, unlike a name, may match nothing, so one request
// also learns that a branch is missing. Each name has a folder of its own, so
// that a deleted branch a is never in the way of a/b.
func tracking(name string) (ref, refspec string, err error) {
	if badBranch.MatchString(name) {
		return "", "", RefusedError(fmt.Sprintf("git does not allow a branch called %q; change `base` or `branch`", name))
	}
	ref = fmt.Sprintf("refs/ralph/%.10x/head", sha256.Sum256([]byte(name)))
	if hashPattern.MatchString(name) {
		return ref, "+" + name + ":" + ref, nil
	}
	return ref, "+refs/heads/" + name + "*:" + ref + "*", nil
}

// withMirror calls update as the mirror's only writer.
func (w *Workdir) withMirror(ctx context.Context, update func(lock *os.File) error) error {
	lock, err := dirlock.Own(ctx, w.mirror)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(filepath.Join(w.mirror, "HEAD")); err != nil {
		if err := initDir(w.mirror, "none", map[string]string{"config": settings}); err != nil {
			return fmt.Errorf("creating a mirror: %w", err)
		}
	}
	return update(lock)
}

func (w *Workdir) fetch(ctx context.Context, lock *os.File, from Remote, refspecs ...string) error {
	args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head",
		"--no-recurse-submodules", "--no-auto-maintenance", "--no-show-forced-updates", "--update-shallow"}
	if from.isLocal() {
		// Ralph was pointed at it, and cannot see the settings that say it is safe.
		args = append(args, "--upload-pack=git -c 'safe.directory=*' upload-pack")
	}
	c, err := from.sign(ctx, in(w.mirror, append(append(args, "--", from.URL), refspecs...)...))
	if err != nil {
		return err
	}
	c.lock = lock
	if err = c.run(ctx); err != nil && removeStaleLocks(w.mirror) {
		err = c.run(ctx)
	}
	return err
}

// removeStaleLocks deletes what a killed git left in a mirror that nobody else
// is writing to, and reports whether there was any.
func removeStaleLocks(mirror string) (found bool) {
	_ = filepath.WalkDir(mirror, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.HasSuffix(path, ".lock") && os.Remove(path) == nil {
			found = true
		}
		return nil
	})
	return found
}

// copyShallow tells a borrower of objects where a shallow clone's history ends.
func copyShallow(from, to string) error {
	ends, err := os.ReadFile(filepath.Join(from, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to, "shallow"), ends, 0o644)
}

var corruption = regexp.MustCompile(`is corrupt|object file \S+ is empty|bad object refs/|unable to read (sha1 file|tree)|inflate: data stream error`)

// IsCorrupt reports whether err comes of a damaged mirror, as a power cut can leave one.
func IsCorrupt(err error) bool { return corruption.MatchString(err.Error()) }

// DropMirror empties the mirror, so that the next fetch starts afresh.
func (w *Workdir) DropMirror(ctx context.Context) error {
	return w.withMirror(ctx, func(*os.File) (err error) {
		for _, name := range []string{"HEAD", "packed-refs", "refs", "shallow", "objects"} {
			err = errors.Join(err, os.RemoveAll(filepath.Join(w.mirror, name)))
		}
		return err
	})
}

// Compact packs a mirror's objects if there are many. No workdir may be using it.
func Compact(ctx context.Context, mirror string) error {
	if _, err := os.Stat(filepath.Join(mirror, "HEAD")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return dirlock.IfIdle(mirror, func() error {
		return in(mirror, "gc", "--auto", "--quiet").
			with("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=gc.auto", "GIT_CONFIG_VALUE_0=6700").run(ctx)
	})
}
