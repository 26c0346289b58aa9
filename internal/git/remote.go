package git

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Remote is the repository that work comes from and goes to.
type Remote struct {
	// URL is an http or https address, or the absolute path of a repository.
	URL string
	// Token is asked before each fetch and push, since tokens expire. It may be nil.
	Token func(context.Context) (string, error)
}

// sign lets c reach the remote. The token travels in the environment, which
// other users cannot read as they can a command line.
func (r Remote) sign(ctx context.Context, c call) (call, error) {
	if r.Token == nil {
		return c, nil
	}
	token, err := r.Token(ctx)
	if err != nil {
		return c, fmt.Errorf("getting a token for %s: %w", r.URL, err)
	}
	return c.with(
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=http.extraHeader",
		"GIT_CONFIG_VALUE_0=Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token)),
	), nil
}

func (r Remote) isLocal() bool { return filepath.IsAbs(r.URL) }

// isCheckout reports whether the remote has a work tree that a person may be using.
func (r Remote) isCheckout() bool {
	_, err := os.Lstat(filepath.Join(r.URL, ".git"))
	return r.isLocal() && err == nil
}

// submodule returns the remote of the submodule that .gitmodules gives this
// path and address. Only a remote on the same host gets the token.
func (r Remote) submodule(path, address string) (Remote, error) {
	relative := strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../")
	if inside := (Remote{URL: filepath.Join(r.URL, path)}); inside.isCheckout() {
		return inside, nil
	}
	if r.isLocal() && relative {
		return Remote{URL: filepath.Join(r.URL, address)}, nil
	}
	own, err := url.Parse(r.URL)
	if err != nil {
		return Remote{}, err
	}
	if relative {
		return Remote{URL: own.JoinPath(address).String(), Token: r.Token}, nil
	}
	if !strings.Contains(address, "://") && !filepath.IsAbs(address) {
		address = "ssh://" + strings.Replace(address, ":", "/", 1)
	}
	other, err := url.Parse(address)
	if err != nil {
		return Remote{}, err
	}
	other.User = nil
	if other.Scheme == "ssh" || other.Scheme == "git" {
		// Ralph has no SSH key, and hosts serve the same paths over HTTP.
		other.Scheme, other.Host = "https", other.Hostname()
		if other.Host == own.Hostname() {
			other.Scheme, other.Host = own.Scheme, own.Host
		}
	}
	switch {
	case other.Host != "" && other.Scheme == own.Scheme && other.Host == own.Host:
		return Remote{URL: other.String(), Token: r.Token}, nil
	case other.Scheme == "https", r.isLocal() && filepath.IsAbs(address):
		return Remote{URL: other.String()}, nil
	}
	return Remote{}, fmt.Errorf("%s is neither https nor on the repository's own host", other)
}
