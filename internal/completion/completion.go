// Package completion writes a shell's completion script from kong's model of a
// command line, so that the two cannot drift apart. It knows one level of
// commands. A value whose placeholder is FILE, or an argument named file,
// completes to paths.
package completion

import (
	"embed"
	"io"
	"strings"
	"text/template"

	"github.com/alecthomas/kong"
)

// Shell is bash, zsh or fish.
type Shell string

//go:embed *.tmpl
var files embed.FS

var scripts = template.Must(template.New("").Funcs(template.FuncMap{
	// These escape text for use between single quotes.
	"zsh":  strings.NewReplacer(`'`, `'\''`, `[`, `\[`, `]`, `\]`, `:`, `\:`, "`", "\\`", `$`, `\$`).Replace,
	"fish": strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace,
}).ParseFS(files, "*.tmpl"))

type program struct {
	Name     string
	Commands []command
}

type command struct {
	Name, Help string
	Flags      []flag
	// Argument is nil if the command takes none.
	Argument *value
}

type flag struct {
	Name, Help string
	Repeats    bool
	// Value is nil for a switch.
	Value *value
}

// value completes to paths, to words that are joined by spaces, or to nothing.
type value struct {
	Paths bool
	Words string
}

// Write writes the script. The suggestions are for flags, by name, whose values
// kong does not check itself.
func Write(w io.Writer, shell Shell, model *kong.Application, suggestions map[string][]string) error {
	p := program{Name: model.Name}
	for _, node := range model.Children {
		if node.Hidden {
			continue
		}
		c := command{Name: node.Name, Help: node.Help}
		for _, group := range node.AllFlags(true) {
			for _, f := range group {
				c.Flags = append(c.Flags, flag{f.Name, f.Help, f.IsCumulative(), valueOf(f.Value, f.PlaceHolder == "FILE", suggestions[f.Name])})
			}
		}
		if len(node.Positional) > 0 {
			first := node.Positional[0]
			c.Argument = valueOf(first, first.Name == "file", nil)
		}
		p.Commands = append(p.Commands, c)
	}
	return scripts.ExecuteTemplate(w, string(shell)+".tmpl", p)
}

func valueOf(v *kong.Value, paths bool, words []string) *value {
	if v.IsBool() {
		return nil
	}
	if v.Enum != "" {
		words = v.EnumSlice()
	}
	return &value{paths, strings.Join(words, " ")}
}
