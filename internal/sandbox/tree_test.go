package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ralph/internal/config"
)

func TestRemoveDefeatsEveryMode(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		dir, outside := folder(t), folder(t)
		write(filepath.Join(outside, "file"), "kept")
		check(os.Chmod(outside, 0o500))
		succeed(t, box(kind, config.Caps{}), script(dir, `
			mkdir -p a/b/c/d/e mod/v1 && echo x >a/b/c/d/e/f && echo x >mod/v1/f && ln -s `+outside+` a/link &&
			chmod -R a-w mod && chmod 0 a/b/c/d/e/f a/b/c/d a/b a .`))

		check(Remove(dir))
		if _, err := os.Lstat(dir); !os.IsNotExist(err) {
			t.Errorf("the tree is still there: %v", err)
		}
		equal(t, "the file behind the link", read(filepath.Join(outside, "file")), "kept")
		equal(t, "the mode behind the link", must(os.Stat(outside)).Mode().Perm(), 0o500)
		check(Remove(dir))
	})
}

func TestPrepareHandsOverOnlyTheTree(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		s, dir, outside := box(kind, config.Caps{}), folder(t), folder(t)
		succeed(t, s, script(dir, "true"))
		object := write(filepath.Join(outside, "object"), "")
		write(filepath.Join(dir, "new/deep/file"), "")
		check(os.Symlink(outside, filepath.Join(dir, "link")))
		check(os.Link(object, filepath.Join(dir, "hard")))

		check(s.Prepare(dir))
		succeed(t, s, script(dir, "echo x >new/deep/file && chmod 600 new/deep/file && mkdir new/deep/more"))
		for _, path := range []string{outside, object} {
			equal(t, "Ralph's owning "+path, currentUser().owns(must(os.Stat(path))), true)
		}
	})
}

func TestCachesLastAndAreNotShared(t *testing.T) {
	const dirs = `"$GOMODCACHE" "$GOCACHE" "$npm_config_cache" "$PIP_CACHE_DIR" "$CARGO_HOME/registry"`
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		s := box(kind, config.Caps{})
		visit := func(cache string) string {
			c := script(folder(t), `for d in `+dirs+`; do mkdir -p "$d"; cat "$d/mark" 2>/dev/null; echo x >"$d/mark"; done
				cat "$CARGO_HOME/config.toml" 2>/dev/null; echo settings >"$CARGO_HOME/config.toml"`)
			c.Cache = cache
			return succeed(t, s, c)
		}
		cache := filepath.Join(folder(t), "new")
		equal(t, "the first visit", visit(cache), "")
		equal(t, "the second visit", visit(cache), strings.Repeat("x\n", 5))
		equal(t, "another repository's visit", visit(folder(t)), "")
	})
}

func TestTrimDropsTheLargestCacheOnceNobodyUsesIt(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		s := box(kind, config.Caps{Cache: 100 * config.KB})
		c := script(folder(t), `mkdir -p "$GOMODCACHE/m" "$npm_config_cache"
			head -c 90000 /dev/zero >"$GOMODCACHE/m/f"; chmod -R a-w "$GOMODCACHE"
			head -c 20000 /dev/zero >"$npm_config_cache/f"; echo ready; sleep 180`)
		c.Cache = folder(t)
		check(s.Trim(c.Cache))

		stop := background(t, s, c)
		check(s.Trim(c.Cache))
		equal(t, "the size while in use", treeSize(c.Cache), 110000)
		stop()
		for range 2 {
			check(s.Trim(c.Cache))
			equal(t, "the size afterwards", treeSize(c.Cache), 20000)
		}
	})
}
