package doctor

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"ralph/internal/gh"
)

// recent is how long a failed delivery counts as a failure even though others
// have got through since.
const recent = time.Hour

func (r *Report) deliveries(ctx context.Context, github *gh.App, now time.Time) {
	failed, sent, err := github.FailedDeliveries(ctx)
	switch {
	case errors.Is(err, gh.ErrNotFound):
		r.add("deliveries", Failed, "the App has no webhook; give it one in its settings, or unset RALPH_WEBHOOK_SECRET and Ralph will poll")
		return
	case err != nil:
		r.add("deliveries", Failed, "%v; try again", err)
		return
	case sent == 0:
		r.add("deliveries", Warning, "GitHub has sent none lately; make sure that the webhook is active in the App's settings, or start Ralph with --poll")
		return
	}
	// GitHub pings a new App before Ralph can know its secret.
	failed = slices.DeleteFunc(failed, func(d gh.Delivery) bool { return d.Event == "ping" })
	if len(failed) == 0 {
		r.add("deliveries", OK, "none has failed lately")
		return
	}
	last, health := failed[0], Failed
	age := max(now.Sub(last.At), 0)
	if last.Outlived && age > recent {
		health = Warning
	}
	r.add("deliveries", health, "%d of the last 100 failed, the latest (%s) %s ago with %q; %s",
		len(failed), last.Event, age.Round(time.Second), last.Reason, deliveryRemedy(last.Status))
}

func deliveryRemedy(status int) string {
	switch status {
	case http.StatusBadRequest, http.StatusUnauthorized:
		return "make RALPH_WEBHOOK_SECRET and the webhook secret in the App's settings the same"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return "make the webhook URL in the App's settings end in /webhook, on a server whose role is all or web"
	case http.StatusInternalServerError, http.StatusServiceUnavailable:
		return "look in Ralph's log for why it could not store the delivery"
	default:
		return "make sure that GitHub can reach the webhook URL in the App's settings, or turn it off there and unset RALPH_WEBHOOK_SECRET and RALPH_PUBLIC_URL to poll"
	}
}
