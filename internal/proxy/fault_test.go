package proxy

import (
	"net/http"
	"slices"
	"testing"
	"time"
)

func TestClassify(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	const unknown = -1
	for _, c := range []struct {
		status  int
		header  []string
		error   string
		kind    FaultKind
		wait    int // seconds
		passing bool
	}{
		{429, []string{"Retry-After", "5"}, `{"type":"rate_limit_error"}`, Limited, 5, true},
		{429, []string{"Retry-After", "90", "Anthropic-Ratelimit-Unified-Reset", "1009000"}, `{"type":"rate_limit_error"}`, Limited, 90, false},
		{429, []string{"Retry-After", now.Add(time.Minute).UTC().Format(http.TimeFormat)}, `"slow down"`, Limited, 60, false},
		{429, []string{"Anthropic-Ratelimit-Unified-Status", "rejected"}, `{}`, Limited, unknown, false},
		{529, nil, `{"type":"overloaded_error"}`, Limited, unknown, true},
		{402, nil, `{"type":"billing_error"}`, NoCredit, unknown, false},
		{400, nil, `{"message":"You have reached your specified workspace API usage limits."}`, NoCredit, unknown, false},
		{429, nil, `{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}`, NoCredit, unknown, false},
		{400, nil, `{"message":"tools.0.name: 'credit balance is too low' is invalid"}`, Broken, unknown, true},

		{503, nil, `{"code":"server_is_overloaded"}`, Limited, unknown, true},
		{429, nil, `{"code":"project_spend_limit_exceeded"}`, NoCredit, unknown, false},
		{429, nil, `{"type":"usage_not_included"}`, NoCredit, unknown, false},
		{429, nil, `{"type":"usage_limit_reached","resets_in_seconds":7}`, Limited, 7, false},
		{
			429, []string{"X-Codex-Primary-Used-Percent", "100", "X-Codex-Primary-Reset-At", "1000600", "X-Codex-Secondary-Used-Percent", "40", "X-Codex-Secondary-Reset-At", "1090000"},
			`{"type":"usage_limit_reached"}`, Limited, 600, false,
		},

		{429, nil, `{"code":429,"details":[{"violations":[{"quotaId":"RequestsPerMinute"}]},{"retryDelay":"40s"}]}`, Limited, 40, false},
		{429, nil, `{"message":"Quota exceeded for metric: requests, limit: 0, model: m"}`, NoCredit, unknown, false},
		{429, nil, `{"message":"Quota exceeded for metric: requests, limit: 0.5"}`, Limited, unknown, true},
		{400, nil, `{"message":"Your project has exceeded its spending cap."}`, NoCredit, unknown, false},
		{429, nil, `{"details":[{"reason":"INSUFFICIENT_G1_CREDITS_BALANCE"}]}`, NoCredit, unknown, false},
		{400, nil, `{"details":[{"reason":"API_KEY_INVALID"}]}`, BadKey, unknown, false},

		{429, []string{"Retry-After", "3"}, `{"code":"user_weekly_rate_limited:pro"}`, Limited, 3, false},
		{402, nil, `{"code":"quota_exceeded"}`, NoCredit, unknown, false},
		{500, nil, `<html>`, Broken, unknown, true},
	} {
		header := http.Header{}
		for pair := range slices.Chunk(c.header, 2) {
			header.Set(pair[0], pair[1])
		}
		var reset time.Time
		if c.wait != unknown {
			reset = now.Add(time.Duration(c.wait) * time.Second)
		}
		// Google wraps the error in an array when it was asked for a stream.
		for _, body := range []string{`{"error":` + c.error + `}`, `[{"error":` + c.error + `}]`} {
			if f := classify(c.status, header, []byte(body), now); f.Kind != c.kind || !f.Reset.Equal(reset) || f.Passing != c.passing {
				t.Errorf("%d %v %s: got %+v", c.status, c.header, body, f)
			}
		}
	}
}
