package proxy

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ralph/internal/config"
)

// private returns options for a registry that wants the token "t0ken", on a host
// that trusts its certificate.
func private(kind config.RegistryKind, s *site, path string) Options {
	host := &Host{}
	host.once.Do(func() {
		defer host.gatherTrust()
		if s.TLS != nil {
			host.reports = []report{{trust: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})}}
		}
	})
	return Options{
		Host:      host,
		Getenv:    func(string) string { return "t0ken" },
		Provision: config.Provision{Registries: []config.Registry{{Kind: kind, URL: s.URL + path, TokenEnv: "TOKEN"}}},
	}
}

func TestARegistrysTokenGoesOnlyWithDownloads(t *testing.T) {
	for _, secure := range []bool{false, true} {
		s := newSite(t, secure, hello)
		p := start(t, private(config.NPM, s, "/npm"))
		c := client(t, p)
		for _, request := range []string{
			"GET /npm/@acme%2fleft", "GET /files/left-1.0.0.tgz", "POST /npm/-/npm/v1/security/advisories/bulk",
			"GET /npm/-/npm/v1/tokens", "GET /account", "GET /npm/..", "PUT /npm/left",
		} {
			method, path, _ := strings.Cut(request, " ")
			do(c, method, s.URL+path, "")
		}
		want := `GET /npm/@acme/left Bearer t0ken
GET /files/left-1.0.0.tgz Bearer t0ken
POST /npm/-/npm/v1/security/advisories/bulk Bearer t0ken
GET /npm/-/npm/v1/tokens
GET /account
GET /npm/..`
		if diff := cmp.Diff(want, s.requests()); diff != "" {
			t.Error(diff)
		}
		wantRefusal(t, p, "refused PUT to "+s.address())
	}
}

func TestRedirectsAreFollowedWithoutTheToken(t *testing.T) {
	storage, inner := newSite(t, false, hello), newSite(t, false, hello)
	s := newSite(t, true, func(w http.ResponseWriter, req *http.Request) {
		to := map[string]string{"/a/@v/list": storage.URL + "/blob", "/b/@v/list": inner.URL, "/c/@v/list": "/c/@v/list"}
		http.Redirect(w, req, to[req.URL.Path], http.StatusFound)
	})
	o := private(config.Go, s, "")
	o.Allow = []string{storage.address()}
	p := start(t, o)
	for module, want := range map[string]int{"a": 200, "b": 403, "c": 502} {
		if status, body := do(http.DefaultClient, "GET", p.url+"/go/0/"+module+"/@v/list", ""); status != want {
			t.Errorf("%s: %d %s", module, status, body)
		}
	}
	if !strings.Contains(s.requests(), "GET /a/@v/list Bearer t0ken") || storage.requests() != "GET /blob" || inner.requests() != "" {
		t.Errorf("the registry got %q, its storage %q, and the inner server %q", s.requests(), storage.requests(), inner.requests())
	}
	wantRefusal(t, p, "refused "+inner.address()+": it leads to a loopback")
}

func TestHostsThatAnIndexLinksToAreLearnt(t *testing.T) {
	files := newSite(t, false, hello)
	for _, c := range []struct {
		kind             config.RegistryKind
		page, text, tool string
	}{
		{config.Pip, "left/", `<a data-x="1" href="%s/left.whl">left</a>`, ""},
		{config.Pip, "pip/", `{"files":[{"url": "%s/left.whl"}]}`, "uv/1"},
		{config.Cargo, "config.json", `{"dl":"%s/crates"}`, "cargo/1"},
	} {
		s := newSite(t, false, func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/index/"+c.page {
				fmt.Fprintf(w, c.text, files.URL)
			}
		})
		p := start(t, private(c.kind, s, "/index/"))
		if p.standsIn(files.address()) {
			t.Fatal("the host was known before any index was read")
		}
		if c.tool != "" {
			p.findLinks(t.Context(), c.tool)
		} else if _, body := do(client(t, p), "GET", s.URL+"/index/"+c.page, ""); body != fmt.Sprintf(c.text, files.URL) {
			t.Errorf("the page arrived as %q", body)
		}
		// It is known now, yet a link is not trusted to lead to an inner address.
		do(client(t, p), "GET", files.URL+"/left.whl", "")
		wantRefusal(t, p, "refused "+files.address()+": it leads to a loopback")
	}
}

func TestAProjectsPageOpensNoHost(t *testing.T) {
	homepage := newSite(t, false, hello)
	s := newSite(t, false, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<a href="%s/">Homepage</a>`, homepage.URL)
	})
	p := start(t, private(config.Pip, s, "/simple/"))
	if _, body := do(client(t, p), "GET", s.URL+"/project/left/", ""); !strings.Contains(body, "Homepage") {
		t.Fatalf("the page arrived as %q", body)
	}
	if p.standsIn(homepage.address()) {
		t.Error("a link outside the index opened its host")
	}
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

// describe lists a host's registries as "kind scope url credentials".
func describe(h *Host) (lines []string) {
	for _, rep := range h.ask() {
		for _, r := range rep.registries {
			lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(r.kind, r.scope, r.url, r.authorization)), " "))
		}
	}
	return lines
}

func TestTheHostsToolsAreAskedOnce(t *testing.T) {
	home := t.TempDir()
	tool := func(output string) string {
		return "#!/bin/sh\necho asked >>$HOME/log\necho \"" + strings.ReplaceAll(output, `"`, `\"`) + "\"\n"
	}
	writeFiles(t, home, map[string]string{
		"bin/go":    tool(`{"GOPROXY":"https://me:pw@go.test/mod|other.test,direct","GOSUMDB":"sum.test+key"}`),
		"bin/npm":   tool(`{"registry":"https://npm.test/a/b/","@acme:registry":"https://acme.test","userconfig":"$HOME/.npmrc","fund":true}`),
		"bin/pip3":  tool("global.index-url='https://old.test'\n:env:.index-url='https://pip.test/simple'\ninstall.extra-index-url='/wheels'"),
		"bin/cargo": tool(`{"source":{"crates-io":{"replace-with":"corp"}},"registries":{"corp":{"index":"sparse+https://cargo.test/index/"}}}`),
		".npmrc":    "//npm.test/a/:_authToken=${NPM_TOKEN}\n; //acme.test/:_authToken=old\n//acme.test/:username=me\n//acme.test/:_password=cHc=\n",
		".netrc":    "machine elsewhere.test login a password b\nmachine pip.test\n  login me\n  password pw\n",

		".cargo/credentials.toml": "[registries.corp]\ntoken = \"crate-token\"\n",
	})
	h := NewHost([]string{"HOME=" + home, "PATH=" + filepath.Join(home, "bin"), "NPM_TOKEN=npm-token"})
	if len(readFiles(filepath.Join(home, "log"))) > 0 {
		t.Error("the tools were asked before they were needed")
	}
	start(t, Options{Host: h})
	p := start(t, Options{Host: h})

	login := basic(url.UserPassword("me", "pw"))
	want := []string{
		"go https://go.test/mod/ " + login, "go https://other.test/",
		"npm @acme https://acme.test/ " + login, "npm https://npm.test/a/b/ Bearer npm-token",
		"pip https://pip.test/simple/ " + login,
		"cargo corp https://cargo.test/index/ crate-token", "cargo https://cargo.test/index/ crate-token",
	}
	if diff := cmp.Diff(want, describe(h)); diff != "" {
		t.Error(diff)
	}
	if asked := strings.Count(string(readFiles(filepath.Join(home, "log"))), "asked"); asked != 4 || p.reach("sum.test:443") != public {
		t.Errorf("the tools ran %d times, and the checksum database has reach %d", asked, p.reach("sum.test:443"))
	}
}
