// Command ghsim serves a simulated GitHub Enterprise Server with Ralph's App
// on it, so that Ralph can be tried with any GitHub client and no account.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"ralph/internal/ghsim"
)

const description = `A simulated GitHub Enterprise Server: REST at /api/v3, GraphQL at /api/graphql, git at /OWNER/REPO.git.

Its people are admin, writer, triager and stranger, and each one's token is its login. POST /api/v3/user/repos makes a public repository with the App installed. Nothing outlives the process.`

type flags struct {
	Listen    string `default:"127.0.0.1:0" placeholder:"ADDR" help:"Address to serve on; by default a free loopback port. Anyone who reaches it can act as anyone."`
	Webhook   string `placeholder:"URL" help:"Where to deliver the App's webhooks; by default nowhere."`
	EnvFile   string `placeholder:"FILE" help:"Once ready, write Ralph's GitHub variables here, and the App's key to FILE.pem. By default the variables are printed."`
	NoApp     bool   `help:"Start without the App, so that the manifest flow can create it."`
	RateLimit uint16 `placeholder:"N" help:"Allow each installation N requests an hour; by default there is no limit."`
}

// Validate is called by kong.
func (f flags) Validate() error {
	if u, err := url.Parse(f.Webhook); f.Webhook != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("--webhook %q is not a URL like http://127.0.0.1:8080/webhook", f.Webhook)
	}
	if f.NoApp && f.Webhook != "" {
		return errors.New("--webhook needs an App; with --no-app the manifest gives the address")
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var f flags
	parser := kong.Must(&f, kong.Name("ghsim"), kong.Description(description), kong.Writers(stdout, stderr))
	if _, err := parser.Parse(args); err != nil {
		parser.Errorf("%v; see ghsim --help", err)
		return 2
	}
	if err := serve(ctx, f, stdout, stderr); err != nil {
		parser.Errorf("%v", err)
		return 1
	}
	return 0
}

func serve(ctx context.Context, f flags, stdout, stderr io.Writer) (err error) {
	sim, err := ghsim.Start(ghsim.Options{Listen: f.Listen, WebhookURL: f.Webhook, NoApp: f.NoApp})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sim.Close()) }()
	sim.SetRateLimits(ghsim.RateLimits{Requests: int(f.RateLimit)})

	keyFile, err := filepath.Abs(f.EnvFile + ".pem")
	if f.EnvFile == "" {
		var dir string
		dir, err = os.MkdirTemp("", "ghsim-key-")
		defer os.RemoveAll(dir)
		keyFile = filepath.Join(dir, "app.pem")
	}
	if err != nil {
		return fmt.Errorf("finding a place for the App's key: %w", err)
	}
	variables, err := sim.Env(keyFile)
	if err != nil {
		return err
	}
	if err := publish(strings.Join(variables, "\n")+"\n", f.EnvFile, stdout); err != nil {
		return fmt.Errorf("writing Ralph's variables: %w", err)
	}
	_, _ = fmt.Fprintf(stderr, "ghsim: a simulated GitHub is at %s; Ctrl-C ends it\n", sim.URL())
	<-ctx.Done()
	return nil
}

// publish makes the file appear whole, since its appearing is the sign of being ready.
func publish(text, file string, stdout io.Writer) error {
	if file == "" {
		_, err := io.WriteString(stdout, text)
		return err
	}
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() { // Renaming would replace a pipe or device.
		return os.WriteFile(file, []byte(text), 0o600)
	}
	staged := file + ".partial"
	if err := os.WriteFile(staged, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(staged, file)
}
