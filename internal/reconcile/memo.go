package reconcile

import (
	"maps"
	"sync"
	"time"
)

// memo remembers GitHub's answers for a while. The zero memo is ready to use.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	answers map[K]answer[V]
}

type answer[V any] struct {
	value   V
	expires time.Time
}

func (m *memo[K, V]) get(key K, now time.Time, keep time.Duration, ask func() (V, error)) (V, error) {
	m.mu.Lock()
	a := m.answers[key]
	m.mu.Unlock()
	if now.Before(a.expires) {
		return a.value, nil
	}
	value, err := ask()
	if err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil {
		m.answers = map[K]answer[V]{}
	}
	maps.DeleteFunc(m.answers, func(_ K, a answer[V]) bool { return !now.Before(a.expires) })
	m.answers[key] = answer[V]{value, now.Add(keep)}
	return value, nil
}
