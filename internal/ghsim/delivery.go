package ghsim

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

// SetWebhookURL sends deliveries to a new address from now on, or none if it is "".
func (s *Sim) SetWebhookURL(url string) {
	s.step("setting the webhook's address", func() error {
		if s.app == nil {
			return errNoApp
		}
		s.app.Hook.URL, s.app.Hook.Active = url, nil
		return nil
	})
}

// Deliveries returns the latest attempts, oldest first. A dropped delivery is
// no attempt: it leaves no trace, as if GitHub had lost the event.
func (s *Sim) Deliveries() []Delivery {
	return view(s, func() []Delivery { return slices.Clone(s.outbox.sent) })
}

// Settle blocks until every delivery that is not held has been attempted.
func (s *Sim) Settle(ctx context.Context) error {
	return s.Wait(ctx, func() bool { return view(s, func() bool { return s.outbox.pending == 0 }) })
}

// Redeliver sends a delivery again, with the same GUID.
func (s *Sim) Redeliver(d Delivery) { s.update(func() { s.redeliver(d) }) }

func (s *Sim) redeliver(d Delivery) {
	d.Redelivery = true
	s.enqueue(d, 0)
}

// DropDeliveries loses each delivery that match accepts, until stop is called.
// It is asked when the delivery's turn comes, so Settle before stopping.
func (s *Sim) DropDeliveries(match func(Delivery) bool) (stop func()) {
	return s.outbox.drops.add(s, match)
}

// HoldDeliveries keeps back every new delivery until ReleaseDeliveries.
func (s *Sim) HoldDeliveries() { s.update(func() { s.outbox.holding = true }) }

// ReleaseDeliveries sends what was held. If arrange is not nil it may reorder
// the deliveries first, as slices.Reverse does.
func (s *Sim) ReleaseDeliveries(arrange func([]Delivery)) {
	s.update(func() {
		held := s.outbox.held
		s.outbox.held, s.outbox.holding = nil, false
		if arrange != nil {
			arrange(held)
		}
		for _, d := range held {
			s.enqueue(d, 0)
		}
	})
}

func deliveryJSON(d Delivery) object {
	status := fmt.Sprintf("Invalid HTTP Response: %d", d.Status)
	if d.Status == 0 {
		status = "failed to connect to host"
	} else if d.Status < http.StatusMultipleChoices {
		status = "OK"
	}
	return object{
		"id": d.ID, "guid": d.GUID, "event": d.Event, "action": orNull(d.Action), "redelivery": d.Redelivery,
		"delivered_at": d.at, "duration": d.took.Seconds(), "status": status, "status_code": d.Status,
		"installation_id": orNull(d.installationID), "repository_id": orNull(d.repositoryID), "throttled_at": nil,
	}
}

func (c *call) listDeliveries() (any, error) {
	cursor, _ := strconv.ParseInt(c.query("cursor"), 10, 64)
	status := c.query("status")
	items := filtered(newestFirst(c.outbox.sent), func(d Delivery) bool {
		// Neither filter finds an attempt that got no answer.
		matches := status == "" || d.Status != 0 && (status == "failure") == (d.Status >= http.StatusBadRequest)
		return matches && (cursor == 0 || d.ID <= cursor)
	})
	if size := c.perPage(); len(items) > size {
		c.header.Set("Link", c.link("next", "cursor", items[size].ID))
		items = items[:size]
	}
	return mapped(items, deliveryJSON), nil
}

func (c *call) delivery() (Delivery, error) {
	return found(c.outbox.sent, func(d Delivery) bool { return d.ID == c.id("delivery_id") })
}

func (c *call) getDelivery() (any, error) {
	d, err := c.delivery()
	return deliveryJSON(d).with(object{
		"request":  object{"headers": object{"X-GitHub-Delivery": d.GUID, "X-GitHub-Event": d.Event}, "payload": json.RawMessage(d.Payload)},
		"response": object{"headers": nil, "payload": nil},
	}), err
}

func (c *call) attemptDelivery() (any, error) {
	d, err := c.delivery()
	if err != nil {
		return nil, err
	}
	c.redeliver(d)
	return c.accepted(object{})
}
