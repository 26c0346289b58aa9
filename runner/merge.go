package runner

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/gate"
	"ralph/internal/iteration"
)

// lockFiles gives the command that brings each kind of lock file in line with
// its manifest, moving as few versions as the tool can.
var lockFiles = map[string]string{
	"package-lock.json":   "npm install --package-lock-only --ignore-scripts",
	"npm-shrinkwrap.json": "npm install --package-lock-only --ignore-scripts",
	"pnpm-lock.yaml":      "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
	"yarn.lock":           "yarn install",
	"go.sum":              "go mod tidy",
	"Cargo.lock":          "cargo update --workspace",
	"poetry.lock":         "poetry lock",
	"uv.lock":             "uv lock",
	"Gemfile.lock":        "bundle lock",
}

func isConflict(f iteration.Finding) bool { return f.Source == iteration.Conflict }

// mergeBase starts from git's merge of the base, if the order asks for one and
// the branch lacks anything.
func (a *attempt) mergeBase(ctx context.Context) (err error) {
	wanted := a.order.Role == iteration.Update || slices.ContainsFunc(a.order.Findings, isConflict)
	if !wanted || a.fork == a.base {
		return nil
	}
	if err := a.standOn(ctx, a.head, a.base); err != nil {
		return err
	}
	_, locks := a.conflicts()
	a.tree, err = a.git.Take(ctx, a.ground.tree, a.base, locks)
	return err
}

// conflicts returns those that need an agent, and those in lock files.
func (a *attempt) conflicts() (files, locks []string) {
	for _, name := range a.ground.conflicts {
		if lockFiles[path.Base(name)] != "" {
			locks = append(locks, name)
		} else {
			files = append(files, name)
		}
	}
	return files, locks
}

// spareAgent proposes the merge as it stands, if that is all the work there is,
// tools can settle it, and the gate is green on it.
func (a *attempt) spareAgent(ctx context.Context) error {
	files, _ := a.conflicts()
	findings := a.order.Findings
	if len(findings) == 0 || len(files) > 0 || a.scene.Carried || slices.ContainsFunc(findings, func(f iteration.Finding) bool { return !isConflict(f) }) {
		return nil
	}
	if !a.ground.isMerge() {
		return a.end(iteration.Unchanged, "The branch already has all of %s.", a.order.Base)
	}
	trouble, err := a.regenerateLocks(ctx)
	if err == nil && trouble == "" && len(a.plan.Gate) > 0 {
		var result gate.Result
		if result, err = a.checkTree(ctx, a.tree); !result.Passed {
			trouble = "The tree holds the merge of the base branch, on which the gate fails:\n" + result.Digest
		}
	}
	if err != nil || trouble != "" {
		a.scene.Notes = append(a.scene.Notes, trouble)
		return err
	}
	a.Verdict, a.Result.Status = iteration.Unjudged, iteration.Done
	a.claim()
	return a.keep(ctx)
}

// finishMerge refuses a resolution that has markers left, and regenerates its lock files.
func (a *attempt) finishMerge(ctx context.Context) error {
	if a.Result.Status == iteration.Blocked {
		return nil
	}
	files, locks := a.conflicts()
	if marked := slices.DeleteFunc(files, a.resolved); len(marked) > 0 {
		return a.end(iteration.Failed, "Conflict markers remain in %s.", list(marked))
	}
	trouble, err := a.regenerateLocks(ctx)
	if err != nil || trouble == "" {
		return err
	}
	// The agent may have had another way to run the tool. The gate will tell.
	a.note("%s", trouble)
	if marked := slices.DeleteFunc(locks, a.resolved); len(marked) > 0 {
		return a.end(iteration.Failed, "Conflict markers remain in %s.", list(marked))
	}
	return nil
}

var conflictMarker = regexp.MustCompile(`(?m)^(<{7,} |>{7,} |={7}\r?$)`)

// resolved allows a file the markers that its two sides had, as a test's fixture may.
func (a *attempt) resolved(file string) bool {
	count := func(tree string) int {
		content, _ := fs.ReadFile(a.git.FS(tree), file) // deleting a file resolves it
		return len(conflictMarker.FindAllIndex(content, -1))
	}
	return count(a.tree) <= count(a.ground.parents[0])+count(a.ground.parents[1])
}

// regenerateLocks makes each lock file that conflicted afresh from the base's.
// If a tool fails, it changes nothing and says why.
func (a *attempt) regenerateLocks(ctx context.Context) (trouble string, err error) {
	_, locks := a.conflicts()
	if len(locks) == 0 {
		return "", nil
	}
	start, err := a.git.Take(ctx, a.tree, a.ground.parents[1], locks)
	if err != nil {
		return "", err
	}
	c, err := a.enter(ctx, start, a.Parent)
	if err != nil {
		return "", err
	}
	plan := gate.Plan{Limit: a.plan.Limit}
	for _, name := range locks {
		dir := "'./" + strings.ReplaceAll(path.Dir(name), "'", `'\''`) + "'"
		plan.Setup = append(plan.Setup, "cd "+dir+" && "+lockFiles[path.Base(name)])
	}
	a.log.say("Regenerating %s.", list(locks))
	result, err := plan.Prepare(ctx, a.shell(c))
	if err != nil || !result.Passed {
		return "A lock file could not be regenerated. " + result.Digest, err
	}
	regenerated, err := a.git.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	a.tree, err = a.git.Take(ctx, a.tree, regenerated, locks)
	return "", err
}
