package handlers

import "context"

// pullEvent is what the events of a pull request and of its reviews share.
type pullEvent struct {
	origin
	Pull struct {
		Number int `json:"number"`
	} `json:"pull_request"`
	Comment struct {
		InReplyTo int64 `json:"in_reply_to_id"`
	} `json:"comment"`
}

func (h *Handlers) pullRequest(ctx context.Context, e *pullEvent) error {
	if e.Action == "closed" {
		return h.onRun(ctx, e.origin, e.Pull.Number, h.Store.Halt)
	}
	return h.onRun(ctx, e.origin, e.Pull.Number, h.Store.WakeIdle)
}

// review handles reviews, their comments and their threads. Whose words count
// is judged when the run reads them.
func (h *Handlers) review(ctx context.Context, e *pullEvent) error {
	if e.Comment.InReplyTo != 0 {
		// Its thread may be next in line to be resolved.
		return h.onRun(ctx, e.origin, e.Pull.Number, h.Store.Wake)
	}
	return h.onRun(ctx, e.origin, e.Pull.Number, h.Store.WakeIdle)
}
