package runner

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"regexp"

	"ralph/internal/iteration"
)

// skillMark is how Ralph knows its own skills. It is kept in the file, because
// history does not survive a squash, and so that a person can take one over.
const skillMark = "<!-- Created by Ralph, which may change or delete this skill until this line is removed. -->"

var (
	curatedPaths = []string{"**/AGENTS.md", ".agents/skills/**", ".claude/skills/**", ".github/skills/**"}
	skillFolder  = regexp.MustCompile(`^(\.(?:agents|claude|github)/skills/[^/]+)/`)
)

func isOwnSkill(files fs.FS, skill string) bool {
	content, _ := fs.ReadFile(files, path.Join(skill, "SKILL.md"))
	return bytes.Contains(content, []byte(skillMark))
}

func ownSkills(files fs.FS) []string {
	var skills []string
	manifests, _ := fs.Glob(files, ".*/skills/*/SKILL.md") // the pattern is valid
	for _, manifest := range manifests {
		if skill := path.Dir(manifest); skillFolder.MatchString(manifest) && isOwnSkill(files, skill) {
			skills = append(skills, skill)
		}
	}
	return skills
}

// confine discards a curator's edits to anything but AGENTS.md and Ralph's own
// skills, and marks the skills that it wrote.
func (a *attempt) confine(ctx context.Context) error {
	if a.order.Role != iteration.Curate {
		return nil
	}
	files, err := a.git.Changed(ctx, a.ground.tree, a.tree)
	if err != nil {
		return err
	}
	before, after := a.git.FS(a.ground.tree), a.git.FS(a.tree)
	var discard []string
	marked := map[string][]byte{}
	for _, f := range files {
		if path.Base(f.Path) == "AGENTS.md" && !f.Deleted && !skillFolder.MatchString(f.Path) {
			continue
		}
		match := skillFolder.FindStringSubmatch(f.Path)
		if match == nil || exists(before, match[1]) && !isOwnSkill(before, match[1]) {
			discard = append(discard, f.Path)
			continue
		}
		manifest := path.Join(match[1], "SKILL.md")
		if content, err := fs.ReadFile(after, manifest); err == nil && !isOwnSkill(after, match[1]) {
			marked[manifest] = append(bytes.TrimRight(content, "\n"), "\n\n"+skillMark+"\n"...)
		}
	}
	if len(discard) > 0 {
		a.note("A curator may change only AGENTS.md and the skills that Ralph created. Edits to %s were discarded.", list(discard))
	}
	if a.tree, err = a.git.Take(ctx, a.tree, a.ground.tree, discard); err != nil {
		return err
	}
	a.tree, err = a.git.Write(ctx, a.tree, marked)
	return err
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}
