package store

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"ralph/internal/iteration"
)

// A fixture cannot change once its schema is released, so it lacks the names that
// were added since.
func TestEveryStoredNameIsListedAndStays(t *testing.T) {
	const list = "testdata/stored-names.txt"
	var documents any
	if err := json.Unmarshal(must(json.Marshal(map[string]any{
		"record": filled[Record](), "input": filled[Input](), "order": filled[iteration.Order](), "account": filled[iteration.Attempt](),
	})), &documents); err != nil {
		t.Fatal(err)
	}
	stored, listed := namesIn("", documents), strings.Fields(string(must(os.ReadFile(list))))
	for _, name := range listed {
		if !slices.Contains(stored, name) {
			t.Errorf("%s is no longer stored, and a stored name never changes", name)
		}
	}
	for _, name := range stored {
		if !slices.Contains(listed, name) {
			t.Errorf("%s is new; add it to %s", name, list)
		}
	}
}

// namesIn returns the path to each value of a JSON document.
func namesIn(path string, value any) (names []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			names = append(names, namesIn(path+"."+key, inner)...)
		}
		return names
	case []any:
		return namesIn(path, value[0])
	}
	return []string{strings.TrimPrefix(path, ".")}
}
