package ghsim_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ralph/internal/ghsim"
)

func TestPushAndFetch(t *testing.T) {
	w := newWorld(t)
	w.want(201, "writer", "POST /user/repos", fields{"name": "empty"})
	w.repo = w.sim.Repo("writer/empty")
	w.want(409, "writer", "GET /repos/writer/empty/commits", nil)
	c := w.clone("writer")

	// This push is packed, and large enough for git to probe first and then send it in chunks.
	noise := make([]byte, 1<<20+1<<16)
	_, _ = rand.Read(noise)
	files := ghsim.Files{"noise": string(noise), "a.b": "sorts before a/", "a/é b": "x"}
	for i := range 100 {
		files[fmt.Sprint("many/", i)] = fmt.Sprint(i)
	}
	first := c.commit(files)
	c.git("push", "origin", "HEAD:refs/heads/trunk")
	w.equal(w.repo.Files("trunk"), files)
	w.equal(w.want(200, "", "GET /repos/writer/empty", nil).at("default_branch"), "trunk")
	w.equal(w.want(200, "", "GET /repos/writer/empty/contents/noise", nil).at("encoding"), "none")
	w.wantEvents("installation.created", "push")

	second := w.repo.As(ghsim.Admin).Push("trunk", "Tidy", ghsim.Files{"a/é b": ghsim.Deleted, "a/run": "#!/bin/sh\n"})
	c.fails("fetch first", "push", "origin", "HEAD:trunk")
	c.git("-c", "protocol.version=0", "fetch")
	c.git("fsck", "--strict")
	w.equal(c.git("rev-parse", "origin/trunk", "origin/trunk^"), second+"\n"+first)
	w.equal(w.repo.Mode("trunk", "a/run"), "100755")

	c.git("push", "origin", "HEAD:refs/heads/x/y")
	c.fails("cannot lock ref", "push", "origin", "HEAD:refs/heads/x")
	c.git("push", "origin", ":x/y")
	c.git("push", "origin", "HEAD:refs/heads/x")
	c.fails("refusing to delete the current branch", "push", "origin", ":trunk")
	c.fails("hidden ref", "push", "origin", "HEAD:refs/pull/1/head")
	w.equal(w.repo.Branches(), []string{"trunk", "x"})
}

func TestWhoMayPush(t *testing.T) {
	w := newWorld(t)
	c := w.clone(w.app)
	c.commit(ghsim.Files{"a": "a"})
	as := func(token string) string { return strings.Replace(w.repo.CloneURL(), "//", "//x:"+token+"@", 1) }
	c.fails("denied to triager", "push", as("triager"), "HEAD")
	c.fails("denied to ralph[bot]", "push", as(w.mint(fields{"permissions": fields{"contents": "read"}})), "HEAD")
	c.fails("could not read Username", "push", w.repo.CloneURL(), "HEAD")
	c.git("push", "origin", "HEAD:refs/heads/work")

	w.repo.As(ghsim.Writer).Push("main", "Add CI", ghsim.Files{".github/workflows/ci.yml": "on: push\n"})
	c.git("pull", "--no-rebase", "--no-edit", "origin", "main")
	c.git("push", "origin", "HEAD:work")
	c.commit(ghsim.Files{".github/workflows/ci.yml": "on: never\n"})
	c.fails("create or update workflow `.github/workflows/ci.yml` without `workflows` permission", "push", "origin", "HEAD:work")
	w.sim.ExpireTokens()
	c.fails("Authentication failed", "push", "origin", "HEAD:work")
	c.git("push", as("writer"), "HEAD:work")
}

func TestSignedCommitsThroughTheAPI(t *testing.T) {
	w := newWorld(t)
	w.repo.Require(ghsim.Rules{Signatures: true})
	base := w.repo.Commit("main")
	c := w.clone(w.app)
	if err := os.Symlink("bin/run", filepath.Join(c.dir, "link")); err != nil {
		t.Fatal(err)
	}
	c.git("rm", "README.md")
	c.commit(ghsim.Files{"bin/run": "\x00\xff"})
	c.fails("GH013", "push", "origin", "HEAD:refs/heads/work")

	blob := w.want(201, w.app, "POST "+shop+"/git/blobs", fields{"content": base64.StdEncoding.EncodeToString([]byte("\x00\xff")), "encoding": "base64"}).at("sha")
	tree := w.want(201, w.app, "POST "+shop+"/git/trees", fields{"base_tree": base.Tree, "tree": []fields{
		{"path": "bin/run", "mode": "100644", "type": "blob", "sha": blob},
		{"path": "link", "mode": "120000", "type": "blob", "content": "bin/run"},
		{"path": "README.md", "mode": "100644", "type": "blob", "sha": nil},
	}}).at("sha")
	w.equal(tree, c.git("rev-parse", "HEAD^{tree}"))
	w.equal(w.get("/git/trees/"+tree+"?recursive=1").at("tree.1.path"), "bin/run")
	w.equal(w.get("/git/blobs/"+blob).at("size"), "2")

	request := fields{"message": "Signed", "tree": tree, "parents": []string{base.SHA}}
	signed := w.want(201, w.app, "POST "+shop+"/git/commits", request).at("sha")
	request["author"] = fields{"name": "Ralph", "email": "r@example.com"}
	unsigned := w.want(201, w.app, "POST "+shop+"/git/commits", request).at("sha")
	w.refused(422, "verified signatures", w.app, "POST "+shop+"/git/refs", fields{"ref": "refs/heads/work", "sha": unsigned})
	w.want(201, w.app, "POST "+shop+"/git/refs", fields{"ref": "refs/heads/work", "sha": signed})
	w.refused(422, "not a fast forward", w.app, "PATCH "+shop+"/git/refs/heads/work", fields{"sha": base.SHA})
	commit := w.get("/commits/work")
	w.equal(commit.at("commit.verification.verified")+" "+commit.at("author.login"), "true ralph[bot]")
	c.git("fetch")
	c.git("fsck", "--strict")

	for path, status := range map[string]int{".github/workflows/ci.yml": 403, "../up": 422, "a/.git/config": 422} {
		w.want(status, w.app, "POST "+shop+"/git/trees", fields{"tree": []fields{{"path": path, "mode": "100644", "content": "x"}}})
	}
}

func TestContentsAndHistory(t *testing.T) {
	w := newWorld(t)
	w.want(201, "admin", "POST /user/repos", fields{"name": "fresh", "auto_init": true})
	w.equal(w.sim.Repo("fresh").Files("main"), ghsim.Files{"README.md": "# fresh\n"})
	w.refused(422, "already exists", "admin", "POST /user/repos", fields{"name": "FRESH"})

	w.want(201, "writer", "POST "+shop+"/git/refs", fields{"ref": "refs/heads/a/b", "sha": w.get("/git/ref/heads/main").at("object.sha")})
	const file = shop + "/contents/.github/ralph.yml"
	change := fields{"message": "Configure", "content": base64.StdEncoding.EncodeToString([]byte("a: 1\n")), "branch": "a/b"}
	sha := w.want(201, "writer", "PUT "+file, change).at("content.sha")
	w.want(422, "writer", "PUT "+file, change)
	change["sha"] = strings.Repeat("1", 40)
	w.refused(409, "does not match", "writer", "PUT "+file, change)
	w.want(404, w.app, "GET "+file, nil)
	w.equal(w.get("/contents/.github/ralph.yml?ref=a/b").at("content"), "YTogMQo=\n")
	w.equal(w.get("/contents/.github?ref=a/b").at("0.path"), ".github/ralph.yml")

	w.repo.As(ghsim.Writer).Push("main", "Move", ghsim.Files{"name.txt": ghsim.Deleted, "moved.txt": w.repo.Files("main")["name.txt"], "README.md": "new\n"})
	comparison := w.get("/compare/a/b...main")
	w.equal(comparison.at("status")+" "+comparison.at("behind_by"), "diverged 1")
	w.equal(comparison.at("files.0.patch")+" "+comparison.at("files.1.previous_filename"), "@@ -1 +1 @@\n-# shop\n+new name.txt")
	w.equal(w.get("/commits?sha=a/b").at("#")+w.get("/commits?path=moved.txt").at("#")+w.get("/branches").at("#"), "212")
	w.equal(w.get("/branches/a/b").at("commit.commit.message"), "Configure")
	w.want(200, "writer", "DELETE "+file, fields{"message": "Undo", "sha": sha, "branch": "a/b"})
	w.equal(w.repo.Commit("a/b").Tree, w.repo.Commits("main")[0].Tree)
}
