package config

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
)

// setting is one field of the settings, under the name that files give it.
type setting struct {
	key   string
	value reflect.Value
	tag   reflect.StructTag
}

// isGroup reports whether the setting holds further keys.
func (s setting) isGroup() bool {
	_, isText := s.value.Addr().Interface().(encoding.TextUnmarshaler)
	return s.value.Kind() == reflect.Struct && !isText
}

func (s setting) name() string { return s.key[strings.LastIndex(s.key, ".")+1:] }

// root is the group of a file's outermost keys.
func root[T Repo | Server | Limits | Roles](settings *T) setting {
	return setting{value: reflect.ValueOf(settings).Elem()}
}

// members lists a group's own keys.
func (s setting) members() []setting {
	var members []setting
	for field, value := range s.value.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case field.Anonymous:
			members = append(members, setting{key: s.key, value: value}.members()...)
		case name != "-":
			members = append(members, setting{join(s.key, name), value, field.Tag})
		}
	}
	return members
}

// leaves lists every key under a group that holds a value, a list or a map.
func (s setting) leaves() []setting {
	var leaves []setting
	for _, member := range s.members() {
		if member.isGroup() {
			leaves = append(leaves, member.leaves()...)
		} else {
			leaves = append(leaves, member)
		}
	}
	return leaves
}

func join(group, name string) string {
	if group == "" {
		return name
	}
	return group + "." + name
}

func namesOf(settings []setting) []string {
	list := make([]string, len(settings))
	for i, s := range settings {
		list[i] = s.name()
	}
	return list
}

// clone returns a copy that shares no list with r. A nil list stays nil.
func (r Repo) clone() Repo {
	for _, s := range root(&r).leaves() {
		if list, ok := s.value.Addr().Interface().(*[]string); ok {
			*list = slices.Clone(*list)
		}
	}
	return r
}

// unknownKey explains a name that the group does not have. Besides a slip in
// spelling, it may be a real key in the wrong group or the wrong file.
func unknownKey(name string, group setting, inRepo bool) fault {
	cause := "unknown key " + quote(name)
	own := namesOf(group.members())
	if name == "model" && group.key == "" {
		return fault{cause, "choose a model with roles.implement.model, or on an agent in the server's file"}
	}
	if name == "agent" && group.key == "" {
		return fault{cause, `choose among the server's agents with "use"; "agents", in the server's file, defines them`}
	}
	if inRepo && group.key == "" {
		all := namesOf(root(&Server{}).members())
		if meant := nearest(name, all); meant != "" && !slices.Contains(own, meant) {
			return fault{
				quote(meant) + " reaches the host, so a repository's file may not set it",
				"move it to the server's file, the one given with --config",
			}
		}
	}

	file := root(&Server{})
	if inRepo {
		file = root(&Repo{})
	}
	leaves := file.leaves()
	near, elsewhere := nearest(name, own), nearest(name, namesOf(leaves))
	if elsewhere == "" || near != "" && (elsewhere != name || near == name) {
		return fault{cause, suggest(name, own)}
	}
	home := leaves[slices.Index(namesOf(leaves), elsewhere)].key
	if parent, nested := strings.CutSuffix(home, "."+elsewhere); nested {
		return fault{cause, "did you mean " + quote(elsewhere) + ", indented under " + quote(parent) + "?"}
	}
	return fault{cause, "did you mean " + quote(elsewhere) + ", with no indentation?"}
}
