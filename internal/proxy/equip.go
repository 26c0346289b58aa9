package proxy

import (
	"encoding/pem"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/sandbox"
)

const trustFile = ".ralph-ca.pem"

// tools collects the settings that point package tools at the proxy.
type tools struct {
	env   map[string]string
	files map[string]string // by their paths in the home folder
}

// Equip returns c with the proxy and the repository's services on its loopback,
// and with the environment that makes tools use them, under c's own. It writes
// the tools' settings into c.Home, so one call serves all commands that share it.
func (p *Proxy) Equip(c sandbox.Command) (sandbox.Command, error) {
	t := tools{env: map[string]string{}, files: map[string]string{}}
	for _, rep := range p.host.ask() {
		maps.Copy(t.env, rep.env)
	}
	t.files[trustFile] = p.host.bundle + string(p.authority.pem())
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"} {
		t.env[name] = p.box.Inside(c, filepath.Join(c.Home, trustFile))
	}
	for name, value := range map[string]string{"http_proxy": p.url, "https_proxy": p.url, "no_proxy": strings.Join(p.direct, ",")} {
		t.env[name], t.env[strings.ToUpper(name)] = value, value
	}
	p.pointGo(t)
	p.pointNPM(t)
	p.pointPip(t)
	p.pointCargo(t)
	maps.Copy(t.env, p.provision.Env)

	if err := WriteHome(c.Home, t.files); err != nil {
		return c, fmt.Errorf("writing the package tools' settings: %w", err)
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(t.env)) {
		if t.env[name] != "" {
			env = append(env, name+"="+t.env[name])
		}
	}
	c.Env = append(env, c.Env...)
	c.Forwards = slices.Concat(c.Forwards, p.forwards)
	return c, nil
}

// certificates keeps only those from a PEM file, which may hold a private key too.
func certificates(data []byte) string {
	var kept strings.Builder
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept.Write(pem.EncodeToMemory(block))
		}
	}
	return kept.String()
}

// ofKind returns a tool's registries, the first for each scope.
func (p *Proxy) ofKind(kind config.RegistryKind) (found []registry) {
	for _, r := range p.registries {
		if r.kind == kind && !slices.ContainsFunc(found, func(f registry) bool { return f.scope == r.scope }) {
			found = append(found, r)
		}
	}
	return found
}

func (p *Proxy) pointGo(t tools) {
	var routes []string
	for i, r := range p.registries {
		if r.kind == config.Go {
			routes = append(routes, fmt.Sprint(p.url, goPrefix, i))
		}
	}
	t.env["GOPROXY"] = strings.Trim(strings.Join(append(routes, t.env["GOPROXY"]), ","), ",")
}

// pointNPM uses a file, which unlike a variable yields to a project's own .npmrc.
func (p *Proxy) pointNPM(t tools) {
	// By default npm asks again about every package that it has cached.
	npmrc := "prefer-offline=true\naudit=false\nfund=false\nupdate-notifier=false\n"
	for _, r := range p.ofKind(config.NPM) {
		if r.scope != "" {
			npmrc += r.scope + ":"
		}
		npmrc += "registry=" + r.url.String() + "\n"
	}
	t.files[".npmrc"] = npmrc
}

func (p *Proxy) pointPip(t tools) {
	var indexes []string
	for _, r := range p.registries {
		if r.kind == config.Pip {
			indexes = append(indexes, r.url.String())
		}
	}
	if len(indexes) > 0 {
		t.env["PIP_INDEX_URL"], t.env["PIP_EXTRA_INDEX_URL"] = indexes[0], strings.Join(indexes[1:], " ")
		t.env["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
	}
}

func (p *Proxy) pointCargo(t tools) {
	for _, r := range p.ofKind(config.Cargo) {
		name := strings.TrimPrefix(r.scope, "@")
		switch name {
		case cargoOwn:
			continue
		case "":
			// No variable can replace a source.
			name = "ralph-mirror"
			t.files[".cargo/config.toml"] = fmt.Sprintf("source.%s.replace-with = %q\n", cargoOwn, name)
		}
		t.env[cargoVariable(name, "INDEX")] = "sparse+" + r.url.String()
		if r.authorization != "" {
			// cargo will not ask a private registry without a token of some kind.
			t.env[cargoVariable(name, "TOKEN")], t.env[cargoVariable(name, "CREDENTIAL_PROVIDER")] = "added-by-the-proxy", "cargo:token"
		}
	}
}
