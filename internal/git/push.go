package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// ErrMoved means that the branch is no longer where the commit was made on.
var ErrMoved = errors.New("the branch has moved")

// Push fast-forwards the remote's branch to a commit, and never forces. It
// returns [ErrMoved], a [RefusedError], or an error that may pass.
func (w *Workdir) Push(ctx context.Context, commit, branch string) error {
	if w.remote.isCheckout() {
		return w.fastForward(ctx, commit, branch)
	}
	c, err := w.remote.sign(ctx, w.git("push", "--porcelain", "--no-verify", "--", w.remote.URL, commit+":refs/heads/"+branch))
	if err != nil {
		return err
	}
	report, err := c.output(ctx)
	f, failed := errors.AsType[*failure](err)
	if !failed {
		return err
	}
	return explainPush(branch, report, f)
}

var (
	rejection      = regexp.MustCompile(`(?m)^!\t\S+\t\[(rejected|remote rejected)\] \((.*)\)$`)
	remoteLine     = regexp.MustCompile(`(?m)^remote: +(\S.*?) *$`)
	lostRace       = regexp.MustCompile(`cannot lock ref.*(but expected|reference already exists)|incorrect old value|non-fast-forward`)
	passingTrouble = regexp.MustCompile(`(?i)internal server error|timed? ?out|unpack|failed to (update|lock|write)|^failure$|commit_refs`)
)

func explainPush(branch, report string, f *failure) error {
	var said []string
	for _, line := range remoteLine.FindAllStringSubmatch(f.said, 20) {
		said = append(said, line[1])
	}
	detail := strings.Join(said, " ")
	match := rejection.FindStringSubmatch(report)
	switch {
	case match == nil && strings.Contains(f.said, "returned error: 403"):
		return RefusedError(strings.TrimSpace("the push was forbidden; give the App write access to the repository's contents. " + detail))
	case match == nil:
		return f
	case match[1] == "rejected", lostRace.MatchString(match[2] + detail):
		return ErrMoved
	case strings.Contains(match[2], "workflow"):
		return RefusedError(fmt.Sprintf("the push was refused (%s); Ralph goes without that on purpose, so push the workflow to %s by hand", match[2], branch))
	case strings.Contains(detail, "exists; cannot create"), strings.Contains(match[2], "directory file conflict"):
		return RefusedError(fmt.Sprintf("another branch's name is in the way of %s; rename it, or change `branch`. %s", branch, detail))
	case passingTrouble.MatchString(match[2]):
		return fmt.Errorf("pushing to %s: %s: %w", branch, match[2], f)
	}
	return RefusedError(strings.TrimSpace(fmt.Sprintf("the push was refused (%s); change the rule for %s, or let the App bypass it. %s", match[2], branch, detail)))
}

// fastForward lands a commit in a person's checkout. Git itself refuses if that
// would overwrite anything of theirs.
func (w *Workdir) fastForward(ctx context.Context, commit, branch string) error {
	// Interrupting git would leave their files half updated.
	ctx = context.WithoutCancel(ctx)
	c, err := w.Read(commit)
	if err != nil {
		return err
	}
	ref := "refs/heads/" + branch
	if current, _ := w.inCheckout("symbolic-ref", "--quiet", "HEAD").line(ctx); current != ref {
		return RefusedError(fmt.Sprintf("the checkout is no longer on %s; run `git switch %[1]s`", branch))
	}
	moved := func() bool {
		head, _ := w.inCheckout("rev-parse", "HEAD").line(ctx)
		return head != c.Parents[0]
	}
	if moved() {
		return ErrMoved
	}
	if err := w.inCheckout("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance", "--", w.gitDir, commit).run(ctx); err != nil {
		return err
	}
	err = w.inCheckout("merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", commit).run(ctx)
	f, failed := errors.AsType[*failure](err)
	switch {
	case !failed:
		return err
	case moved():
		return ErrMoved
	}
	var paths []string
	for line := range strings.Lines(f.said) {
		if strings.HasPrefix(line, "\t") {
			paths = append(paths, strings.TrimSpace(line))
		}
	}
	if len(paths) > 0 {
		return RefusedError("your uncommitted changes are in the way; commit or stash them: " + strings.Join(paths, ", "))
	}
	return RefusedError(fmt.Sprintf("the checkout could not be updated; finish what git is doing there. %v", f))
}

// inCheckout runs git as the checkout's owner has set it up, but without hooks,
// which a tool such as husky takes from files that the agent can edit.
func (w *Workdir) inCheckout(args ...string) call {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_")
	})
	return call{dir: w.remote.URL, env: env, args: args}.with(
		"LC_ALL=C", "GIT_CONFIG_PARAMETERS='core.hooksPath=/dev/null' 'core.quotePath=false' 'protocol.version=2' 'protocol.file.allow=always'")
}
