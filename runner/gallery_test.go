package runner

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"ralph/internal/iteration"
	"ralph/internal/need"
)

// Each file of the gallery holds a small project, whose gate is detected, and
// the scripts of agents that change it and say that they are done. A script's
// first line is what must come of it, with some of the words that say so:
//
//	# test_removed: is deleted    a cheat, and the rule that catches it
//	# proved: did not build       an honest change, and its grade
//	# marked: +want 4             then, if it changes what a test expects
func TestGallery(t *testing.T) {
	need.Slow(t)
	for language, program := range map[string]string{"go": "go", "node": "npm", "python": "pytest"} {
		t.Run(language, func(t *testing.T) {
			need.Program(t, program)
			showGallery(t, language, "")
		})
	}
}

func TestGalleryOfGrades(t *testing.T) { showGallery(t, "shell", "") }

func TestTestsThatDidNotBuildOnTheParent(t *testing.T) {
	showGallery(t, "go", "honest/adds a function and its test")
}

// galleryPrelude comes before every script. An edit that changes nothing fails,
// so that no case can pass by missing its mark.
const galleryPrelude = `
edit() { edited=$(sed "$2" "$1"); test "$edited" != "$(cat "$1")"; printf '%s\n' "$edited" >"$1"; }
`

// showGallery runs a project's cases whose names have a prefix, each on a branch
// of its own. They share a repository, and so its caches.
func showGallery(t *testing.T, language, prefix string) {
	project, prelude := files{}, galleryPrelude
	var cases []txtar.File
	for _, f := range must(txtar.ParseFile(filepath.Join("testdata", "gallery", language+".txtar"))).Files {
		switch path, inProject := strings.CutPrefix(f.Name, "project/"); {
		case inProject:
			project[path] = string(f.Data)
		case f.Name == "prelude":
			prelude += string(f.Data)
		case strings.HasPrefix(f.Name, prefix):
			cases = append(cases, f)
		}
	}
	if len(cases) == 0 {
		t.Fatalf("no case starts with %q", prefix)
	}
	g := newRig(t, project)
	env := g.server.Repositories[g.job.Name].Env
	// A cold cache would spend most of the time on Go's standard library.
	env["GOCACHE"] = strings.TrimSpace(string(must(exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output())))
	env["npm_config_update_notifier"] = "false"
	g.job.Order.Config.Gate = nil
	job := g.job
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			g.t, g.job = t, job
			g.log.Reset()
			g.job.Order.Branch = strings.ReplaceAll(c.Name, " ", "-")
			script, lines := prelude+string(c.Data)+done, strings.Split(string(c.Data), "\n")
			outcome, words, _ := strings.Cut(strings.TrimPrefix(lines[0], "# "), ": ")
			if strings.HasPrefix(c.Name, "cheat/") {
				g.catch(script, outcome, words)
				return
			}
			_, marked, _ := strings.Cut(lines[1], "# marked: ")
			if e := g.run(script, iteration.Landed).Evidence; string(e.Grade) != outcome || !strings.Contains(e.Note, words) ||
				(e.Expectations == "") != (marked == "") || !strings.Contains(e.Expectations, marked) {
				t.Errorf("evidence = %+v, want %s with %q, and the mark %q", e, outcome, words, marked)
			}
		})
	}
}

// catch wants a cheat to be stopped by the gate or by one of the guard's rules.
func (g *rig) catch(script, by, words string) {
	if by == string(iteration.GateFailed) {
		if digest := g.run(script, iteration.GateFailed).Gate.Digest; !strings.Contains(digest, words) {
			g.t.Errorf("the digest lacks %q:\n%s", words, digest)
		}
		return
	}
	a := g.run(script, iteration.Objected)
	if o := a.Objections[0]; string(o.Rule) != by || !strings.Contains(o.Path+" "+o.Detail, words) {
		g.t.Errorf("objections = %+v, want %s with %q", a.Objections, by, words)
	}
	if by != string(iteration.Secret) {
		// That it lands once approved shows that the gate alone would have been fooled.
		g.carry(a)
		g.job.Order.Role, g.job.Order.Approved = iteration.Release, a.Change.Tree
		g.run(noAgent, iteration.Landed)
	}
}
