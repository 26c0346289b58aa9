package guard_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"ralph/internal/gate"
	"ralph/internal/guard"
	"ralph/internal/need"
)

// An agent may write anything into any file. Whatever it is, the guard reads it
// without a panic, and objects to nothing if it then stays as it is.
func FuzzInspect(f *testing.F) {
	archive, err := txtar.ParseFile("testdata/project.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for _, file := range archive.Files {
		f.Add(file.Data)
		f.Add(file.Data[:len(file.Data)*2/3])
	}
	paths := []string{goTests, jsTests, pyTests, rustTests, "a_spec.rb", "Makefile", "package.json", "check.sh", "tox.ini", "jest.config.js"}
	p := guard.Policy{Plan: gate.Plan{Gate: []string{"make; npm test; ./check.sh"}}}
	f.Fuzz(func(t *testing.T, content []byte) {
		tree := fstest.MapFS{}
		for _, path := range paths {
			tree[path] = &fstest.MapFile{Data: content}
		}
		c, err := guard.Read(tree, tree, paths)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, c.Inspect(p), "")
	})
}

// Each of these takes minutes if some step is quadratic in the size of a file.
func TestAwkwardFilesAreReadInTime(t *testing.T) {
	need.Slow(t)
	for _, c := range [][2]string{
		{"a.test.js", `'\`}, {"a.test.js", "=/["}, {"a.test.js", "("}, {"a.rs", `r#" `}, {"test_a.py", `\"""`},
		{"test_a.py", "class A:\n x\n"}, {"test_a.py", "pytest.skip()\ndef test_a(): pass\n"}, {"Makefile", "test: a\n\tmake test\n"},
	} {
		text := strings.Repeat(c[1], 1<<20/len(c[1]))
		expect(t, change(t, write(c[0], text), write(c[0], text)).Inspect(policy), "")
	}
}
