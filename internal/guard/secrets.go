package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"ralph/internal/guard/suite"
	"ralph/internal/iteration"
	"ralph/internal/secret"
)

// mask hides what looks like a secret in text that the guard hands on.
var mask = secret.NewMasker().Mask

// secrets objects to each secret that the change brings. One that the changed
// files held already is no more public for being moved, and nobody could waive
// the objection to an edit beside it.
func (c *Change) secrets() (found []iteration.Objection) {
	known := suite.Set{}
	for _, f := range c.files {
		maps.Copy(known, secretWords(string(f.before.content)))
	}
	for _, f := range c.files {
		if matches := secret.Find(f.path); len(matches) > 0 && !f.before.exists {
			found = append(found, objectToSecret(f.path, "The file's name", matches[0]))
		}
		text := string(f.after.content)
		matches := secret.Find(text)
		if len(matches) == 0 {
			continue
		}
		hidden, lines := secretWords(text), append(strings.Split(text, "\n"), "")
		for _, m := range matches {
			// A private key's own text starts on the line after its heading.
			line := lines[m.Line-1]
			if strings.Contains(line, "BEGIN") {
				line = strings.Join(lines[m.Line-1:min(len(lines), m.Line+200)], "\n")
			}
			if slices.ContainsFunc(words(line), func(w string) bool { return hidden[w] && !known[w] }) {
				found = append(found, objectToSecret(f.path, fmt.Sprintf("Line %d", m.Line), m))
			}
		}
	}
	return found
}

func objectToSecret(path, where string, m secret.Match) iteration.Objection {
	return iteration.Objection{Rule: iteration.Secret, Path: path,
		Detail: fmt.Sprintf("%s holds a secret (%s). Read it from the environment, or use a plain placeholder.", where, m.Kind)}
}

// secretWords returns the words of a text that masking hides.
func secretWords(text string) suite.Set {
	masked, hidden := mask(text), suite.Set{}
	if masked != text {
		for _, word := range without(words(text), words(masked)) {
			hidden[word] = true
		}
	}
	return hidden
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
