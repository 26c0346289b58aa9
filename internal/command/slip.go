package command

import (
	"slices"

	"github.com/agnivade/levenshtein"
)

// meant returns the verb that a word is a slip for. Alone on its line, any near
// word is one. At the start of a sentence it is more likely a word in its own
// right ("step through the parser", "ship it"), so only a slip that rarely makes
// another word counts.
func meant(word string, alone bool) (Verb, bool) {
	for _, verb := range typed {
		v := string(verb)
		if len(word) > len(v)+2 {
			continue
		}
		distance := levenshtein.ComputeDistance(word, v)
		long := verb == Resume || verb == Approve
		takesText := verb == Fix || verb == Skip
		switch {
		case swapped(word, v),
			distance == 1 && (alone || long || takesText && len(word) < len(v)),
			distance == 2 && alone && long:
			return verb, true
		}
	}
	return "", false
}

// swapped reports whether word is verb with two neighbouring letters exchanged.
func swapped(word, verb string) bool {
	for i := range len(verb) - 1 {
		letters := []byte(verb)
		slices.Reverse(letters[i : i+2])
		if string(letters) == word {
			return true
		}
	}
	return false
}
