package gh

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFailingPart(t *testing.T) {
	stamped := func(lines ...string) string {
		const stamp = "2026-01-02T03:04:05.6789012Z "
		return "\ufeff" + stamp + strings.Join(lines, "\r\n"+stamp)
	}
	passes := strings.Repeat("ok  \tshop/cart\n", 5000)
	for _, c := range []struct {
		name, log   string
		wants, omit []string
	}{
		{
			"the failed step alone",
			stamped("##[group]Run npm ci", "added 3 packages", "##[group]Run npm test", "##[endgroup]",
				"\x1b[31mexpected 1\x1b[0m", "##[error]exit code 1", "Post job cleanup."),
			[]string{"Run npm test\nexpected 1\n##[error]exit code 1"}, []string{"added", "cleanup", "2026"},
		},
		{
			"a failure long before the end",
			"##[group]Run go test\n--- FAIL: TestTotal\n" + passes + "##[error]exit code 1\n" + passes,
			[]string{"--- FAIL: TestTotal\n[…]\nok", "cart\n##[error]exit code 1"}, nil,
		},
		{"no error line", passes + "killed", []string{"cart\nkilled"}, nil},
		{"one endless line", strings.Repeat("é", 1<<20) + "\n\xff##[error]", []string{"é…\n?##[error]"}, nil},
		{"nothing but failures", strings.Repeat("FAIL x\n", 9000), []string{"FAIL x\n[…]\nFAIL x"}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := failingPart(strings.NewReader(c.log))
			if err != nil || len(got) > maxLogClues+maxLogTail+10 || !utf8.ValidString(got) {
				t.Fatalf("got %d bytes, %v", len(got), err)
			}
			for _, want := range c.wants {
				if !strings.Contains(got, want) {
					t.Errorf("%q is not in %q", want, got)
				}
			}
			for _, omit := range c.omit {
				if strings.Contains(got, omit) {
					t.Errorf("%q is in %q", omit, got)
				}
			}
		})
	}
}
