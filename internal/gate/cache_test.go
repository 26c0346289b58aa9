package gate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ralph/internal/gate"
)

func put(t *testing.T, c gate.Cache, tree string, r gate.Result) {
	t.Helper()
	if err := c.Put(tree, anyGate, r); err != nil {
		t.Fatal(err)
	}
}

func TestCacheKnowsGreenByTreeAndPlan(t *testing.T) {
	c := gate.Cache{Dir: filepath.Join(t.TempDir(), "gates")}
	green := run(t, anyGate, printing("ok 1 - adds", 0))
	put(t, c, "green", green)
	put(t, c, "red", run(t, anyGate, printing("not ok 1 - adds", 1)))

	if got, ok := c.Get("green", anyGate); !ok || !cmp.Equal(got, green) {
		t.Errorf("got %+v, want %+v", got, green)
	}
	if _, ok := c.Get("red", anyGate); ok {
		t.Error("a red result stuck")
	}
	for _, other := range []gate.Plan{{Gate: []string{"other"}}, {Gate: anyGate.Gate, Setup: []string{"x"}}, {Gate: anyGate.Gate, Coverage: 1}} {
		if _, ok := c.Get("green", other); ok {
			t.Errorf("the result stood for %+v too", other)
		}
	}
}

func TestCacheIgnoresOldAndDamagedEntries(t *testing.T) {
	old := time.Now().Add(-48 * time.Hour)
	for name, spoil := range map[string]func(string) error{
		"old":     func(path string) error { return os.Chtimes(path, old, old) },
		"damaged": func(path string) error { return os.Truncate(path, 20) },
	} {
		c := gate.Cache{Dir: t.TempDir()}
		put(t, c, "tree", run(t, anyGate, printing("", 0)))
		files, _ := filepath.Glob(filepath.Join(c.Dir, "*"))
		if err := spoil(files[0]); err != nil {
			t.Fatal(err)
		}
		if _, ok := c.Get("tree", anyGate); ok {
			t.Errorf("an entry that is %s was used", name)
		}
	}
}

func TestCacheStaysSmall(t *testing.T) {
	c, green := gate.Cache{Dir: t.TempDir()}, run(t, anyGate, printing("", 0))
	for i := range 210 {
		put(t, c, fmt.Sprint(i), green)
	}
	if entries, _ := os.ReadDir(c.Dir); len(entries) != 200 {
		t.Errorf("the cache has %d entries", len(entries))
	}
}
