package prompts

import "strings"

// fence encloses text in more backticks than it holds in a row.
func fence(text string) string {
	longest, run := 2, 0
	for _, c := range []byte(text) {
		if run++; c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	mark := strings.Repeat("`", longest+1)
	return mark + "\n" + strings.TrimRight(text, "\n") + "\n" + mark
}

func head(size int, text string) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + " [cut]"
}

func tail(size int, text string) string {
	if len(text) <= size {
		return text
	}
	return "[cut] " + strings.ToValidUTF8(text[len(text)-size:], "")
}

func lines(items []string) string { return strings.Join(items, "\n") }
func list(items []string) string  { return strings.Join(items, ", ") }
