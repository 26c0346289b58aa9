package ghsim

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"ralph/internal/ghsim/gitdb"
)

const (
	maxDiffFiles   = 300
	maxPullFiles   = 3000
	maxPullCommits = 250
)

// The signature's only job is to give the commit another id, as a real one does.
const signature = "-----BEGIN PGP SIGNATURE-----\n\nc2ltdWxhdGVk\n-----END PGP SIGNATURE-----"

// webFlow is who commits what GitHub makes.
func webFlow(at time.Time) gitdb.Identity {
	return gitdb.Identity{Name: "GitHub", Email: "noreply@github.com", Date: at}
}

// signedCommit makes a commit that GitHub signs on the caller's behalf.
func (c *call) signedCommit(tree, message string, parents ...string) string {
	return c.repo.sign(gitdb.Commit{Tree: tree, Parents: parents, Message: message, Author: c.identity(c.actor), Committer: webFlow(c.now())})
}

func (r *repository) sign(commit gitdb.Commit) string {
	commit.Signature = signature
	sha := r.git.WriteCommit(commit)
	r.signed[sha] = true
	return sha
}

// resolve finds a commit by branch, tag, ref or id. The name "" is the default branch.
func (r *repository) resolve(name string) (gitdb.Commit, bool) {
	if name == "" || name == "HEAD" {
		name = r.defaultBranch
	}
	return r.git.Commit(cmp.Or(r.tip(name), r.git.Ref("refs/tags/"+name), r.git.Ref("refs/"+name), r.git.Ref(name), name))
}

func (c *call) commit(name string) (gitdb.Commit, error) {
	commit, ok := c.repo.resolve(name)
	switch {
	case ok:
		return commit, nil
	case c.repo.tip(c.repo.defaultBranch) == "":
		return commit, errEmptyRepo
	}
	return commit, refuse(422, "No commit found for SHA: %s", name)
}

func (c *call) getCommit() (any, error) {
	commit, err := c.commit(c.params["ref"])
	if err != nil {
		return nil, err
	}
	if c.accepts("sha") {
		return document{"application/vnd.github.sha", []byte(commit.SHA)}, nil
	}
	var parent string
	if len(commit.Parents) > 0 {
		parent = commit.Parents[0]
	}
	files := c.repo.git.Diff(parent, commit.SHA)
	if c.accepts("diff") {
		return diffDocument(files), nil
	}
	additions, deletions := lineCounts(files)
	return c.commitJSON(commit).with(object{
		"files": mapped(files[:min(len(files), maxDiffFiles)], c.fileJSON(commit.SHA)),
		"stats": object{"additions": additions, "deletions": deletions, "total": additions + deletions},
	}), nil
}

func (c *call) listCommits() (any, error) {
	head, err := c.commit(c.query("sha"))
	if errors.Is(err, errEmptyRepo) {
		return nil, err
	} else if err != nil {
		return nil, errNotFound
	}
	since, err := c.since()
	git, path := c.repo.git, c.query("path")
	commits := filtered(newestFirst(git.Range(head.SHA)), func(commit gitdb.Commit) bool {
		entry, touched := git.Lookup(commit.Tree, path)
		for _, parent := range commit.Parents {
			old, _ := git.Lookup(git.TreeOf(parent), path)
			if touched = old.SHA != entry.SHA; !touched {
				break
			}
		}
		return (touched || path == "") && !commit.Committer.Date.Before(since)
	})
	return page(c, commits, c.commitJSON), err
}

func (c *call) compare() (any, error) {
	git := c.repo.git
	from, to, _ := strings.Cut(c.params["basehead"], "...")
	base, haveBase := c.repo.resolve(withoutOwner(from))
	head, haveHead := c.repo.resolve(withoutOwner(to))
	if !haveBase || !haveHead || to == "" {
		return nil, errNotFound
	}
	fork, ok := git.Commit(git.MergeBase(base.SHA, head.SHA))
	if !ok {
		return nil, refuse(404, "No common ancestor between %s and %s.", from, to)
	}
	files := git.Diff(fork.SHA, head.SHA)
	if c.accepts("diff") {
		return diffDocument(files), nil
	}
	ahead, behind := git.Range(head.SHA, base.SHA), git.Range(base.SHA, head.SHA)
	status := map[[2]bool]string{{false, false}: "identical", {true, false}: "ahead", {false, true}: "behind", {true, true}: "diverged"}
	commits := mapped(ahead[:min(len(ahead), maxPullCommits)], c.commitJSON)
	if c.query("per_page") != "" || c.query("page") != "" {
		commits = page(c, ahead, c.commitJSON)
	}
	link := c.web(c.repo, "/compare/%s...%s", base.SHA, head.SHA)
	return object{
		"url": c.api(c.repo, "/compare/%s...%s", base.SHA, head.SHA), "html_url": link, "permalink_url": link,
		"diff_url": link + ".diff", "patch_url": link + ".patch",
		"base_commit": c.commitJSON(base), "merge_base_commit": c.commitJSON(fork),
		"status": status[[2]bool{len(ahead) > 0, len(behind) > 0}], "ahead_by": len(ahead), "behind_by": len(behind),
		"total_commits": len(ahead), "commits": commits,
		"files": mapped(files[:min(len(files), maxDiffFiles)], c.fileJSON(head.SHA)),
	}, nil
}

// withoutOwner returns the branch of OWNER:BRANCH. There are no forks here.
func withoutOwner(label string) string { return label[strings.Index(label, ":")+1:] }

func lineCounts(files []gitdb.FileDiff) (additions, deletions int) {
	for _, f := range files {
		additions, deletions = additions+f.Additions, deletions+f.Deletions
	}
	return additions, deletions
}

func diffDocument(files []gitdb.FileDiff) document {
	var text []byte
	for _, f := range files {
		old := cmp.Or(f.OldPath, f.Path)
		text = fmt.Appendf(text, "diff --git a/%s b/%s\n", old, f.Path)
		from, to := "a/"+old, "b/"+f.Path
		switch f.Status {
		case "added":
			from = "/dev/null"
		case "removed":
			to = "/dev/null"
		}
		if f.Patch != "" {
			text = fmt.Appendf(text, "--- %s\n+++ %s\n%s\n", from, to, f.Patch)
		}
	}
	return document{"application/vnd.github.diff; charset=utf-8", text}
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

func (c *call) fileJSON(commit string) func(gitdb.FileDiff) object {
	return func(f gitdb.FileDiff) object {
		path := escapePath(f.Path)
		o := object{
			"filename": f.Path, "status": f.Status, "sha": f.SHA,
			"additions": f.Additions, "deletions": f.Deletions, "changes": f.Additions + f.Deletions,
			"blob_url": c.web(c.repo, "/blob/%s/%s", commit, path), "raw_url": c.web(c.repo, "/raw/%s/%s", commit, path),
			"contents_url": c.api(c.repo, "/contents/%s?ref=%s", path, commit),
		}
		if f.Patch != "" {
			o["patch"] = f.Patch
		}
		if f.OldPath != "" {
			o["previous_filename"] = f.OldPath
		}
		return o
	}
}

func (c *call) gitCommitJSON(commit gitdb.Commit) object {
	r := c.repo
	verification := object{"verified": false, "reason": "unsigned", "signature": nil, "payload": nil, "verified_at": nil}
	if r.signed[commit.SHA] {
		verification.with(object{"verified": true, "reason": "valid", "signature": signature, "verified_at": commit.Committer.Date})
	}
	return object{
		"sha": commit.SHA, "node_id": nodeID("C", commit.SHA), "message": commit.Message,
		"url": c.api(r, "/git/commits/%s", commit.SHA), "html_url": c.web(r, "/commit/%s", commit.SHA),
		"author": commit.Author, "committer": commit.Committer, "verification": verification,
		"tree": object{"sha": commit.Tree, "url": c.api(r, "/git/trees/%s", commit.Tree)},
		"parents": mapped(commit.Parents, func(sha string) object {
			return object{"sha": sha, "url": c.api(r, "/commits/%s", sha), "html_url": c.web(r, "/commit/%s", sha)}
		}),
	}
}

func (c *call) commitJSON(commit gitdb.Commit) object {
	inner := c.gitCommitJSON(commit).with(object{"comment_count": 0})
	o := object{
		"commit": inner, "url": c.api(c.repo, "/commits/%s", commit.SHA), "comments_url": c.api(c.repo, "/commits/%s/comments", commit.SHA),
		"author": c.userJSON(c.accountOf(commit.Author)), "committer": c.userJSON(c.accountOf(commit.Committer)),
	}
	for _, name := range []string{"sha", "node_id", "html_url", "parents"} {
		o[name] = inner[name]
		delete(inner, name)
	}
	return o
}

func (c *call) simpleCommitJSON(commit gitdb.Commit) object {
	return object{
		"id": commit.SHA, "tree_id": commit.Tree, "message": commit.Message, "timestamp": commit.Committer.Date,
		"author": commit.Author, "committer": commit.Committer,
	}
}

func (c *call) shortBranchJSON(ref string) object {
	branch, sha := strings.TrimPrefix(ref, branchPrefix), c.repo.git.Ref(ref)
	_, classic := c.repo.protections[branch]
	return object{
		"name": branch, "commit": object{"sha": sha, "url": c.api(c.repo, "/commits/%s", sha)},
		"protected": classic || len(c.repo.rulesetsOn(branch)) > 0,
	}
}

func (c *call) listBranches() (any, error) {
	return page(c, c.repo.git.Refs(branchPrefix), c.shortBranchJSON), nil
}

func (c *call) getBranch() (any, error) {
	r, branch := c.repo, c.params["branch"]
	commit, ok := r.git.Commit(r.tip(branch))
	if !ok {
		return nil, refuse(404, "Branch not found")
	}
	rules, classic := r.protections[branch]
	self := c.api(r, "/branches/%s", escapePath(branch))
	return c.shortBranchJSON(branchRef(branch)).with(object{
		"commit": c.commitJSON(commit), "protection_url": self + "/protection",
		"protection": object{"enabled": classic, "required_status_checks": requiredChecksJSON(rules)},
		"_links":     object{"self": self, "html": c.web(r, "/tree/%s", escapePath(branch))},
	}), nil
}
