package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"ralph/internal/config"
)

const twoAgents = `
agents:
  - {kind: claude, model: sonnet, models: [haiku], stronger: opus}
  - {name: mine, kind: command, command: [my-agent, --flag]}
`

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func server(t *testing.T, text string) config.Server {
	t.Helper()
	s, err := config.LoadServer(write(t, t.TempDir(), "server.yml", text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func resolve(t *testing.T, s config.Server, texts ...string) config.Repo {
	t.Helper()
	var layers []config.File
	for _, text := range texts {
		layers = append(layers, config.File{Name: "ralph.yml", Data: []byte(text)})
	}
	repo, err := s.Resolve(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNoServerFile(t *testing.T) {
	s, err := config.LoadServer("")
	same(t, err, nil)
	same(t, s, config.Defaults())

	if _, err := config.LoadServer(filepath.Join(t.TempDir(), "absent.yml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestLayersMergeGroupsAndReplaceLists(t *testing.T) {
	got := resolve(t, server(t, twoAgents+"label: bot\nprotect: [a]\nreview: {when: each}"),
		"review: {max_rounds: 1}\nprotect: [b, c]\nproof: require",
		"proof: off\nuse: mine\nreview:\n  # by: none\nlabel:",
	)
	want := config.Defaults().Repo
	want.Label, want.Protect, want.Proof, want.Use = "bot", []string{"b", "c"}, config.ProofOff, []string{"mine"}
	want.Review.When, want.Review.MaxRounds = config.ReviewEach, 1
	same(t, got, want)
}

func TestResolveSharesNothingWithTheServer(t *testing.T) {
	const text = "gate: [a]\nprotect: [b]\nreview: {bots: [c]}\nchecks: {ignore: [d]}"
	s := server(t, text)
	repo := resolve(t, s)
	repo.Gate[0], repo.Protect[0], repo.Review.Bots[0], repo.Checks.Ignore[0] = "x", "x", "x", "x"
	resolve(t, s, "gate: [y]")
	same(t, s, server(t, text))
}

func TestOnlyAWrittenLimitIsACeiling(t *testing.T) {
	s := server(t, "limits: {iterations: 50, usd: 10, tokens: 1000, gate_time: 5m, same_error: 4}")
	got := resolve(t, s, "limits: {iterations: 99, usd: 2.5, tokens: 0, gate_time: 1h, stalls: 9}").Limits
	want := s.Limits
	want.USD, want.Stalls = 2.5, 9
	same(t, got, want)

	same(t, resolve(t, server(t, "limits: {tokens: 0}"), "limits: {tokens: 7}").Limits.Tokens, 7)
}

func TestGateSpellings(t *testing.T) {
	for text, want := range map[string][]string{
		"":                            nil,
		"gate:":                       nil,
		"gate: []":                    {},
		"gate: true":                  {"true"},
		"gate: echo a, b":             {"echo a, b"},
		"gate: [make lint, 'a: b']":   {"make lint", "a: b"},
		"gate: |\n  a\n  b\n":         {"a\nb\n"},
		"setup: &s [make]\ngate: *s":  {"make"},
		`{"gate": ["$(touch x) ~"]}`:  {"$(touch x) ~"},
		"---\ngate: make\n...\n---\n": {"make"},
	} {
		repo := resolve(t, config.Defaults(), text)
		same(t, repo.Gate, want)

		stored, err := json.Marshal(repo)
		var read config.Repo
		same(t, errors.Join(err, json.Unmarshal(stored, &read)), nil)
		same(t, read, repo)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "# settings\nlabel: grün\ngate:\n  - make test\nlimits:\n  usd: 2\n"
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, bom).NewEncoder().String(text)
		same(t, err, nil)
		return encoded
	}
	want := resolve(t, config.Defaults(), text)
	same(t, want.Label, "grün")
	for _, variant := range []string{
		"\ufeff" + text,
		strings.ReplaceAll(text, "\n", "\r\n"),
		strings.ReplaceAll(text, "\n", "\r"),
		strings.ReplaceAll(text, "\n", " \t\n"),
		strings.TrimSpace(text),
		utf16(unicode.LittleEndian, unicode.UseBOM), utf16(unicode.BigEndian, unicode.UseBOM),
		utf16(unicode.LittleEndian, unicode.IgnoreBOM), utf16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		same(t, resolve(t, config.Defaults(), variant), want)
	}
	for _, empty := range []string{"", "\n", "\ufeff", "# nothing\n", "---\n", "{}", "\xff\xfe"} {
		same(t, resolve(t, config.Defaults(), empty), config.Defaults().Repo)
	}
}

func TestServerFile(t *testing.T) {
	s := server(t, `
agents:
  - &base {kind: claude, model: "$(touch x)", env: {DEBUG: 1}, login: yes}
  - <<: *base
    name: second
    model: opus
timing: {write_gap: 0, lease: 1m30s}
retention: {logs: 90d}
caps: {memory: 1.5GiB}
daily: {tokens: 1_000_000}
`)
	env := map[string]string{"DEBUG": "1"}
	same(t, s.Agents, []config.Agent{
		{Name: "claude", Kind: config.Claude, Model: "$(touch x)", Env: env, Login: true},
		{Name: "second", Kind: config.Claude, Model: "opus", Env: env, Login: true},
	})
	same(t, s.Timing.WriteGap.Duration, 0)
	same(t, s.Timing.Lease.Duration, 90*time.Second)
	same(t, s.Retention.Logs.Duration, 90*24*time.Hour)
	same(t, s.Caps.Memory, 1536*config.MB)
	same(t, s.Daily.Tokens, 1_000_000)
}

func TestFilesBuiltToExhaust(t *testing.T) {
	var merges strings.Builder
	merges.WriteString("a0: &a0 {usd: 1}\n")
	for i := range 25 {
		fmt.Fprintf(&merges, "a%d: &a%d {<<: [*a%d, *a%[3]d, *a%[3]d]}\n", i+1, i+1, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"nested merges":  {merges.String() + "limits: *a25", "aliases"},
		"its own merge":  {"limits: &a {<<: *a}", "alias"},
		"a repeated one": {"label: x\nsetup: &a " + strings.Repeat("x", 100_000) + "\ngate: [" + strings.Repeat("*a,", 30_000) + "]", "aliases"},
		"deep nesting":   {"gate: " + strings.Repeat("[", 100_000), "not valid YAML"},
		"too large":      {strings.Repeat("#\n", int(config.MaxFileSize)), "larger than 256KB"},
		"many problems":  {"gate: [" + strings.Repeat("'',", 1000) + "]", "and 970 more"},
	} {
		_, err := config.Defaults().Resolve(config.File{Name: "f", Data: []byte(c.text)})
		if text := fmt.Sprint(err); len(text) > 10_000 || !strings.Contains(text, c.want) {
			t.Errorf("%s: want a short error about %q, got %.500v", name, c.want, err)
		}
	}
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"gate: [a]\nlimits: {usd: 1, gate_time: 1d2h}", "a: &a {b: *a}\nroles: {<<: *a}", "\xff\xfea\x00", "a: \"b\r\tc"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		repo, err := config.Defaults().Resolve(config.File{Name: "f", Data: data})
		if err != nil {
			if problems, ok := errors.AsType[config.Problems](err); !ok || problems[0].Remedy == "" {
				t.Fatalf("no remedy in %v", err)
			}
			return
		}
		stored, err := json.Marshal(repo)
		var read config.Repo
		same(t, errors.Join(err, json.Unmarshal(stored, &read)), nil)
		same(t, read, repo)
	})
}
