package guard

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/gate"
	"ralph/internal/guard/suite"
	"ralph/internal/iteration"
)

// part is a piece of what defines the gate: a whole file, or something in one.
type part struct{ path, what string }

const (
	wholeScript = "This script"
	// maxCalls and maxMakefile bound the work of following a gate. A larger
	// makefile is taken whole.
	maxCalls    = 100
	maxMakefile = 128 << 10
)

// definition is all that the gate's commands lead to in one tree. Comparing two
// of them, and not whole files, leaves room for a new dependency, an npm script
// or a make target that the gate never reaches.
type definition struct {
	tree  fs.FS
	parts map[part]string
	// packages are the folders that a command for every workspace may reach.
	packages []string
	// tools holds the words of every command.
	tools map[string]bool
	// followed holds the calls of make and its like, which are costly to follow.
	followed map[string]bool
}

func (c *Change) define(tree fs.FS, plan gate.Plan) *definition {
	d := &definition{tree: tree, parts: map[part]string{}, tools: map[string]bool{}, followed: map[string]bool{}}
	for _, f := range c.files {
		if path.Base(f.path) == "package.json" && f.before.exists && f.after.exists && f.kind == suite.Code {
			d.packages = append(d.packages, path.Dir(f.path))
		}
	}
	for _, command := range slices.Concat(plan.Setup, plan.Gate) {
		d.follow(".", command, false)
	}
	return d
}

func (c *Change) changedGate(plan gate.Plan) (found []iteration.Objection) {
	if len(plan.Gate) == 0 {
		return nil
	}
	before, after := c.define(c.parent, plan), c.define(c.tree, plan)
	all := maps.Clone(before.parts)
	maps.Copy(all, after.parts)
	for _, f := range c.files {
		var changed []string
		for p := range all {
			if p.path == f.path && before.parts[p] != after.parts[p] && (p.what == wholeScript || !c.onlyListsNewFiles(before.parts[p], after.parts[p])) {
				changed = append(changed, p.what)
			}
		}
		if c.configuresOut(f, before.tools) {
			changed = append(changed, "What this file says about which checks run")
		}
		slices.Sort(changed)
		for _, what := range changed {
			found = append(found, iteration.Objection{Rule: iteration.GateChanged, Path: f.path, Detail: what + " is part of the gate, and it changed."})
		}
	}
	return found
}

// onlyListsNewFiles reports whether two texts are the same but for layout and
// the names of files that the change adds, as when a list of sources grows.
func (c *Change) onlyListsNewFiles(before, after string) bool {
	stem := func(name string) string { return strings.TrimSuffix(path.Clean(name), path.Ext(name)) }
	old := strings.Fields(before)
	for _, word := range strings.Fields(after) {
		switch {
		case len(old) > 0 && old[0] == word:
			old = old[1:]
		case path.Ext(word) == "" || !slices.ContainsFunc(c.files, func(f file) bool { return !f.before.exists && stem(f.path) == stem(word) }):
			return false
		}
	}
	return len(old) == 0
}

// record reports whether the part is new, and so still has to be followed.
func (d *definition) record(p part, text string) bool {
	_, known := d.parts[p]
	d.parts[p] = text
	return !known
}

func (d *definition) read(name string) (string, bool) {
	text, err := content(d.tree, name)
	return text, err == nil
}

var (
	shellComment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	shellBreak   = regexp.MustCompile("[\n;&|()`]+")
	shellQuotes  = strings.NewReplacer(`"`, "", `'`, "", "\\\n", " ")
	// shellPlace matches a script's ways of naming its own folder or the root.
	shellPlace = regexp.MustCompile(`(\$\(dirname [^)]*\)|\$\{?\w+\}?|\$\(\w+\))/`)
	// wrapper matches the words that stand before the program that matters.
	wrapper = regexp.MustCompile(`^(\w+=.*|-.*|[\d.]+[smh]?|[!{.]|if|then|else|do|while|exec|env|time|timeout|nice|xargs|source|` +
		`(ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|npx|cross-env|uv|poetry|run)$`)
	// tooling matches the scripts that another script runs in order to check, as
	// opposed to those that it runs in order to check them.
	tooling = regexp.MustCompile(`(^|/)(\.?ci|scripts?|hack|tools)/|(^|[/_-])(tests?|checks?|lint|gate|ci|verify)([_.-][^/]*)?$`)
)

// follow records what shell commands lead to. It is no shell: it knows the
// common forms, and what it misses is left to the comparison of runs.
func (d *definition) follow(dir, commands string, inScript bool) {
	commands = shellPlace.ReplaceAllString(shellQuotes.Replace(shellComment.ReplaceAllString(commands, "")), "")
	for _, command := range shellBreak.Split(commands, -1) {
		words := strings.Fields(command)
		for _, word := range words {
			d.tools[path.Base(word)] = true
		}
		for len(words) > 0 && wrapper.MatchString(words[0]) {
			words = words[1:]
		}
		if len(words) == 0 {
			continue
		}
		switch program, args := words[0], words[1:]; program {
		case "cd":
			if len(args) > 0 && isFolder(d.tree, path.Join(dir, args[0])) {
				dir = path.Join(dir, args[0])
			}
		case "make", "gmake":
			if d.firstCall(dir, words) {
				d.followMake(dir, args)
			}
		case "npm", "pnpm", "yarn", "bun", "turbo", "lerna", "nx", "npm-run-all", "run-s", "run-p":
			if d.firstCall(dir, words) {
				d.followPackage(dir, program, args)
			}
		default:
			d.followScript(dir, path.Join(dir, program), inScript)
		}
	}
}

func (d *definition) firstCall(dir string, words []string) bool {
	call := dir + " " + strings.Join(words, " ")
	if d.followed[call] || len(d.followed) >= maxCalls {
		return false
	}
	d.followed[call] = true
	return true
}

func isFolder(tree fs.FS, name string) bool {
	info, err := fs.Stat(tree, name)
	return err == nil && info.IsDir()
}

func (d *definition) followScript(dir, name string, inScript bool) {
	text, ok := d.read(name)
	ext := path.Ext(name)
	isShell := ext == "" || ext == ".sh" || ext == ".bash"
	// A file of tests is guarded as tests are, so that more can be added to it.
	isTests := suite.KindOf(name) == suite.Tests && (!isShell || inScript && !strings.Contains(path.Base(name), "run"))
	if !ok || isTests || inScript && !tooling.MatchString(name) {
		return
	}
	if d.record(part{name, wholeScript}, text) && isShell {
		d.follow(dir, text, true)
		d.follow(path.Dir(name), text, true)
	}
}
