package ghsim

import (
	"strings"

	"ralph/internal/ghsim/gitdb"
)

// An Issue is a copy of an issue. Like every snapshot it is the zero value for
// what does not exist, so that a condition can ask before there is an answer,
// and taking it changes nothing.
type Issue struct {
	Number      int
	NodeID      string
	Title, Body string
	Author      Login
	Open        bool
	Labels      []string
	Revisions   []Revision // Oldest first, and empty until the first edit.
}

// A Revision is a text that a body has had.
type Revision struct {
	Editor Login
	Body   string
}

// A Comment is a copy of a comment in a conversation or a thread.
type Comment struct {
	ID        int64
	Author    Login
	Body      string
	Reactions []string
}

// A Pull is a copy of a pull request.
type Pull struct {
	Issue
	Branch, Base          string
	Head                  string
	Draft, Queued, Merged bool
	MergedBy              Login
	MergeCommit           string
	Requested             []Login
	Commits               []Commit // Oldest first.
	Reviews               []Review
	Threads               []Thread
}

// A Review is a copy of a review.
type Review struct {
	ID          int64
	Author      Login
	State, Body string
}

// A Thread is a copy of a review thread.
type Thread struct {
	ID       string
	Pull     int
	Path     string
	Line     int // Where it was started.
	Resolved bool
	Comments []Comment
}

// A Commit is a copy of a commit.
type Commit struct {
	SHA, Tree     string
	Parents       []string
	Message       string
	Author, Email string
	Verified      bool
}

// A CheckRun is a copy of a check run.
type CheckRun struct {
	ID                   int64
	App                  Login
	Name                 string
	Conclusion           Conclusion
	Title, Summary, Text string
}

func loginOf(a *account) Login {
	if a == nil {
		return ""
	}
	return Login(a.login)
}

func (i *issue) snapshot() Issue {
	return Issue{
		Number: i.number, NodeID: i.nodeID(), Title: i.title, Body: i.body, Author: loginOf(i.author), Open: i.isOpen(),
		Labels:    mapped(i.labels, func(l *label) string { return l.name }),
		Revisions: mapped(i.revisions, func(r revision) Revision { return Revision{loginOf(r.editor), r.body} }),
	}
}

func (r *remark) snapshot() Comment {
	return Comment{r.id, loginOf(r.author), r.body, mapped(r.reactions, func(x reaction) string { return x.content })}
}

func (r *repository) commitSnapshot(c gitdb.Commit) Commit {
	return Commit{c.SHA, c.Tree, append([]string(nil), c.Parents...), c.Message, c.Author.Name, c.Author.Email, r.signed[c.SHA]}
}

func (r *repository) pullSnapshot(p *pull) Pull {
	s := Pull{
		Issue: p.snapshot(), Branch: p.branch, Base: p.baseBranch, Head: p.head,
		Draft: p.draft, Queued: p.enqueuedBy != nil, Merged: p.mergedBy != nil, MergedBy: loginOf(p.mergedBy),
		Requested: mapped(p.requested, loginOf), Commits: mapped(r.commitsOf(p), r.commitSnapshot),
		Reviews: mapped(p.reviews, func(v *review) Review { return Review{v.id, loginOf(v.author), string(v.state), v.body} }),
	}
	if s.Merged {
		s.MergeCommit = p.mergeCommit
	}
	for _, t := range p.threads {
		if len(t.comments) > 0 {
			s.Threads = append(s.Threads, Thread{t.nodeID(), p.number, t.path, t.line, t.resolvedBy != nil, mapped(t.comments, (*lineComment).snapshot)})
		}
	}
	return s
}

// look reads the repository under the lock.
func look[T any](r *Repo, f func(*repository) T) T {
	var err error
	result := view(r.sim, func() T {
		defer func() { err = r.repo.git.Err() }()
		return f(r.repo)
	})
	r.sim.report("taking a snapshot", err)
	return result
}

// Issue returns an issue, or that part of a pull request.
func (r *Repo) Issue(number int) Issue {
	return look(r, func(r *repository) Issue {
		if i, err := r.issue(number); err == nil {
			return i.snapshot()
		}
		return Issue{}
	})
}

// Comments returns the conversation on an issue or pull request, oldest first.
func (r *Repo) Comments(number int) []Comment {
	return look(r, func(r *repository) []Comment {
		if i, err := r.issue(number); err == nil {
			return mapped(i.comments, (*comment).snapshot)
		}
		return nil
	})
}

// Labels returns the names of the repository's labels.
func (r *Repo) Labels() []string {
	return look(r, func(r *repository) []string { return mapped(r.labels, func(l *label) string { return l.name }) })
}

// Pull returns a pull request.
func (r *Repo) Pull(number int) Pull {
	return look(r, func(r *repository) Pull {
		if p, err := r.pull(number); err == nil {
			return r.pullSnapshot(p)
		}
		return Pull{}
	})
}

// Pulls returns every pull request, open or not, oldest first.
func (r *Repo) Pulls() []Pull {
	return look(r, func(r *repository) []Pull { return mapped(r.pulls(), r.pullSnapshot) })
}

// Branches returns the branches' names, sorted.
func (r *Repo) Branches() []string {
	return look(r, func(r *repository) []string {
		return mapped(r.git.Refs(branchPrefix), func(ref string) string { return strings.TrimPrefix(ref, branchPrefix) })
	})
}

// at reads from the commit that ref names, which is a branch or a commit id.
func at[T any](r *Repo, ref string, f func(*repository, gitdb.Commit) T) T {
	return look(r, func(r *repository) (zero T) {
		if commit, ok := r.resolve(ref); ok && ref != "" {
			return f(r, commit)
		}
		return zero
	})
}

// Commit returns the commit that ref names, which is a branch or a commit id.
func (r *Repo) Commit(ref string) Commit { return at(r, ref, (*repository).commitSnapshot) }

// Commits returns the history of ref, oldest first.
func (r *Repo) Commits(ref string) []Commit {
	return at(r, ref, func(r *repository, c gitdb.Commit) []Commit { return mapped(r.git.Range(c.SHA), r.commitSnapshot) })
}

// Files returns every file at ref. A symbolic link's content is its target.
func (r *Repo) Files(ref string) Files {
	return at(r, ref, func(r *repository, c gitdb.Commit) Files {
		files := Files{}
		for _, e := range r.git.Walk(c.Tree) {
			if e.Mode.Kind() == gitdb.KindBlob {
				content, _ := r.git.Read(gitdb.KindBlob, e.SHA)
				files[e.Path] = string(content)
			}
		}
		return files
	})
}

// Mode returns git's mode for a path at ref, such as "100755".
func (r *Repo) Mode(ref, path string) string {
	return at(r, ref, func(r *repository, c gitdb.Commit) string {
		e, _ := r.git.Lookup(c.Tree, path)
		return string(e.Mode)
	})
}

// Checks returns every check run on ref, oldest first, with those that were run again.
func (r *Repo) Checks(ref string) []CheckRun {
	return at(r, ref, func(r *repository, c gitdb.Commit) []CheckRun {
		return mapped(r.checksOn(c.SHA), func(run *checkRun) CheckRun {
			return CheckRun{run.id, loginOf(run.suite.app), run.name, run.conclusion, run.title, run.summary, run.text}
		})
	})
}
