package backlog

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

// value is a JSON value that knows where it stands, which encoding/json does
// not tell. Its methods accept nil, which is a value that is absent.
type value struct {
	span
	// open is '{' or '[', or 0 for a scalar.
	open json.Delim
	// scalar is a string's content or another scalar's spelling, and "" for null.
	scalar   string
	children []*value
	// name is the value's name in its object, and nameAt where that starts.
	name   string
	nameAt int
}

// preamble is a title or a comment above the JSON.
var preamble = regexp.MustCompile(`^(?:[^\n{\["]*\n)*`)

func parseJSON(s *source) (*value, error) {
	start := len(preamble.FindString(s.text))
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(s.text[start:]), new(json.RawMessage)); errors.As(err, &syntax) {
		at := max(start+int(syntax.Offset)-1, 0)
		return nil, s.errorf(s.line(at), "the JSON is broken (%v); mend it there or just before", err)
	}
	r := jsonReader{json.NewDecoder(strings.NewReader(s.text[start:])), s.text, start}
	r.UseNumber()
	return r.value()
}

type jsonReader struct {
	*json.Decoder
	text  string
	start int
}

func (r jsonReader) offset() int { return r.start + int(r.InputOffset()) }

func (r jsonReader) value() (*value, error) {
	v := &value{}
	v.from = len(r.text) - len(strings.TrimLeft(r.text[r.offset():], " \t\n,:"))
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		v.open = token
		err = r.children(v)
	case string:
		v.scalar = token
	case json.Number, bool:
		v.scalar = r.text[v.from:r.offset()]
	}
	v.to = r.offset()
	return v, err
}

func (r jsonReader) children(parent *value) error {
	for r.More() {
		child, err := r.value()
		if err != nil {
			return err
		}
		if name := child; parent.open == '{' {
			if child, err = r.value(); err != nil {
				return err
			}
			child.name, child.nameAt = name.scalar, name.from
		}
		parent.children = append(parent.children, child)
	}
	_, err := r.Token()
	return err
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// plain drops the differences between dependsOn, depends_on and DependsOn.
func plain(name string) string { return separators.Replace(strings.ToLower(name)) }

// get returns the member with the first of these plain names that has one. Of a
// repeated name it is the last, as for other readers of JSON.
func (v *value) get(names ...string) (member *value) {
	if v == nil || v.open != '{' {
		return nil
	}
	for _, name := range names {
		for _, child := range v.children {
			if plain(child.name) == name {
				member = child
			}
		}
		if member != nil {
			break
		}
	}
	return member
}

// text returns the first of these members that is a scalar and not empty.
func (v *value) text(names ...string) string {
	for _, name := range names {
		if m := v.get(name); m != nil && strings.TrimSpace(m.scalar) != "" {
			return strings.TrimSpace(m.scalar)
		}
	}
	return ""
}

// texts reads a list, or one value standing for a list. An object in it is
// represented by one of the named members.
func (v *value) texts(names ...string) []string {
	if v == nil {
		return nil
	}
	elements := []*value{v}
	if v.open == '[' {
		elements = v.children
	}
	var texts []string
	for _, e := range elements {
		if text := strings.TrimSpace(e.scalar) + e.text(names...); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
