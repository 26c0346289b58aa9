package gh

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// These tests script GitHub's replies in memory, so that they can run on a
// fake clock and give answers that the simulator never would.

var testKey = sync.OnceValue(func() []byte {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		panic(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
})

// script is a GitHub that gives out tokens, and leaves the rest to reply.
type script struct {
	reply http.HandlerFunc
	mint  http.HandlerFunc

	mu            sync.Mutex
	calls, minted int
}

func (s *script) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	switch {
	case !strings.HasSuffix(req.URL.Path, "/access_tokens"):
		s.mu.Lock()
		s.calls++
		s.mu.Unlock()
		s.reply(w, req)
	case s.mint != nil:
		s.mint(w, req)
	default:
		s.minted++
		fmt.Fprintf(w, `{"token":"t%d","expires_at":%q}`, s.minted, time.Now().Add(time.Hour).Format(time.RFC3339))
	}
	return w.Result(), req.Context().Err()
}

func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// scripted runs a test on a fake clock, with a second between writes.
func scripted(t *testing.T, name string, test func(t *testing.T, s *script, r *Repo)) {
	t.Helper()
	key := testKey()
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &script{reply: answer(200, `{"data":{}}`)}
			app, err := New(Options{URL: "http://127.0.0.1", AppID: 1, PrivateKey: key, WriteGap: time.Second})
			if err != nil {
				t.Fatal(err)
			}
			app.wire.next = s
			test(t, s, app.Repo(1, 7, "o", "r"))
		})
	})
}

func restRead(r *Repo) error {
	_, err := r.Branch(context.Background(), "main")
	return err
}

func graphRead(r *Repo) error {
	_, err := r.Activity(context.Background())
	return err
}

func restWrite(r *Repo) error  { return r.EditComment(context.Background(), 1, "text") }
func graphWrite(r *Repo) error { return r.ResolveThread(context.Background(), "T") }

var kindsOfCall = map[string]func(*Repo) error{
	"rest read": restRead, "graph read": graphRead, "rest write": restWrite, "graph write": graphWrite,
}

func TestOnlyReadsAreRepeated(t *testing.T) {
	for name, call := range kindsOfCall {
		scripted(t, name, func(t *testing.T, s *script, r *Repo) {
			s.reply = answer(502, "<html>")
			err, want := call(r), 1
			if strings.HasSuffix(name, "read") {
				want = readTries
			}
			if _, refused := errors.AsType[*Refused](err); err == nil || refused || s.calls != want {
				t.Errorf("got %v after %d calls, want an uncertain failure after %d", err, s.calls, want)
			}
		})
	}
}

func TestARequestTimesOut(t *testing.T) {
	scripted(t, "hang", func(t *testing.T, s *script, r *Repo) {
		s.reply = func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }
		start := time.Now()
		if err := restRead(r); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != 30*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestTokens(t *testing.T) {
	scripted(t, "a revoked one is replaced and the write is sent again whole", func(t *testing.T, s *script, r *Repo) {
		s.reply = func(w http.ResponseWriter, req *http.Request) {
			if body, _ := io.ReadAll(req.Body); req.Header.Get("Authorization") != "Bearer t2" || !strings.Contains(string(body), "text") {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}
		if err := restWrite(r); err != nil || s.calls != 2 {
			t.Errorf("got %v after %d calls", err, s.calls)
		}
	})
	scripted(t, "but only once", func(t *testing.T, s *script, r *Repo) {
		s.reply = answer(401, `{"message":"Bad credentials"}`)
		if err := restRead(r); !errors.Is(err, ErrBadCredentials) || s.calls != 2 {
			t.Errorf("got %v after %d calls", err, s.calls)
		}
	})
	scripted(t, "one is kept until it is nearly dead", func(t *testing.T, s *script, r *Repo) {
		for _, want := range []int{1, 1, 2} {
			if err := errors.Join(restRead(r), graphRead(r)); err != nil || s.minted != want {
				t.Errorf("got %v with %d tokens, want %d", err, s.minted, want)
			}
			time.Sleep(29 * time.Minute)
		}
	})
	scripted(t, "a removed installation is not a missing object", func(t *testing.T, s *script, r *Repo) {
		s.mint = answer(404, `{"message":"Not Found"}`)
		ctx := t.Context()
		_, rules := r.Rules(ctx, "main")
		_, file := r.File(ctx, "", "a")
		_, writer := r.IsWriter(ctx, "a")
		for _, err := range []error{rules, file, writer, restRead(r), graphRead(r), r.RemoveLabel(ctx, 1, "a")} {
			if !errors.Is(err, ErrUninstalled) {
				t.Errorf("got %v, want ErrUninstalled", err)
			}
		}
	})
}

func TestRateLimits(t *testing.T) {
	// GitHub's clock is years from the fake one, and resets ten minutes on.
	theirs := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	spent := []string{
		"X-RateLimit-Remaining", "0", "Date", theirs.Format(http.TimeFormat),
		"X-RateLimit-Reset", strconv.FormatInt(theirs.Unix()+600, 10),
	}
	for _, c := range []struct {
		name, trip string
		reply      http.HandlerFunc
		lasts      time.Duration
		holds      string
	}{
		{"primary 403", "rest read", answer(403, `{}`, spent...), 10 * time.Minute, "rest"},
		{"primary 429", "rest write", answer(429, `{}`, spent...), 10 * time.Minute, "rest"},
		{"graphql 200", "graph read", answer(200, `{"errors":[{"type":"RATE_LIMITED"}]}`, spent...), 10 * time.Minute, "graph"},
		{"secondary on a read", "rest read", answer(429, `{}`, "Retry-After", "90"), 90 * time.Second, " "},
		{"secondary on a write", "graph write", answer(403, `{}`, "Retry-After", "90"), 90 * time.Second, "write"},
		{"secondary with no header", "rest write", answer(403, `{"message":"You have exceeded a secondary rate limit"}`), time.Minute, "write"},
	} {
		scripted(t, c.name, func(t *testing.T, s *script, r *Repo) {
			healthy, until := s.reply, time.Now().Add(c.lasts)
			s.reply = c.reply
			if limit, ok := errors.AsType[*RateLimited](kindsOfCall[c.trip](r)); !ok || !limit.Until.Equal(until) || s.calls != 1 {
				t.Fatalf("got %v after %d calls, want a limit until %v", limit, s.calls, until)
			}
			s.reply = healthy
			for name, call := range kindsOfCall {
				calls, start := s.calls, time.Now()
				_, held := errors.AsType[*RateLimited](call(r))
				if held != strings.Contains(name, c.holds) || (held && (s.calls != calls || time.Since(start) != 0)) {
					t.Errorf("%s: held is %v, after %d calls and %v", name, held, s.calls-calls, time.Since(start))
				}
			}
			if err := kindsOfCall[c.trip](r.app.Repo(2, 8, "other", "r")); err != nil {
				t.Errorf("another installation got %v", err)
			}
			time.Sleep(time.Until(until))
			if err := kindsOfCall[c.trip](r); err != nil {
				t.Errorf("after the limit got %v", err)
			}
		})
	}
	scripted(t, "the last call of the hour", func(t *testing.T, s *script, r *Repo) {
		s.reply = answer(200, `{}`, spent...)
		if err := errors.Join(restRead(r), restRead(r)); err != nil {
			t.Errorf("go-github's own limiter stepped in: %v", err)
		}
		if got := r.app.Quotas(); len(got) != 1 || got[0] != (Quota{1, "core", 0}) {
			t.Errorf("quotas are %v", got)
		}
	})
}

func TestWriteGap(t *testing.T) {
	scripted(t, "spaces writes but not reads or reactions", func(t *testing.T, _ *script, r *Repo) {
		start := time.Now()
		var writers sync.WaitGroup
		for _, write := range []func(*Repo) error{restWrite, graphWrite, restWrite} {
			writers.Go(func() {
				if err := write(r); err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
		}
		err := errors.Join(r.React(t.Context(), 1, Eyes), graphRead(r), restWrite(r.app.Repo(2, 8, "other", "r")))
		if err != nil || time.Since(start) != 0 {
			t.Errorf("got %v after %v, want no wait", err, time.Since(start))
		}
		if writers.Wait(); time.Since(start) != 2*time.Second {
			t.Errorf("three writes took %v", time.Since(start))
		}
	})
	scripted(t, "a cancelled write is not sent", func(t *testing.T, s *script, r *Repo) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := errors.Join(restWrite(r), r.EditComment(ctx, 1, "late")); !errors.Is(err, context.DeadlineExceeded) || s.calls != 1 {
			t.Errorf("got %v after %d calls", err, s.calls)
		}
	})
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		call  string
		reply http.HandlerFunc
		kind  error
		says  string
	}{
		{"rest write", answer(410, `{"message":"This issue was deleted"}`), ErrNotFound, "editing comment 1 in o/r: GitHub refused (410): This issue was deleted"},
		{"rest write", answer(403, `{"message":"Resource not accessible by integration"}`), ErrForbidden, "app.yml"},
		{"rest write", answer(403, `{"message":"This installation has been suspended"}`), ErrUninstalled, "unsuspend"},
		{"rest write", answer(422, `{"message":"No","errors":["one",{"message":"two"},{"field":"f","code":"invalid"}]}`), nil, "No: one: two: f invalid"},
		{"graph write", answer(200, `{"data":null,"errors":[{"type":"FORBIDDEN","message":"no","path":["resolveReviewThread"]}]}`), ErrForbidden, "no"},
		{"graph write", answer(200, `{"errors":[{"type":"NOT_FOUND","message":"no such node"}]}`), ErrNotFound, "no such node"},
	} {
		scripted(t, c.says, func(t *testing.T, s *script, r *Repo) {
			s.reply = c.reply
			err := kindsOfCall[c.call](r)
			if refused, ok := errors.AsType[*Refused](err); !ok || !errors.Is(refused.Unwrap(), c.kind) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v, want %v saying %q", err, c.kind, c.says)
			}
		})
	}
}

func TestOddReplies(t *testing.T) {
	for name, body := range map[string]string{"no data": `{"data":null}`, "not JSON": `<html>`, "too large": strings.Repeat(" ", maxReply+1)} {
		scripted(t, name, func(t *testing.T, s *script, r *Repo) {
			s.reply = answer(200, body)
			if graphRead(r) == nil {
				t.Error("it passed for an empty answer")
			}
		})
	}
	scripted(t, "a team that the App cannot see", func(t *testing.T, s *script, r *Repo) {
		s.reply = answer(200, `{"data":{"repository":{"pullRequest":{"reviewRequests":{"nodes":[
			{"requestedReviewer":null},{"requestedReviewer":{"__typename":"Bot","login":"helper"}}]}}}},
			"errors":[{"type":"FORBIDDEN","path":["repository","pullRequest","reviewRequests","nodes",0,"requestedReviewer"]}]}`)
		if p, err := r.Pull(t.Context(), 1); err != nil || fmt.Sprint(p.Requested) != "[helper[bot]]" {
			t.Errorf("got %v, %v", p.Requested, err)
		}
	})
	scripted(t, "a workflow started again replaces its earlier run", func(t *testing.T, s *script, r *Repo) {
		const run = `{"__typename":"CheckRun","name":"test","databaseId":%d,"status":"COMPLETED","conclusion":%q,
			"checkSuite":{"id":"S%[1]d","workflowRun":{"event":%[3]q,"workflow":{"id":"W"}}}}`
		s.reply = answer(200, `{"data":{"repository":{"object":{"statusCheckRollup":{"contexts":{"nodes":[`+
			fmt.Sprintf(run, 3, "SUCCESS", "pull_request")+","+fmt.Sprintf(run, 1, "CANCELLED", "pull_request")+","+
			fmt.Sprintf(run, 2, "FAILURE", "push")+`]}}}}}}`)
		checks, err := r.Checks(t.Context(), "abc")
		if got := fmt.Sprint(each(checks, func(c Check) CheckState { return c.State })); err != nil || got != "[passed red]" {
			t.Errorf("got %s, %v", got, err)
		}
	})
	scripted(t, "a log that has expired", func(t *testing.T, s *script, r *Repo) {
		s.reply = func(w http.ResponseWriter, req *http.Request) {
			switch {
			case strings.HasSuffix(req.URL.Path, "/logs"):
				http.Redirect(w, req, "http://127.0.0.2/log", http.StatusFound)
			case req.URL.Path != "/log":
				fmt.Fprint(w, `{"output":{"title":"1 failed"}}`)
			case req.Header.Get("Authorization") != "":
				t.Error("the token went to the log's host")
			default:
				w.WriteHeader(http.StatusGone)
			}
		}
		if d, err := r.CheckDetail(t.Context(), Check{IsActions: true}); err != nil || d.String() != "1 failed" || s.calls != 3 {
			t.Errorf("got %q, %v after %d calls", d, err, s.calls)
		}
	})
	scripted(t, "a redirect to another host is not followed", func(t *testing.T, s *script, r *Repo) {
		s.reply = answer(302, "", "Location", "http://127.0.0.2/")
		if err := restRead(r); err == nil || s.calls != 1 {
			t.Errorf("got %v after %d calls", err, s.calls)
		}
	})
}
