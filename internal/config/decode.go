package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxExpansion bounds a file with its aliases written out, each node counting
// for its text and nodeCost.
const (
	maxExpansion = 16 * MaxFileSize
	nodeCost     = 64
)

// place is where a setting got its value.
type place struct {
	source string
	line   int
}

// decoder lays files over settings. The YAML library's own decoding would stop
// short of what a reader needs: every problem, each with its line and remedy.
type decoder struct {
	places   map[string]place
	problems Problems

	source   string
	inRepo   bool
	expanded Size
}

func newDecoder() *decoder { return &decoder{places: map[string]place{}} }

func (d *decoder) file(f File, into setting) {
	document, problem := f.parse()
	if problem != nil {
		d.problems = append(d.problems, *problem)
	}
	if document != nil {
		d.source, d.expanded = f.Name, 0
		d.inRepo = into.value.Type() == reflect.TypeFor[Repo]()
		d.decode(document, into)
	}
}

func (d *decoder) report(at place, key string, f fault) {
	d.problems = append(d.problems, Problem{at.source, at.line, key, f.cause, f.remedy})
}

func (d *decoder) reject(node *yaml.Node, s setting, f fault) {
	d.report(place{d.source, node.Line}, s.key, f)
}

// follow resolves an alias. It returns nil once the file has grown too large.
func (d *decoder) follow(node *yaml.Node) *yaml.Node {
	if d.expanded > maxExpansion {
		return nil
	}
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	if d.expanded += Size(nodeCost + len(target.Value)); d.expanded > maxExpansion {
		d.reject(node, setting{}, fault{"with its aliases written out, the file is too large", "use fewer aliases, and none inside itself"})
		return nil
	}
	return target
}

func (d *decoder) decode(node *yaml.Node, s setting) {
	// A key with no value is left as it was: its lines are often commented out.
	if node = d.follow(node); node == nil || isNull(node) {
		return
	}
	known := len(d.problems)
	switch {
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		d.reject(node, s, fault{"YAML takes a leading ! for a tag", "put the value in quotes"})
	case s.isGroup():
		d.group(node, s)
	case s.value.Kind() == reflect.Map:
		d.table(node, s)
	case s.value.Kind() == reflect.Slice:
		d.list(node, s)
	case node.Kind == yaml.MappingNode:
		d.reject(node, s, fault{"it takes one value, and YAML reads this as keys and values", `put the value in quotes if it holds ": " or starts with {`})
	case node.Kind == yaml.SequenceNode:
		d.reject(node, s, fault{"it takes one value, not a list", "give one, in quotes if it starts with ["})
	default:
		if f := s.set(node.Value); f != nil {
			d.reject(node, s, *f)
		}
	}
	if len(d.problems) == known {
		d.places[s.key] = place{d.source, node.Line}
	}
}

func (d *decoder) group(node *yaml.Node, group setting) {
	members := group.members()
	known := namesOf(members)
	if node.Kind != yaml.MappingNode {
		d.reject(node, group, fault{"keys and their values are expected here", `write "key: value", where the key is ` + either(known)})
		return
	}
	for _, e := range d.entries(node, group) {
		if i := slices.Index(known, e.key.Value); i >= 0 {
			d.decode(e.value, members[i])
		} else {
			d.reject(e.key, group, unknownKey(e.key.Value, group, d.inRepo))
		}
	}
}

func (d *decoder) table(node *yaml.Node, table setting) {
	if node.Kind != yaml.MappingNode {
		d.reject(node, table, fault{"names and their values are expected here", `write "name: value" on each line`})
		return
	}
	table.value.Set(reflect.MakeMap(table.value.Type()))
	for _, e := range d.entries(node, table) {
		if f := forms[table.tag.Get("keys")].check(e.key.Value); f != nil {
			d.reject(e.key, table, *f)
			continue
		}
		value := reflect.New(table.value.Type().Elem()).Elem()
		d.decode(e.value, setting{key: join(table.key, e.key.Value), value: value})
		table.value.SetMapIndex(reflect.ValueOf(e.key.Value), value)
	}
}

// list also takes a single item with no brackets around it.
func (d *decoder) list(node *yaml.Node, list setting) {
	items, form := node.Content, list.tag.Get("form")
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
		if form == argumentForm && strings.Contains(node.Value, " ") {
			d.reject(node, list, fault{"no shell splits it into words", "write a list, such as [my-agent, --flag]"})
		} else if form != shellForm && strings.Contains(node.Value, ", ") {
			d.reject(node, list, fault{quote(node.Value) + " would be one item", "put the items in [brackets]"})
			return
		}
	}
	list.value.Set(reflect.MakeSlice(list.value.Type(), len(items), len(items)))
	for i, node := range items {
		item := setting{fmt.Sprintf("%s[%d]", list.key, i), list.value.Index(i), list.tag}
		blank := node.Kind == yaml.ScalarNode && strings.TrimSpace(node.Value) == "" && form != argumentForm
		if blank || isNull(node) {
			d.reject(node, item, fault{"the item is empty", "remove it, and write [] for an empty list"})
			continue
		}
		known := len(d.problems)
		if d.decode(node, item); item.isGroup() && len(d.problems) == known {
			d.require(node, item)
		}
	}
}

// require checks a list's item, whose keys have no defaults to fall back on.
func (d *decoder) require(node *yaml.Node, item setting) {
	for _, member := range item.members() {
		if member.tag.Get("required") == "" || !member.value.IsZero() || d.expanded > maxExpansion {
			continue
		}
		remedy := "add it"
		if choice, ok := member.value.Interface().(Choice); ok {
			remedy += ", as " + either(choice.Choices())
		}
		d.reject(node, item, fault{quote(member.name()) + " is missing", remedy})
	}
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's keys once each, with those that << merges in.
func (d *decoder) entries(node *yaml.Node, owner setting) []entry {
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := d.follow(pair[0]), pair[1]
		if key == nil {
			return nil
		}
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.reject(key, owner, fault{"a key is expected here", "put the value in quotes if it starts with { or ["})
		case repeated:
			d.reject(key, owner, fault{fmt.Sprintf("%s is already set on line %d", quote(key.Value), first), "keep one of the two"})
		case key.ShortTag() == "!!merge":
			merged = append(merged, d.merged(value, owner)...)
		default:
			lines[key.Value] = key.Line
			own = append(own, entry{key, value})
		}
	}
	for _, e := range merged {
		if _, set := lines[e.key.Value]; !set {
			lines[e.key.Value] = e.key.Line
			own = append(own, e)
		}
	}
	return own
}

func (d *decoder) merged(node *yaml.Node, owner setting) []entry {
	switch node = d.follow(node); {
	case node == nil:
	case node.Kind == yaml.MappingNode:
		if entries := d.entries(node, owner); d.expanded <= maxExpansion {
			return entries
		}
	case node.Kind == yaml.SequenceNode:
		var all []entry
		for _, item := range node.Content {
			all = append(all, d.merged(item, owner)...)
		}
		return all
	default:
		d.reject(node, owner, fault{"<< merges only keys and values", "give it an alias of some"})
	}
	return nil
}
