package handlers

import (
	"context"
	"errors"
	"strings"

	"github.com/google/go-github/v66/github"

	"ralph/internal/gh"
	"ralph/internal/store"
)

type issuesEvent struct {
	origin
	Issue *github.Issue `json:"issue"`
	Label *github.Label `json:"label"`
}

func (h *Handlers) issues(ctx context.Context, e *issuesEvent) error {
	if heed, err := h.heed(ctx, e.origin); !heed || err != nil {
		return err
	}
	run, err := h.Store.RunAt(ctx, e.Repository.ID, e.Issue.GetNumber())
	if errors.Is(err, store.ErrNotFound) && e.Action != "labeled" {
		return nil
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if e.Action != "labeled" && e.Action != "unlabeled" && e.Action != "closed" {
		return h.Store.Wake(ctx, run.ID)
	}

	if err = h.takeIssue(ctx, run, e); err != nil && run.Starter != "" {
		err = errors.Join(err, h.haltUnconfirmed(ctx, run, e))
	}
	return err
}

// haltUnconfirmed ends the agent on a delivery's word alone, while GitHub is not
// answering. If the delivery was out of date, the run's next turn goes on.
func (h *Handlers) haltUnconfirmed(ctx context.Context, run store.Run, e *issuesEvent) error {
	record, err := h.Store.Record(ctx, run.ID)
	if e.Action == "closed" || e.Action == "unlabeled" && strings.EqualFold(e.Label.GetName(), record.Label) {
		return h.Store.Halt(ctx, run.ID)
	}
	return err
}

func (h *Handlers) takeIssue(ctx context.Context, run store.Run, e *issuesEvent) error {
	repo, number := h.client(e.repo()), e.Issue.GetNumber()
	s, err := h.Settings.Read(ctx, repo)
	if err != nil || run.ID == "" && !strings.EqualFold(e.Label.GetName(), s.Config.Label) {
		return err
	}
	// The payload lacks the event's id, by which it is taken once.
	events, err := repo.Events(ctx, number)
	if err != nil {
		return err
	}
	if run, err = h.Store.RunOf(ctx, e.repo(), number); err != nil {
		return err
	}
	if err := h.takeEvents(ctx, run, s.Config.Label, events, e); err != nil {
		return err
	}
	return h.Store.Wake(ctx, run.ID)
}

// TakeEvents takes in the labellings and closings among an issue's events.
func (h *Handlers) TakeEvents(ctx context.Context, run store.Run, label string, events []gh.Event) error {
	return h.takeEvents(ctx, run, label, events, &issuesEvent{})
}

func (h *Handlers) takeEvents(ctx context.Context, run store.Run, label string, events []gh.Event, delivered *issuesEvent) error {
	for _, e := range events {
		in := store.Input{ID: e.ID, At: e.At, By: e.Actor.Login, Label: e.Label}
		switch ours := strings.EqualFold(e.Label, label); {
		case e.Kind == gh.Labeled && ours:
			in.Kind = store.Declined
		case e.Kind == gh.Unlabeled && ours:
			in.Kind = store.Unlabelled
		case e.Kind == gh.Closed:
			in.Kind = store.Closed
		default:
			continue
		}
		if known, err := h.Store.Has(ctx, run.Repo.ID, in); err != nil {
			return err
		} else if known {
			continue
		}
		if e.Kind == gh.Labeled {
			if writer, err := h.isWriter(ctx, run, e.Actor); err != nil {
				return err
			} else if writer {
				in.Kind = store.Labelled
			}
		}
		if in.Kind == store.Labelled && delivered.is(e) {
			in.Body = new(delivered.Issue.GetBody())
		}
		if err := h.Store.Add(ctx, run, in, false); err != nil {
			return err
		}
	}
	return nil
}

// is reports whether the delivery can be that of a labelling in the listing.
func (d *issuesEvent) is(e gh.Event) bool {
	return d.Action == "labeled" && d.Label.GetName() == e.Label && d.Sender.GetID() == e.Actor.ID
}
