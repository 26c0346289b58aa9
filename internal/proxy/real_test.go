package proxy

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
	"ralph/internal/need"
	"ralph/internal/sandbox"
)

func zipOf(files map[string]string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for name, content := range files {
		_, _ = io.WriteString(must(w.Create(name)), content)
	}
	_ = w.Close()
	return b.String()
}

func tgzOf(files map[string]string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	w := tar.NewWriter(z)
	for name, content := range files {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		_, _ = io.WriteString(w, content)
	}
	_, _ = w.Close(), z.Close()
	return b.String()
}

// privateSite serves files over TLS to those with the authorization. In a page,
// ORIGIN stands for the site's own URL.
func privateSite(t *testing.T, authorization string, files map[string]string) *site {
	return newSite(t, true, func(w http.ResponseWriter, req *http.Request) {
		switch content, ok := files[req.URL.Path]; {
		case req.Header.Get("Authorization") != authorization:
			w.WriteHeader(http.StatusUnauthorized)
		case !ok:
			http.NotFound(w, req)
		default:
			fmt.Fprint(w, strings.ReplaceAll(content, "ORIGIN", "https://"+req.Host))
		}
	})
}

// project runs one iteration after another, each with a new proxy, work tree and home.
type project struct {
	box     *sandbox.Sandbox
	options Options
	top     string
	files   map[string]string
}

func newProject(t *testing.T, kind config.SandboxKind, tool string, o Options, files map[string]string) project {
	t.Helper()
	need.Slow(t)
	need.Program(t, tool)
	if kind == config.Bwrap {
		need.Program(t, "bwrap")
	}
	t.Parallel()
	top := must(os.MkdirTemp("", "ralph-test-"))
	t.Cleanup(func() { _ = sandbox.Remove(top) })
	if err := os.Chmod(top, 0o755); err != nil {
		t.Fatal(err)
	}
	return project{must(sandbox.New(sandbox.Options{Kind: kind, Caps: config.Defaults().Caps})), o, top, files}
}

// run returns what a script printed, after checking that the token is in neither
// its environment nor its files.
func (pr project) run(t *testing.T, script string) string {
	t.Helper()
	dir := must(os.MkdirTemp(pr.top, ""))
	_ = os.Chmod(dir, 0o755)
	writeFiles(t, filepath.Join(dir, "work"), pr.files)
	writeFiles(t, dir, map[string]string{"home/.keep": ""})
	p := startIn(t, pr.box, pr.options)
	var out strings.Builder
	c := must(p.Equip(sandbox.Command{
		Args: []string{"sh", "-ec", script + "\nenv >env.txt; ! grep -rl 't0ke[n]' . ~ ${GOMODCACHE%/*}"},
		Dir:  filepath.Join(dir, "work"), Home: filepath.Join(dir, "home"), Cache: filepath.Join(pr.top, "cache"),
		Stdout: &out, Stderr: &out, Timeout: 5 * time.Minute,
	}))
	if exit, err := pr.box.Run(t.Context(), c); err != nil || !exit.OK() || len(p.Refused()) > 0 {
		t.Fatalf("%v, %v, refused %q:\n%s", exit, err, p.Refused(), out.String())
	}
	return out.String()
}

// runTwice checks that a second iteration asks the registry for nothing.
func (pr project) runTwice(t *testing.T, s *site, script string) string {
	t.Helper()
	out := pr.run(t, script)
	first := s.requests()
	if pr.run(t, script); first == "" || s.requests() != first {
		t.Errorf("the first iteration asked for:\n%s\nand the second for:%s", first, strings.TrimPrefix(s.requests(), first))
	}
	return out
}

func TestRealNPMInstallsAPrivatePackageOnce(t *testing.T) {
	tarball := tgzOf(map[string]string{"package/package.json": `{"name":"@acme/left","version":"1.0.0"}`, "package/index.js": ""})
	sum := sha512.Sum512([]byte(tarball))
	s := privateSite(t, "Bearer t0ken", map[string]string{
		"/npm/@acme/left": `{"name":"@acme/left","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"@acme/left","version":"1.0.0",` +
			`"dist":{"tarball":"ORIGIN/npm/left-1.0.0.tgz","integrity":"sha512-` + base64.StdEncoding.EncodeToString(sum[:]) + `"}}}}`,
		"/npm/left-1.0.0.tgz": tarball,
	})
	o := private(config.NPM, s, "/npm")
	o.Provision.Registries[0].Scope = "@acme"
	o.Provision.Env = map[string]string{"npm_config_fetch_retries": "0"}
	pr := newProject(t, config.Bwrap, "npm", o, map[string]string{"package.json": `{"dependencies":{"@acme/left":"^1"}}`})
	if lock := pr.runTwice(t, s, "npm install; npm ci; cat package-lock.json"); !strings.Contains(lock, s.URL+"/npm/left-1.0.0.tgz") {
		t.Errorf("the lock file lacks the registry's own URL:\n%s", lock)
	}
	// A registry that is not on loopback is reached through a tunnel.
	pr.run(t, "no_proxy= NO_PROXY= npm install --cache ~/cold")
}

func TestRealGoDownloadsAPrivateModuleOnce(t *testing.T) {
	const module = "module acme.test/left\n"
	s := privateSite(t, "Bearer t0ken", map[string]string{
		"/acme.test/left/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"/acme.test/left/@v/v1.0.0.mod":  module,
		"/acme.test/left/@v/v1.0.0.zip":  zipOf(map[string]string{"acme.test/left@v1.0.0/go.mod": module, "acme.test/left@v1.0.0/left.go": "package left\n"}),
	})
	o := private(config.Go, s, "")
	o.Provision.Env = map[string]string{"GONOSUMDB": "acme.test"}
	pr := newProject(t, config.Bwrap, "go", o, map[string]string{
		"go.mod": "module app\n\ngo 1.21\n\nrequire acme.test/left v1.0.0\n",
		"app.go": "package app\n\nimport _ \"acme.test/left\"\n",
	})
	pr.runTwice(t, s, "go mod tidy; go build ./...")
}

func TestRealSandboxReachesAServiceAndNothingElse(t *testing.T) {
	service, other := newSite(t, false, hello), newSite(t, false, hello)
	o := Options{Provision: config.Provision{Services: []config.Service{{Port: 5432, Address: service.address()}}}}
	get := func(url string) string {
		return `node -e 'fetch("` + url + `").then(r => r.text()).then(console.log, () => console.log("unreachable"))'` + "\n"
	}
	pr := newProject(t, config.Bwrap, "node", o, map[string]string{"README.md": ""})
	if out := pr.run(t, get("http://127.0.0.1:5432")+get(other.URL)); out != "hello\nunreachable\n" || other.requests() != "" {
		t.Errorf("got %q", out)
	}
}

// Python and Rust are often installed under root's home, which a sandbox's user
// cannot read, so these two run without one.

func TestRealPipInstallsAPrivatePackage(t *testing.T) {
	const wheel = "left-1.0-py3-none-any.whl"
	s := privateSite(t, "Basic "+base64.StdEncoding.EncodeToString([]byte("__token__:t0ken")), map[string]string{
		"/simple/left/": `<!DOCTYPE html><html><a href="ORIGIN/files/` + wheel + `">` + wheel + `</a></html>`,
		"/files/" + wheel: zipOf(map[string]string{
			"left.py":                     "",
			"left-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: left\nVersion: 1.0\n",
			"left-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			"left-1.0.dist-info/RECORD":   "",
		}),
	})
	o := private(config.Pip, s, "/simple")
	o.Provision.Env = map[string]string{"PIP_CONFIG_FILE": os.DevNull}
	newProject(t, config.NoSandbox, "pip3", o, map[string]string{"needs.txt": "left\n"}).run(t, "pip3 install --target lib -r needs.txt; test -f lib/left.py")
}

func TestRealCargoFetchesAPrivateCrate(t *testing.T) {
	manifest := func(name string) string {
		return "[package]\nname = \"" + name + "\"\nversion = \"1.0.0\"\nedition = \"2021\"\n"
	}
	crate := tgzOf(map[string]string{"left-1.0.0/Cargo.toml": manifest("left"), "left-1.0.0/src/lib.rs": ""})
	s := privateSite(t, "t0ken", map[string]string{
		"/index/config.json":          `{"dl":"ORIGIN/crates","auth-required":true}`,
		"/index/le/ft/left":           fmt.Sprintf(`{"name":"left","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(crate))),
		"/crates/left/1.0.0/download": crate,
	})
	pr := newProject(t, config.NoSandbox, "cargo", private(config.Cargo, s, "/index"), map[string]string{
		"Cargo.toml": manifest("app") + "[dependencies]\nleft = \"1\"\n", "src/lib.rs": "",
	})
	pr.run(t, "cargo fetch")
}

func TestRealToolsReportTheirRegistries(t *testing.T) {
	need.Slow(t)
	for _, tool := range []string{"go", "npm", "pip3", "cargo"} {
		need.Program(t, tool)
	}
	t.Parallel()
	home := t.TempDir()
	writeFiles(t, home, map[string]string{".npmrc": "registry=https://me:pw@npm.test/\n@acme:registry=https://acme.test/\n//acme.test/:_authToken=t0ken\n"})
	rustup := os.Getenv("RUSTUP_HOME")
	if rustup == "" {
		rustup = filepath.Join(os.Getenv("HOME"), ".rustup")
	}
	got := describe(NewHost([]string{
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "RUSTUP_HOME=" + rustup, "GOPROXY=https://go.test",
		"PIP_CONFIG_FILE=" + os.DevNull, "npm_config_globalconfig=" + filepath.Join(home, "none"),
	}))
	// pip and cargo have no settings, so they must give their built-in registries.
	want := []string{"go https://go.test/", "npm @acme https://acme.test/ Bearer t0ken", "npm https://npm.test/ Basic bWU6cHc=", "pip https://", "cargo crates-io https://"}
	for i, prefix := range want {
		if len(got) != len(want) || !strings.HasPrefix(got[i], prefix) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
