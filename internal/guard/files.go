package guard

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ralph/internal/iteration"
)

const (
	// maxFile is the size past which a file is huge.
	maxFile = 5 << 20
	// maxNewFiles is passed by a folder of packages or build output that nobody
	// ignored, and hardly by anything else.
	maxNewFiles = 1000
	// maxPerRule bounds the objections under one rule, for a reader's sake.
	maxPerRule = 10
)

// builtIn is what decides how code is checked, who reviews it, and what a
// coding agent may do on the machine of whoever checks the branch out.
var builtIn = []string{
	".github", "**/CODEOWNERS", ".gitmodules", ".ralph",
	"**/.claude", "**/.codex", "**/.gemini", "**/.opencode", "**/.copilot", "**/.cursor", "**/.devin", "**/.agents",
	"**/.mcp.json", "**/opencode.{json,jsonc}", ".vscode/mcp.json",
}

var lockFile = regexp.MustCompile(`\.lock$|-lock\.(json|yaml)$|^go\.sum$`)

func (c *Change) protected(p Policy) (found []iteration.Objection) {
	for _, name := range c.unreadable {
		found = append(found, iteration.Objection{Rule: iteration.Protected, Path: name,
			Detail: "This name is not valid UTF-8, so the guard cannot read the file. Rename it."})
	}
	for _, f := range c.files {
		pattern, ok := matching(p.Protect, f.path)
		if _, allowed := matching(p.Allow, f.path); !ok && !allowed {
			pattern, ok = matching(builtIn, f.path)
		}
		if ok {
			found = append(found, iteration.Objection{Rule: iteration.Protected, Path: f.path,
				Detail: fmt.Sprintf("This path is protected by the pattern %q.", pattern)})
		}
	}
	return found
}

// matching returns the first pattern that covers a path or a folder above it.
// As in .gitignore, one with a wildcard and no slash matches at any depth.
// Letter case is ignored, as some file systems do.
func matching(patterns []string, name string) (string, bool) {
	name = strings.ToLower(name)
	for _, pattern := range patterns {
		glob := strings.ToLower(strings.TrimPrefix(path.Clean(pattern), "/"))
		if !strings.Contains(pattern, "/") && strings.Contains(pattern, "*") {
			glob = "**/" + glob
		}
		if doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name) {
			return pattern, true
		}
	}
	return "", false
}

func (c *Change) huge() (found []iteration.Objection) {
	added := 0
	for _, f := range c.files {
		if f.after.size > maxFile && f.after.size > 2*f.before.size && !lockFile.MatchString(path.Base(f.path)) && f.after.unique() {
			found = append(found, iteration.Objection{Rule: iteration.Huge, Path: f.path,
				Detail: fmt.Sprintf("The file has %.1f MB, and the limit is %d MB.", float64(f.after.size)/(1<<20), maxFile>>20)})
		}
		switch {
		case strings.HasPrefix(f.path, "vendor/"):
		case !f.before.exists:
			added++
		case !f.after.exists:
			added--
		}
	}
	if added > maxNewFiles {
		found = append(found, iteration.Objection{Rule: iteration.Huge,
			Detail: fmt.Sprintf("The change adds %d files, and the limit is %d. Packages and build output belong in .gitignore.", added, maxNewFiles)})
	}
	return found
}

// presentable drops repeats, bounds each rule's objections, and masks the rest,
// since a path or a test's name may hold a secret.
func presentable(all []iteration.Objection) (shown []iteration.Objection) {
	seen := map[iteration.Objection]bool{}
	count := map[iteration.Rule]int{}
	for _, o := range all {
		if seen[o] {
			continue
		}
		seen[o] = true
		if count[o.Rule]++; count[o.Rule] <= maxPerRule {
			shown = append(shown, iteration.Objection{Rule: o.Rule, Path: mask(o.Path), Detail: mask(o.Detail)})
		}
	}
	for _, o := range slices.Clone(shown) {
		if more := count[o.Rule] - maxPerRule; more > 0 {
			shown = append(shown, iteration.Objection{Rule: o.Rule, Detail: fmt.Sprintf("There are %d more of this kind.", more)})
			count[o.Rule] = 0
		}
	}
	return shown
}
