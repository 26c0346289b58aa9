package proxy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Fault is why a route could not serve an agent.
type Fault struct {
	Kind FaultKind
	// Reason is a clause for a person to read.
	Reason string
	// Reset is when a limit ends, if the provider said.
	Reset time.Time
	// Passing marks a fault that was left to the CLI to deal with.
	Passing bool
}

// FaultKind says what can be done about a [Fault].
type FaultKind int

// The kinds of fault.
const (
	Broken     FaultKind = iota // an outage, a cut stream, too many requests: try afresh
	Limited                     // wait, or use another provider
	BadKey                      // a person must replace the key
	NoCredit                    // a person must pay, or raise a quota
	OverBudget                  // Ralph's own budget
)

// shortWait is the longest wait for a limit that is left to the CLI. It is
// cheaper than starting the iteration again.
const shortWait = 15 * time.Second

var (
	creditCode = regexp.MustCompile(`\b(billing_error|insufficient_quota|credit_balance_exhausted|quota_exceeded|usage_not_included|` +
		`organization_usage_limit_exceeded|\w+_spend_limit_(exceeded|reached)|INSUFFICIENT_G1_CREDITS_BALANCE)\b|PerDay|Daily`)
	planCode = regexp.MustCompile(`\b(usage_limit_reached|QUOTA_EXHAUSTED|user_weekly_rate_limited|user_global_rate_limited)`)
	rateCode = regexp.MustCompile(`rate_limit|slow_down|overloaded|RESOURCE_EXHAUSTED`)
	keyCode  = regexp.MustCompile(`\b(authentication_error|permission_error|invalid_api_key|API_KEY_INVALID)\b`)
	// A 400 may quote the request, so its wording counts only ahead of any quotation.
	creditWording = regexp.MustCompile(`(?i)^[\w ]*(credit balance is too low|reached your specified[\w ]* usage limits|spending cap)`)
	noQuota       = regexp.MustCompile(`limit: 0\b[^.]|limit: 0\.?$|spending cap`)
)

// apiError is the error object of any provider.
type apiError struct {
	Type     string          `json:"type"`
	Code     json.RawMessage `json:"code"`
	Status   string          `json:"status"`
	Message  string          `json:"message"`
	ResetsAt int64           `json:"resets_at"`
	ResetsIn int64           `json:"resets_in_seconds"`
	Details  json.RawMessage `json:"details"` // an object, or Google's array
}

type errorDetail struct {
	ErrorCode  string `json:"error_code"`
	Reason     string `json:"reason"`
	RetryDelay string `json:"retryDelay"`
	Violations []struct {
		QuotaID string `json:"quotaId"`
	} `json:"violations"`
}

// classify reads a provider's refusal. It is given nothing that a model or a
// tool wrote, so their words cannot pause a run. An error inside a stream has
// the status 200.
func classify(status int, header http.Header, body []byte, now time.Time) *Fault {
	var e apiError
	for _, reply := range oneOrMany[struct{ Error apiError }](body) {
		e = reply.Error
	}
	codes := []string{e.Type, string(e.Code), e.Status}
	var delay time.Duration
	for _, d := range oneOrMany[errorDetail](e.Details) {
		codes = append(codes, d.ErrorCode, d.Reason)
		for _, v := range d.Violations {
			codes = append(codes, v.QuotaID)
		}
		if parsed, err := time.ParseDuration(d.RetryDelay); err == nil {
			delay = parsed
		}
	}
	code := strings.Join(codes, " ")
	said := fmt.Sprintf("%.300s", strings.Join(strings.Fields(cmp.Or(e.Message, http.StatusText(status))), " "))
	if status != http.StatusOK {
		said = fmt.Sprintf("HTTP %d: %s", status, said)
	}
	tooMany := status == http.StatusTooManyRequests
	plan := planCode.MatchString(code) || tooMany && header.Get("Anthropic-Ratelimit-Unified-Status") == "rejected"

	switch {
	case status == http.StatusPaymentRequired, creditCode.MatchString(code),
		creditWording.MatchString(e.Message), tooMany && noQuota.MatchString(e.Message):
		return &Fault{Kind: NoCredit, Reason: "the provider says that the credit or quota is used up (" + said + ")"}
	case status == http.StatusUnauthorized, status == http.StatusForbidden, keyCode.MatchString(code):
		return &Fault{Kind: BadKey, Reason: "the provider refused the key (" + said + ")"}
	case plan, tooMany, status == 529, status == http.StatusServiceUnavailable, rateCode.MatchString(code):
		if e.ResetsIn > 0 {
			delay = time.Duration(e.ResetsIn) * time.Second
		}
		reset := resetTime(header, e.ResetsAt, delay, plan, now)
		return &Fault{
			Kind: Limited, Reason: "the provider's limit was reached (" + said + ")",
			Reset: reset, Passing: !plan && reset.Before(now.Add(shortWait)),
		}
	}
	// The CLI may know better, as when it shortens a context that is too long.
	return &Fault{Kind: Broken, Passing: true, Reason: "the provider gave an error (" + said + ")"}
}

func resetTime(header http.Header, at int64, delay time.Duration, plan bool, now time.Time) time.Time {
	number := func(name string) float64 {
		n, _ := strconv.ParseFloat(header.Get(name), 64)
		return n
	}
	// A plan's windows are described on every reply, whichever limit was met.
	if plan {
		at = max(at, int64(number("Anthropic-Ratelimit-Unified-Reset")))
		for _, window := range []string{"X-Codex-Primary", "X-Codex-Secondary"} {
			if number(window+"-Used-Percent") >= 100 {
				at = max(at, int64(number(window+"-Reset-At")))
			}
		}
	}
	if at > 0 {
		return time.Unix(at, 0)
	}
	if delay = cmp.Or(time.Duration(number("Retry-After")*float64(time.Second)), delay); delay > 0 {
		return now.Add(delay)
	}
	date, _ := http.ParseTime(header.Get("Retry-After"))
	return date
}

// oneOrMany decodes as much as it can of a JSON object or an array of them.
func oneOrMany[T any](data []byte) []T {
	var many []T
	if _ = json.Unmarshal(data, &many); len(many) == 0 {
		many = make([]T, 1)
		_ = json.Unmarshal(data, &many[0])
	}
	return many
}
