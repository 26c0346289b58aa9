package handlers

import (
	"context"
	"errors"
	"net/http"

	"github.com/palantir/go-githubapp/githubapp"
	"github.com/rs/zerolog"

	"ralph/internal/store"
)

// maxPayload is the most that GitHub sends.
const maxPayload = 25 << 20

// Webhook returns the handler of POST /webhook. It answers 2xx only once a
// delivery is verified and stored, since GitHub never sends one again unasked.
// With no secret nothing could be verified, so nothing is served.
func (h *Handlers) Webhook(secret string) http.Handler {
	if secret == "" {
		return http.NotFoundHandler()
	}
	dispatcher := githubapp.NewEventDispatcher(h.events(), secret,
		githubapp.WithScheduler(scheduler{h.Store}),
		githubapp.WithErrorCallback(refuse),
	)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.ContentLength > maxPayload:
			refuse(w, r, &http.MaxBytesError{Limit: maxPayload})
		// Left to itself, the dispatcher would accept SHA-1.
		case r.Header.Get("X-Hub-Signature-256") == "" || r.Header.Get("X-GitHub-Delivery") == "":
			http.Error(w, "X-Hub-Signature-256 and X-GitHub-Delivery are required. Set the App's webhook secret.", http.StatusBadRequest)
		default:
			// The dispatcher announces every delivery, at the level of news.
			quiet := zerolog.Ctx(r.Context()).Level(zerolog.WarnLevel)
			r = r.WithContext(quiet.WithContext(r.Context()))
			r.Body = http.MaxBytesReader(w, r.Body, maxPayload)
			dispatcher.ServeHTTP(w, r)
		}
	})
}

func refuse(w http.ResponseWriter, r *http.Request, err error) {
	invalid, isInvalid := errors.AsType[githubapp.ValidationError](err)
	_, tooLarge := errors.AsType[*http.MaxBytesError](errors.Join(err, invalid.Cause))
	switch log := zerolog.Ctx(r.Context()); {
	case tooLarge:
		http.Error(w, "A delivery may have 25 MB at most.", http.StatusRequestEntityTooLarge)
	case isInvalid:
		log.Warn().Err(err).Msg("refused a delivery; check that RALPH_WEBHOOK_SECRET is the App's webhook secret")
		http.Error(w, "The signature, the headers or the payload are not valid.", http.StatusBadRequest)
	default:
		log.Error().Err(err).Msg("could not store a delivery; the sweep will catch up")
		http.Error(w, "The delivery was not stored.", http.StatusServiceUnavailable)
	}
}

// scheduler stores each delivery for [Handlers.Deliver].
type scheduler struct{ store *store.Store }

func (s scheduler) Schedule(ctx context.Context, d githubapp.Dispatch) error {
	return s.store.AddDelivery(ctx, store.Delivery{ID: d.DeliveryID, Event: d.EventType, Payload: d.Payload})
}
