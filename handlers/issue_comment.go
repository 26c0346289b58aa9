package handlers

import (
	"context"
	"errors"

	"github.com/google/go-github/v66/github"
	"github.com/rs/zerolog"

	"ralph/internal/command"
	"ralph/internal/gh"
	"ralph/internal/loop"
	"ralph/internal/store"
)

type issueCommentEvent struct {
	origin
	Issue   *github.Issue        `json:"issue"`
	Comment *github.IssueComment `json:"comment"`
}

func (h *Handlers) issueComment(ctx context.Context, e *issueCommentEvent) error {
	if e.Action != "created" {
		return nil
	}
	if heed, err := h.heed(ctx, e.origin); !heed || err != nil {
		return err
	}
	author, number := e.Comment.GetUser(), e.Issue.GetNumber()
	comment := gh.Comment{
		ID: e.Comment.GetID(), Body: e.Comment.GetBody(), Created: e.Comment.GetCreatedAt().Time,
		Author: gh.User{ID: author.GetID(), Login: author.GetLogin(), Bot: author.GetType() == "Bot"},
	}
	run, err := h.Store.RunAt(ctx, e.Repository.ID, number)
	noRun := errors.Is(err, store.ErrNotFound)
	if noRun {
		run.Repo = e.repo()
	} else if err != nil {
		return err
	}
	in, err := h.readComment(ctx, run, number, comment)
	if err != nil || noRun && (in.Kind != store.Commanded || e.Issue.IsPullRequest()) {
		return err
	}
	if noRun {
		// The labelling may be on its way. If not, the writer is told how to start.
		if run, err = h.Store.RunOf(ctx, run.Repo, number); err != nil {
			return err
		}
	}
	listening := run.State == loop.Waiting || run.State == loop.Ready
	if err := h.Store.Add(ctx, run, in, in.Kind == store.Commanded || listening && !comment.Author.Bot); err != nil {
		return err
	}
	return h.react(ctx, run, in)
}

// TakeComment takes in a comment from a listing. One that has been edited is
// left to its webhook, which has the words as they were first written.
func (h *Handlers) TakeComment(ctx context.Context, run store.Run, number int, c gh.Comment) error {
	if c.Author.Bot || c.Updated.After(c.Created) {
		return nil
	}
	if known, err := h.Store.Has(ctx, run.Repo.ID, store.Input{Kind: store.Remarked, ID: c.ID}); known || err != nil {
		return err
	}
	in, err := h.readComment(ctx, run, number, c)
	if err == nil {
		err = h.Store.Add(ctx, run, in, false)
	}
	if err != nil {
		return err
	}
	if err := h.react(ctx, run, in); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Int64("comment", c.ID).Msg("could not react to a command")
	}
	return nil
}

// readComment keeps a comment's words only if they are a writer's commands.
func (h *Handlers) readComment(ctx context.Context, run store.Run, number int, c gh.Comment) (store.Input, error) {
	remark := store.Input{Kind: store.Remarked, ID: c.ID, At: c.Created, By: c.Author.Login, Number: number}
	self, err := h.GitHub.Identity(ctx)
	if err != nil {
		return remark, err
	}
	in := remark
	for _, cmd := range command.Parse(c.Body, self.Slug) {
		in.Kind, in.Commands = store.Commanded, append(in.Commands, store.Command(cmd))
	}
	if in.Kind != store.Commanded {
		return remark, nil
	}
	writer, err := h.isWriter(ctx, run, c.Author)
	if err != nil && len(in.Commands) == 1 && in.Stops() && c.Author.Login == run.Starter {
		// Whoever started a run can stop it while GitHub is not answering.
		return in, nil
	}
	if !writer {
		return remark, err
	}
	return in, nil
}

func (h *Handlers) react(ctx context.Context, run store.Run, in store.Input) error {
	switch {
	case in.Kind != store.Commanded:
		return nil
	case in.Commands[0].Verb == command.Slip:
		return h.client(run.Repo).React(ctx, in.ID, gh.Confused)
	}
	return h.client(run.Repo).React(ctx, in.ID, gh.Eyes)
}
