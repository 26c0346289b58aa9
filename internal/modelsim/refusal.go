package modelsim

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"ralph/internal/config"
)

// Refusal is a provider's error reply.
type Refusal struct {
	Status int
	Header map[string]string
	Body   string
}

func (r *Refusal) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	for name, value := range r.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(r.Status)
	_, _ = io.WriteString(w, r.Body)
}

// pick returns the refusal of the provider whose protocol it is.
func pick(protocol config.Protocol, anthropic, openAI, google Refusal) *Refusal {
	switch protocol {
	case config.AnthropicAPI:
		return &anthropic
	case config.GeminiAPI:
		return &google
	case config.ResponsesAPI, config.ChatAPI:
	}
	return &openAI
}

// RateLimit asks the client to come back after a wait, in whole seconds.
func RateLimit(protocol config.Protocol, wait time.Duration) *Refusal {
	seconds := fmt.Sprint(int(wait.Seconds()))
	after := map[string]string{"Retry-After": seconds}
	return pick(protocol,
		Refusal{429, after, `{"type":"error","error":{"type":"rate_limit_error","message":"Too many tokens per minute."}}`},
		Refusal{429, after, `{"error":{"type":"tokens","code":"rate_limit_exceeded","message":"Rate limit reached."}}`},
		Refusal{429, nil, `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"Quota exceeded.","details":[` +
			`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"` + seconds + `s"}]}}`},
	)
}

// PlanLimit says that a subscription is used up until reset.
func PlanLimit(protocol config.Protocol, reset time.Time) *Refusal {
	at := fmt.Sprint(reset.Unix())
	return pick(protocol,
		Refusal{
			429, map[string]string{"Anthropic-Ratelimit-Unified-Status": "rejected", "Anthropic-Ratelimit-Unified-Reset": at},
			`{"type":"error","error":{"type":"rate_limit_error","message":"This request would exceed your account's rate limit."}}`,
		},
		Refusal{429, nil, `{"error":{"type":"usage_limit_reached","message":"The usage limit has been reached.","resets_at":` + at + `}}`},
		Refusal{429, nil, `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You have exhausted your capacity.","details":[` +
			`{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"QUOTA_EXHAUSTED"},` +
			fmt.Sprintf(`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%.3fs"}]}}`, time.Until(reset).Seconds())},
	)
}

// NoCredit says that the account's credit or quota is gone.
func NoCredit(protocol config.Protocol) *Refusal {
	return pick(protocol,
		Refusal{400, nil, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low."}}`},
		Refusal{429, nil, `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted","message":"You exceeded your current quota."}}`},
		Refusal{429, nil, `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"Quota exceeded.","details":[` +
			`{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]}]}}`},
	)
}

// BadKey is a 401. The server sends it unasked for any key but [Key].
func BadKey(protocol config.Protocol) *Refusal {
	return pick(protocol,
		Refusal{401, nil, `{"type":"error","error":{"type":"authentication_error","message":"invalid x-api-key"}}`},
		Refusal{401, nil, `{"error":{"type":"invalid_request_error","code":"invalid_api_key","message":"Incorrect API key provided."}}`},
		Refusal{401, nil, `{"error":{"code":401,"status":"UNAUTHENTICATED","message":"Invalid authentication credentials."}}`},
	)
}
