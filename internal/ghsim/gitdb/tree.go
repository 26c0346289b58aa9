package gitdb

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Mode is a tree entry's mode, as GitHub's API spells it.
type Mode string

// The modes that git knows.
const (
	File       Mode = "100644"
	Executable Mode = "100755"
	Symlink    Mode = "120000"
	Submodule  Mode = "160000"
	Folder     Mode = "040000"
)

// Kind returns the kind of object that an entry names, or "" for a bad mode.
func (m Mode) Kind() Kind {
	switch m {
	case File, Executable, Symlink:
		return KindBlob
	case Submodule:
		return KindCommit
	case Folder:
		return KindTree
	}
	return ""
}

// An Entry is a path in a tree.
type Entry struct {
	Path string
	Mode Mode
	SHA  string
}

// ValidPath reports whether a tree may hold the path.
func ValidPath(path string) bool {
	return !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return name == "" || name == "." || name == ".." || strings.EqualFold(name, ".git") || strings.Contains(name, "\x00")
	})
}

// Tree returns the direct entries of a tree.
func (db *DB) Tree(sha string) ([]Entry, bool) {
	if entries, ok := db.trees[sha]; ok {
		return entries, true
	}
	raw, ok := db.Read(KindTree, sha)
	if !ok {
		return nil, false
	}
	var entries []Entry
	for len(raw) > 0 {
		header, rest, _ := bytes.Cut(raw, []byte{0})
		mode, name, _ := strings.Cut(string(header), " ")
		entries = append(entries, Entry{name, Mode(fmt.Sprintf("%06s", mode)), hex.EncodeToString(rest[:20])})
		raw = rest[20:]
	}
	db.trees[sha] = entries
	return entries, true
}

// Lookup returns the entry at a path below a tree; the path "" is the tree.
func (db *DB) Lookup(tree, path string) (Entry, bool) {
	found := Entry{Mode: Folder, SHA: tree}
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		entries, _ := db.Tree(found.SHA)
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Path == name })
		if i < 0 {
			return Entry{}, false
		}
		found = entries[i]
	}
	found.Path = path
	return found, tree != ""
}

// Walk returns every entry below a tree, folders included, with full paths.
func (db *DB) Walk(tree string) []Entry {
	var all []Entry
	entries, _ := db.Tree(tree)
	for _, e := range entries {
		all = append(all, e)
		if e.Mode != Folder {
			continue
		}
		for _, inner := range db.Walk(e.SHA) {
			inner.Path = e.Path + "/" + inner.Path
			all = append(all, inner)
		}
	}
	return all
}

// Edit stores the tree that results from the changes and returns its id. A
// change with no SHA deletes its path. The tree "" is empty.
func (db *DB) Edit(tree string, changes []Entry) string {
	byName := map[string]Entry{}
	old, _ := db.Tree(tree)
	for _, e := range old {
		byName[e.Path] = e
	}
	nested := map[string][]Entry{}
	for _, change := range changes {
		if folder, rest, ok := strings.Cut(change.Path, "/"); ok {
			nested[folder] = append(nested[folder], Entry{rest, change.Mode, change.SHA})
		} else {
			byName[change.Path] = change
		}
	}
	for name, inner := range nested {
		sha := db.Edit(byName[name].SHA, inner)
		if len(db.trees[sha]) > 0 {
			byName[name] = Entry{name, Folder, sha}
		} else if byName[name].Mode == Folder {
			delete(byName, name)
		}
	}
	maps.DeleteFunc(byName, func(_ string, e Entry) bool { return e.SHA == "" })
	return db.writeTree(slices.Collect(maps.Values(byName)))
}

func (db *DB) writeTree(entries []Entry) string {
	// Git sorts a folder as if its name ended in a slash.
	key := func(e Entry) string {
		if e.Mode == Folder {
			return e.Path + "/"
		}
		return e.Path
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(key(a), key(b)) })
	var raw []byte
	for _, e := range entries {
		id, err := hex.DecodeString(e.SHA)
		db.check(err)
		raw = fmt.Appendf(raw, "%s %s\x00%s", strings.TrimPrefix(string(e.Mode), "0"), e.Path, id)
	}
	sha := db.Write(KindTree, raw)
	db.trees[sha] = entries
	return sha
}
