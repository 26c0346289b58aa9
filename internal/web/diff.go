package web

import "strings"

// A diff is a change, file by file, as far as it was kept.
type diff struct {
	Files          []*fileDiff
	Added, Removed int
}

type fileDiff struct {
	Path  string
	Lines []diffLine
}

type diffLine struct {
	Kind lineKind
	Text string
}

// A lineKind is also a class in the stylesheet.
type lineKind string

const (
	unchanged lineKind = "unchanged"
	added     lineKind = "added"
	removed   lineKind = "removed"
	aside     lineKind = "aside" // a hunk's header, a mode, a note that the rest is cut
)

func parseDiff(text string) diff {
	var d diff
	var file *fileDiff
	inHunk := false
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		paths, isNext := strings.CutPrefix(line, "diff --git ")
		if isNext || file == nil {
			file, inHunk = &fileDiff{}, false
			d.Files = append(d.Files, file)
		}
		kind := aside
		switch {
		case isNext:
			file.Path = newPath(paths)
			continue
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case !inHunk:
			if word, _, _ := strings.Cut(line, " "); word == "index" || word == "---" || word == "+++" {
				continue
			}
		case strings.HasPrefix(line, "+"):
			kind = added
			d.Added++
		case strings.HasPrefix(line, "-"):
			kind = removed
			d.Removed++
		case strings.HasPrefix(line, " "):
			kind = unchanged
		}
		file.Lines = append(file.Lines, diffLine{kind, line})
	}
	return d
}

// newPath returns the path in "a/path b/path". It shows both if they differ,
// since a space in either makes it unclear where to split them.
func newPath(paths string) string {
	half := len(paths) / 2
	if path, ok := strings.CutPrefix(paths[:half], "a/"); ok && paths[half:] == " b/"+path {
		return path
	}
	return paths
}
