package reconcile

import (
	"context"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"ralph/internal/store"
)

const (
	// maxStoredLog bounds the log that is kept of one attempt. The attempt itself
	// keeps the end of the agent's output and of the gate's.
	maxStoredLog = 4 << 20
	logInterval  = 250 * time.Millisecond
)

// liveLog writes an attempt's log to the store a few times a second, where the
// dashboard of any process can follow it. Writing never waits for the database.
type liveLog struct {
	mu      sync.Mutex
	pending []byte
	total   int

	quit, done chan struct{}
}

func newLiveLog(ctx context.Context, s *store.Store, run store.RunID, attempt int) *liveLog {
	l := &liveLog{quit: make(chan struct{}), done: make(chan struct{})}
	ctx = context.WithoutCancel(ctx)
	go func() {
		defer close(l.done)
		ticker := time.NewTicker(logInterval)
		defer ticker.Stop()
		for last := false; !last; {
			select {
			case <-ticker.C:
			case <-l.quit:
				last = true
			}
			if text := l.take(); text != "" {
				if err := s.AppendLog(ctx, run, attempt, text); err != nil {
					zerolog.Ctx(ctx).Warn().Err(err).Msg("could not store a piece of the log")
				}
			}
		}
	}()
	return l
}

func (l *liveLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if room := maxStoredLog - l.total; room >= len(p) {
		l.pending = append(l.pending, p...)
	} else if room >= 0 {
		l.pending = append(append(l.pending, p[:room]...), "\n[the log is cut here, at 4 MB]\n"...)
	}
	l.total += len(p)
	return len(p), nil
}

// take returns what is pending, up to the last whole character.
func (l *liveLog) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := len(l.pending)
	for i := max(0, end-utf8.UTFMax+1); i < end; i++ {
		if !utf8.FullRune(l.pending[i:]) {
			end = i
		}
	}
	text := string(l.pending[:end])
	l.pending = append([]byte(nil), l.pending[end:]...)
	return text
}

// Close stores the rest.
func (l *liveLog) Close() {
	close(l.quit)
	<-l.done
}
