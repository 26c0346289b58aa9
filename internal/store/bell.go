package store

import (
	"context"
	"database/sql"
	"sync"

	"github.com/riverqueue/river/riverdriver"
)

// belled is River's SQLite driver with a bell in place of its notifications.
// Those are rows, polled every 50 ms, and an iteration waits for two jobs. Jobs
// from another process ring no bell, and are found by the queues' own polling.
type belled struct {
	riverdriver.Driver[*sql.Tx]
	bell *bell
}

func (b belled) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener { return b.bell }

func (belled) SupportsListenNotify() bool { return false }

// A bell is a listener that hears only of this process's new jobs.
type bell struct {
	mu     sync.Mutex
	queues map[string]bool
	rung   chan struct{}
}

func newBell() *bell { return &bell{queues: map[string]bool{}, rung: make(chan struct{}, 1)} }

// ring may come before the job's commit: River then waits for the one connection.
func (b *bell) ring(queue string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queues[queue] = true
	select {
	case b.rung <- struct{}{}:
	default:
	}
}

func (b *bell) take() (queue string, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for queue := range b.queues {
		delete(b.queues, queue)
		return queue, true
	}
	return "", false
}

func (b *bell) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	for {
		if queue, ok := b.take(); ok {
			return &riverdriver.Notification{Topic: "river_insert", Payload: `{"queue": "` + queue + `"}`}, nil
		}
		select {
		case <-b.rung:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (*bell) Close(context.Context) error            { return nil }
func (*bell) Connect(context.Context) error          { return nil }
func (*bell) Listen(context.Context, string) error   { return nil }
func (*bell) Ping(context.Context) error             { return nil }
func (*bell) Schema() string                         { return "" }
func (*bell) SetAfterConnectExec(string)             {}
func (*bell) Unlisten(context.Context, string) error { return nil }
