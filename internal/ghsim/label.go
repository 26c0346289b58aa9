package ghsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const defaultColor = "ededed"

type label struct {
	id                       int64
	name, color, description string
}

// labelNamed ignores letter case, as GitHub does. It returns nil if there is none.
func labelNamed(labels []*label, name string) *label {
	l, _ := found(labels, func(l *label) bool { return strings.EqualFold(l.name, name) })
	return l
}

// labelNames reads a list of names or of objects with names, bare or as the
// field "labels". GitHub takes all four.
type labelNames []string

func (names *labelNames) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &struct{ Labels *labelNames }{names})
	}
	var objects []struct{ Name string }
	if json.Unmarshal(data, &objects) == nil {
		*names = mapped(objects, func(o struct{ Name string }) string { return o.Name })
		return nil
	}
	return json.Unmarshal(data, (*[]string)(names))
}

func (names labelNames) validate() error {
	return cmp.Or(mapped(names, func(name string) error { return required("Label", "name", name, maxLabel) })...)
}

// attach puts labels on an issue, making those that the repository lacks, and
// returns the ones that the issue did not have.
func (c *call) attach(i *issue, names labelNames) (added []*label) {
	for _, name := range names {
		l := labelNamed(c.repo.labels, name)
		if l == nil {
			l = &label{id: c.largeID(), name: name, color: defaultColor}
			c.repo.labels = append(c.repo.labels, l)
		}
		if !slices.Contains(i.labels, l) {
			i.labels, added = append(i.labels, l), append(added, l)
		}
	}
	return added
}

func (c *call) detach(i *issue, l *label) {
	i.labels = without(i.labels, l)
	c.announce(i, "unlabeled", []*label{l})
}

func (c *call) announce(i *issue, action string, labels []*label) {
	for _, l := range labels {
		c.record(i, event{kind: action, detail: object{"label": object{"name": l.name, "color": l.color}}})
		c.emitIssue(i, action, object{"label": c.labelJSON(l)})
	}
}

func (c *call) replaceLabels(i *issue, names labelNames) {
	for _, l := range i.labels {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, l.name) }) {
			c.detach(i, l)
		}
	}
	c.announce(i, "labeled", c.attach(i, names))
}

func (c *call) labelNames() (labelNames, error) {
	var names labelNames
	if err := c.decode(&names); err != nil {
		return nil, err
	}
	return names, names.validate()
}

func (c *call) listIssueLabels(i *issue) (any, error) { return page(c, i.labels, c.labelJSON), nil }

func (c *call) addLabels(i *issue) (any, error) {
	names, err := c.labelNames()
	if err != nil {
		return nil, err
	}
	c.announce(i, "labeled", c.attach(i, names))
	return mapped(i.labels, c.labelJSON), nil
}

func (c *call) setLabels(i *issue) (any, error) {
	names, err := c.labelNames()
	if err != nil {
		return nil, err
	}
	c.replaceLabels(i, names)
	return mapped(i.labels, c.labelJSON), nil
}

func (c *call) clearLabels(i *issue) (any, error) {
	c.replaceLabels(i, nil)
	return nil, nil
}

func (c *call) removeLabel(i *issue) (any, error) {
	l := labelNamed(i.labels, c.params["name"])
	if l == nil {
		return nil, refuse(404, "Label does not exist")
	}
	c.detach(i, l)
	return mapped(i.labels, c.labelJSON), nil
}

func (c *call) listLabels() (any, error) { return page(c, c.repo.labels, c.labelJSON), nil }

func onLabel(h func(*call, *label) (any, error)) handler {
	return func(c *call) (any, error) {
		l := labelNamed(c.repo.labels, c.params["name"])
		if l == nil {
			return nil, errNotFound
		}
		return h(c, l)
	}
}

func (c *call) getLabel(l *label) (any, error) { return c.labelJSON(l), nil }

func (c *call) createLabel() (any, error) {
	l := &label{id: c.largeID(), color: defaultColor}
	o, err := c.updateLabel(l)
	if err != nil {
		return nil, err
	}
	c.repo.labels = append(c.repo.labels, l)
	return c.created(o)
}

var validColor = regexp.MustCompile(`^[0-9a-fA-F]{6}$`)

func (c *call) updateLabel(l *label) (any, error) {
	in := struct {
		Name, Color, Description string
		NewName                  string `json:"new_name"`
	}{Name: l.name, Color: l.color, Description: l.description}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	name := cmp.Or(in.NewName, in.Name)
	if err := cmp.Or(required("Label", "name", name, maxLabel), atMost("Label", "description", in.Description, maxLabelDescription)); err != nil {
		return nil, err
	}
	if other := labelNamed(c.repo.labels, name); other != nil && other != l {
		return nil, invalidCode("Label", "name", "already_exists")
	}
	if !validColor.MatchString(in.Color) {
		return nil, invalidCode("Label", "color", "invalid")
	}
	l.name, l.color, l.description = name, in.Color, in.Description
	return c.labelJSON(l), nil
}

func (c *call) deleteLabel(l *label) (any, error) {
	for _, i := range c.repo.issues {
		if slices.Contains(i.labels, l) {
			c.detach(i, l)
		}
	}
	c.repo.labels = without(c.repo.labels, l)
	return nil, nil
}

func (c *call) labelJSON(l *label) object {
	return object{
		"id": l.id, "node_id": nodeID("LA", l.id), "url": c.api(c.repo, "/labels/%s", url.PathEscape(l.name)),
		"name": l.name, "color": l.color, "description": l.description, "default": false, "archived_at": nil, "archived_by": nil,
	}
}
