package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// systemPaths are what programs need of the host. /etc is listed piece by
// piece, because it also holds passwords, keys and registries' tokens.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*.path", "/etc/localtime", "/etc/os-release",
	"/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/fonts", "/etc/java*",
	"/etc/maven/m2.conf", "/etc/maven/logging", "/etc/php", "/etc/R",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/crypto-policies",
	"/etc/ca-certificates/extracted", "/etc/pki/ca-trust/extracted", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
}

// settingsPaths are where, in a toolchain's folder, credentials may be kept.
var settingsPaths = []string{
	"etc/npmrc", "etc/pip.conf", "etc/gitconfig", "lib/node_modules/npm/npmrc", "pip.conf", "versions/*/pip.conf",
	"conf/settings.xml", "credentials", "credentials.toml", "config.toml", "var",
	".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", ".condarc", ".netrc", ".env", ".git",
}

// A view is what of the host's files a sandbox shows, each at its own path.
type view struct {
	user user
	// homes are never shown whole.
	homes []string
	// shown are real paths, none within another.
	shown []string
	// links are the symbolic links, by path, that lead to them.
	links map[string]string
	// hidden are paths to cover wherever they are within shown.
	hidden []string
	// path is the sandbox's PATH.
	path []string
	// unreadable are the toolchains and programs that the user cannot read.
	unreadable []string
}

func newView(o Options, u user) (*view, error) {
	v := &view{user: u, links: map[string]string{}, hidden: slices.Clone(o.Hide), homes: []string{"/root", os.TempDir()}}
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil {
		v.homes = append(v.homes, home)
	}
	for _, pattern := range systemPaths {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			v.show(v.follow(path))
		}
	}
	v.hideSettings("/usr")
	v.hideSettings("/usr/local")
	if err := v.showMounts(o.Mounts); err != nil {
		return nil, err
	}
	for _, pair := range toolchainEnv() {
		_, path, _ := strings.Cut(pair, "=")
		v.showToolchain(v.follow(path))
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		v.showPathFolder(dir)
	}
	for _, program := range o.Programs {
		if path, err := exec.LookPath(program); err == nil && filepath.IsAbs(path) {
			v.showProgram(path)
		}
	}
	return v, nil
}

func (v *view) showMounts(mounts []string) error {
	for _, mount := range mounts {
		if _, err := os.Stat(mount); err != nil || !filepath.IsAbs(mount) {
			return fmt.Errorf("mounts: %s is not the absolute path of anything on this host", mount)
		}
		v.show(v.follow(mount))
	}
	return nil
}

func (v *view) describe() []string {
	var lines []string
	for _, path := range outermost(slices.Clone(v.unreadable)) {
		lines = append(lines, fmt.Sprintf("uid %d cannot read %s: run chmod -R o+rX on it, or install it elsewhere.", v.user.uid, path))
	}
	return lines
}

func (v *view) showPathFolder(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil || !filepath.IsAbs(dir) || slices.Contains(v.path, dir) {
		return
	}
	v.path = append(v.path, dir)
	resolved := v.follow(dir)
	v.showToolchain(v.installation(resolved))
	if filepath.Base(filepath.Dir(resolved)) == ".local" {
		// Where pip --user and npm keep what ~/.local/bin starts.
		v.showToolchain(v.follow(filepath.Join(resolved, "..", "lib")))
	}
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 {
			v.showProgram(filepath.Join(resolved, entry.Name()))
		}
	}
}

// showProgram shows a program and the package that it is part of.
func (v *view) showProgram(path string) {
	if info, err := os.Stat(path); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
		return
	}
	file := v.follow(path)
	if dir := filepath.Dir(file); !v.covers(file) && v.installation(dir) != dir {
		v.showToolchain(v.installation(dir))
	}
	if v.covers(file) && !v.user.may(mayRead|mayEnter, file) && !within("/usr", file) {
		v.unreadable = append(v.unreadable, file)
	}
	v.show(file)
}

// installation returns the folder that the programs in dir need: the outermost
// node_modules, a prefix with libraries beside its bin, or else dir alone. So
// ~/.cargo/bin and ~/go/bin come without the logins and sources beside them.
func (v *view) installation(dir string) string {
	if before, _, ok := strings.Cut(dir+"/", "/node_modules/"); ok {
		return before + "/node_modules"
	}
	prefix := filepath.Dir(dir)
	if !slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir)) || filepath.Base(prefix) == ".local" || v.holdsHome(prefix) {
		return dir
	}
	for _, sign := range []string{"lib", "libexec", "versions", "installs"} {
		if _, err := os.Stat(filepath.Join(prefix, sign)); err == nil {
			return prefix
		}
	}
	return dir
}

func (v *view) holdsHome(dir string) bool {
	return slices.ContainsFunc(v.homes, func(home string) bool { return within(dir, home) })
}

func (v *view) showToolchain(path string) {
	if path != "" && !v.holdsHome(path) {
		v.show(path)
		v.hideSettings(path)
	}
}

func (v *view) hideSettings(dir string) {
	for _, pattern := range settingsPaths {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		v.hidden = append(v.hidden, paths...)
	}
}

// show takes a real path, or "" for one that does not exist.
func (v *view) show(path string) {
	if path == "" || v.covers(path) {
		return
	}
	want := mayRead
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		want |= mayEnter
	}
	if !v.user.may(want, path) {
		v.unreadable = append(v.unreadable, path)
		return
	}
	v.shown = append(slices.DeleteFunc(v.shown, func(p string) bool { return within(path, p) }), path)
}

func (v *view) covers(path string) bool {
	return slices.ContainsFunc(v.shown, func(dir string) bool { return within(dir, path) })
}

// follow returns the real path, or "", and notes the links on the way to it.
func (v *view) follow(path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	resolved, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		v.links[next] = target
		if rest = append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved
}

// exposed returns the hidden paths that would now be in sight, as real paths.
// Ralph may make its data folder after the view is made.
func (v *view) exposed() []string {
	var paths []string
	for _, path := range v.hidden {
		if path, err := realPath(path); err == nil && v.reaches(path) {
			paths = append(paths, path)
		}
	}
	return outermost(paths)
}

// reaches reports whether the user could get to a path through what is shown.
func (v *view) reaches(path string) bool {
	for dir := filepath.Dir(path); dir != "/" && v.covers(dir); dir = filepath.Dir(dir) {
		if !v.user.may(mayEnter, dir) {
			return false
		}
	}
	return v.covers(path)
}

func realPath(path string) (string, error) {
	if path == "" {
		return "", os.ErrNotExist
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// outermost drops the paths that lie within another.
func outermost(paths []string) []string {
	slices.Sort(paths)
	var kept []string
	for _, path := range paths {
		if !slices.ContainsFunc(kept, func(dir string) bool { return within(dir, path) }) {
			kept = append(kept, path)
		}
	}
	return kept
}
