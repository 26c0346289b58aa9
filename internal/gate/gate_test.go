package gate_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"ralph/internal/gate"
	"ralph/internal/need"
)

func shellIn(dir string) gate.Shell {
	return func(ctx context.Context, command string, out io.Writer) (int, error) {
		cmd := exec.CommandContext(ctx, "sh", "-c", command)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, out, out
		cmd.Env = append(cmd.Environ(), "GOFLAGS=-buildvcs=false")
		err := cmd.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return exit.ExitCode(), nil
		}
		return 0, err
	}
}

// printing is a shell in which every command prints a text and exits.
func printing(text string, exit int) gate.Shell {
	return func(_ context.Context, _ string, out io.Writer) (int, error) {
		_, err := io.WriteString(out, text)
		return exit, err
	}
}

func run(t *testing.T, p gate.Plan, sh gate.Shell) gate.Result {
	t.Helper()
	r, err := p.Run(t.Context(), sh)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

var anyGate = gate.Plan{Gate: []string{"check"}}

// Each file is a project, or a tool's output, under what should be made of it.
func TestTools(t *testing.T) {
	files, _ := filepath.Glob("testdata/tools/*.txtar")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			want := map[string][]string{}
			for line := range strings.SplitSeq(string(archive.Comment), "\n") {
				key, value, _ := strings.Cut(line, ": ")
				want[key] = strings.Split(value, " | ")
			}
			for _, program := range want["needs"] {
				need.Program(t, program)
			}
			runFresh := func() gate.Result {
				dir := t.TempDir()
				if err := txtar.Write(archive, dir); err != nil {
					t.Fatal(err)
				}
				return run(t, gate.Plan{Gate: want["gate"]}, shellIn(dir))
			}
			r := runFresh()
			var passed []string
			for _, test := range r.Ran {
				if !test.Failed {
					passed = append(passed, test.String())
				}
			}
			slices.Sort(passed)
			got := [][]string{{string(r.Fault)}, r.Failing, passed}
			if diff := cmp.Diff([][]string{want["fault"], want["failing"], want["passed"]}, got); diff != "" {
				t.Errorf("fault, failing and passed tests (-want +got):\n%s\n%s", diff, r.Output)
			}
			for _, text := range want["digest"] {
				if !strings.Contains(r.Digest, text) {
					t.Errorf("the digest lacks %q:\n%s", text, r.Digest)
				}
			}
			for _, text := range want["hidden"] {
				if strings.Contains(r.Output, text) {
					t.Errorf("the output shows %q:\n%s", text, r.Output)
				}
			}
			if again := runFresh(); again.Signature != r.Signature {
				t.Errorf("the same failure has two signatures:\n%s\n\n%s", r.Digest, again.Digest)
			}
		})
	}
}

func TestStopsAtTheFirstFailure(t *testing.T) {
	dir := t.TempDir()
	r := run(t, gate.Plan{Setup: []string{"touch ready"}, Gate: []string{"test -f ready", "echo odd; exit 3", "touch late"}}, shellIn(dir))
	if want := "`echo odd; exit 3` failed with exit code 3.\n\nodd"; r.Passed || r.Digest != want {
		t.Errorf("digest = %q, want %q", r.Digest, want)
	}
	if _, err := os.Stat(filepath.Join(dir, "late")); err == nil {
		t.Error("a command ran after one had failed")
	}
}

func TestSetup(t *testing.T) {
	sh := shellIn(t.TempDir())
	if r := run(t, gate.Plan{Setup: []string{"false"}, Gate: []string{"true"}}, sh); r.Fault != gate.SetupFailed {
		t.Errorf("fault = %q after a failed setup", r.Fault)
	}
	if r, err := (gate.Plan{Setup: []string{"true"}, Gate: []string{"false"}, Coverage: 80}).Prepare(t.Context(), sh); err != nil || !r.Passed {
		t.Errorf("Prepare = %+v, %v; want setup alone", r, err)
	}
}

func TestTimeLimitIsRedButCancellationIsAnError(t *testing.T) {
	hang := func(ctx context.Context, _ string, _ io.Writer) (int, error) {
		<-ctx.Done()
		return -1, ctx.Err()
	}
	if r := run(t, gate.Plan{Gate: []string{"hang"}, Limit: time.Millisecond}, hang); r.Fault != gate.TimedOut || !strings.Contains(r.Digest, "gate_time") {
		t.Errorf("got %+v, want a fault that names the limit", r)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := anyGate.Run(ctx, hang); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v after a cancellation", err)
	}
}

func TestOutputIsBoundedCleanAndMasked(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	text := "\x1b[31mfirst error\x1b[0m \xff\x00\n" + strings.Repeat("x", 1<<20) + "\n" +
		strings.Repeat(strings.Repeat("error é ", 50)+"\n", 3000) + "not ok 1 - " + token + "\n10%\rlast error " + token
	r := run(t, anyGate, printing(text, 1))
	for name, limit := range map[string]int{r.Output: 32 << 10, r.Digest: 4 << 10} {
		if len(name) > limit || strings.ToValidUTF8(name, "") != name || strings.ContainsAny(name, "\x1b\x00\r") || strings.Contains(name, token) {
			t.Errorf("%d bytes, which are too many, unclean or unmasked: %.200q", len(name), name)
		}
		if !strings.Contains(name, "first error") || !strings.Contains(name, "\nlast error") {
			t.Errorf("an end of the output is lost: %.200q", name)
		}
	}
	if len(r.Failing) != 1 || strings.Contains(r.Failing[0], token) {
		t.Errorf("failing = %q, want one masked name", r.Failing)
	}
}

func TestSignature(t *testing.T) {
	const form = "%s error: dial %s from %s: got %d at %s after %s\n"
	signature := func(text string) string { return run(t, anyGate, printing(text, 1)).Signature }
	first := fmt.Sprintf(form, "2026-01-02T03:04:05Z", "127.0.0.1:4312", "/tmp/a1/x.go:12", 3, "0xc000123", "1.2s")
	later := fmt.Sprintf(form, "2026-11-12T13:14:15Z", "127.0.0.2:999", "/var/b22/x.go:40", 3, "0xc0ffee0", "1m3.5s")
	if signature(first+"error two\n") != signature("error two\n"+later) {
		t.Error("times, paths, addresses or order changed the signature")
	}
	if signature(first) == signature(strings.Replace(first, "got 3", "got 4", 1)) {
		t.Error("a different wrong answer has the same signature")
	}
}

func TestCoverageFloor(t *testing.T) {
	for output, want := range map[string]string{
		"total:\t\t(statements)\t80.0%\nok  \ta\t0.1s\tcoverage: 10.0% of statements":                "",
		"ok  \ta\t0.1s\tcoverage: 95.0% of statements\nok  \tb\t0.1s\tcoverage: 60.5% of statements": "60.5%",
		"TOTAL      120     30    75%":          "75%",
		"All files |   79.9 |   100 |":          "79.9%",
		"# all files | 91.00 | 50.00 |":         "",
		"coverage: 12%\ncoverage: 100%":         "12%",
		"81.25% coverage, 13/16 lines covered":  "",
		"every test passed, 100% of them, even": "no coverage figure",
	} {
		r := run(t, gate.Plan{Gate: []string{"check"}, Coverage: 80}, printing(output, 0))
		if r.Passed != (want == "") || !strings.Contains(r.Digest, want) {
			t.Errorf("%q: passed = %v with digest %q, want %q", output, r.Passed, r.Digest, want)
		}
	}
}
