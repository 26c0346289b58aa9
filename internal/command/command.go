// Package command finds what a comment says to Ralph.
//
// A command is a line that starts with /ralph or with the App's @name, and its
// text runs on to the next such line. Only what the author says in their own
// voice counts: a line in a quote, in code or in an HTML comment is no command.
// Quotes and comments are kept out of a command's text as well, because that
// text reaches a prompt and a quote may be anyone's. Code stays in it.
//
// The package knows nothing of who may give a command.
package command

import (
	"regexp"
	"strings"
)

// Verb is what a command asks for.
type Verb string

// The verbs that a person can type.
const (
	Stop    Verb = "stop"
	Resume  Verb = "resume"
	Approve Verb = "approve"
	Fix     Verb = "fix"
	Skip    Verb = "skip"
	Status  Verb = "status"
	Help    Verb = "help"
)

// What is addressed to Ralph with no known verb.
const (
	Plain Verb = "plain" // an answer to Ralph's question, or else a request for a fix
	Slip  Verb = "slip"  // a mistyped verb
)

var typed = []Verb{Stop, Resume, Approve, Fix, Skip, Status, Help}

// Command is one thing said to Ralph.
type Command struct {
	Verb Verb
	// Text follows the verb. For [Skip] it is one line, for [Plain] all that was
	// said, and for [Slip] the mistyped word.
	Text string
	// Suggestion is the verb that a [Slip] was probably meant to be.
	Suggestion Verb
}

// maxBody is beyond the longest comment that GitHub accepts, in bytes. Anything
// longer is not a comment, and holds no command.
const maxBody = 4 << 16

var (
	newlines  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	firstWord = regexp.MustCompile(`(?i)^(?:please,?[\s\pZ]+)?(\pL+)(?:[.,:;!?]*(?:[\s\pZ]+|$)|:)`)
)

// Parse returns the commands of a comment, in order. appSlug is the App's name
// as it is mentioned, without the @.
func Parse(body, appSlug string) []Command {
	if len(body) > maxBody {
		return nil
	}
	names := "/ralph"
	if slug := strings.TrimSuffix(appSlug, "[bot]"); slug != "" {
		names += "|@" + regexp.QuoteMeta(slug) + `(?:\[bot\])?`
	}
	address := regexp.MustCompile(`(?i)^[\t\pZ]*(?:` + names + `)[,:]?(?:[\s\pZ]|$)`)
	body = newlines.Replace(strings.TrimPrefix(body, "\uFEFF"))
	voices := voicesOf(body)

	var speeches []*strings.Builder
	at := 0
	for line := range strings.Lines(body) {
		from, to := at, at+len(line)
		at = to
		if prefix := address.FindString(line); prefix != "" && voices[from+strings.IndexAny(prefix, "/@")] == own {
			speeches = append(speeches, new(strings.Builder))
			from += len(prefix)
		}
		for i := from; i < to && len(speeches) > 0; i++ {
			if voices[i] != foreign {
				speeches[len(speeches)-1].WriteByte(body[i])
			}
		}
	}
	var commands []Command
	for _, speech := range speeches {
		commands = append(commands, interpret(strings.TrimSpace(speech.String())))
	}
	return commands
}

func interpret(speech string) Command {
	if speech == "" {
		return Command{Verb: Help}
	}
	m := firstWord.FindStringSubmatch(speech)
	if m == nil {
		return Command{Verb: Plain, Text: speech}
	}
	word, rest := strings.ToLower(m[1]), speech[len(m[0]):]
	for _, verb := range typed {
		if word != string(verb) {
			continue
		}
		if verb == Skip {
			rest, _, _ = strings.Cut(rest, "\n")
		}
		return Command{Verb: verb, Text: strings.TrimSpace(rest)}
	}
	alone := rest == "" || strings.Contains(m[0], "\n")
	if verb, ok := meant(word, alone); ok {
		return Command{Verb: Slip, Text: m[1], Suggestion: verb}
	}
	return Command{Verb: Plain, Text: speech}
}
