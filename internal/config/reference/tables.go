package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"ralph/internal/config"
)

const tableHead = "| key | takes | default | meaning |\n|---|---|---|---|\n"

var escape = strings.NewReplacer("*", `\*`, "|", `\|`, "<", "&lt;").Replace

// tables gives one table of the plain keys, and a section for each key that has
// keys of its own.
func tables(keys []key) string {
	var plain, sections strings.Builder
	for _, k := range keys {
		if k.members == nil {
			plain.WriteString(rows("", k))
			continue
		}
		fmt.Fprintf(&sections, "\n### `%s`\n\n`%s` %s\n\n", k.name, k.name, escape(k.doc))
		if k.name == "roles" { // all alike, so one stands for them
			var roles []string
			for _, role := range k.members {
				roles = append(roles, role.name)
			}
			fmt.Fprintf(&sections, "ROLE is one of %s.\n\n", code(roles...))
			k.members = slices.Clone(k.members[:1])
			k.members[0].name = "ROLE"
		}
		sections.WriteString(tableHead + memberRows("", k))
	}
	return tableHead + plain.String() + sections.String()
}

func rows(prefix string, k key) string {
	if k.isGroup() {
		return memberRows(prefix, k)
	}
	fallback := code(k.defaultText())
	if k.isMandatory() {
		fallback = "required"
	}
	row := fmt.Sprintf("| `%s%s` | %s | %s | %s |\n", prefix, k.name, k.takes(), fallback, escape(phrase(k.doc)))
	return row + memberRows(prefix, k)
}

func memberRows(prefix string, k key) string {
	prefix += k.name + map[reflect.Kind]string{reflect.Slice: "[]", reflect.Map: ".NAME"}[k.value.Kind()] + "."
	var text strings.Builder
	for _, member := range k.members {
		text.WriteString(rows(prefix, member))
	}
	return text.String()
}

func (k key) takes() string {
	var what string
	switch k.value.Interface().(type) {
	case config.Choice:
		return code(k.choices()...)
	case bool:
		return code("true", "false")
	case config.Duration:
		what = "duration"
	case config.Size:
		what = "size"
	case int, int64:
		what = "whole number"
	case float64:
		what = "number"
	default:
		return map[reflect.Kind]string{reflect.String: "text", reflect.Slice: "list", reflect.Map: "map"}[k.value.Kind()]
	}
	if k.tag.Get("positive") != "" {
		what += " above 0"
	}
	if least := k.tag.Get("min"); least != "" {
		what += " from " + least
	}
	if most := k.tag.Get("max"); most != "" {
		what += " up to " + most
	}
	return what
}

func code(words ...string) string {
	return strings.ReplaceAll("`"+strings.Join(words, "`, `")+"`", "``", "")
}

func (c comments) variableTable() (string, error) {
	const home = "/HOME"
	env, err := config.LoadEnv(func(name string) string { return map[string]string{"HOME": home}[name] })
	var text strings.Builder
	text.WriteString("| variable | default | meaning |\n|---|---|---|\n")
	for field, value := range reflect.ValueOf(env).Fields() {
		fallback := ""
		if !value.IsZero() {
			fallback = strings.Replace(value.String(), home, "~", 1)
		}
		fmt.Fprintf(&text, "| `%s` | %s | %s |\n", field.Tag.Get("env"), code(fallback), escape(phrase(c["Env."+field.Name])))
	}
	return text.String(), err
}
