package config

import (
	"net"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// form is a rule for a setting's text.
type form struct {
	// what completes "... is not".
	what   string
	remedy string
	fits   func(string) bool
	// private is set where a misplaced secret is a likely cause, so that the
	// text is not repeated in a log or a comment.
	private bool
}

func (f form) check(text string) *fault {
	switch {
	case f.fits == nil || f.fits(text):
		return nil
	case f.private:
		return &fault{"this is not " + f.what, f.remedy}
	}
	return &fault{quote(text) + " is not " + f.what, f.remedy}
}

// The forms that change how a list is written.
const (
	shellForm    = "shell"    // a comma is part of the command
	argumentForm = "argument" // an item may be empty, and a string is not split
)

var forms = map[string]form{
	shellForm:    {},
	argumentForm: {},
	// GitHub allows 50 characters, and the state's label adds ":waiting".
	"label": {what: "a usable label", remedy: "use at most 42 characters and no comma", fits: matches(`[^,\p{Cc}]{1,42}`)},
	"ref":   {what: "a branch's name", remedy: "write it as git does, such as main or release/2.x", fits: isRef},
	"branch": {
		what:   "a pattern for a run's branch",
		remedy: "write a branch's name with {issue} in it, and optionally {slug}, such as ralph/{issue}-{slug}",
		fits:   isBranchPattern,
	},
	"title": {
		what:   "a pattern for a title",
		remedy: "write one line, in which only {title} and {issue} are in braces",
		fits:   matches(`([^{}\n]|\{title\}|\{issue\})+`),
	},
	"name":      {what: "an agent's name", remedy: "use letters, digits, dots, - and _", fits: matches(`[\pL\pN][\pL\pN._-]*`)},
	"model":     {what: "a model's name", remedy: "write it on one line, with no leading -", fits: matches(`[^-\pC][^\pC]*`)},
	"image":     {what: "an image's name", remedy: "write it as podman pull takes it", fits: matches(`\w[\w./:@-]*`)},
	"scope":     {what: "a commit's scope", remedy: "write one word, with no brackets", fits: matches(`[^\s():]+`)},
	"login":     {what: "a GitHub login", remedy: "write it with no @, such as octocat or helper[bot]", fits: isLogin},
	"reviewer":  {what: "a login or a team", remedy: "write octocat or org/team, with no @", fits: matches(`\w[\w-]*(\[bot\]|/[\w.-]+)?`)},
	"review-by": {what: "a reviewer", remedy: "write agent, none, or a GitHub login with no @", fits: isReviewBy},
	"path":      {what: "a path inside the repository", remedy: "write it from the repository's root, such as .github/Containerfile", fits: filepath.IsLocal},
	"glob":      {what: "a pattern for paths", remedy: "write it from the repository's root with forward slashes, such as migrations/**", fits: isGlob},
	"absolute":  {what: "an absolute path", remedy: "start it with /, since ~ and variables are not expanded", fits: path.IsAbs},
	"host":      {what: "a host", remedy: "write example.com, *.example.com or example.com:8443, with no scheme or path", fits: matches(`((\*\.)?\w[\w.-]*|\[[0-9a-fA-F:.]+\])(:\d{1,5})?`)},
	"address":   {what: "an address", remedy: "write host:port, such as 127.0.0.1:5432", fits: isAddress, private: true},
	"url":       {what: "a web address", remedy: "write http:// or https:// and a host, with no password in it", fits: isURL, private: true},
	"npm-scope": {what: "an npm scope", remedy: `write it with its @ and in quotes, such as "@acme"`, fits: matches(`@[\w.-]+`)},
	"variable": {
		what:    "a variable's name",
		remedy:  "write the name, such as ANTHROPIC_API_KEY, and never its value or a $",
		fits:    matches(`[A-Za-z_]\w*`),
		private: true,
	},
	"repository": {what: "a repository", remedy: "write owner/name or owner/*", fits: matches(`[\w*-]+/[\w.*-]+`)},
}

func matches(pattern string) func(string) bool {
	return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString
}

var (
	isLogin  = matches(`\w[\w-]*(\[bot\])?`)
	isSwitch = matches(`(?i:agents?|none|true|false|on|off|yes|no)`)
)

// isReviewBy keeps a try at one of the two keywords from passing for a login,
// whose owner would be asked for a review.
func isReviewBy(text string) bool {
	return text == ReviewByAgent || text == ReviewByNone || isLogin(text) && !isSwitch(text)
}

// notInRef is what git check-ref-format refuses, and a leading dash.
var notInRef = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^@$`)

func isRef(name string) bool { return !notInRef.MatchString(name) }

func isBranchPattern(pattern string) bool {
	example := strings.NewReplacer("{issue}", "1", "{slug}", "a").Replace(pattern)
	return strings.Contains(pattern, "{issue}") && !strings.ContainsAny(example, "{}") && isRef(example)
}

// isGlob also refuses what would be valid and yet match no path of a repository,
// since a pattern that silently protects nothing is worse than an error.
func isGlob(pattern string) bool {
	for _, prefix := range []string{"/", "./", "../", "!"} {
		if strings.HasPrefix(pattern, prefix) {
			return false
		}
	}
	return doublestar.ValidatePattern(pattern) && !windowsSeparator.MatchString(pattern)
}

var windowsSeparator = regexp.MustCompile(`\\(\w|\*\*)`)

func isAddress(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil
}

func isURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil
}
