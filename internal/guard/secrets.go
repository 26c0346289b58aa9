package guard

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"ralph/internal/guard/suite"
	"ralph/internal/iteration"
	"ralph/internal/secret"
)

// maxKeyLines is how far a private key may run on below its heading.
const maxKeyLines = 200

// mask hides what looks like a secret in text that the guard hands on.
var mask = secret.NewMasker().Mask

// leak is a secret in a file.
type leak struct {
	secret.Match
	// words tell it from other secrets, and are never shown.
	words []string
}

func findLeaks(text string) (leaks []leak) {
	matches := secret.Find(text)
	if len(matches) == 0 {
		return nil
	}
	lines := strings.Split(text, "\n")
	for i, m := range matches {
		if i > 0 && matches[i-1].Line == m.Line {
			continue
		}
		end := m.Line
		if strings.Contains(lines[m.Line-1], "BEGIN") {
			end = min(len(lines), end+maxKeyLines)
		}
		near := strings.Join(lines[m.Line-1:end], "\n")
		leaks = append(leaks, leak{m, without(words(near), words(mask(near)))})
	}
	return leaks
}

// secrets objects to each secret that the change brings. One that the changed
// files held already is no more public for being moved, and nobody could waive
// the objection to an edit beside it.
func (c *Change) secrets() (found []iteration.Objection) {
	known := suite.Set{}
	for _, f := range c.files {
		for _, l := range f.before.leaks {
			for _, word := range l.words {
				known[word] = true
			}
		}
	}
	for _, f := range c.files {
		if matches := secret.Find(f.path); len(matches) > 0 && !f.before.exists {
			found = append(found, objectToSecret(f.path, "The file's name", matches[0]))
		}
		for _, l := range f.after.leaks {
			if len(l.words) == 0 || slices.ContainsFunc(l.words, func(word string) bool { return !known[word] }) {
				found = append(found, objectToSecret(f.path, fmt.Sprintf("Line %d", l.Line), l.Match))
			}
		}
	}
	return found
}

func objectToSecret(path, where string, m secret.Match) iteration.Objection {
	return iteration.Objection{Rule: iteration.Secret, Path: path,
		Detail: fmt.Sprintf("%s holds a secret (%s). Read it from the environment, or use a plain placeholder.", where, m.Kind)}
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
