package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ralph/internal/config"
	"ralph/internal/sandbox"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func startIn(t *testing.T, box *sandbox.Sandbox, o Options) *Proxy {
	t.Helper()
	p, err := Start(box, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func start(t *testing.T, o Options) *Proxy {
	t.Helper()
	return startIn(t, must(sandbox.New(sandbox.Options{Kind: config.NoSandbox})), o)
}

// client is a tool that sends everything to the proxy, and trusts it and the
// given certificates.
func client(t *testing.T, p *Proxy, trusted ...*x509.Certificate) *http.Client {
	roots := x509.NewCertPool()
	for _, cert := range append(trusted, p.authority.cert) {
		roots.AddCert(cert)
	}
	transport := &http.Transport{Proxy: http.ProxyURL(must(url.Parse(p.url))), TLSClientConfig: &tls.Config{RootCAs: roots}}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// do returns a reply's status and body. The status is 0 if there was no whole reply.
func do(c *http.Client, method, url, body string, header ...string) (int, string) {
	req := must(http.NewRequest(method, url, strings.NewReader(body)))
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := c.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, err.Error()
	}
	return resp.StatusCode, string(text)
}

func wantRefusal(t *testing.T, p *Proxy, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if all := strings.Join(p.Refused(), "\n"); !strings.Contains(all, part) {
			t.Errorf("the refusals lack %q:\n%s", part, all)
		}
	}
}

func TestALongTempDirStillGivesASocket(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 120))
	if err := os.Mkdir(long, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", long)
	p := start(t, Options{})
	if status, _ := do(http.DefaultClient, "GET", p.url, ""); status != http.StatusNotFound {
		t.Errorf("status %d, want the proxy's 404", status)
	}
	p.Close()
	if _, err := os.Stat(filepath.Dir(p.forwards[0].Socket)); err == nil {
		t.Error("the socket's folder outlived the proxy")
	}
}

func TestEquipGivesProvisionsAndNoToken(t *testing.T) {
	p := start(t, Options{
		Getenv: func(string) string { return "made-up-token" },
		Provision: config.Provision{
			Env:      map[string]string{"DATABASE": "test"},
			Services: []config.Service{{Port: 5432, Address: "db.test:5432"}},
			Registries: []config.Registry{
				{Kind: config.NPM, URL: "https://npm.test/acme", Scope: "@acme", TokenEnv: "T"},
				{Kind: config.Go, URL: "https://go.test", TokenEnv: "T"},
				{Kind: config.Pip, URL: "https://pip.test/simple", TokenEnv: "T"},
				{Kind: config.Cargo, URL: "https://cargo.test/index", TokenEnv: "T"},
			},
		},
	})
	c := must(p.Equip(sandbox.Command{Dir: t.TempDir(), Home: t.TempDir(), Env: []string{"OWN=1"}}))

	seen := strings.Join(c.Env, "\n") + "\n" + string(readFiles(filepath.Join(c.Home, ".npmrc"), filepath.Join(c.Home, ".cargo/config.toml")))
	for _, want := range []string{
		"DATABASE=test", "OWN=1", "HTTPS_PROXY=" + p.url, "GOPROXY=" + p.url + "/go/1", "PIP_INDEX_URL=https://pip.test/simple/",
		"@acme:registry=https://npm.test/acme/", "CARGO_REGISTRIES_RALPH_MIRROR_INDEX=sparse+https://cargo.test/index/", `replace-with = "ralph-mirror"`,
	} {
		if !strings.Contains(seen, want+"\n") {
			t.Errorf("no %s in:\n%s", want, seen)
		}
	}
	if strings.Contains(seen, "made-up-token") || !slices.Contains(p.Secrets(), "made-up-token") {
		t.Errorf("the token must be among the secrets, and not in:\n%s", seen)
	}
	if want := []sandbox.Forward{p.forwards[0], {Port: 5432, Address: "db.test:5432"}}; !slices.Equal(c.Forwards, want) {
		t.Errorf("forwards %v, want %v", c.Forwards, want)
	}
}

func TestAMissingRegistryTokenIsNamed(t *testing.T) {
	_, err := Start(must(sandbox.New(sandbox.Options{Kind: config.NoSandbox})), Options{
		Getenv:    func(string) string { return "" },
		Provision: config.Provision{Registries: []config.Registry{{Kind: config.NPM, URL: "https://npm.test", TokenEnv: "ACME_TOKEN"}}},
	})
	if err == nil || !strings.Contains(err.Error(), "set ACME_TOKEN") {
		t.Errorf("got %v", err)
	}
}

func TestNoPrivateKeyIsPassedWithTheCertificates(t *testing.T) {
	cert := must(newAuthority()).pem()
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("made up")})
	if got := certificates(append(key, cert...)); got != string(cert) {
		t.Errorf("got %s", got)
	}
}

func TestWriteHomeFollowsNoLinkOut(t *testing.T) {
	home, outside := t.TempDir(), t.TempDir()
	for name, target := range map[string]string{".npmrc": filepath.Join(outside, "file"), ".cargo": outside} {
		if err := os.Symlink(target, filepath.Join(home, name)); err != nil {
			t.Fatal(err)
		}
	}
	if err := WriteHome(home, map[string]string{".npmrc": "x"}); err != nil {
		t.Errorf("a linked file should be replaced: %v", err)
	}
	if err := WriteHome(home, map[string]string{".cargo/config.toml": "x"}); err == nil {
		t.Error("wrote through a linked folder")
	}
	if left := must(os.ReadDir(outside)); len(left) > 0 {
		t.Errorf("wrote %v outside", left)
	}
}
