package suite

import (
	"path"
	"regexp"

	"ralph/internal/gate"
)

// Kind is the part that a file plays in a project.
type Kind int

// The kinds of file.
const (
	Code     Kind = iota
	Tests         // tests, and code that only serves them
	Fixture       // data for tests, golden files and snapshots
	Docs          // prose and its pictures
	Vendored      // another project's files
)

var (
	vendoredPath = regexp.MustCompile(`(^|/)(vendor|node_modules|third_party|\.venv|site-packages)/`)
	fixturePath  = regexp.MustCompile(`(^|/)(test_?data|__fixtures__|__snapshots__|goldens?)/|\.(golden|snap|snapshot|ambr)$`)
	// dataFolder is a name that products use for folders of code too.
	dataFolder  = regexp.MustCompile(`(^|/)(fixtures?|snapshots)/`)
	testFolder  = regexp.MustCompile(`(^|/)(tests?|spec|e2e|__tests__|__mocks__)/`)
	namedAsTest = regexp.MustCompile(`^(test[_-].+|tests?|.+[._-]test|.+\.spec|.+[a-z0-9]Tests?)\.\w+$|_spec\.(rb|lua|js)$|\.bats$`)
	program     = regexp.MustCompile(`\.(go|[cm]?[jt]sx?|py|rs|sh|bash|bats|rb|java|kts?|scala|cs|swift|php|exs?|c|cc|cpp|h|hpp|dart|lua|pl|zig)$`)
	docsPath    = regexp.MustCompile(`(?i)\.(md|markdown|mdx|rst|adoc)$` +
		`|(^|/)(readme|licen[cs]e|copying|notice|authors|changelog|changes|contributing|progress)(\.txt)?$` +
		`|(^|/)docs?/.*\.(txt|png|jpe?g|gif|svg|webp|pdf)$`)
)

// KindOf tells a file's kind from its path.
func KindOf(name string) Kind {
	base, inTests := path.Base(name), testFolder.MatchString(name)
	switch {
	case vendoredPath.MatchString(name):
		return Vendored
	case fixturePath.MatchString(name), dataFolder.MatchString(name) && (inTests || !program.MatchString(base)):
		return Fixture
	case path.Ext(base) == ".go" && !inTests && !goTestFile.MatchString(base):
		return Code
	case program.MatchString(base) && (inTests || namedAsTest.MatchString(base)), base == "conftest.py":
		return Tests
	case docsPath.MatchString(name) && (!inTests || base == "README.md"):
		return Docs
	case inTests:
		return Fixture
	}
	return Code
}

func languageOf(name string) gate.Language {
	switch path.Ext(name) {
	case ".go":
		return gate.Go
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return gate.JavaScript
	case ".py":
		return gate.Python
	case ".rs":
		return gate.Rust
	}
	return ""
}
