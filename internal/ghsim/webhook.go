package ghsim

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	maxPayload     = 25 << 20
	deliveryWait   = 10 * time.Second
	keptDeliveries = 5000
)

// eventPermissions has the permission that an App needs to receive each event.
var eventPermissions = map[string]string{
	"issues": "issues", "issue_comment": "issues", "sub_issues": "issues",
	"pull_request": "pull_requests", "pull_request_review": "pull_requests",
	"pull_request_review_comment": "pull_requests", "pull_request_review_thread": "pull_requests",
	"check_run": "checks", "check_suite": "checks", "status": "statuses", "workflow_run": "actions",
	"push": "contents", "repository": "metadata",
}

// A Delivery is one attempt to send a webhook.
type Delivery struct {
	ID            int64
	GUID          string // The same for every attempt at one event.
	Event, Action string
	Payload       []byte
	Redelivery    bool
	Status        int // The receiver's answer, or 0 if it gave none.

	installationID, repositoryID int64
	at                           time.Time
	took                         time.Duration
}

// An outbox holds deliveries. They leave one at a time, so that only a fault
// reorders them.
type outbox struct {
	queue   []Delivery
	held    []Delivery
	holding bool
	pending int // Queued, delayed or being sent.
	sent    []Delivery
	drops   hooks[func(Delivery) bool]
	chaos   dice
}

// emit sends an event of the call's repository, if the App is due it.
func (c *call) emit(event, action string, payload func() object) {
	i := c.installationOn(c.repo.owner)
	if i == nil || i.active() != nil || !c.app.listening() || !i.permissions.allow(eventPermissions[event], levelRead) {
		return
	}
	unasked := strings.HasPrefix(event, "check_") && i.permissions.allow("checks", levelWrite)
	if !unasked && !slices.Contains(c.app.Events, event) {
		return
	}
	o := object{
		"repository": c.repoJSON(c.repo), "sender": c.userJSON(c.actor),
		"installation": object{"id": i.id, "node_id": nodeID("I", i.id)},
	}
	c.post(event, action, i, c.repo, o.with(payload()))
}

func (a *app) listening() bool { return a.Hook.URL != "" && (a.Hook.Active == nil || *a.Hook.Active) }

func (s *Sim) post(event, action string, i *installation, r *repository, payload object) {
	if action != "" {
		payload["action"] = action
	}
	body, err := json.Marshal(payload)
	if err != nil || len(body) > maxPayload || !s.app.listening() {
		return
	}
	d := Delivery{GUID: newGUID(), Event: event, Action: action, Payload: body}
	if i != nil {
		d.installationID = i.id
	}
	if r != nil {
		d.repositoryID = r.id
	}
	s.mishandle(d)
}

func newGUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (s *Sim) enqueue(d Delivery, delay time.Duration) {
	out := &s.outbox
	if out.holding {
		out.held = append(out.held, d)
		return
	}
	out.pending++
	if delay == 0 {
		out.queue = append(out.queue, d)
		return
	}
	s.later(func() {
		select {
		case <-time.After(delay):
			s.update(func() { out.queue = append(out.queue, d) })
		case <-s.life.Done():
		}
	})
}

// deliver empties the outbox until the simulator closes. Nothing is retried.
func (s *Sim) deliver() {
	out := &s.outbox
	for s.Wait(s.life, func() bool { return view(s, func() bool { return len(out.queue) > 0 }) }) == nil && s.life.Err() == nil {
		s.mu.Lock()
		d, receiver, drops := out.queue[0], *s.app, out.drops.list()
		out.queue = out.queue[1:]
		s.mu.Unlock()

		started := time.Now()
		dropped := slices.ContainsFunc(drops, func(drop func(Delivery) bool) bool { return drop(d) })
		if !dropped {
			d.Status = s.send(d, &receiver)
		}
		s.update(func() {
			out.pending--
			if !dropped {
				d.ID, d.at, d.took = s.largeID(), s.now(), time.Since(started)
				out.sent = append(out.sent[max(0, len(out.sent)+1-keptDeliveries):], d)
			}
		})
	}
}

// newHookClient uses no proxy, and like GitHub follows no redirect.
func newHookClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{},
		Timeout:       deliveryWait,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (s *Sim) send(d Delivery, to *app) (status int) {
	body, contentType := d.Payload, "application/json"
	if to.contentType == "form" {
		body, contentType = []byte(url.Values{"payload": {string(body)}}.Encode()), "application/x-www-form-urlencoded"
	}
	r, err := http.NewRequestWithContext(s.life, http.MethodPost, to.Hook.URL, bytes.NewReader(body))
	if err != nil {
		return 0
	}
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("User-Agent", "GitHub-Hookshot/ghsim")
	r.Header.Set("X-GitHub-Event", d.Event)
	r.Header.Set("X-GitHub-Delivery", d.GUID)
	r.Header.Set("X-GitHub-Hook-Installation-Target-Type", "integration")
	r.Header.Set("X-GitHub-Hook-Installation-Target-ID", fmt.Sprint(to.id))
	if to.secret != "" {
		r.Header.Set("X-Hub-Signature", "sha1="+sign(sha1.New, to.secret, body))
		r.Header.Set("X-Hub-Signature-256", "sha256="+sign(sha256.New, to.secret, body))
	}
	response, err := s.client.Do(r)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func sign(algorithm func() hash.Hash, secret string, body []byte) string {
	mac := hmac.New(algorithm, []byte(secret))
	mac.Write(body)
	return fmt.Sprintf("%x", mac.Sum(nil))
}
