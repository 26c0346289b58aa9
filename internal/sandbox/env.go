package sandbox

import (
	"os"
	"path/filepath"
)

// toolchainVars are the host's variables that are passed on. Each names a
// toolchain's folder or a list of certificates, and never a credential.
var toolchainVars = []string{
	"GOROOT", "JAVA_HOME", "DOTNET_ROOT", "RUSTUP_HOME", "PYENV_ROOT", "RBENV_ROOT",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT",
}

// toolchainEnv returns those of toolchainVars whose path exists.
func toolchainEnv() []string {
	var env []string
	for _, name := range toolchainVars {
		path := os.Getenv(name)
		if name == "RUSTUP_HOME" && path == "" {
			// rustup would look under the command's empty home.
			path = filepath.Join(os.Getenv("HOME"), ".rustup")
		}
		if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			env = append(env, name+"="+path)
		}
	}
	return env
}

// environment returns the part of c's environment that all kinds share.
func (s *Sandbox) environment(c *Command) []string {
	home := s.Inside(*c, c.Home)
	env := []string{
		"HOME=" + home,
		"PWD=" + s.Inside(*c, c.Dir),
		"USER=" + userName,
		"LOGNAME=" + userName,
		"LANG=C.UTF-8",
		"TERM=dumb",
		// An image may point these at folders that cannot be written.
		"GOPATH=" + filepath.Join(home, "go"),
		"CARGO_HOME=" + filepath.Join(home, cargoHome),
	}
	if c.Cache != "" {
		env = append(env, cacheEnv(s.cacheInside(c))...)
	}
	return append(env, c.Env...)
}
