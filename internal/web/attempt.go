package web

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"ralph/internal/iteration"
	"ralph/internal/loop"
	"ralph/internal/store"
)

// An attempt is an entry of a run's timeline, and a page of its own.
type attempt struct {
	store.Attempt
	Of summary
}

func (d *dashboard) attempt(r *http.Request) (a attempt, err error) {
	id, ok := number(r.PathValue("attempt"))
	if !ok {
		return a, store.ErrNotFound
	}
	if a.Of, err = d.summary(r); err == nil {
		a.Attempt, err = d.Store.Attempt(r.Context(), a.Of.ID, id)
	}
	return a, err
}

// Path is the address of the attempt's page.
func (a attempt) Path() string { return fmt.Sprintf("%s/attempts/%d", a.Of.Path(), a.ID) }

// Name says what the attempt was for.
func (a attempt) Name() string {
	if a.Order.Role == iteration.Implement {
		var titles []string
		for _, t := range a.Order.Tasks {
			titles = append(titles, t.Title)
		}
		return strings.Join(titles, "; ")
	}
	name := strings.TrimSuffix(loop.Describe(a.Order), ".")
	if _, doing, numbered := strings.Cut(name, ": "); numbered {
		return strings.ToUpper(doing[:1]) + doing[1:]
	}
	return name
}

// Over reports whether the attempt has its final verdict.
func (a attempt) Over() bool { return a.Stage == store.Ended || a.Stage == store.Recorded }

// Outcome is how it ended, or else how far it has got.
func (a attempt) Outcome() badge {
	switch verdict := a.Account.Verdict; {
	case a.Stage == store.Waiting:
		return badge{"queued", neutral}
	case a.Stage == store.Running:
		return badge{"running", busy}
	case verdict == iteration.Unchanged && len(a.Account.Gate.Commands) > 0 && !a.Account.Gate.Passed:
		return verdictBadge(iteration.GateFailed)
	default:
		return verdictBadge(verdict)
	}
}

// Took is how long it ran, or nothing if it never started or has not ended.
func (a attempt) Took() string {
	if a.Started.IsZero() || a.Ended.IsZero() {
		return ""
	}
	return max(time.Second, a.Ended.Sub(a.Started).Round(time.Second)).String()
}

// Pushed returns the attempt's commit, if that is on GitHub.
func (a attempt) Pushed() string {
	if a.Account.Verdict != iteration.Landed {
		return ""
	}
	return a.Account.Change.Commit
}

// Response returns what the agent said about a finding.
func (a attempt) Response(finding string) *iteration.Response {
	for _, r := range a.Account.Result.Findings {
		if r.ID == finding {
			return &r
		}
	}
	return nil
}

// Diff is the attempt's change.
func (a attempt) Diff() diff { return parseDiff(a.Account.Change.Diff) }

// log serves an attempt's log as text, from after a given chunk. Two headers
// tell the script where to go on from, and whether to.
func (d *dashboard) log(w http.ResponseWriter, r *http.Request) {
	// The log is whole before its attempt ends, so the attempt is read first.
	a, err := d.attempt(r)
	after, ok := number(cmp.Or(r.FormValue("after"), "0"))
	if !ok {
		err = store.ErrNotFound
	}
	var text strings.Builder
	for more := true; more && err == nil; {
		var chunks []store.LogChunk
		chunks, err = d.Store.Log(r.Context(), a.Run, a.ID, after)
		for _, chunk := range chunks {
			text.WriteString(chunk.Text)
			after = chunk.Seq
		}
		more = len(chunks) > 0
	}
	if err != nil {
		d.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Ralph-Log-After", strconv.Itoa(after))
	w.Header().Set("Ralph-Log-Over", strconv.FormatBool(a.Over()))
	_, _ = io.WriteString(w, text.String())
}
