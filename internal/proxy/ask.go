package proxy

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/config"
)

func (h *Host) askGo() (rep report) {
	var env struct{ GOPROXY, GOSUMDB, GONOSUMDB, GONOPROXY string }
	if json.Unmarshal(h.output([]string{"GOTOOLCHAIN=local"}, "go", "env", "-json", "GOPROXY", "GOSUMDB", "GONOSUMDB", "GONOPROXY"), &env) != nil {
		return rep
	}
	rep.env = map[string]string{"GOSUMDB": env.GOSUMDB, "GONOSUMDB": env.GONOSUMDB, "GONOPROXY": env.GONOPROXY}
	for _, entry := range strings.FieldsFunc(env.GOPROXY, func(c rune) bool { return c == ',' || c == '|' }) {
		if strings.Contains(entry, ".") && !strings.Contains(entry, ":/") {
			entry = "https://" + entry
		}
		if r, err := newRegistry(config.Go, entry, ""); err == nil {
			rep.registries = append(rep.registries, h.withNetrc(r))
		} else if entry == "direct" || entry == "off" {
			rep.env["GOPROXY"] = entry
			break
		}
	}
	// GOSUMDB is "off", or a name[+key] with an optional URL.
	key, where, _ := strings.Cut(env.GOSUMDB, " ")
	name, _, _ := strings.Cut(key, "+")
	if u, err := parseURL(cmp.Or(where, "https://"+name)); err == nil && name != "off" {
		rep.allow = []string{u.Host}
		if u.User != nil {
			rep.env["GOSUMDB"] = key
		}
	}
	return rep
}

func (h *Host) askNPM() (rep report) {
	var shown map[string]json.RawMessage
	if json.Unmarshal(h.output([]string{"npm_config_update_notifier=false"}, "npm", "config", "list", "--json"), &shown) != nil {
		return rep
	}
	settings := map[string]string{}
	for key, raw := range shown {
		var value string
		_ = json.Unmarshal(raw, &value) // only strings matter here
		settings[key] = value
	}
	// npm shows no setting that holds a credential, so those come from its sources.
	for key, value := range h.npmrc(settings["globalconfig"], settings["userconfig"]) {
		if settings[key] == "" || strings.Contains(settings[key], "***") {
			settings[key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		scope, scoped := strings.CutSuffix(key, ":registry")
		if key == "registry" {
			scope = ""
		} else if !scoped {
			continue
		}
		if r, err := newRegistry(config.NPM, settings[key], scope); err == nil {
			rep.registries = append(rep.registries, withNPMLogin(r, settings))
		}
	}
	rep.trust = append(readFiles(settings["cafile"], h.getenv("NODE_EXTRA_CA_CERTS")), strings.ReplaceAll(settings["ca"], `\n`, "\n")+"\n"...)
	return rep
}

var npmVariable = regexp.MustCompile(`\$\{\w+\??\}`)

func (h *Host) npmrc(files ...string) map[string]string {
	lines := strings.Split(string(readFiles(files...)), "\n")
	for _, entry := range h.environ {
		if rest, ok := strings.CutPrefix(entry, "npm_config_"); ok {
			lines = append(lines, rest)
		} else if value, ok := strings.CutPrefix(entry, "NPM_CONFIG_REGISTRY="); ok {
			lines = append(lines, "registry="+value)
		}
	}
	settings := map[string]string{}
	for _, line := range lines {
		line = npmVariable.ReplaceAllStringFunc(line, func(v string) string { return h.getenv(strings.Trim(v, "${}?")) })
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(key, "#") && !strings.HasPrefix(key, ";") {
			settings[strings.TrimSpace(key)] = strings.Trim(value, ` "'`)
		}
	}
	return settings
}

// withNPMLogin finds the credentials keyed by the longest part of the registry's URL.
func withNPMLogin(r registry, settings map[string]string) registry {
	decode := func(s string) string {
		data, _ := base64.StdEncoding.DecodeString(s)
		return string(data)
	}
	for key := "//" + r.url.Host + r.url.Path; len(key) > len("//") && r.authorization == ""; {
		switch {
		case settings[key+":_authToken"] != "":
			r.secret = settings[key+":_authToken"]
			r.authorization = "Bearer " + r.secret
		case settings[key+":_auth"] != "":
			r.secret = settings[key+":_auth"]
			r.authorization = "Basic " + r.secret
		case settings[key+":_password"] != "":
			r.useLogin(url.UserPassword(settings[key+":username"], decode(settings[key+":_password"])))
		}
		if shorter, ok := strings.CutSuffix(key, "/"); ok {
			key = shorter
		} else {
			key = key[:strings.LastIndex(key, "/")+1]
		}
	}
	return r
}

var (
	pipSetting = regexp.MustCompile(`(?m)^(global|install|:env:)\.([\w-]+)='(.*)'\s*$`)
	pipDefault = regexp.MustCompile(`(?s)--index-url.*?\(default:?\s+(https?://[^\s)]+)`)
)

func (h *Host) askPip() (rep report) {
	pip := func(args ...string) string {
		out := h.output(nil, "pip3", args...)
		if out == nil {
			out = h.output(nil, "pip", args...)
		}
		return string(out)
	}
	settings := map[string]string{}
	listed := pipSetting.FindAllStringSubmatch(pip("config", "list"), -1)
	for _, section := range []string{"global", "install", ":env:"} {
		for _, match := range listed {
			if match[1] == section {
				settings[match[2]] = strings.ReplaceAll(match[3], `\n`, " ")
			}
		}
	}
	if settings["index-url"] == "" {
		if match := pipDefault.FindStringSubmatch(pip("download", "--help")); match != nil {
			settings["index-url"] = match[1]
		}
	}
	for raw := range strings.FieldsSeq(settings["index-url"] + " " + settings["extra-index-url"]) {
		if r, err := newRegistry(config.Pip, raw, ""); err == nil {
			rep.registries = append(rep.registries, h.withNetrc(r))
		}
	}
	rep.trust = readFiles(settings["cert"], h.getenv("REQUESTS_CA_BUNDLE"))
	return rep
}

func (h *Host) askCargo() (rep report) {
	var settings struct {
		Source map[string]struct {
			Registry    string
			ReplaceWith string `json:"replace-with"`
		}
		Registries map[string]struct{ Index, Token string }
		HTTP       struct{ CAInfo string }
	}
	// Stable cargo shows its settings only when told that it may be unstable.
	shown := h.output([]string{"RUSTC_BOOTSTRAP=1", "RUSTUP_AUTO_INSTALL=0"}, "cargo", "-Zunstable-options", "config", "get", "--format=json")
	if json.Unmarshal(shown, &settings) != nil {
		return rep
	}
	add := func(index, scope, name string) {
		r, err := newRegistry(config.Cargo, index, scope)
		if err != nil {
			return
		}
		if token := cmp.Or(h.getenv(cargoVariable(name, "TOKEN")), h.cargoToken(name), settings.Registries[name].Token); token != "" {
			r.useToken(token)
		}
		rep.registries = append(rep.registries, r)
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Registries)) {
		add(cmp.Or(h.getenv(cargoVariable(name, "INDEX")), settings.Registries[name].Index), name, name)
	}
	if name := settings.Source["crates-io"].ReplaceWith; name != "" {
		add(cmp.Or(settings.Source[name].Registry, settings.Registries[name].Index), "", name)
	} else if address := h.cargoDefault(); address != "" {
		add("https://"+strings.TrimSuffix(address, ":443"), cargoOwn, cargoOwn)
	}
	rep.trust = readFiles(settings.HTTP.CAInfo, h.getenv("CARGO_HTTP_CAINFO"))
	return rep
}

// cargoOwn is cargo's name for the registry that is built into it.
const cargoOwn = "crates-io"

func cargoVariable(registry, setting string) string {
	return "CARGO_REGISTRIES_" + strings.ToUpper(strings.ReplaceAll(registry, "-", "_")) + "_" + setting
}

func (h *Host) cargoToken(name string) string {
	home := cmp.Or(h.getenv("CARGO_HOME"), filepath.Join(h.getenv("HOME"), ".cargo"))
	section := regexp.MustCompile(`\[registries\."?` + regexp.QuoteMeta(name) + `"?\][^\[]*?token\s*=\s*["']([^"']+)`)
	if match := section.FindSubmatch(readFiles(filepath.Join(home, "credentials.toml"), filepath.Join(home, "credentials"))); match != nil {
		return string(match[1])
	}
	return ""
}

// cargoDefault returns the address of cargo's built-in index. No command prints
// it, so cargo is given a proxy that notes what it asks for, and refuses.
func (h *Host) cargoDefault() string {
	home, err := os.MkdirTemp("", "ralph-cargo-")
	if err != nil {
		return ""
	}
	defer os.RemoveAll(home)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return ""
	}
	asked := make(chan string, 1)
	server := newServer(context.Background(), func(w http.ResponseWriter, req *http.Request) {
		select {
		case asked <- req.Host:
		default:
		}
		w.WriteHeader(http.StatusForbidden)
	})
	go func() { _ = server.Serve(l) }()
	defer server.Close()
	h.output([]string{
		"CARGO_HOME=" + home, "CARGO_HTTP_PROXY=http://" + l.Addr().String(),
		"CARGO_NET_RETRY=0", "CARGO_NET_OFFLINE=false", "no_proxy=", "NO_PROXY=",
	}, "cargo", "search", "--registry", cargoOwn, "ralph")
	select {
	case address := <-asked:
		return address
	default:
		return ""
	}
}
