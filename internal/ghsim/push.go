package ghsim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/ghsim/gitdb"
)

const (
	branchPrefix    = "refs/heads/"
	workflowsFolder = ".github/workflows"
)

func branchRef(branch string) string { return branchPrefix + branch }

// tip returns the commit at a branch's head, or "".
func (r *repository) tip(branch string) string { return r.git.Ref(branchRef(branch)) }

// authorizeGit words refusals as git's users see them.
func (c *call) authorizeGit(n need) error {
	if n.level == levelRead && !c.repo.private && !c.asApp {
		return nil
	}
	switch {
	case c.authorize(n) == nil:
		return nil
	case c.actor == nil || c.asApp:
		return errAnonymous
	case n.level == levelRead:
		return refuse(404, "Repository not found.")
	}
	return refuse(403, "Permission to %s.git denied to %s.", c.repo.fullName(), c.actor.login)
}

func (c *call) advertiseRefs() (any, error) {
	service := c.query("service")
	reply := document{contentType: "application/x-" + service + "-advertisement"}
	var err error
	switch service {
	case "git-upload-pack":
		if err = c.authorizeGit(reads("contents")); err == nil {
			c.unlocked(func() {
				reply.content, err = c.repo.git.AdvertiseFetch(c.request.Context(), c.request.Header.Get("Git-Protocol"))
			})
		}
	case "git-receive-pack":
		reply.content, err = c.repo.git.AdvertisePush(), c.authorizeGit(writeContents)
	default:
		err = refuse(403, "Please upgrade your git client. GitHub no longer supports the dumb protocol.")
	}
	return reply, err
}

func (c *call) uploadPack() (any, error) {
	reply := document{contentType: "application/x-git-upload-pack-result"}
	err := c.authorizeGit(reads("contents"))
	if err == nil {
		c.unlocked(func() {
			reply.content, err = c.repo.git.Fetch(c.request.Context(), c.request.Header.Get("Git-Protocol"), c.body)
		})
	}
	return reply, err
}

func (c *call) receivePack() (any, error) {
	if err := c.authorizeGit(writeContents); err != nil {
		return nil, err
	}
	push, err := gitdb.ParsePush(c.body)
	if err != nil {
		return nil, refuse(400, "%v", err)
	}
	// A push that has arrived whole lands even if its sender has died.
	c.unlocked(func() { err = c.repo.git.Unpack(context.WithoutCancel(c.request.Context()), push) })
	for i := range push.Updates {
		u := &push.Updates[i]
		if err != nil {
			u.Refusal, u.Remark = "unpacker error", err.Error()
		} else if c.judge(u); u.Refusal == "" {
			c.moveRef(u.Ref, u.New)
		}
	}
	return document{"application/x-git-receive-pack-result", push.Report()}, nil
}

// judge fills in why an update must be refused, if it must.
func (c *call) judge(u *gitdb.Update) {
	git := c.repo.git
	branch, isBranch := strings.CutPrefix(u.Ref, branchPrefix)
	current := orZero(git.Ref(u.Ref))
	switch {
	case strings.HasPrefix(u.Ref, "refs/pull/"):
		u.Refusal = "deny updating a hidden ref"
	case !git.CanName(u.Ref):
		u.Refusal = "cannot lock ref '" + u.Ref + "'"
	case current != u.Old || current == gitdb.Zero && u.New == gitdb.Zero:
		u.Refusal = fmt.Sprintf("cannot lock ref '%s': is at %s but expected %s", u.Ref, current, u.Old)
	case u.New == gitdb.Zero && isBranch && branch == c.repo.defaultBranch:
		u.Refusal = "refusing to delete the current branch: " + u.Ref
	case u.New != gitdb.Zero && isBranch && git.TreeOf(u.New) == "":
		u.Refusal = "missing necessary objects"
	case isBranch:
		if file := c.forbiddenWorkflow(c.repo.unseen(u.New)); file != "" {
			u.Refusal = fmt.Sprintf("refusing to allow a GitHub App to create or update workflow `%s` without `workflows` permission", file)
		} else if broken := c.brokenByPush(branch, u.Old, u.New); broken != "" {
			u.Refusal = "push declined due to repository rule violations"
			u.Remark = fmt.Sprintf("error: GH013: Repository rule violations found for %s.\n\n- %s", u.Ref, broken)
		}
	}
}

func orZero(sha string) string { return cmp.Or(sha, gitdb.Zero) }

// unseen returns the commits that head reaches and no branch does.
func (r *repository) unseen(head string) []gitdb.Commit {
	return r.git.Range(head, mapped(r.git.Refs(branchPrefix), r.git.Ref)...)
}

func (c *call) mayEditWorkflows() bool {
	return c.token == nil || c.token.permissions.allow("workflows", levelWrite)
}

// forbiddenWorkflow names a workflow file that one of the commits changes, if
// the caller may not. Taking a file as it is from either side of a merge is no change.
func (c *call) forbiddenWorkflow(commits []gitdb.Commit) string {
	if c.mayEditWorkflows() {
		return ""
	}
	for _, commit := range commits {
		if file := c.repo.newWorkflow(commit.Tree, mapped(commit.Parents, c.repo.git.TreeOf)); file != "" {
			return file
		}
	}
	return ""
}

// newWorkflow names a workflow file of tree that none of the known trees has.
func (r *repository) newWorkflow(tree string, known []string) string {
	folder, _ := r.git.Lookup(tree, workflowsFolder)
	for _, file := range r.git.Walk(folder.SHA) {
		path := workflowsFolder + "/" + file.Path
		if file.Mode != gitdb.Folder && !slices.ContainsFunc(known, func(other string) bool {
			same, _ := r.git.Lookup(other, path)
			return same.SHA == file.SHA
		}) {
			return path
		}
	}
	return ""
}

// updateRef is a push by way of the API.
func (c *call) updateRef(ref, sha string) error {
	u := gitdb.Update{Ref: ref, Old: orZero(c.repo.git.Ref(ref)), New: sha}
	if c.judge(&u); u.Refusal != "" {
		return refuse(422, "%s", strings.TrimSpace(u.Refusal+"\n\n"+u.Remark))
	}
	c.moveRef(ref, sha)
	return nil
}

// moveRef moves or deletes a ref, with everything that follows from that.
func (c *call) moveRef(ref, sha string) {
	r := c.repo
	before := orZero(r.git.Ref(ref))
	if before == sha {
		return
	}
	commits := r.git.Range(sha, before)
	if before == gitdb.Zero {
		commits = r.unseen(sha)
	}
	r.git.SetRef(ref, sha)
	r.pushed = c.now()
	branch, isBranch := strings.CutPrefix(ref, branchPrefix)
	if isBranch && r.tip(r.defaultBranch) == "" {
		r.setDefaultBranch(branch)
	}
	c.emit("push", "", func() object { return c.pushJSON(ref, before, sha, commits) })
	if !isBranch {
		return
	}
	for _, p := range r.openPulls() {
		c.followBranch(p, branch)
	}
	if branch == r.defaultBranch {
		for _, commit := range commits {
			c.closeMentioned(commit.Message, commit.SHA)
		}
	}
	if sha != gitdb.Zero {
		c.startBuild(Build{SHA: sha, Branch: branch})
	}
}

func (c *call) pushJSON(ref, before, after string, commits []gitdb.Commit) object {
	const maxListed = 2048
	r := c.repo
	render := func(commit gitdb.Commit) object {
		return c.simpleCommitJSON(commit).with(object{"distinct": true, "url": c.web(r, "/commit/%s", commit.SHA)})
	}
	var head object
	if commit, ok := r.git.Commit(after); ok {
		head = render(commit)
	}
	return object{
		"ref": ref, "before": before, "after": after, "base_ref": nil,
		"created": before == gitdb.Zero, "deleted": after == gitdb.Zero,
		"forced":  after != gitdb.Zero && !r.git.Contains(after, before),
		"compare": c.web(r, "/compare/%.12s...%.12s", before, after),
		"commits": mapped(commits[max(0, len(commits)-maxListed):], render), "head_commit": head,
		"pusher": object{"name": c.actor.login, "email": nil},
		// In this event alone, two of the repository's dates are numbers.
		"repository": c.repoJSON(r).with(object{"created_at": r.created.Unix(), "pushed_at": r.pushed.Unix()}),
	}
}
