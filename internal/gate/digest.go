package gate

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/iteration"
	"ralph/internal/secret"
)

const (
	maxOutput     = 32 << 10
	maxDigest     = 3 << 10 // for the lines of output in it
	maxDigestLine = 300
	// maxNamed bounds the failing tests that a digest names.
	maxNamed   = 15
	maxFailing = 1000
)

// mask hides what looks like a secret. Values that only the caller knows are
// for its [Shell] to mask.
var mask = secret.NewMasker().Mask

func (t *transcript) result(commands []string, stop *failure) Result {
	r := Result{Gate: iteration.Gate{Commands: commands, Passed: stop == nil}, Ran: t.ran}
	if stop != nil {
		t.all.add(stop.headline)
	}
	r.Output = shorten(mask(t.all.String()), maxOutput)
	if stop == nil {
		return r
	}
	r.Fault, r.Failing = stop.fault, t.failing()
	var lines []string
	if stop.fault != Uncovered {
		lines = telling(mask(t.last.String()))
	}
	headline := mask(stop.headline)
	r.Digest = digest(headline, r.Failing, lines)
	if stop.fault == TimedOut {
		lines = nil // how far it got is chance
	}
	r.Signature = signature(headline, r.Failing, lines)
	return r
}

// failing names the tests that failed, without those that failed only because
// a case of theirs did, so that the count falls as cases are mended.
func (r *reading) failing() []string {
	parents := map[string]bool{}
	for _, test := range r.ran {
		if name := test.String(); test.Failed && test.Language == Go && test.Case != "" {
			parents[name[:strings.LastIndexByte(name, '/')]] = true
		}
	}
	names := slices.Clone(r.unloaded)
	for _, test := range r.ran {
		if test.Failed && !parents[test.String()] {
			names = append(names, test.String())
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	names = names[:min(len(names), maxFailing)]
	for i, name := range names {
		names[i] = clip(mask(name))
	}
	return names
}

var (
	trouble = regexp.MustCompile(`(?i)error|fail|panic|fatal|assert|expect|\bwant|not ok|not found|no such|cannot|undefined|denied` +
		`|^\s*[●✕✖×>] |^E  |\.\w+:\d+(:\d+)?: `)
	// filler is the part of a failure that tells nothing about it.
	filler = regexp.MustCompile(`^\W*$|node:(internal|async_hooks)|node_modules/|/src/(testing|runtime)/|^\s*(duration_ms|failureType|type|stack):` +
		`|^(# |ℹ )(tests|suites|pass|cancelled|skipped|todo|duration_ms) |^(ok|\?)\s+\S+\s+(\(cached\)|\[no test|[\d.]+s)|^go: downloading|^\s*1\.\.\d+$`)
)

// telling returns the lines that say what went wrong, each with the few that
// follow it, or else the last lines.
func telling(output string) []string {
	const following, last = 4, 20
	var all, picked []string
	left := 0
	for line := range strings.SplitSeq(output, "\n") {
		if filler.MatchString(line) {
			continue
		}
		all = append(all, clip(line))
		if trouble.MatchString(line) {
			left = 1 + following
		}
		if left > 0 {
			picked = append(picked, clip(line))
			left--
		}
	}
	if picked == nil {
		return all[max(0, len(all)-last):]
	}
	return picked
}

func clip(line string) string {
	if len(line) <= maxDigestLine {
		return line
	}
	return strings.ToValidUTF8(line[:maxDigestLine], "") + "…"
}

func digest(headline string, failing, lines []string) string {
	var b strings.Builder
	b.WriteString(headline + "\n")
	if len(failing) > 0 {
		fmt.Fprintf(&b, "Failing (%d):\n", len(failing))
		for _, name := range failing[:min(len(failing), maxNamed)] {
			b.WriteString("  " + name + "\n")
		}
		if more := len(failing) - maxNamed; more > 0 {
			fmt.Fprintf(&b, "  and %d more\n", more)
		}
	}
	if len(lines) > 0 {
		b.WriteString("\n" + shorten(strings.Join(lines, "\n")+"\n", maxDigest))
	}
	return strings.TrimSpace(b.String())
}

// incidental matches what differs between two runs that fail in the same way.
var incidental = regexp.MustCompile(strings.Join([]string{
	`\d{4}[-/]\d\d[-/]\d\d([T ]\d\d[:_]\d\d[:_]\d\d([.,_]\d+)?(Z| ?[+-]\d\d:?\d\d)?)?`, // dates
	`\b\d\d?:\d\d:\d\d([.,]\d+)?|m=\+[\d.]+`,                                           // times of day
	`\(?\b(\d+(\.\d+)? ?(ns|µs|us|ms|s|m|h|secs?|seconds?|minutes?))+\b\)?`,            // durations
	`(^|[\s"'(=\[]|file://)(/[\w.@+~-]+){2,}/?`,                                        // absolute paths
	`\b0x[0-9a-fA-F]+\??|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12,}\b`,
	`\b\d{1,3}(\.\d{1,3}){3}\b`,
	`:\d+\b|\bline \d+|^\s*>?\s*\d+ *\|`, // ports, and lines that any edit moves
	`(?i:\b(goroutine|pid|process|port|seed|not ok)[ :=]+\d+)|' \(\d+\)`,
	`[=_-]{3,}`, // padding that follows the width of the rest
}, "|"))

// signature takes the lines as a set, since parallel tests finish in any order.
func signature(headline string, failing, lines []string) string {
	var parts []string
	for _, line := range slices.Concat(failing, lines) {
		parts = append(parts, strings.Join(strings.Fields(incidental.ReplaceAllString(line, "")), ""))
	}
	slices.Sort(parts)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", headline, slices.Compact(parts)))
	return fmt.Sprintf("%x", sum[:6])
}
