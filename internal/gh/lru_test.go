package gh

import "testing"

func TestLRUStaysWithinItsRoom(t *testing.T) {
	c := newLRU[string, int](3 * (entryOverhead + 10))
	holds := func(want string) {
		t.Helper()
		var got string
		for _, key := range []string{"a", "b", "c", "d", "e"} {
			if c.entries[key] != nil {
				got += key
			}
		}
		if got != want {
			t.Errorf("holds %q, want %q", got, want)
		}
	}
	for i, key := range []string{"a", "b", "b", "c"} {
		c.put(key, i, 10)
	}
	holds("abc")
	c.get("a")
	c.put("d", 4, 10)
	holds("acd")
	c.put("e", 5, 1<<20)
	holds("acd")
	c.put("a", 6, 1<<20)
	holds("cd")
}
