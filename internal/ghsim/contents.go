package ghsim

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"path"
	"slices"
	"strings"

	"ralph/internal/ghsim/gitdb"
)

// Above this size the contents route leaves a file's content out.
const maxInlineContent = 1 << 20

func (c *call) getContents() (any, error) {
	git := c.repo.git
	commit, ok := c.repo.resolve(c.query("ref"))
	if !ok {
		return nil, refuse(404, "No commit found for the ref %s", cmp.Or(c.query("ref"), c.repo.defaultBranch))
	}
	entry, ok := git.Lookup(commit.Tree, strings.Trim(c.params["path"], "/"))
	if !ok {
		return nil, errNotFound
	}
	if entry.Mode == gitdb.Folder {
		entries, _ := git.Tree(entry.SHA)
		return mapped(entries, func(e gitdb.Entry) object {
			e.Path = path.Join(entry.Path, e.Path)
			return c.contentJSON(commit.SHA, e)
		}), nil
	}
	content, _ := git.Read(gitdb.KindBlob, entry.SHA)
	if c.accepts("raw") {
		return document{"application/vnd.github.raw", content}, nil
	}
	o := c.contentJSON(commit.SHA, entry)
	switch {
	case entry.Mode == gitdb.Submodule:
		o["submodule_git_url"] = c.url
	case entry.Mode == gitdb.Symlink:
		o["target"] = string(content)
	case len(content) > maxInlineContent:
		o["encoding"], o["content"] = "none", ""
	default:
		o["encoding"], o["content"] = "base64", wrappedBase64(content)
	}
	return o, nil
}

// wrappedBase64 breaks lines as GitHub does, which trips a strict decoder.
func wrappedBase64(data []byte) string {
	const bytesPerLine = 45
	var text []byte
	for line := range slices.Chunk(data, bytesPerLine) {
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return string(text)
}

var contentTypes = map[gitdb.Mode]string{gitdb.Folder: "dir", gitdb.Symlink: "symlink", gitdb.Submodule: "submodule"}

func (c *call) contentJSON(commit string, e gitdb.Entry) object {
	content, _ := c.repo.git.Read(gitdb.KindBlob, e.SHA)
	self := c.api(c.repo, "/contents/%s?ref=%s", escapePath(e.Path), commit)
	git, html := c.api(c.repo, "/git/%ss/%s", e.Mode.Kind(), e.SHA), c.web(c.repo, "/blob/%s/%s", commit, escapePath(e.Path))
	return object{
		"type": cmp.Or(contentTypes[e.Mode], "file"), "name": path.Base(e.Path), "path": e.Path, "sha": e.SHA, "size": len(content),
		"url": self, "git_url": git, "html_url": html, "download_url": c.web(c.repo, "/raw/%s/%s", commit, escapePath(e.Path)),
		"_links": object{"self": self, "git": git, "html": html},
	}
}

// changeContents makes one commit that writes (PUT) or deletes (DELETE) a file.
func (c *call) changeContents() (any, error) {
	var in struct {
		authorship
		Message, Content, SHA, Branch string
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, deleting := c.repo, c.request.Method == http.MethodDelete
	branch := cmp.Or(in.Branch, r.defaultBranch)
	parent := r.tip(branch)
	old, exists := r.git.Lookup(r.git.TreeOf(parent), c.params["path"])
	content, err := base64.StdEncoding.DecodeString(in.Content)
	switch {
	case in.Message == "":
		return nil, errNotSupplied("message")
	case err != nil:
		return nil, refuse(422, "content is not valid Base64")
	case !gitdb.ValidPath(c.params["path"]) || old.Mode == gitdb.Folder:
		return nil, refuse(422, "path contains a malformed path component")
	case parent == "" && r.tip(r.defaultBranch) != "":
		return nil, refuse(404, "Branch %s not found", branch)
	case deleting && !exists:
		return nil, errNotFound
	case exists && in.SHA == "":
		return nil, errNotSupplied("sha")
	case exists && in.SHA != old.SHA:
		return nil, refuse(409, "%s does not match %s", old.Path, in.SHA)
	case !c.mayEditWorkflows() && strings.HasPrefix(c.params["path"], workflowsFolder+"/"):
		return nil, errNotAccessible
	}
	entry := gitdb.Entry{Path: c.params["path"], Mode: cmp.Or(old.Mode, gitdb.File)}
	if !deleting {
		entry.SHA = r.git.Write(gitdb.KindBlob, content)
	}
	commit := c.commitAs(in.authorship, r.git.Edit(r.git.TreeOf(parent), []gitdb.Entry{entry}), in.Message, strings.Fields(parent))
	if err := c.updateRef(branchRef(branch), commit.SHA); err != nil {
		return nil, refuse(409, "%v", err)
	}
	o := object{"commit": c.gitCommitJSON(commit), "content": nil}
	if !deleting {
		o["content"] = c.contentJSON(commit.SHA, entry)
	}
	if !exists {
		return c.created(o)
	}
	return o, nil
}

func errNotSupplied(field string) error {
	return refuse(422, "Invalid request.\n\n%q wasn't supplied.", field)
}
