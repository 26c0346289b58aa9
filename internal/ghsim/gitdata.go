package ghsim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"

	"ralph/internal/ghsim/gitdb"
)

const maxBlob = 40 << 20

var fullSHA = regexp.MustCompile(`^[0-9a-f]{40}$`)

func (c *call) createBlob() (any, error) {
	var in struct{ Content, Encoding string }
	err := c.decode(&in)
	if err != nil {
		return nil, err
	}
	content := []byte(in.Content)
	if in.Encoding == "base64" {
		if content, err = base64.StdEncoding.DecodeString(in.Content); err != nil {
			return nil, refuse(422, "content is not valid Base64")
		}
	}
	if len(content) > maxBlob {
		return nil, refuse(422, "Sorry, your input was too large to process.")
	}
	sha := c.repo.git.Write(gitdb.KindBlob, content)
	return c.created(object{"sha": sha, "url": c.api(c.repo, "/git/blobs/%s", sha)})
}

func (c *call) getBlob() (any, error) {
	sha := c.params["file_sha"]
	content, ok := c.repo.git.Read(gitdb.KindBlob, sha)
	if !ok {
		return nil, errNotFound
	}
	if c.accepts("raw") {
		return document{"application/vnd.github.raw", content}, nil
	}
	return object{
		"sha": sha, "node_id": nodeID("B", sha), "url": c.api(c.repo, "/git/blobs/%s", sha),
		"size": len(content), "encoding": "base64", "content": wrappedBase64(content),
	}, nil
}

type treeChange struct {
	Path    string
	Mode    gitdb.Mode
	Content *string
	SHA     json.RawMessage // Null deletes the path, which absent does not.
}

func (c *call) createTree() (any, error) {
	var in struct {
		Base string `json:"base_tree"`
		Tree []treeChange
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	git := c.repo.git
	base := cmp.Or(git.TreeOf(in.Base), in.Base)
	if _, ok := git.Tree(base); !ok && base != "" {
		return nil, refuse(422, "base_tree is not a valid tree oid")
	}
	if len(in.Tree) == 0 {
		return nil, refuse(422, "Invalid tree info")
	}
	changes := make([]gitdb.Entry, len(in.Tree))
	for i, change := range in.Tree {
		var err error
		if changes[i], err = change.entry(git, base); err != nil {
			return nil, err
		}
	}
	sha := git.Edit(base, changes)
	if !c.mayEditWorkflows() {
		known := append(mapped(mapped(git.Refs(branchPrefix), git.Ref), git.TreeOf), base)
		if c.repo.newWorkflow(sha, known) != "" {
			return nil, errNotAccessible
		}
	}
	return c.created(c.treeJSON(sha, false))
}

func (t treeChange) entry(git *gitdb.DB, base string) (gitdb.Entry, error) {
	e := gitdb.Entry{Path: t.Path, Mode: t.Mode}
	switch {
	case !gitdb.ValidPath(t.Path):
		return e, refuse(422, "tree.path contains a malformed path component")
	case t.Mode.Kind() == "":
		return e, refuse(422, "Must supply a valid tree.mode")
	case (t.Content == nil) == (t.SHA == nil):
		return e, refuse(422, "Must supply either tree.sha or tree.content. Request will be rejected if both are present.")
	case t.Content != nil:
		e.SHA = git.Write(gitdb.KindBlob, []byte(*t.Content))
	case string(t.SHA) == "null":
		if _, ok := git.Lookup(base, t.Path); !ok {
			return e, refuse(422, "GitRPC::BadObjectState")
		}
		return e, nil
	default:
		_ = json.Unmarshal(t.SHA, &e.SHA)
	}
	// A submodule's commit is in another repository.
	if _, ok := git.Read(t.Mode.Kind(), e.SHA); !ok && (t.Mode != gitdb.Submodule || !fullSHA.MatchString(e.SHA)) {
		return e, refuse(422, "tree.sha %s is not a valid %s", e.SHA, t.Mode.Kind())
	}
	return e, nil
}

func (c *call) getTree() (any, error) {
	sha := c.params["tree_sha"]
	if commit, ok := c.repo.resolve(sha); ok {
		sha = commit.Tree
	}
	if _, ok := c.repo.git.Tree(sha); !ok {
		return nil, errNotFound
	}
	return c.treeJSON(sha, c.query("recursive") != ""), nil
}

func (c *call) treeJSON(sha string, recursive bool) object {
	entries, _ := c.repo.git.Tree(sha)
	if recursive {
		entries = c.repo.git.Walk(sha)
	}
	return object{
		"sha": sha, "url": c.api(c.repo, "/git/trees/%s", sha), "truncated": false,
		"tree": mapped(entries, func(e gitdb.Entry) object {
			return object{"path": e.Path, "mode": e.Mode, "type": e.Mode.Kind(), "sha": e.SHA, "url": c.api(c.repo, "/git/%ss/%s", e.Mode.Kind(), e.SHA)}
		}),
	}
}

type authorship struct {
	Author, Committer *gitdb.Identity
	Signature         string
}

// commitAs signs the commit only if the request left its authorship to GitHub.
func (c *call) commitAs(by authorship, tree, message string, parents []string) gitdb.Commit {
	var sha string
	if by == (authorship{}) {
		sha = c.signedCommit(tree, message, parents...)
	} else {
		caller := c.identity(c.actor)
		author, committer := *cmp.Or(by.Author, by.Committer, &caller), *cmp.Or(by.Committer, by.Author, &caller)
		author.Date, committer.Date = cmp.Or(author.Date, c.now()), cmp.Or(committer.Date, c.now())
		sha = c.repo.git.WriteCommit(gitdb.Commit{
			Tree: tree, Parents: parents, Message: message, Author: author, Committer: committer, Signature: by.Signature,
		})
	}
	commit, _ := c.repo.git.Commit(sha)
	return commit
}

func (c *call) createCommit() (any, error) {
	var in struct {
		authorship
		Message, Tree string
		Parents       []string
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	switch _, ok := c.repo.git.Tree(in.Tree); {
	case in.Message == "":
		return nil, errNotSupplied("message")
	case !ok:
		return nil, refuse(422, "Tree SHA does not exist")
	case slices.ContainsFunc(in.Parents, func(sha string) bool { return !c.repo.hasCommit(sha) }):
		return nil, refuse(422, "Parent SHA does not exist or is not a commit object")
	}
	return c.created(c.gitCommitJSON(c.commitAs(in.authorship, in.Tree, in.Message, in.Parents)))
}

func (r *repository) hasCommit(sha string) bool {
	return fullSHA.MatchString(sha) && r.git.TreeOf(sha) != ""
}

func (c *call) getGitCommit() (any, error) {
	commit, ok := c.repo.git.Commit(c.params["commit_sha"])
	if !ok {
		return nil, errNotFound
	}
	return c.gitCommitJSON(commit), nil
}

func (c *call) refJSON(ref string) object {
	sha := c.repo.git.Ref(ref)
	return object{
		"ref": ref, "node_id": nodeID("REF", ref), "url": c.api(c.repo, "/git/%s", escapePath(ref)),
		"object": object{"type": "commit", "sha": sha, "url": c.api(c.repo, "/git/commits/%s", sha)},
	}
}

func (c *call) ref() string { return "refs/" + c.params["ref"] }

func (c *call) getRef() (any, error) {
	switch {
	case c.repo.tip(c.repo.defaultBranch) == "":
		return nil, errEmptyRepo
	case c.repo.git.Ref(c.ref()) == "":
		return nil, errNotFound
	}
	return c.refJSON(c.ref()), nil
}

func (c *call) listRefs() (any, error) { return mapped(c.repo.git.Refs(c.ref()), c.refJSON), nil }

func (c *call) createRef() (any, error) {
	var in struct{ Ref, SHA string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	switch {
	case c.repo.git.Ref(in.Ref) != "":
		return nil, refuse(422, "Reference already exists")
	case !c.repo.hasCommit(in.SHA):
		return nil, refuse(422, "Object does not exist")
	}
	if err := c.updateRef(in.Ref, in.SHA); err != nil {
		return nil, err
	}
	return c.created(c.refJSON(in.Ref))
}

var errNoRef = refuse(422, "Reference does not exist")

func (c *call) patchRef() (any, error) {
	var in struct {
		SHA   string
		Force bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	switch old := c.repo.git.Ref(c.ref()); {
	case old == "":
		return nil, errNoRef
	case !c.repo.hasCommit(in.SHA):
		return nil, refuse(422, "Object does not exist")
	case !in.Force && !c.repo.git.Contains(in.SHA, old):
		return nil, refuse(422, "Update is not a fast forward")
	}
	err := c.updateRef(c.ref(), in.SHA)
	return c.refJSON(c.ref()), err
}

func (c *call) deleteRef() (any, error) {
	if c.repo.git.Ref(c.ref()) == "" {
		return nil, errNoRef
	}
	return nil, c.updateRef(c.ref(), gitdb.Zero)
}
