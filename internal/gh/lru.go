package gh

import (
	"container/list"
	"sync"
)

// entryOverhead is about what an entry costs beyond its text, in bytes.
const entryOverhead = 256

// lru is a cache bounded by the bytes that it holds, not by its entries, which
// run from a hundred bytes to megabytes.
type lru[K comparable, V any] struct {
	mu      sync.Mutex
	limit   int
	used    int
	entries map[K]*list.Element
	order   list.List // the most recently used first
}

type lruEntry[K comparable, V any] struct {
	key   K
	value V
	size  int
}

func newLRU[K comparable, V any](limit int) *lru[K, V] {
	return &lru[K, V]{limit: limit, entries: map[K]*list.Element{}}
}

func (c *lru[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(e)
	return e.Value.(lruEntry[K, V]).value, true
}

func (c *lru[K, V]) put(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e, ok := c.entries[key]; ok {
		c.remove(e)
	}
	if size += entryOverhead; size > c.limit {
		return
	}
	c.entries[key] = c.order.PushFront(lruEntry[K, V]{key, value, size})
	c.used += size
	for c.used > c.limit {
		c.remove(c.order.Back())
	}
}

func (c *lru[K, V]) remove(e *list.Element) {
	entry := c.order.Remove(e).(lruEntry[K, V])
	delete(c.entries, entry.key)
	c.used -= entry.size
}
