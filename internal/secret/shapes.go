package secret

import (
	"bytes"
	"regexp"
)

// longest bounds a token or a private key, and so what a Writer holds back. An
// 8192-bit RSA key takes 6.4 KB.
const longest = 16 << 10

// A shape is a kind of token: one of its prefixes, then its body.
type shape struct {
	kind     string
	prefixes []string
	body     *regexp.Regexp
}

func newShape(kind, body string, prefixes ...string) shape {
	return shape{kind, prefixes, regexp.MustCompile(`^(?:` + body + `)`)}
}

// Every prefix and body consists of tokenByte alone, which a Writer relies on.
var shapes = []shape{
	// An installation token is ghs_ and 36 characters, or ghs_APPID_JWT.
	newShape("GitHub token", `\d+_[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}|[A-Za-z0-9]{36,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
	newShape("GitHub token", `[A-Za-z0-9]{22}_[A-Za-z0-9]{59,}`, "github_pat_"),
	newShape("GitLab token", `[\w-]{20,}(?:\.\w{2}\.\w{9})?`, "glpat-"),
	newShape("Anthropic key", `[a-z]{3,5}\d\d-[\w-]{40,}`, "sk-ant-"),
	newShape("OpenAI key", `(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20}`, "sk-"),
	newShape("OpenRouter key", `[0-9a-f]{64}`, "sk-or-v1-"),
	newShape("Google API key", `[\w-]{35}`, "AIza"),
	newShape("Google OAuth secret", `[\w-]{28}`, "GOCSPX-"),
	newShape("AWS access key", `[A-Z2-7]{16}\b`, "AKIA", "ASIA"),
	newShape("Slack token", `\d+-\d+-[A-Za-z0-9-]{20,}`, "xoxb-", "xoxp-", "xoxa-", "xoxs-"),
	newShape("Stripe key", `[A-Za-z0-9]{24,}`, "sk_live_", "rk_live_"),
	newShape("npm token", `[A-Za-z0-9]{36}\b`, "npm_"),
	newShape("PyPI token", `[\w-]{50,}`, "pypi-AgEIcHlwaS5vcmc"),
	newShape("Hugging Face token", `[A-Za-z]{34}\b`, "hf_"),
	newShape("SendGrid key", `[\w-]{22}\.[\w-]{43}`, "SG."),
}

func alphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

func tokenByte(b byte) bool { return alphanumeric(b) || b == '_' || b == '-' || b == '.' }

// shaped returns the spans of all tokens and private keys, in no order.
func shaped(text []byte) []span {
	spans := privateKeys(text)
	for _, s := range shapes {
		for _, prefix := range s.prefixes {
			spans = append(spans, s.find(text, prefix)...)
		}
	}
	return spans
}

func (s shape) find(text []byte, prefix string) []span {
	var spans []span
	seen := 0
	for start := range occurrences(text, prefix) {
		if start < seen || !startsWord(text[:start]) {
			continue
		}
		rest := text[start+len(prefix):]
		body := s.body.Find(rest[:min(len(rest), longest-len(prefix))])
		// Not looking into a body again keeps the time linear.
		seen = start + len(prefix) + len(body)
		if random(body) {
			spans = append(spans, span{start, seen, s.kind})
		}
	}
	return spans
}

// lookBack is the most that startsWord reads.
const lookBack = 16

// escape matches what ends in a letter or digit and yet parts two words: a
// backslash escape, a URL's escape, or a terminal's colour.
var escape = regexp.MustCompile(`(?:\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2}|\[[0-9;]*m)$`)

// startsWord keeps a prefix in the middle of base64 or of a name from counting.
func startsWord(before []byte) bool {
	return len(before) == 0 || !alphanumeric(before[len(before)-1]) || escape.Match(before[max(0, len(before)-lookBack):])
}

// random tells a real body from a placeholder, such as xxxx or AWS's EXAMPLE.
func random(body []byte) bool {
	var seen [256]bool
	distinct := 0
	for _, b := range body {
		if !seen[b] {
			seen[b] = true
			distinct++
		}
	}
	return distinct >= 7 && !bytes.Contains(bytes.ToUpper(body), []byte("EXAMPLE"))
}
