package runner

import (
	"testing"

	"ralph/internal/config"
	"ralph/internal/git/gittest"
	"ralph/internal/iteration"
	"ralph/internal/need"
)

func TestAnIterationInTheSandbox(t *testing.T) {
	need.Program(t, "bwrap")
	g := newRig(t, files{"run": "old\n", "name.py": "x = 0\n"})
	g.server.Sandbox = config.Bwrap
	if _, err := g.runner(noAgent).Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	g.job.Order.Config.Setup = []string{"touch run"}
	g.job.Order.Config.Gate = []string{`git diff --quiet HEAD && git diff --name-only "$RALPH_BASE_SHA" && touch name.py && { test ! -e test_name.py || grep 'x = 1' name.py; }`}
	gittest.Write(t, g.dir, files{"ralph.db": "x"})
	g.carry(g.run(`printf 'def test_x():\n    assert x\n' >test_name.py`+done, iteration.GateFailed))

	a := g.run(`git log --format=%s origin/main; git status --short; chmod +x run; echo 'x = 1' >name.py; git commit -qam mine
		test ! -e '`+g.dir+`/ralph.db'
		while read -r objects; do test -r "$objects"; test ! -w "$objects"; done <.git/objects/info/alternates`+done, iteration.Landed)
	g.contains("what the agent saw", a.Tail, "a person's change", "A  test_name.py")
	g.contains("what the gate saw", a.Gate.Output, "name.py\nrun\ntest_name.py")
	g.contains("the commit", string(a.Evidence.Grade)+g.Remote("ls-tree", branch, "run"), "proved100755")
}
