package git

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Unpushable returns the changed paths of a tree that would leave the repository
// pointing at an object that Ralph cannot push: submodules that were added,
// moved or removed, and new content under a Git LFS pattern.
func (w *Workdir) Unpushable(ctx context.Context, tree string, changed []File) ([]string, error) {
	moved := map[string]bool{}
	for _, f := range changed {
		moved[f.oldBlob] = true
	}
	var refused, suspects []string
	usesLFS := map[string]bool{}
	for _, f := range changed {
		switch {
		case f.Mode == modeGitlink || f.oldMode == modeGitlink:
			refused = append(refused, f.Path)
		case f.Deleted || f.Mode == modeSymlink || moved[f.Blob]:
		case underLFS(w.FS(tree), path.Dir(f.Path), usesLFS):
			suspects = append(suspects, f.Path)
		}
	}
	if len(suspects) == 0 {
		return refused, nil
	}
	index, err := w.scratchIndex(ctx, tree)
	if err != nil {
		return nil, err
	}
	out, err := w.git("check-attr", "--cached", "--stdin", "-z", "filter").with(index).reading(strings.Join(suspects, "\x00")).output(ctx)
	if err != nil {
		return nil, err
	}
	for answer := range slices.Chunk(fields(out), 3) {
		if answer[2] == "lfs" {
			refused = append(refused, answer[0])
		}
	}
	return refused, nil
}

// underLFS reports whether any attributes that reach dir mention LFS.
func underLFS(files fs.FS, dir string, known map[string]bool) bool {
	answer, ok := known[dir]
	if !ok {
		attributes, _ := fs.ReadFile(files, path.Join(dir, ".gitattributes"))
		answer = strings.Contains(string(attributes), "filter=lfs") || dir != "." && underLFS(files, path.Dir(dir), known)
		known[dir] = answer
	}
	return answer
}
