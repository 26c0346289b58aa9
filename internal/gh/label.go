package gh

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v66/github"
)

// AddLabel puts a label on an issue, beside those that it has.
func (r *Repo) AddLabel(ctx context.Context, number int, label string) error {
	return r.do(ctx, fmt.Sprintf("adding the label %q to #%d", label, number), func(n fullName) error {
		_, _, err := r.rest.Issues.AddLabelsToIssue(ctx, n.owner, n.repo, number, []string{label})
		return err
	})
}

// RemoveLabel takes a label off an issue, if it is on.
func (r *Repo) RemoveLabel(ctx context.Context, number int, label string) error {
	err := r.do(ctx, fmt.Sprintf("removing the label %q from #%d", label, number), func(n fullName) error {
		_, err := r.rest.Issues.RemoveLabelForIssue(ctx, n.owner, n.repo, number, url.PathEscape(label))
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// EnsureLabel creates a label, with a colour such as "0e8a16". One that exists
// is left as people have styled it, and costs no write.
func (r *Repo) EnsureLabel(ctx context.Context, name, colour, description string) error {
	return r.do(ctx, fmt.Sprintf("creating the label %q", name), func(n fullName) error {
		_, _, err := r.rest.Issues.GetLabel(ctx, n.owner, n.repo, url.PathEscape(name))
		if !refusedWith(err, http.StatusNotFound, "") {
			return err
		}
		_, _, err = r.rest.Issues.CreateLabel(ctx, n.owner, n.repo, &github.Label{
			Name: &name, Color: new(strings.TrimPrefix(colour, "#")), Description: &description,
		})
		if refusedWith(err, http.StatusUnprocessableEntity, "already_exists") {
			return nil
		}
		return err
	})
}
