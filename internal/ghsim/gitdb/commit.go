package gitdb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An Identity is the author or committer of a commit.
type Identity struct {
	Name  string    `json:"name"`
	Email string    `json:"email"`
	Date  time.Time `json:"date"`
}

var identityBreakers = strings.NewReplacer("<", "", ">", "", "\n", "", "\x00", "")

func (id Identity) encode() string {
	return fmt.Sprintf("%s <%s> %d +0000", identityBreakers.Replace(id.Name), identityBreakers.Replace(id.Email), id.Date.Unix())
}

func parseIdentity(s string) Identity {
	name, rest, _ := strings.Cut(s, " <")
	email, rest, _ := strings.Cut(rest, "> ")
	stamp, _, _ := strings.Cut(rest, " ")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	return Identity{name, email, time.Unix(seconds, 0).UTC()}
}

// A Commit is a parsed commit object.
type Commit struct {
	SHA, Tree         string
	Parents           []string
	Author, Committer Identity
	Message           string
	Signature         string // Written, and never read back.
}

// WriteCommit stores a commit and returns its id.
func (db *DB) WriteCommit(c Commit) string {
	raw := fmt.Appendf(nil, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		raw = fmt.Appendf(raw, "parent %s\n", parent)
	}
	raw = fmt.Appendf(raw, "author %s\ncommitter %s\n", c.Author.encode(), c.Committer.encode())
	if c.Signature != "" {
		raw = fmt.Appendf(raw, "gpgsig %s\n", strings.ReplaceAll(c.Signature, "\n", "\n "))
	}
	raw = fmt.Appendf(raw, "\n%s", c.Message)
	sha := db.Write(KindCommit, raw)
	db.commits[sha] = parseCommit(sha, raw)
	return sha
}

// Commit returns the commit with a full or abbreviated id.
func (db *DB) Commit(id string) (Commit, bool) {
	if c, ok := db.commits[id]; ok {
		return c, true
	}
	sha, raw := db.find(KindCommit, id)
	if sha == "" {
		return Commit{}, false
	}
	db.commits[sha] = parseCommit(sha, raw)
	return db.commits[sha], true
}

// TreeOf returns the id of a commit's tree, or "" if there is no such commit.
func (db *DB) TreeOf(commit string) string {
	c, _ := db.Commit(commit)
	return c.Tree
}

func parseCommit(sha string, raw []byte) Commit {
	headers, message, _ := strings.Cut(string(raw), "\n\n")
	c := Commit{SHA: sha, Message: strings.TrimRight(message, "\n")}
	for line := range strings.SplitSeq(headers, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			c.Tree = value
		case "parent":
			c.Parents = append(c.Parents, value)
		case "author":
			c.Author = parseIdentity(value)
		case "committer":
			c.Committer = parseIdentity(value)
		}
	}
	return c
}

// Range returns the commits that head reaches and none of not does, parents first.
func (db *DB) Range(head string, not ...string) []Commit {
	seen := map[string]bool{Zero: true}
	for _, sha := range not {
		db.visit(sha, seen, func(Commit) {})
	}
	var commits []Commit
	db.visit(head, seen, func(c Commit) { commits = append(commits, c) })
	return commits
}

func (db *DB) visit(sha string, seen map[string]bool, f func(Commit)) {
	if seen[sha] {
		return
	}
	seen[sha] = true
	if c, ok := db.Commit(sha); ok {
		for _, parent := range c.Parents {
			db.visit(parent, seen, f)
		}
		f(c)
	}
}

// Contains reports whether commit is head or one of its ancestors.
func (db *DB) Contains(head, commit string) bool { return len(db.Range(commit, head)) == 0 }

// MergeBase returns a best common ancestor, or "" for unrelated commits.
func (db *DB) MergeBase(a, b string) string {
	inB := map[string]bool{}
	db.visit(b, inB, func(Commit) {})
	for _, c := range slices.Backward(db.Range(a)) {
		if inB[c.SHA] {
			return c.SHA
		}
	}
	return ""
}
