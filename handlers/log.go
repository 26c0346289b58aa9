package handlers

import (
	"context"
	"encoding/json"

	"github.com/rs/zerolog"

	"ralph/internal/store"
)

// deliveryLog names what a delivery is about as a run's own lines do, so that one
// search finds both.
func deliveryLog(ctx context.Context, d store.Delivery) zerolog.Logger {
	var about struct {
		Action     string
		Repository struct {
			FullName string `json:"full_name"`
		}
		Issue struct{ Number int }
		Pull  struct{ Number int } `json:"pull_request"`
	}
	_ = json.Unmarshal(d.Payload, &about) // its handler reports a payload that does not parse
	log := zerolog.Ctx(ctx).With().Str("delivery", d.ID).Str("event", d.Event)
	if about.Action != "" {
		log = log.Str("action", about.Action)
	}
	if about.Repository.FullName != "" {
		log = log.Str("repository", about.Repository.FullName)
	}
	if about.Issue.Number != 0 {
		log = log.Int("issue", about.Issue.Number)
	}
	if about.Pull.Number != 0 {
		log = log.Int("pull", about.Pull.Number)
	}
	return log.Logger()
}
