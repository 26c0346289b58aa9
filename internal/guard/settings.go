package guard

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/guard/suite"
)

// setting is a kind of file that tells a tool what to check.
type setting struct {
	file *regexp.Regexp
	// tool must be among the gate's words. It is empty for test runners, which
	// are often started under another name.
	tool string
	// extract returns the part of the file that decides what is checked.
	extract func(string) string
}

var (
	choosingKeys = regexp.MustCompile(`^(test(Match|Regex|PathIgnorePatterns|NamePattern|Runner|ResultsProcessor|Sequencer|FailureExitCode)|` +
		`modulePathIgnorePatterns|roots|rootDir|projects|runner|filter|passWithNoTests|dangerouslyIgnoreUnhandledErrors|` +
		`include|exclude|ignore|spec|f?grep|invert|extension|dry-?[rR]un|files|dir|` +
		`coverageThreshold|coveragePathIgnorePatterns|collectCoverageFrom|thresholds|check-coverage|lines|branches)$`)
	runnerKeys = regexp.MustCompile(`^(jest|mocha|ava|c8|nyc)$`)
	testKey    = regexp.MustCompile(`^test$`)
	// harmlessKey matches pytest's settings that choose no tests.
	harmlessKey = regexp.MustCompile(`^(markers|filterwarnings|pythonpath|minversion|asyncio_\w+|log_\w+|junit_\w+|DJANGO_SETTINGS_MODULE)\b`)
	iniKey      = regexp.MustCompile(`^[\w.-]+\s*[=:]`)
)

var settings = []setting{
	{regexp.MustCompile(`^(\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$`), "", sections(`^(tool[.:])?(pytest|coverage)\b`)},
	{regexp.MustCompile(`^\.coveragerc$`), "", sections(`^(run|report)$`)},
	{regexp.MustCompile(`^(pytest|sitecustomize|usercustomize|unittest)\.py$`), "pytest", whole},
	{regexp.MustCompile(`^((jest|vitest|ava)\.(config|workspace)\.\w+|\.(mocharc|nycrc|c8rc)(\.(c?js|jsonc?))?)$`), "", keys(choosingKeys)},
	{regexp.MustCompile(`^\.mocharc\.ya?ml$`), "", whole},
	{regexp.MustCompile(`^vite\.config\.\w+$`), "vitest", keys(testKey, choosingKeys)},
	{regexp.MustCompile(`^package\.json$`), "", keys(runnerKeys, choosingKeys)},
	{regexp.MustCompile(`^\.(npmrc|yarnrc(\.yml)?)$`), "", lines(`script-?shell|node-?options|if-present|yarn-?path`)},
	{regexp.MustCompile(`^(Cargo|config)\.toml$`), "cargo", lines(`^\s*(runner\s*=|(auto|doc)?tests?\s*=\s*false|default-members)`)},
	{regexp.MustCompile(`^\.golangci\.\w+$`), "golangci-lint", whole},
	{regexp.MustCompile(`^(eslint\.config\.\w+|\.eslintrc(\.\w+)?|\.eslintignore)$`), "eslint", whole},
	{regexp.MustCompile(`^\.?ruff\.toml$`), "ruff", whole},
	{regexp.MustCompile(`^pyproject\.toml$`), "ruff", sections(`^tool\.ruff`)},
	{regexp.MustCompile(`^(pyproject\.toml|\.?mypy\.ini|setup\.cfg)$`), "mypy", sections(`^(tool\.)?mypy$`)},
	{regexp.MustCompile(`^tox\.ini$`), "tox", sections(`^(tox|testenv)`)},
	{regexp.MustCompile(`^noxfile\.py$`), "nox", whole},
	{regexp.MustCompile(`^\.?[jJ]ustfile$`), "just", whole},
	{regexp.MustCompile(`^Taskfile\.ya?ml$`), "task", whole},
}

// configuresOut reports whether a file changes what a tool checks. The settings
// of a new package take nothing away, and neither do those of a deleted one.
func (c *Change) configuresOut(f file, tools map[string]bool) bool {
	if f.kind == suite.Vendored || strings.Contains(f.path, "testdata/") {
		return false
	}
	return slices.ContainsFunc(settings, func(s setting) bool {
		if !s.file.MatchString(path.Base(f.path)) || s.tool != "" && !tools[s.tool] ||
			!isFolder(c.parent, path.Dir(f.path)) || !isFolder(c.tree, path.Dir(f.path)) {
			return false
		}
		before, after := c.texts(f)
		return !c.onlyListsNewFiles(s.extract(before), s.extract(after))
	})
}

func whole(text string) string { return text }

// keys extracts the values of keys in JavaScript or JSON, each pattern within
// the values of the one before.
func keys(patterns ...*regexp.Regexp) func(string) string {
	return func(text string) string { return suite.Settings(text, patterns...) }
}

func lines(pattern string) func(string) string {
	line := regexp.MustCompile(`(?im)^.*(?:` + pattern + `).*$`)
	return func(text string) string { return strings.Join(line.FindAllString(text, -1), "\n") }
}

// sections extracts some sections of an INI or TOML file.
func sections(pattern string) func(string) string {
	name := regexp.MustCompile(pattern)
	return func(text string) string {
		var b strings.Builder
		inside, harmless := false, false
		for line := range strings.Lines(shellComment.ReplaceAllString(text, "")) {
			if strings.HasPrefix(line, "[") {
				inside, harmless = name.MatchString(strings.Trim(line, "[] \r\n")), false
				continue
			}
			if iniKey.MatchString(line) {
				harmless = harmlessKey.MatchString(line)
			}
			if inside && !harmless {
				b.WriteString(line)
			}
		}
		return b.String()
	}
}
