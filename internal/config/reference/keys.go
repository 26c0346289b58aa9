package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"ralph/internal/config"
)

// key is one key of a file, with its default.
type key struct {
	name string
	// doc is a comment without its subject: "is the label that starts a run."
	doc   string
	value reflect.Value
	tag   reflect.StructTag
	// members are a group's keys, or those of each item of a list or a map.
	members []key
}

func (k key) isGroup() bool { return isGroup(k.value.Type()) }

func isGroup(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != reflect.TypeFor[config.Duration]()
}

// isMandatory reports whether the key may not be empty and has no default.
func (k key) isMandatory() bool { return k.tag.Get("required") != "" && k.value.IsZero() }

// item describes what a list or a map holds.
func (k key) item() key {
	return key{value: reflect.Zero(k.value.Type().Elem()), tag: k.tag, members: k.members}
}

func (k key) choices() []string {
	if choice, ok := k.value.Interface().(config.Choice); ok {
		return choice.Choices()
	}
	return nil
}

// defaultText is the default as a file would have it, or nothing if it is empty.
func (k key) defaultText() string {
	if kind := k.value.Kind(); k.isGroup() || kind == reflect.Slice || kind == reflect.Map {
		return ""
	}
	text := fmt.Sprint(k.value.Interface())
	if strings.HasPrefix(text, "{") {
		return `"` + text + `"`
	}
	return text
}

// comments holds the comment of each type and field, by Type or Type.Field.
type comments map[string]string

func readComments(dir string) (comments, error) {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	c := comments{}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		var doc *ast.CommentGroup
		var owner string
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GenDecl:
				doc = node.Doc
			case *ast.TypeSpec:
				owner = node.Name.Name
				c[owner] = withoutSubject(doc)
			case *ast.Field:
				if node.Doc != nil && len(node.Names) > 0 {
					c[owner+"."+node.Names[0].Name] = withoutSubject(node.Doc)
				}
			}
		}
	}
	return c, nil
}

func withoutSubject(doc *ast.CommentGroup) string {
	_, rest, _ := strings.Cut(strings.Join(strings.Fields(doc.Text()), " "), " ")
	return rest
}

var copula = regexp.MustCompile(`^(is|are) `)

// phrase is a comment as it reads in a table, beside the key's name.
func phrase(doc string) string { return copula.ReplaceAllString(doc, "") }

func (c comments) keys(group reflect.Value) []key {
	var keys []key
	for field, value := range group.Fields() {
		name := field.Tag.Get("yaml")
		if field.Anonymous {
			keys = append(keys, c.keys(value)...)
		}
		if field.Anonymous || name == "-" {
			continue
		}
		k := key{name: name, value: value, tag: field.Tag}
		k.doc = cmp.Or(c[group.Type().Name()+"."+field.Name], c[field.Type.Name()])
		if kind := value.Kind(); kind == reflect.Slice || kind == reflect.Map {
			value = k.item().value
		}
		if isGroup(value.Type()) {
			k.members = c.keys(value)
		}
		keys = append(keys, k)
	}
	return keys
}
