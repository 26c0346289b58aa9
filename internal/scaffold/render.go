package scaffold

import (
	"bytes"
	"embed"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"ralph/internal/config"
)

//go:embed templates
var templateFiles embed.FS

// The delimiters leave {{ }} to GitHub's workflows.
var templates = template.Must(template.New("").Delims("<%", "%>").Funcs(template.FuncMap{
	"yaml":     yamlText,
	"sh":       shellLine,
	"defaults": config.Defaults,
}).ParseFS(templateFiles, "templates/*"))

func render(name string, p *project) ([]byte, error) {
	var text bytes.Buffer
	err := templates.ExecuteTemplate(&text, name+".tmpl", p)
	return text.Bytes(), err
}

// plain matches words that mean the same to YAML and to a shell with no quotes.
var plain = regexp.MustCompile(`^[A-Za-z.][\w./=-]*( [\w./=-]+)*$`)

// notText matches plain words that YAML would read as something else.
var notText = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|\.[^/]*)$`)

func yamlText(text string) string {
	if plain.MatchString(text) && !notText.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// builtin matches the start of a command that would change the script around it.
var builtin = regexp.MustCompile(`^(cd|exit|exec|export|unset|set|umask|ulimit|\.)( |$)`)

// shellLine makes a command behave in a script as it does in the gate, where it
// has a shell to itself. Under set -e, a failing "a && b" would not stop a script.
func shellLine(command string) string {
	if plain.MatchString(command) && !builtin.MatchString(command) {
		return command
	}
	return "sh -c '" + strings.ReplaceAll(command, "'", `'\''`) + "'"
}
