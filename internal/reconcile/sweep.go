package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// Sweep wakes every run that has news which no webhook brought, and finds
// issues that were labelled unheard. The turn that follows does the catching up.
// While nothing happens, a sweep costs one query for each repository that has a
// pull request under way; its other requests are conditional.
func (r *Reconciler) Sweep(ctx context.Context) error {
	errs := []error{r.Store.Prune(ctx, r.Server.Retention)}
	installations, err := r.GitHub.Installations(ctx)
	for _, installation := range installations {
		if installation.Suspended || !r.Server.WorksFor(installation.Account) {
			continue
		}
		repos, err := r.GitHub.Repositories(ctx, installation.ID)
		errs = append(errs, err)
		for _, info := range repos {
			repo := store.Repo{Installation: installation.ID, ID: info.ID, Owner: info.Owner, Name: info.Name}
			if info.Archived {
				continue
			}
			if err := r.sweepRepo(ctx, repo); err != nil {
				errs = append(errs, fmt.Errorf("sweeping %s: %w", repo.FullName(), err))
			}
		}
	}
	return errors.Join(append(errs, err)...)
}

// sighted is the present state of something whose change should wake a run.
type sighted struct {
	key, fingerprint string
	// issue is the run's. It is 0 for something that concerns no run yet.
	issue int
	// canWait is set for news that can wait for the end of an iteration.
	canWait bool
}

func (r *Reconciler) sweepRepo(ctx context.Context, repo store.Repo) error {
	if err := r.Store.Locate(ctx, repo); err != nil {
		return err
	}
	seen, err := r.Store.Seen(ctx, repo.ID)
	if err != nil {
		return err
	}
	sights, err := r.survey(ctx, repo)
	if err != nil {
		return err
	}
	var errs []error
	woken, watched := map[int]bool{}, map[string]bool{}
	for _, s := range sights {
		if watched[s.key] = true; seen[s.key] == s.fingerprint {
			continue
		}
		var err error
		switch {
		case s.issue == 0:
			err = r.ensureLabel(ctx, repo, s.fingerprint, "5319e7", "Ralph works through this issue's checklist")
		case !woken[s.issue]:
			err = r.wake(ctx, repo, s)
			woken[s.issue] = err == nil
		}
		if err == nil {
			err = r.Store.See(ctx, repo.ID, s.key, s.fingerprint)
		}
		errs = append(errs, err)
	}
	for key := range seen {
		if !watched[key] {
			errs = append(errs, r.Store.Forget(ctx, repo.ID, key))
		}
	}
	return errors.Join(errs...)
}

func (r *Reconciler) survey(ctx context.Context, repo store.Repo) ([]sighted, error) {
	client := r.client(repo)
	s, err := r.Settings.Glance(ctx, client)
	if err != nil {
		return nil, err
	}
	runs, err := r.Store.RunsIn(ctx, repo.ID)
	if err != nil {
		return nil, err
	}
	labelled, err := client.LabelledIssues(ctx, s.Config.Label)
	if err != nil {
		return nil, err
	}
	sights := []sighted{{key: "label", fingerprint: s.Config.Label}}
	isLabelled := map[int]bool{}
	for _, ref := range labelled {
		if !ref.IsPull {
			isLabelled[ref.Number] = true
			sights = append(sights, r.sightIssue(ref, ref.Number))
		}
	}
	if len(runs) == 0 {
		return sights, nil
	}

	recent, err := client.RecentIssues(ctx, r.Now().Add(-24*time.Hour))
	if err != nil {
		return nil, err
	}
	updated := map[int]gh.IssueRef{}
	for _, ref := range recent {
		updated[ref.Number] = ref
	}
	var activity map[int]string
	underWay := func(run store.Run) bool { return run.State != loop.Stopped && run.State != loop.Done }
	if slices.ContainsFunc(runs, func(run store.Run) bool { return run.Pull != 0 && underWay(run) }) {
		if activity, err = client.Activity(ctx); err != nil {
			return nil, err
		}
	}
	for _, run := range runs {
		for _, number := range []int{run.Issue, run.Pull} {
			if ref, ok := updated[number]; ok && !isLabelled[number] {
				sights = append(sights, r.sightIssue(ref, run.Issue))
			}
		}
		state := []string{fmt.Sprint(repo.Installation, isLabelled[run.Issue])}
		if underWay(run) {
			state = append(state, s.BaseHead, fmt.Sprint(s.Problem), activity[run.Pull])
		}
		sights = append(sights, sighted{"run " + string(run.ID), loop.Fingerprint(state...), run.Issue, isLabelled[run.Issue]})
	}
	return sights, nil
}

// sightIssue allows for times that count whole seconds: an issue that was updated
// just now is looked at once more when that second is safely over.
func (r *Reconciler) sightIssue(ref gh.IssueRef, issue int) sighted {
	justNow := r.Now().Sub(ref.Updated) < 2*time.Second
	return sighted{fmt.Sprint("issue ", ref.Number), fmt.Sprint(ref.Fingerprint, justNow), issue, false}
}

func (r *Reconciler) wake(ctx context.Context, repo store.Repo, s sighted) error {
	run, err := r.Store.RunOf(ctx, repo, s.issue)
	switch {
	case err != nil:
		return err
	case s.canWait:
		return r.Store.WakeIdle(ctx, run.ID)
	}
	return r.Store.Wake(ctx, run.ID)
}
