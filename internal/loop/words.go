package loop

import (
	"fmt"
	"strings"
)

// Count returns "1 task" or "3 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func bullets(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "- " + strings.Join(lines, "\n- ")
}

func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}

func short(commit string) string { return commit[:min(7, len(commit))] }

// indent sets a program's output apart, in a terminal and in Markdown alike.
func indent(output string) string {
	if output = strings.TrimSpace(output); output == "" {
		return ""
	}
	return "    " + strings.ReplaceAll(output, "\n", "\n    ") + "\n\n"
}
