package scenario

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v4"

	"ralph"

	. "ralph/internal/apptest"
	"ralph/internal/need"
	"ralph/internal/store"
)

// deliver posts a webhook and returns the status of the answer.
func deliver(t *testing.T, w *World, event, id, signature string, body io.Reader, length int64) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, w.URL+"/webhook", body)
	if err != nil {
		t.Fatal(err)
	}
	request.ContentLength = length
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "X-Github-Event": {event}, "X-Github-Delivery": {id},
		"X-Hub-Signature-256": {signature},
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0 // the server hung up on a body that it would not read
	}
	defer reply.Body.Close()
	return reply.StatusCode
}

func sign(secret string, payload []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func TestOnlySignedDeliveriesAreStored(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	payload := []byte(`{"action":"opened"}`)
	post := func(id, signature string) int {
		return deliver(t, w, "issues", id, signature, bytes.NewReader(payload), int64(len(payload)))
	}
	Equal(t, "signed", post("1", sign(w.Env.WebhookSecret, payload)), http.StatusOK)
	Equal(t, "signed by another", post("2", sign("guess", payload)), http.StatusBadRequest)
	Equal(t, "unsigned", post("3", ""), http.StatusBadRequest)

	w.Stop()
	w.Env.WebhookSecret = ""
	w.Start()
	Equal(t, "with no secret", post("4", sign("", payload)), http.StatusNotFound)

	// Adding a delivery under a stored id has no effect.
	w.Stop()
	for id, stored := range map[string]bool{"1": true, "2": false, "3": false, "4": false} {
		noError(t, w.Store().AddDelivery(t.Context(), store.Delivery{ID: id, Event: "probe"}))
		d, _ := w.Store().Delivery(t.Context(), id)
		Equal(t, "delivery "+id+" was stored", d.Event != "probe", stored)
	}
}

// endless is a body that counts how much of it was read.
type endless struct{ read atomic.Int64 }

func (e *endless) Read(p []byte) (int, error) {
	e.read.Add(int64(len(p)))
	return len(p), nil
}

func TestAHugeDeliveryIsRefusedUnread(t *testing.T) {
	t.Parallel()
	w := New(t, Options{})
	const size = 200 << 20
	for length, most := range map[int64]int64{size: 25 << 20, -1: 50 << 20} {
		var body endless
		status := deliver(t, w, "issues", "1", "sha256=00", io.LimitReader(&body, size), length)
		if status != 0 && status != http.StatusRequestEntityTooLarge || body.read.Load() > most {
			t.Errorf("with the length %d: status %d after %d bytes", length, status, body.read.Load())
		}
	}
	justOver := bytes.Repeat([]byte(" "), 25<<20+1)
	Equal(t, "just over", deliver(t, w, "issues", "2", sign(w.Env.WebhookSecret, justOver), bytes.NewReader(justOver), -1), http.StatusRequestEntityTooLarge)
}

func TestGitHubsExamplePayloadsAreAccepted(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile(need.NodeModule(t, "@octokit/webhooks-examples/api.github.com/index.json"))
	noError(t, err)
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	noError(t, json.Unmarshal(index, &events))
	var manifest struct {
		Events []string `yaml:"default_events"`
	}
	noError(t, yaml.Unmarshal(ralph.Manifest, &manifest))
	ours := slices.Concat(manifest.Events, []string{"installation", "installation_repositories"})

	w := New(t, Options{})
	var tried []string
	for _, event := range events {
		if !slices.Contains(ours, event.Name) {
			continue
		}
		tried = append(tried, event.Name)
		for i, payload := range event.Examples {
			id := fmt.Sprint(event.Name, "-", i)
			Equal(t, id, deliver(t, w, event.Name, id, sign(w.Env.WebhookSecret, payload), bytes.NewReader(payload), int64(len(payload))), http.StatusOK)
		}
	}
	w.Settle()
	Equal(t, "the events tried", len(tried), len(ours))
	for line := range strings.Lines(w.Log()) {
		Lacks(t, line, " WRN ", " ERR ")
	}
}
