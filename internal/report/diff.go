package report

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Difference shows how a text has changed, as a unified diff.
func Difference(before, after string) string {
	lines := func(text string) []byte {
		return []byte(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) + "\n")
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("", lines(before), "", lines(after))), "\n@@")
	if hunks == "" {
		return ""
	}
	return "@@" + hunks
}
