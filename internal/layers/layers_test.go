// Package layers_test states which package may import which. It reads every Go
// file that is not a test, whatever system it is built for.
package layers_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers go from the top down. A package may import from its own layer and those
// below. One that is not named here is a leaf, beneath them all.
var layers = [][]string{
	{"cmd"},
	{"internal/demo"},
	{"app"},
	{"handlers", "internal/reconcile", "internal/local"},
	{"runner"},
}

// forTests reports whether only tests, and other such packages, may import a
// package. It may itself import anything. As in net/http/httptest, a name can say so.
func forTests(pkg string) bool {
	return pkg == "testing" || within(pkg, "internal/need", "internal/contract", "internal/modelsim") ||
		within(pkg, "internal") && strings.HasSuffix(pkg, "test")
}

// gitHub is every way to talk to GitHub.
var gitHub = []string{
	"internal/gh", "internal/ghsim",
	"github.com/google/go-github", "github.com/shurcooL", "github.com/palantir", "github.com/bradleyfalzon",
}

func TestImportsPointDown(t *testing.T) {
	depth := func(pkg string) int {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return within(pkg, layer...) }); i >= 0 {
			return i
		}
		return len(layers)
	}
	for pkg, imported := range load(t).imports {
		if !forTests(pkg) && depth(imported) < depth(pkg) {
			t.Errorf("%s imports %s, which is in a layer above it", pkg, imported)
		}
	}
}

func TestOnlyTestsImportTestPackages(t *testing.T) {
	for pkg, imported := range load(t).imports {
		if !forTests(pkg) && forTests(imported) {
			t.Errorf("%s imports %s, which is for tests", pkg, imported)
		}
	}
}

func TestOnlyTheDemoImportsTheSimulator(t *testing.T) {
	for pkg, imported := range load(t).imports {
		if within(imported, "internal/ghsim") && !within(pkg, "cmd/ghsim", "internal/demo", "internal/ghsim") && !forTests(pkg) {
			t.Errorf("%s imports the simulator", pkg)
		}
	}
}

func TestLoopAndRunnerKnowNothingOfGitHub(t *testing.T) {
	m := load(t)
	for _, pkg := range []string{"internal/loop", "runner"} {
		if chain := m.chain(pkg, gitHub); chain != nil {
			t.Errorf("%s reaches GitHub: %s", pkg, strings.Join(chain, " > "))
		}
	}
}

func TestLoopIsPure(t *testing.T) {
	pure := []string{
		"bytes", "cmp", "crypto/sha256", "encoding/hex", "encoding/json", "errors", "fmt", "iter", "maps", "math",
		"path", "regexp", "slices", "sort", "strconv", "strings", "time", "unicode", "unicode/utf8",
		"internal/backlog", "internal/command", "internal/config", "internal/iteration",
	}
	// The packages above are mostly pure. These parts of them are not.
	impure := []string{
		"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.Tick", "time.New", "time.Local",
		"fmt.Print", "fmt.Scan", "config.Load", "config.UserFile",
	}
	m := load(t)
	for pkg, imported := range m.imports {
		if pkg == "internal/loop" && !slices.Contains(pure, imported) {
			t.Errorf("the loop imports %s, which is not known to be pure", imported)
		}
	}
	for _, file := range m["internal/loop"] {
		for node := range ast.Preorder(file) {
			name := qualifiedName(node)
			if slices.ContainsFunc(impure, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
				t.Errorf("the loop uses %s; put what it needs in the snapshot", name)
			}
		}
	}
}

func TestTopLevelPackagesExportAHandfulOfNames(t *testing.T) {
	const handful = 10
	for pkg, files := range load(t) {
		if within(pkg, "internal", "cmd") {
			continue
		}
		var exported []string
		for _, file := range files {
			exported = append(exported, exportedNames(file)...)
		}
		if len(exported) > handful {
			t.Errorf("%s exports more than %d names, %v; move the detail under internal", pkg, handful, exported)
		}
	}
}

// module holds the files of each package, by its path inside the module.
type module map[string][]*ast.File

func load(t *testing.T) module {
	t.Helper()
	m, root := module{}, os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (base == "testdata" || base == "node_modules" || base[0] == '.' || base[0] == '_'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		m[path.Dir(name)] = append(m[path.Dir(name)], file)
		return err
	})
	if err != nil || m["cmd/ralph"] == nil {
		t.Fatalf("reading the module from its root: found %d packages: %v", len(m), err)
	}
	return m
}

// imports yields each package with each of its imports.
func (m module) imports(yield func(pkg, imported string) bool) {
	for pkg := range m {
		for _, imported := range m.importsOf(pkg) {
			if !yield(pkg, imported) {
				return
			}
		}
	}
}

func (m module) importsOf(pkg string) []string {
	var list []string
	for _, file := range m[pkg] {
		for _, spec := range file.Imports {
			list = append(list, strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), "ralph/"))
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// chain returns a path of imports from pkg to one of the targets, if there is one.
func (m module) chain(pkg string, targets []string) []string {
	if within(pkg, targets...) {
		return []string{pkg}
	}
	for _, imported := range m.importsOf(pkg) {
		if rest := m.chain(imported, targets); rest != nil {
			return append([]string{pkg}, rest...)
		}
	}
	return nil
}

func within(pkg string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(pkg+"/", tree+"/") })
}

// qualifiedName returns "time.Now" for that expression, and nothing for other kinds of node.
func qualifiedName(node ast.Node) string {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if pkg, ok := selector.X.(*ast.Ident); ok {
			return pkg.Name + "." + selector.Sel.Name
		}
	}
	return ""
}

// exportedNames leaves out methods and fields.
func exportedNames(file *ast.File) []string {
	var names []string
	add := func(idents ...*ast.Ident) {
		for _, ident := range idents {
			if ident.IsExported() {
				names = append(names, ident.Name)
			}
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if node.Recv == nil {
				add(node.Name)
			}
		case *ast.TypeSpec:
			add(node.Name)
		case *ast.ValueSpec:
			add(node.Names...)
		}
		return false
	})
	return names
}
