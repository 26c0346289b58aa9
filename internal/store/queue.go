package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"github.com/rs/zerolog"

	"ralph/internal/config"
)

const (
	fetchCooldown = 5 * time.Millisecond
	// Polling finds the jobs that no notification told of. On SQLite those are
	// only another process's, and a poll costs milliseconds.
	postgresPoll = 100 * time.Millisecond
	sqlitePoll   = time.Second
	// jobTimeout is only a backstop. Iterations have limits of their own.
	jobTimeout = 48 * time.Hour
)

type (
	deliveryJob struct {
		ID string `json:"id"`
	}
	reconcileJob struct {
		Run RunID `json:"run"`
	}
	// An iterateJob names no attempt: the worker claims the most deserving.
	iterateJob struct{}
	sweepJob   struct{}
)

func (deliveryJob) Kind() string  { return "delivery" }
func (reconcileJob) Kind() string { return "reconcile" }
func (iterateJob) Kind() string   { return "iterate" }
func (sweepJob) Kind() string     { return "sweep" }

// enqueue puts a job on the queue named after its kind, so that no kind waits
// behind another, and a stop never behind an iteration or a reply.
func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, job river.JobArgs) error {
	_, err := s.jobs.InsertTx(ctx, tx, job, &river.InsertOpts{Queue: job.Kind()})
	if s.bell != nil {
		s.bell.ring(job.Kind())
	}
	return err
}

// Workers are what a process does with each kind of job. An error is logged;
// the rows say what is tried again.
type Workers struct {
	Delivery  func(ctx context.Context, id string) error
	Reconcile func(ctx context.Context, id RunID) error
	Iterate   func(ctx context.Context) error
	Sweep     func(ctx context.Context) error

	Concurrency config.Concurrency
	// Tick is how often to look for what is overdue, and SweepEvery how often
	// one of the processes sweeps.
	Tick, SweepEvery time.Duration
	// Grace is how long running jobs get once the context has ended.
	Grace time.Duration
}

// Work runs jobs until the context ends, and then until they have finished.
func (s *Store) Work(ctx context.Context, w Workers) error {
	log := zerolog.Ctx(ctx)
	var iterating, sweeping atomic.Int64
	workers := river.NewWorkers()
	addWorker(workers, func(ctx context.Context, j deliveryJob) error { return w.Delivery(ctx, j.ID) })
	addWorker(workers, func(ctx context.Context, j reconcileJob) error { return w.Reconcile(ctx, j.Run) })
	addWorker(workers, func(jobCtx context.Context, _ iterateJob) error {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // shutting down: the attempt waits for another worker
		}
		defer count(&iterating)()
		return w.Iterate(jobCtx)
	})
	addWorker(workers, func(ctx context.Context, _ sweepJob) error {
		defer count(&sweeping)()
		return w.Sweep(ctx)
	})
	poll := postgresPoll
	if s.bell != nil {
		poll = sqlitePoll
	}
	client, err := river.NewClient(s.driver, &river.Config{
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			deliveryJob{}.Kind():  {MaxWorkers: 32},
			reconcileJob{}.Kind(): {MaxWorkers: 32},
			iterateJob{}.Kind():   {MaxWorkers: w.Concurrency.Workers},
			sweepJob{}.Kind():     {MaxWorkers: 1},
		},
		FetchCooldown:               fetchCooldown,
		FetchPollInterval:           poll,
		JobTimeout:                  jobTimeout,
		CompletedJobRetentionPeriod: time.Hour,
		SoftStopTimeout:             max(w.Grace, time.Millisecond),
		Logger:                      slog.New(slog.NewTextHandler(riverLog{log.Sample(rarely())}, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err == nil {
		err = client.Start(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("starting the workers: %w", explain(err))
	}
	s.watch(ctx, w.Tick, func() error {
		if iterating.Load() < int64(w.Concurrency.Workers) {
			if err := s.offerWork(ctx, w.Concurrency); err != nil {
				return err
			}
		}
		if sweeping.Load() > 0 {
			return nil
		}
		return s.offerSweep(ctx, w.SweepEvery)
	})
	if err == nil {
		<-client.Stopped()
	}
	return nil
}

// watch recovers what is overdue and calls offer, each tick until the context ends.
func (s *Store) watch(ctx context.Context, tick time.Duration, offer func() error) {
	// The monotonic clock would not count the time that a machine slept.
	wall := func() time.Time { return s.now().Round(0) }
	log := zerolog.Ctx(ctx).Sample(rarely())
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for reached, patientUntil := wall(), wall(); ctx.Err() == nil; {
		// While this process could not reach the database, others may not have
		// either. They get time to renew their leases before any is taken over.
		now := wall()
		if now.Sub(reached) > s.lease/2+tick {
			patientUntil = now.Add(s.lease / 2)
		}
		err := s.Ping(ctx)
		if err == nil && !now.Before(patientUntil) {
			err = s.Recover(ctx)
		}
		if err == nil {
			reached, err = now, offer()
		}
		if err != nil && ctx.Err() == nil {
			log.Error().Err(err).Msg("could not look for overdue work")
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

func addWorker[T river.JobArgs](workers *river.Workers, work func(context.Context, T) error) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[T]) error {
		log := zerolog.Ctx(ctx).With().Str("job", job.Kind).Logger()
		defer func() {
			if p := recover(); p != nil {
				log.Error().Bytes("stack", debug.Stack()).Msgf("job panicked: %v", p)
			}
		}()
		if err := work(ctx, job.Args); err != nil && !errors.Is(err, context.Canceled) {
			log.Error().Err(err).Msg("job failed")
		}
		return nil
	}))
}

func count(n *atomic.Int64) (done func()) {
	n.Add(1)
	return func() { n.Add(-1) }
}

// rarely keeps a database that is down from filling the log.
func rarely() zerolog.Sampler { return &zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second} }

// riverLog passes River's own errors on.
type riverLog struct{ log zerolog.Logger }

func (r riverLog) Write(line []byte) (int, error) {
	r.log.Warn().Bytes("river", line).Msg("the job queue had an error")
	return len(line), nil
}

// Backoff returns the wait after so many failures in a row: it doubles from
// first, up to 256 times that.
func Backoff(first config.Duration, failures int) time.Duration {
	return first.Duration << min(max(failures-1, 0), 8)
}
