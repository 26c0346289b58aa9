package reconcile

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"ralph/internal/gh"
	"ralph/internal/report"
	"ralph/internal/store"
)

// After so many failures in a row people are told, which at the default timing
// takes an outage of over eight minutes. Once they have been told, Ralph later
// stops trying until something wakes the run.
const (
	failuresToTell   = 10
	failuresToGiveUp = 20
)

// survive turns a panic into an error, which is counted and told like any other.
func survive(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			zerolog.Ctx(ctx).Error().Bytes("stack", debug.Stack()).Msgf("panic: %v", p)
			err = fmt.Errorf("a bug in Ralph (%v); the server's log has the stack", p)
		}
	}()
	return work(ctx)
}

// failed deals with a turn's error, and returns when to try again.
func (t *turn) failed(ctx context.Context, err error) time.Time {
	log := zerolog.Ctx(ctx)
	if limited, ok := errors.AsType[*gh.RateLimited](err); ok {
		log.Warn().Time("until", limited.Until).Msg("waiting for GitHub's rate limit")
		return limited.Until
	}
	if ctx.Err() != nil || errors.Is(err, store.ErrLeaseLost) {
		return t.Now()
	}
	// What the turn changed in memory since it last saved may be half done.
	t.unsaved = store.Progress{}
	if reloadErr := t.lease.Reload(ctx); reloadErr != nil {
		log.Error().Err(errors.Join(err, reloadErr)).Msg("the turn failed")
		return t.Now().Add(t.Server.Timing.Retry.Duration)
	}
	if gone, ok := errors.AsType[unreachable](err); ok {
		if err = t.park(ctx, gone); err == nil {
			return time.Time{}
		}
	}
	t.lease.Failures++
	log.Warn().Err(err).Int("failures", t.lease.Failures).Msg("the turn failed")
	if t.lease.Failures >= failuresToTell {
		told, err := t.raiseAlarm(ctx, err)
		if err != nil {
			log.Error().Err(err).Msg("could not say on the issue that the run keeps failing")
		}
		if told && t.lease.Failures >= failuresToGiveUp {
			return time.Time{}
		}
	}
	return t.Now().Add(store.Backoff(t.Server.Timing.Retry, t.lease.Failures))
}

// raiseAlarm says on the issue that the run keeps failing, once for each series
// of failures. It cannot use the outbox, which only a turn that works can drain.
func (t *turn) raiseAlarm(ctx context.Context, cause error) (told bool, err error) {
	starter := t.run.Starter
	if starter == "" {
		inputs, err := t.Store.Inputs(ctx, t.run.ID)
		i := slices.IndexFunc(inputs, isLabelling)
		if i < 0 {
			return false, err
		}
		starter = inputs[i].By
	}
	switch {
	case t.lease.Failures == failuresToTell:
		t.rec.Alarm = t.newKey()
		if err := t.save(ctx); err != nil {
			return false, err
		}
	case t.rec.Alarm == "":
		return true, nil
	default:
		comments, err := t.repo.Comments(ctx, t.run.Issue, t.rec.Labelled)
		if err != nil {
			return false, err
		}
		told = slices.ContainsFunc(comments, func(c gh.Comment) bool { return c.Author.Bot && report.Key(c.Body) == t.rec.Alarm })
	}
	if !told {
		body := fmt.Sprintf("@%s **Ralph keeps failing here**, and will try for a while longer. If nothing more happens, mend this and say `/ralph resume`.\n\n%s",
			starter, report.Block(cause.Error(), 2000))
		if _, err := t.repo.Comment(ctx, t.run.Issue, report.Marked(t.rec.Alarm, body)); err != nil {
			return false, err
		}
	}
	t.rec.Alarm = ""
	return true, t.save(ctx)
}
