package suite_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"ralph/internal/guard/suite"
)

func TestKindOf(t *testing.T) {
	for want, paths := range map[suite.Kind]string{
		suite.Code:     "main.go pod_spec.go latest.js api_spec.py src/fixtures/lamp.ts go.mod requirements.txt docs/conf.py src/lib.rs",
		suite.Tests:    "a_test.go test/helper.go a.spec.tsx __tests__/a.js test_a.py conftest.py tests/it.rs CartTest.java a_spec.rb a.bats",
		suite.Fixture:  "testdata/a_test.go tests/fixtures/a.py fixtures/a.json a.golden __snapshots__/a.js.snap tests/want.md",
		suite.Docs:     "README.md LICENSE docs/a.png guide.rst tests/README.md",
		suite.Vendored: "vendor/a/a_test.go web/node_modules/a/test.js",
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := suite.KindOf(path); got != want {
				t.Errorf("%s is of kind %d, want %d", path, got, want)
			}
		}
	}
}

// Each source hides false tests in the places where a careless reader finds
// them, ahead of the real one, which such a reader would then miss.
func TestParseFindsOnlyRealTests(t *testing.T) {
	for path, source := range map[string]string{
		"a_test.go": "package a\nvar q, s = '\"', `\nfunc TestRaw(t *testing.T) {}`\n// func TestComment(t *testing.T) {}\n" +
			"func Testify() {}\nfunc BenchmarkA(b *testing.B) {}\nfunc TestReal(t *testing.T) { t.Fail() }",
		"a.test.jsx": "const r = /['\"`]/, half = a / 2, s = `${f(`it('nested', g)`)}`\nr.test('text')\nconst p = <p>don't</p>\n" +
			"test.each([[1], [2]])('Real', async ({ a }) => { expect(a).toBe(1) })",
		"test_a.py": "S = '''\ndef test_string(): pass\n'''\ndef helper():\n    def test_inner(): pass\nclass Fake:\n    def test_method(self): pass\n" +
			"@mark(\n'a')\nasync def test_Real(\na: int,\n) -> None:\n    assert a\n",
		"lib.rs": "fn f<'a>(s: &'a str) -> char { r#\"#[test] fn raw() {\"\"#; '\"' }\n#[tokio::test]\nasync fn Real() { assert!(f()) }",
	} {
		tests := suite.Parse(path, source).Tests
		if len(tests) != 1 || !strings.HasSuffix(tests[0].Name, "Real") || tests[0].Checks != 1 || len(tests[0].Skips) > 0 {
			t.Errorf("%s: got %+v, want the real test with its one check", path, tests)
		}
	}
}

// A fuzzer seldom spells the words that the readers look for.
func TestParseSurvivesAnyOrderOfItsKeywords(t *testing.T) {
	words := append(strings.Fields(`( ) [ ] { } ( ) { } . , : = => @ # ! \ / 'a' 0 func TestA TestMain init m def class async test_a `+
		`it test describe each skip only const function return assert fn #[test] parametrize if false`), "\n", "\n  ", "\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var source strings.Builder
		for range random.IntN(25) {
			source.WriteString(words[random.IntN(len(words))] + " ")
		}
		for _, path := range []string{"a_test.go", "a.test.js", "test_a.py", "a.rs", "a_test.sh"} {
			for _, test := range suite.Parse(path, source.String()).Tests {
				if test.Source == "" || !strings.Contains(source.String(), test.Source) {
					t.Fatalf("%s: %q is not part of %q", path, test.Source, &source)
				}
			}
		}
	}
}
