package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
)

// Every secret here is made at run time, so that no file holds one.
type maker struct{ *rand.Rand }

func newMaker(seed uint64) maker { return maker{rand.New(rand.NewPCG(seed, 0))} }

const (
	upper   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters = upper + "abcdefghijklmnopqrstuvwxyz"
	alnum   = letters + "0123456789"
	urlSafe = alnum + "-_"
)

func (m maker) text(alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[m.IntN(len(alphabet))]
	}
	return string(text)
}

func (m maker) key(label string, headers map[string]string) string {
	block := &pem.Block{Type: label, Headers: headers, Bytes: []byte(m.text(urlSafe, 48+m.IntN(600)))}
	return strings.TrimSpace(string(pem.EncodeToMemory(block)))
}

type sample struct{ kind, text string }

func (m maker) samples() []sample {
	key := m.key("RSA PRIVATE KEY", nil)
	return []sample{
		{"GitHub token", "ghp_" + m.text(alnum, 36)},
		{"GitHub token", "ghs_" + m.text(alnum, 36)},
		{"GitHub token", "ghs_123456_eyJ" + m.text(urlSafe, 33) + "." + m.text(urlSafe, 200) + "." + m.text(urlSafe, 342)},
		{"GitHub token", "github_pat_" + m.text(alnum, 22) + "_" + m.text(alnum, 59)},
		{"GitLab token", "glpat-" + m.text(urlSafe, 20)},
		{"Anthropic key", "sk-ant-api03-" + m.text(urlSafe, 95)},
		{"OpenAI key", "sk-proj-" + m.text(urlSafe, 120)},
		{"OpenRouter key", "sk-or-v1-" + m.text("0123456789abcdef", 64)},
		{"Google API key", "AIza" + m.text(urlSafe, 35)},
		{"Google OAuth secret", "GOCSPX-" + m.text(urlSafe, 28)},
		{"AWS access key", "AKIA" + m.text(upper, 16)},
		{"Slack token", "xoxb-1234567890-1234567890-" + m.text(alnum, 24)},
		{"Stripe key", "sk_live_" + m.text(alnum, 24)},
		{"npm token", "npm_" + m.text(alnum, 36)},
		{"PyPI token", "pypi-AgEIcHlwaS5vcmc" + m.text(urlSafe, 90)},
		{"Hugging Face token", "hf_" + m.text(letters, 34)},
		{"SendGrid key", "SG." + m.text(urlSafe, 22) + "." + m.text(urlSafe, 43)},
		{"private key", key},
		{"private key", strings.ReplaceAll(key, "\n", `\n`)},
		{"private key", strings.ReplaceAll(key, "\n", "\r\n2026-01-02T03:04:05.0000000Z   ")},
		{"private key", m.key("OPENSSH PRIVATE KEY", nil)},
		{"private key", m.key("PGP PRIVATE KEY BLOCK", nil)},
		{"private key", m.key("EC PRIVATE KEY", map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC,00"})},
	}
}

func (m maker) lookalikes() []string {
	header, _, _ := strings.Cut(m.key("RSA PRIVATE KEY", nil), "\n")
	return []string{
		"ghp_" + strings.Repeat("x", 36),
		"ghp_" + m.text(alnum, 20),
		"AKIA" + "IOSFODNN7EXAMPLE",
		"AKIA" + m.text(upper, 30),
		"sha512-Q" + "AIza" + m.text(alnum, 60) + "==",
		"task-proj-" + m.text(alnum, 50),
		"npm_config_prefer_offline_and_some_more_words",
		"sk_test_" + m.text(alnum, 24),
		m.text("0123456789abcdef", 40),
		m.key("CERTIFICATE", nil),
		m.key("PUBLIC KEY", nil),
		`if strings.HasPrefix(s, "` + header + `") {`,
		header + "\n...\n" + strings.Replace(header, "BEGIN", "END", 1),
	}
}

func TestShapesAreFoundAndMasked(t *testing.T) {
	for _, s := range newMaker(1).samples() {
		for _, before := range []string{"", "TOKEN=", `"a\n`, "x%3D", "\x1b[1;31m", "https://x-access-token:"} {
			text := "one\ntwo " + before + s.text + "\" three\n"
			if got, want := Find(text), []Match{{s.kind, 2}}; !slices.Equal(got, want) {
				t.Errorf("Find(%q) = %v, want %v", text, got, want)
			}
			if got, want := NewMasker().Mask(text), "one\ntwo "+before+"***\" three\n"; got != want {
				t.Errorf("Mask(%q) = %q", text, got)
			}
		}
	}
}

func TestLookalikesRaiseNoAlarm(t *testing.T) {
	for _, text := range newMaker(2).lookalikes() {
		if got := Find(text); got != nil {
			t.Errorf("Find(%q) = %v", text, got)
		}
	}
}

func TestAKeyThatIsCutOffIsMaskedAsFarAsItGoes(t *testing.T) {
	lines := strings.Split(newMaker(3).key("PRIVATE KEY", nil), "\n")
	if got := NewMasker().Mask(lines[0] + "\n" + lines[1] + "\nPASS\n"); got != "***\nPASS\n" {
		t.Errorf("got %q", got)
	}
}

func TestKnownValuesAreMaskedInTheirUsualForms(t *testing.T) {
	value := newMaker(4).text(alnum, 20) + `"/ &`
	first := NewMasker("", "short")
	m := first.With(value + "\n")
	quoted, _ := json.Marshal(value)
	forms := []string{value, string(quoted), url.QueryEscape(value)}
	for _, user := range []string{"", "a:", "ab:", "abc:"} {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(user+value)))
	}
	for _, form := range forms {
		if got := m.Mask(form); !strings.Contains(got, mask) || len(got) > 16 {
			t.Errorf("Mask(%q) = %q", form, got)
		}
	}
	if text := "a short " + value; first.Mask(text) != text {
		t.Errorf("the first masker gave %q", first.Mask(text))
	}
	if got := NewMasker("abcdefgh", "efghijkl").Mask("-abcdefghijkl-"); got != "-***-" {
		t.Errorf("overlapping values gave %q", got)
	}
}

func TestAStreamIsMaskedLikeTheWholeText(t *testing.T) {
	for seed := range uint64(300) {
		m := newMaker(seed)
		values := []string{m.text(alnum+" ", 30), "ababab", "two\nlines"}
		pieces := append(m.lookalikes(), append(values, "ab", "abababab", "two\n", "-----", values[0][:20])...)
		for _, s := range m.samples() {
			pieces = append(pieces, s.text, s.text[:m.IntN(len(s.text))])
		}
		var text string
		for range 8 {
			text += pieces[m.IntN(len(pieces))] + []string{"", " ", "\n", ".", `\n`, "\x1b[0m"}[m.IntN(6)]
		}

		masker := NewMasker(values...)
		var out bytes.Buffer
		w := masker.Writer(&out)
		for chunk := range slices.Chunk([]byte(text), 1+m.IntN(1<<m.IntN(9))) {
			if _, err := w.Write(chunk); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil || out.String() != masker.Mask(text) {
			t.Fatalf("seed %d: %v\ntext   %q\nstream %q\nwhole  %q", seed, err, text, out.String(), masker.Mask(text))
		}
	}
}

func TestAFinishedLinePassesAtOnce(t *testing.T) {
	var out bytes.Buffer
	_, _ = io.WriteString(NewMasker("hunter22").Writer(&out), "ok hunter22\nnext hunt")
	if got := out.String(); got != "ok ***\nnext " {
		t.Errorf("got %q", got)
	}
}

func TestAWritersMemoryIsBounded(t *testing.T) {
	header, _, _ := strings.Cut(newMaker(5).key("PRIVATE KEY", nil), "\n")
	for _, unit := range []string{"a", "ab", "\x00", header + "\n", "ghp_", "-AIza", header + strings.Repeat(alnum+"\n", 400)} {
		w := NewMasker("ababab").Writer(io.Discard)
		_, _ = io.WriteString(w, strings.Repeat(unit, 160<<10/len(unit)))
		if len(w.buf) > 3*longest {
			t.Errorf("%d bytes are held after repeating %.20q", len(w.buf), unit)
		}
	}
}

func TestAWritersErrorIsPassedOn(t *testing.T) {
	r, closed := io.Pipe()
	r.CloseWithError(os.ErrClosed)
	if _, err := NewMasker().Writer(closed).Write([]byte("line\n")); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkWriter(b *testing.B) {
	m := newMaker(6)
	w := NewMasker(m.text(alnum, 40), m.text(alnum, 100)).Writer(io.Discard)
	chunk := []byte(m.text(alnum+"      \n", 32<<10))
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}
