package reconcile

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/report"
	"ralph/internal/settings"
	"ralph/internal/store"
)

// turn is one look at a run.
type turn struct {
	*Reconciler
	lease  *store.Turn
	run    *store.Run
	rec    *store.Record
	ledger *loop.Ledger
	repo   *gh.Repo

	// What was observed.
	self     gh.Identity
	settings settings.Settings
	attempt  store.Attempt
	inputs   []store.Input
	events   []gh.Event
	issue    gh.Issue
	pull     gh.Pull
	rules    gh.Rules
	// superseded is set once the issue has a later run, whose labels, events and
	// comments these then are.
	superseded bool

	snap    loop.Snapshot
	step    loop.Step
	warning string
	// statusWanted lists where people asked for the status, which is known last.
	statusWanted []int
	// unsaved goes to the store with the next save.
	unsaved store.Progress
	// again is when the next turn is due, if no news comes first.
	again time.Time
}

func (r *Reconciler) newTurn(lease *store.Turn) *turn {
	return &turn{
		Reconciler: r, lease: lease, repo: r.client(lease.Run.Repo),
		run: &lease.Run, rec: &lease.Record, ledger: &lease.Record.Ledger,
	}
}

// take is the whole of a turn. Until decide saves, it changes only memory, an
// edit of the issue aside.
func (t *turn) take(ctx context.Context) error {
	if err := t.observe(ctx); err != nil {
		return err
	}
	if err := t.start(ctx); err != nil {
		return err
	}
	if t.run.Starter == "" {
		return t.explainNoRun(ctx)
	}
	for _, stage := range []func(context.Context) error{
		t.settleWriting,
		t.handOver,
		t.readInputs,
		t.readBacklog,
		t.readPull,
		t.recordAttempt,
		t.readAgents,
		t.sightFindings,
		t.obey,
		t.followPull,
		t.readRules,
		t.decide,
		t.publish,
	} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return t.save(ctx)
}

// decide finds the step that the run rests on, carrying out on the way those
// that take only a call to GitHub, and saves it.
func (t *turn) decide(ctx context.Context) error {
	for settled := false; !settled; {
		t.step = loop.Next(&t.snap)
		t.holdBack()
		var err error
		switch t.step.Action {
		case loop.Rest, loop.Ask:
			settled = true
		case loop.Iterate:
			settled, err = t.startIteration(ctx)
		case loop.Amend:
			err = t.amend(ctx)
		case loop.Undraft:
			err = t.undraft(ctx)
		case loop.RequestReview:
			t.requestReviews(t.snap.Config.Review.By)
			t.ledger.ReviewRequested(t.snap.Head, t.snap.Now)
		case loop.Merge:
			settled, err = t.merge(ctx)
		}
		if err != nil {
			return err
		}
	}
	t.refineStep()
	t.announce()
	if err := t.offerMerge(ctx); err != nil {
		return err
	}
	if t.run.State != t.step.State || t.run.Reason != t.step.Reason {
		zerolog.Ctx(ctx).Info().Str("state", string(t.step.State)).Int("iteration", t.iterationNumber()).Msg(t.step.Reason)
	}
	t.run.State, t.run.Reason, t.run.Title = t.step.State, t.step.Reason, t.snap.Title
	t.rec.Tasks = t.snap.Tasks()
	for i, task := range t.rec.Tasks {
		t.rec.Tasks[i] = task.Brief()
	}
	t.lookAgain(t.step.Until)
	return t.save(ctx)
}

// iterationNumber is that of the iteration under way, or else of the last one.
func (t *turn) iterationNumber() int {
	switch {
	case t.unsaved.Start != nil:
		return t.unsaved.Start.Number
	case t.snap.Busy:
		return t.attempt.Order.Number
	}
	return t.ledger.Iterations
}

func (t *turn) startIteration(ctx context.Context) (started bool, err error) {
	order := t.step.Order
	if err := t.readLinked(ctx, &order); err != nil || t.snap.Obstacle != nil {
		return false, err
	}
	t.unsaved.Start, t.rec.Announced = &order, ""
	return true, nil
}

// holdBack keeps a run from asking, merging or ending while GitHub does not yet
// show the ticks and replies that people would look for. The next iteration does
// not wait for them.
func (t *turn) holdBack() {
	atRest := t.step.Action == loop.Ask || t.step.Action == loop.Merge || t.step.State == loop.Done
	behind := t.replying() || len(t.ledger.Unticked()) > 0 && t.snap.File == "" || t.snap.Head != "" && t.run.Pull == 0
	if atRest && behind && t.snap.Obstacle == nil && t.ledger.Stuck == "" {
		t.step = loop.Step{State: loop.Working, Reason: "Bringing the issue and the pull request up to date.", Until: t.snap.Now}
	}
}

// refineStep says what the loop cannot know about a run that rests.
func (t *turn) refineStep() {
	switch {
	case t.step.State == loop.Stopped && t.attempt.Stage == store.Running:
		t.step = loop.Step{State: loop.Working, Reason: "Stopping the agent."}
	case t.step.State == loop.Stopped && t.run.State == loop.Done && !t.snap.WorkLeft():
		t.step = loop.Step{State: loop.Done, Reason: t.run.Reason}
	case t.step.State == loop.Working && t.snap.Busy:
		t.step.Reason = loop.Describe(t.attempt.Order)
	}
}

func (t *turn) save(ctx context.Context) error {
	if err := t.lease.Save(ctx, t.unsaved); err != nil {
		return err
	}
	t.unsaved = store.Progress{}
	return nil
}

func (t *turn) lookAgain(at time.Time) {
	if !at.IsZero() && (t.again.IsZero() || at.Before(t.again)) {
		t.again = at
	}
}

func (t *turn) report() report.Run {
	return report.Run{Snapshot: &t.snap, Step: t.step, RepoURL: t.rec.RepoURL, PullNumber: t.run.Pull, Warning: t.warning}
}

// once reports whether this is the first time that the run has come to key.
func (t *turn) once(key string) bool {
	if t.rec.Once[key] {
		return false
	}
	if t.rec.Once == nil {
		t.rec.Once = map[string]bool{}
	}
	t.rec.Once[key] = true
	return true
}
