package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/gh"
	"ralph/internal/git"
	"ralph/internal/store"
)

type branchKey struct {
	repo   int64
	branch string
}

// publisher returns the way to land a commit where signatures are required, and
// nil where a push will do. GitHub signs only the commits that it makes itself.
func (r *Reconciler) publisher(ctx context.Context, run store.Run, claim *store.Claim) (func(context.Context, git.Commit) (string, error), error) {
	repo := r.client(run.Repo)
	for _, branch := range []string{claim.Order.Base, claim.Order.Branch} {
		required, err := r.signatures.get(branchKey{run.Repo.ID, branch}, r.Now(), r.Server.Timing.Sweep.Duration, func() (bool, error) {
			rules, err := repo.Rules(ctx, branch)
			if errors.Is(err, gh.ErrNotFound) {
				err = nil
			}
			return rules.Signatures, err
		})
		if err != nil {
			return nil, err
		}
		if required {
			return func(ctx context.Context, c git.Commit) (string, error) {
				sha, err := publishSigned(ctx, repo, claim, c)
				switch {
				case errors.Is(err, gh.ErrHeadMoved):
					return "", git.ErrMoved
				case refused(err):
					return "", git.RefusedError("GitHub refused the signed commit; " + remedy(c, claim.Order.Branch) + ". " + err.Error())
				}
				return sha, err
			}, nil
		}
	}
	return nil, nil //nolint:nilnil // the runner takes nil to mean a push
}

func remedy(c git.Commit, branch string) string {
	if slices.ContainsFunc(c.Files, func(f git.File) bool { return strings.HasPrefix(f.Path, ".github/workflows/") }) {
		return "Ralph may not change a workflow, so push that to " + branch + " by hand"
	}
	return "change the branch's rules, or let the App bypass them"
}

func publishSigned(ctx context.Context, repo *gh.Repo, claim *store.Claim, c git.Commit) (string, error) {
	files := make([]gh.File, len(c.Files))
	for i, f := range c.Files {
		files[i] = gh.File{Path: f.Path, Mode: f.Mode, Content: f.Content, Deleted: f.Deleted, Object: f.Blob}
	}
	made, err := repo.CreateCommit(ctx, c.Parents, c.ParentTree, c.Message, files)
	switch {
	case err != nil:
		return "", err
	case made.Tree != c.Tree:
		return "", git.RefusedError(fmt.Sprintf("GitHub made the tree %.7s, where the gate passed %.7s, so the commit was not put on the branch.", made.Tree, c.Tree))
	case !made.Verified:
		return "", git.RefusedError("The branch requires signatures, and this GitHub did not sign the App's commit. Turn on web commit signing, or let the App bypass the rule.")
	}
	if err := claim.Check(ctx); err != nil {
		return "", err
	}
	return made.SHA, repo.FastForward(ctx, claim.Order.Branch, made.SHA)
}
