package proxy

import (
	"context"
	"crypto/x509"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	askTimeout = time.Minute
	maxLinks   = 256
)

// Host knows the package registries of the machine that Ralph runs on. One
// serves every iteration. The zero Host knows none.
type Host struct {
	environ []string
	once    sync.Once
	reports []report
	// roots and bundle hold the authorities of the system and of the registries.
	roots  *x509.CertPool
	bundle string

	mu    sync.Mutex
	links []string // addresses that the registries' indexes link to
}

// report is what one package tool says of its settings.
type report struct {
	registries []registry
	// env holds settings that the tool needs in the sandbox too.
	env map[string]string
	// allow names hosts that the tool reaches by itself, and verifies.
	allow []string
	// trust holds the PEM certificates of the registries' own authorities.
	trust []byte
}

// NewHost returns a Host that will ask the go, npm, pip and cargo on environ's
// PATH, when it is first used. A tool that is missing or fails adds nothing.
func NewHost(environ []string) *Host { return &Host{environ: environ} }

// Warm asks the tools now, so that the first proxy need not wait for them.
func (h *Host) Warm() { h.ask() }

func (h *Host) ask() []report {
	h.once.Do(func() {
		tools := []func() report{h.askGo, h.askNPM, h.askPip, h.askCargo}
		h.reports = make([]report, len(tools))
		var wg sync.WaitGroup
		for i, ask := range tools {
			wg.Go(func() { h.reports[i] = ask() })
		}
		wg.Wait()
		h.gatherTrust()
	})
	return h.reports
}

func (h *Host) gatherTrust() {
	var err error
	if h.roots, err = x509.SystemCertPool(); err != nil {
		h.roots = x509.NewCertPool()
	}
	trust := h.systemTrust()
	for _, rep := range h.reports {
		h.roots.AppendCertsFromPEM(rep.trust)
		trust = append(trust, rep.trust...)
	}
	h.bundle = certificates(trust)
}

func (h *Host) getenv(name string) string {
	for _, entry := range slices.Backward(h.environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// output returns what a tool printed, or nothing if it failed. The tool runs
// outside any checkout, whose settings are not the host's.
func (h *Host) output(env []string, tool string, args ...string) []byte {
	for _, dir := range filepath.SplitList(h.getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, tool))
		if err != nil || !filepath.IsAbs(program) {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = "/", slices.Concat(h.environ, env), time.Second
		out, err := cmd.Output()
		cancel()
		if err != nil {
			return nil
		}
		return out
	}
	return nil
}

// readFiles joins the files that can be read, each ending in a newline.
func readFiles(paths ...string) []byte {
	var all []byte
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			all = append(append(all, data...), '\n')
		}
	}
	return all
}

// systemTrust returns the host's root certificates, which a tool forgets once it
// is pointed at a file of the proxy's.
func (h *Host) systemTrust() []byte {
	for _, path := range []string{
		h.getenv("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if roots := readFiles(path); len(roots) > 0 {
			return roots
		}
	}
	return nil
}

// withNetrc gives a registry its login from .netrc, which go and pip read.
func (h *Host) withNetrc(r registry) registry {
	file := h.getenv("NETRC")
	if home := h.getenv("HOME"); file == "" && home != "" {
		file = filepath.Join(home, ".netrc")
	}
	words := strings.Fields(string(readFiles(file)))
	entry := map[string]string{}
	for i := 0; i+1 < len(words) && r.authorization == ""; i++ {
		switch key := words[i]; key {
		case "machine", "default":
			clear(entry)
			if key == "default" {
				continue
			}
			fallthrough
		case "login", "password":
			i++
			entry[key] = words[i]
		}
		if machine := entry["machine"]; len(entry) == 3 && (machine == r.url.Hostname() || machine == r.url.Host) {
			r.useLogin(url.UserPassword(entry["login"], entry["password"]))
		}
	}
	return r
}

// fileLink finds where a Python index or a cargo configuration says its files are.
var fileLink = regexp.MustCompile(`(?:<a [^>]*?href=|"url":\s*|"dl":\s*)"(https?://[\w.:-]+)[/"]`)

func (h *Host) learnLinks(page []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, match := range fileLink.FindAllSubmatch(page, -1) {
		if u, err := parseURL(string(match[1])); err == nil && len(h.links) < maxLinks && !slices.Contains(h.links, addressOf(u)) {
			h.links = append(h.links, addressOf(u))
		}
	}
}

func (h *Host) linksTo(address string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Contains(h.links, address)
}
