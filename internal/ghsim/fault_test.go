package ghsim_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"ralph/internal/ghsim"
)

const comment = "POST " + shop + "/issues/1/comments"

func TestDeliveriesCanBeHeldDroppedAndSentAgain(t *testing.T) {
	w := newWorld(t)
	writer := w.repo.As(ghsim.Writer)
	w.sim.HoldDeliveries()
	writer.Comment(writer.OpenIssue("One", "", "ralph"), "Hello")
	w.wantEvents()
	stop := w.sim.DropDeliveries(func(d ghsim.Delivery) bool { return d.Action == "labeled" })
	w.sim.ReleaseDeliveries(slices.Reverse)
	w.wantEvents("issue_comment.created", "issues.opened")
	stop()

	receiver := w.want(200, w.jwt(), "GET /app/hook/config", nil).at("url")
	w.sim.SetWebhookURL(w.sim.URL() + "/nowhere")
	writer.Close(1)
	w.wantEvents()
	failed := w.want(200, w.jwt(), "GET /app/hook/deliveries?status=failure", nil)
	w.equal(failed.at("#")+" "+failed.at("0.status_code"), "1 404")
	w.want(200, w.jwt(), "GET /app/hook/deliveries/"+failed.at("0.id"), nil)

	w.want(200, w.jwt(), "PATCH /app/hook/config", fields{"url": receiver, "content_type": "form"})
	w.want(202, w.jwt(), "POST /app/hook/deliveries/"+failed.at("0.id")+"/attempts", nil)
	w.wantEvents("issues.closed")
	newest := w.want(200, w.jwt(), "GET /app/hook/deliveries?per_page=1", nil)
	w.equal(newest.at("0.guid")+newest.at("0.redelivery"), failed.at("0.guid")+"true")
	w.contains(newest.header.Get("Link"), "cursor="+failed.at("0.id"))
	w.sim.Redeliver(w.sim.Deliveries()[0])
	w.wantEvents("installation.created")
}

func TestChaosFollowsItsSeed(t *testing.T) {
	w := newWorld(t)
	writer := w.repo.As(ghsim.Writer)
	writer.OpenIssue("One", "")
	w.events()
	arrivals := func() (bodies []string) {
		w.sim.SetChaos(ghsim.Chaos{Seed: 7, Drop: 0.3, Double: 0.3, Delay: 5 * time.Millisecond})
		old := len(w.sim.Deliveries())
		for i := range 20 {
			writer.Comment(1, fmt.Sprint(i))
		}
		w.events()
		for _, d := range w.sim.Deliveries()[old:] {
			bodies = append(bodies, reply{body: string(d.Payload)}.at("comment.body"))
		}
		return slices.Sorted(slices.Values(bodies))
	}
	first := arrivals()
	w.equal(arrivals(), first)
	if distinct := len(slices.Compact(slices.Clone(first))); distinct == 20 || distinct == len(first) {
		t.Errorf("want some lost and some doubled, got %v", first)
	}

	w.sim.SetChaos(ghsim.Chaos{Seed: 7, FailBefore: 0.3, FailAfter: 0.3})
	w.want(201, "writer", comment, fields{"body": "People are spared"})
	old, answered := len(w.repo.Comments(1)), 0
	for range 20 {
		if r, _ := w.send(w.app, comment, fields{"body": "Try"}, unchecked+": yes"); r.status == 201 {
			answered++
		}
	}
	if made := len(w.repo.Comments(1)) - old; made == 20 || made <= answered || answered == 0 {
		t.Errorf("of 20 comments, %d were made and %d answered", made, answered)
	}
}

func TestHooksSurroundARequestAndMayAct(t *testing.T) {
	w := newWorld(t)
	writer := w.repo.As(ghsim.Writer)
	writer.OpenIssue("One", "")
	stopBefore := w.sim.Before(func(r ghsim.Request) { writer.Comment(1, fmt.Sprint("before ", r.Who, r.Status)) })
	stopAfter := w.sim.After(func(r ghsim.Request) { writer.Comment(1, fmt.Sprint("after ", r.Who, r.Status)) })
	w.want(201, w.app, comment, fields{"body": "effect"})
	stopBefore()
	stopAfter()
	for _, fault := range []ghsim.Fault{{Status: 500}, {After: true}, {HangUp: true, After: true}} {
		stop := w.sim.FailRequests(func(ghsim.Request) ghsim.Fault { return fault })
		r, err := w.send(w.app, comment, fields{"body": fmt.Sprint(fault)})
		w.equal([]bool{err != nil, r.status >= 500}, []bool{fault.HangUp, !fault.HangUp})
		stop()
	}
	var bodies []string
	for _, c := range w.repo.Comments(1) {
		bodies = append(bodies, c.Body)
	}
	w.equal(bodies, []string{"before ralph[bot]0", "effect", "after ralph[bot]201", "{0 false true}", "{0 true true}"})
}

func TestRequestLog(t *testing.T) {
	w := newWorld(t)
	w.openPull("")
	c := w.clone(w.app)
	c.commit(ghsim.Files{"a": "a"})
	c.git("push")
	w.ask("id")
	w.mutate("writer", "convertPullRequestToDraft", "pullRequestId", w.repo.Pull(1).NodeID)
	w.want(304, w.app, "GET "+shop+"/issues/1", nil, "If-None-Match: "+w.get("/issues/1").header.Get("ETag"))
	var got []string
	for _, r := range w.sim.Requests() {
		if r.Write || r.Counted() {
			got = append(got, fmt.Sprintf("%s %s %s %t", r.Who, r.Route, r.Field, r.Write))
		}
	}
	w.equal(got, []string{
		"ralph[bot] POST /repos/{owner}/{repo}/pulls  true",
		"ralph[bot] " + ghsim.RoutePush + "  true",
		"ralph[bot] POST /api/graphql repository false",
		"writer POST /api/graphql convertPullRequestToDraft true",
		"ralph[bot] GET /repos/{owner}/{repo}/issues/{issue_number}  false",
	})
}

func TestRateLimits(t *testing.T) {
	w := newWorld(t)
	w.repo.As(ghsim.Writer).OpenIssue("One", "")
	w.sim.SetRateLimits(ghsim.RateLimits{Requests: 1, Window: time.Minute})
	w.get("")
	spent := w.want(403, w.app, "GET "+shop, nil).header
	w.equal(spent.Get("X-RateLimit-Remaining")+" "+spent.Get("X-RateLimit-Reset"), fmt.Sprint("0 ", w.clock().Unix()+60))
	w.equal(w.want(200, w.app, "GET /rate_limit", nil).at("resources.graphql.remaining"), "1")
	w.want(200, "writer", "GET "+shop, nil)
	w.ask("id")
	w.equal(w.graph(w.app, "{viewer {login}}").at("errors.0.type"), "RATE_LIMITED")
	w.advance(time.Minute)
	w.get("")

	w.sim.SetRateLimits(ghsim.RateLimits{Writes: 1, Status: 429})
	w.want(201, w.app, comment, fields{"body": "One"})
	w.advance(20 * time.Second)
	w.equal(w.want(429, w.app, comment, fields{"body": "Two"}).header.Get("Retry-After"), "40")
	w.get("")
	w.sim.Throttle(40 * time.Second)
	w.refused(429, "secondary rate limit", w.app, "GET "+shop, nil)
	w.advance(40 * time.Second)
	w.want(201, w.app, comment, fields{"body": "Two"})
}
