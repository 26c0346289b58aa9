// Package handlers is the one intake for what people do on GitHub. There is a
// file for each webhook event, and each does at most three things: authorise,
// record, wake the run.
//
// Only labellings and comments are recorded, once per id, whether a webhook
// brought them or a listing did. Everything else merely wakes the run, which
// then reads GitHub as it is. So a lost, late, doubled or reordered delivery
// ends in the same place.
package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/go-github/v66/github"
	"github.com/palantir/go-githubapp/githubapp"

	"ralph/internal/config"
	"ralph/internal/gh"
	"ralph/internal/settings"
	"ralph/internal/store"
)

// maxFailures is how often a delivery is tried. After that the sweep finds
// whatever it was about.
const maxFailures = 8

// Handlers takes in webhooks and listings.
type Handlers struct {
	Server   config.Server
	Store    *store.Store
	GitHub   *gh.App
	Settings *settings.Reader
	Now      func() time.Time
}

func (h *Handlers) events() []githubapp.EventHandler {
	return []githubapp.EventHandler{
		on("issues", h.issues),
		on("issue_comment", h.issueComment),
		on("pull_request", h.pullRequest),
		on("pull_request_review", h.review),
		on("pull_request_review_comment", h.review),
		on("pull_request_review_thread", h.review),
		on("check_run", h.checkRun),
		on("check_suite", h.checkSuite),
		on("status", h.status),
		on("push", h.push),
		on("installation", h.installation),
		on("installation_repositories", h.installation),
	}
}

// Deliver handles a stored delivery.
func (h *Handlers) Deliver(ctx context.Context, id string) error {
	d, err := h.Store.Delivery(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	log := deliveryLog(ctx, d)
	for _, handler := range h.events() {
		if handler.Handles()[0] == d.Event {
			err = handler.Handle(log.WithContext(ctx), d.Event, d.ID, d.Payload)
		}
	}
	if limited, ok := errors.AsType[*gh.RateLimited](err); ok {
		return h.Store.RetryDelivery(ctx, d, limited.Until)
	}
	switch d.Failures++; {
	case err == nil:
		log.Info().Msg("handled a delivery")
	case errors.Is(err, gh.ErrNotFound), errors.Is(err, gh.ErrUninstalled):
		log.Info().Err(err).Msg("what the delivery was about is gone")
	case d.Failures < maxFailures:
		log.Warn().Err(err).Msg("could not handle the delivery; it will be tried again")
		return h.Store.RetryDelivery(ctx, d, h.Now().Add(store.Backoff(h.Server.Timing.Retry, d.Failures)))
	default:
		log.Error().Err(err).Msg("gave up on the delivery; the sweep will catch up")
	}
	return h.Store.EndDelivery(ctx, id)
}

// handler decodes one event's payloads.
type handler[E any] struct {
	event  string
	handle func(context.Context, *E) error
}

func on[E any](event string, handle func(context.Context, *E) error) githubapp.EventHandler {
	return handler[E]{event, handle}
}

func (h handler[E]) Handles() []string { return []string{h.event} }

func (h handler[E]) Handle(ctx context.Context, _, _ string, payload []byte) error {
	var event E
	if err := json.Unmarshal(payload, &event); err != nil {
		return fmt.Errorf("decoding a %s event: %w", h.event, err)
	}
	return h.handle(ctx, &event)
}

// origin is what every event of a repository says about where it came from.
type origin struct {
	Action       string               `json:"action"`
	Sender       *github.User         `json:"sender"`
	Installation *github.Installation `json:"installation"`
	Repository   struct {
		ID            int64        `json:"id"`
		Name          string       `json:"name"`
		Owner         *github.User `json:"owner"`
		DefaultBranch string       `json:"default_branch"`
	} `json:"repository"`
}

func (o origin) repo() store.Repo {
	r := o.Repository
	return store.Repo{Installation: o.Installation.GetID(), ID: r.ID, Owner: r.Owner.GetLogin(), Name: r.Name}
}

// heed reports whether an event matters: it is from an account that Ralph works
// for, and not Ralph's own doing.
func (h *Handlers) heed(ctx context.Context, o origin) (bool, error) {
	repo := o.repo()
	if repo.Installation == 0 || !h.Server.WorksFor(repo.Owner) {
		return false, nil
	}
	self, err := h.GitHub.Identity(ctx)
	if err != nil || o.Sender.GetID() == self.User.ID {
		return false, err
	}
	return true, h.Store.Locate(ctx, repo)
}

// onRun calls do for the run of an issue or a pull request, if there is one and
// the event matters.
func (h *Handlers) onRun(ctx context.Context, o origin, number int, do func(context.Context, store.RunID) error) error {
	if heed, err := h.heed(ctx, o); !heed || err != nil {
		return err
	}
	run, err := h.Store.RunAt(ctx, o.Repository.ID, number)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return do(ctx, run.ID)
}

func (h *Handlers) client(r store.Repo) *gh.Repo {
	return h.GitHub.Repo(r.Installation, r.ID, r.Owner, r.Name)
}

// isWriter asks GitHub each time, so that a right that was taken away is gone
// at once. No bot starts or commands a run.
func (h *Handlers) isWriter(ctx context.Context, run store.Run, user gh.User) (bool, error) {
	if user.Bot || user.Login == "" {
		return false, nil
	}
	return h.client(run.Repo).IsWriter(ctx, user.Login)
}
